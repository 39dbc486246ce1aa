# Written by `resound secret set`. Only allow may be edited by hand.
format  = 1
allow   = ["cart", "orders"]
version = "d4e630ac69dd2c35"
sealed_to = [
  "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFrIaCzjQLsd4cyQqINedcVlY9noe1Hbe18EzckYP6cL",
]
ciphertext = <<EOT
-----BEGIN AGE ENCRYPTED FILE-----
YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IHNzaC1lZDI1NTE5IG1zSDJlQSBMRDho
QkE1NiswUkF4RThJNFRib2N6MGtHY2w4Um1oYkJnVFhDZ3RScENBClB4Z2pUWFIx
U1RvVi9LREU5ZlpIQnNISDZXSHp1LzNXZmtaMnV5SU9LbEEKLS0tIG5ab2N0NDgy
T1ZQcmZsQnNNUVNmTkJ1RmI4ZHJsS2RMNEduL2ZIckRaakEKYokfAeI51LQRHL0s
xXpPAxbuq7ViPpHDl/yqSCX9GsHBnvUANRT1dgrOU5lhT4rNm0q9MP1cn5HFGh8t
jnsuEf4fvZieNQm+ymSui8nJydZe6W1usaULttV9KDQO
-----END AGE ENCRYPTED FILE-----
EOT
