# Replace the key with one from `resound secret keygen`, then seal a value for
# each line of secrets.txt in both envs. `make demo` does both in a copy.
recipient "ops" { key = "age1-replace-me" }

env "staging" {
  recipients = ["ops"]
  idc "bj" { proxies = ["bj.staging.example:7400"] }
  idc "sh" { proxies = ["sh.staging.example:7400"] }
}

env "prod" {
  recipients = ["ops"]
  idc "bj" { proxies = ["bj.line.example:7400", "bj.public.example:7400"] }
  idc "sh" { proxies = ["sh.line.example:7400", "sh.public.example:7400"] }
}

rollout "default" {
  timeout = "5m"
}
