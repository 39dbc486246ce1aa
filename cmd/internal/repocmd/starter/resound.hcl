# Where apps run. A target is one env in one IDC (data centre), such as prod/main.
# `resound dev` dials none of these addresses, so they can wait until you deploy.

# For secrets: run `resound secret keygen --out FILE`, keep FILE out of git,
# put the public key here, and name the recipient in each env.
# recipient "ops" { key = "age1..." }

env "staging" {
  # recipients = ["ops"]
  idc "main" { proxies = ["proxy.staging.example:7400"] }
}

env "prod" {
  # recipients = ["ops"]
  idc "main" { proxies = ["proxy.prod.example:7400"] }
}
