format = 1

recipient "sample" { key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFrIaCzjQLsd4cyQqINedcVlY9noe1Hbe18EzckYP6cL" }

env "prod" {
  recipients = ["sample"]
  idc "bj" { proxies = ["127.0.0.1:11491"] }
}

rollout "default" {
  order        = ["prod"]
  steps        = [1, "100%"]
  batch        = 5
  timeout      = "10m"
  tolerate     = "1%"
  min_hosts    = 1
  forget_after = "24h"
  on_failure   = "rollback"
}

rollout "fast" {}
