# Written by `resound secret set`. Only allow may be edited by hand.
format  = 1
allow   = ["cart", "orders"]
version = "0b8a06d645c4f40c"
sealed_to = [
  "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFrIaCzjQLsd4cyQqINedcVlY9noe1Hbe18EzckYP6cL",
]
ciphertext = <<EOT
-----BEGIN AGE ENCRYPTED FILE-----
YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IHNzaC1lZDI1NTE5IG1zSDJlQSB3eVFl
dzM0cG8vdndoZHcydXRKeS9DMzNPNUdQOEpVMlAwMEplMEUzeHdNCjFLM2pLdzRE
bWc0aGNITUNBQ3RmNlRnWWFpZXVRNE52NnBDbldpeFJ0M28KLS0tIExBNm1tVnl3
ZlorTDB6TkF3MWxqM21wem9jY1hBVTRFcTdZdGN5L1JtMEEKHOTVYZTUtnSob2GC
F1NDc2TyNVjQi42CFhnXO3R3+NCClAlBG9p+rqNpmghX50QB19UkgfOayuRGXopr
cfUfgS4QFdMN7J5aIIpCmDZSoda027MwRctw26lCavam
-----END AGE ENCRYPTED FILE-----
EOT
