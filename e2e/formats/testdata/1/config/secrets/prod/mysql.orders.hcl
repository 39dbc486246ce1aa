# Written by `resound secret set`. Only allow may be edited by hand.
format  = 1
allow   = ["cart", "orders"]
version = "69612ca847b31856"
sealed_to = [
  "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFrIaCzjQLsd4cyQqINedcVlY9noe1Hbe18EzckYP6cL",
]
ciphertext = <<EOT
-----BEGIN AGE ENCRYPTED FILE-----
YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IHNzaC1lZDI1NTE5IG1zSDJlQSAyd3VT
SExVbzdGeXM2S0xkbVcrQWFGaWc1TmxGZTM0Q01FeXQ3V0NrRUZJCmkyL3kxWXd0
Z0ZJYklTckc3YXMrUHF0ZzFRaXFLSlFWNXRSVkRWMHQ4NzgKLS0tIHhyclh1T3lS
Y3JUblJPRVU5eDA4NEZFclNsQ3pMZXo0R25hZVZ1d2Q1Vk0KUA+xmVHUa5izMkmC
IwJlS5P893wVtGticyUwpe/6NFupnp5sBCSjuwIJDCK/VJt8JSQMo/hocWD8PYPk
g8V1NL6lUBIUwh9eURpAMcwTv9Nf2eGkH5DMyoSiWcdn
-----END AGE ENCRYPTED FILE-----
EOT
