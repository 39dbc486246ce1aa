extends = ["service"]

locals {
  when "prod" { heap_mb = 2048 }
}

file "application.yaml" {
  schema = "schema.json"
  values = {
    host    = host.name
    shard   = tonumber(host.var.shard)
    country = "NO"
    ratio   = 2.0
    big     = 9007199254740995
    db      = resource.mysql.orders
    dsn     = "mysql://orders:${urlencode(resource.mysql.orders.password)}@${resource.mysql.orders.host}"
  }
  when "prod/bj" { values = { debug = unset, tags = append(["paged"]) } }
}
file "a.json" { values = { city = "Malmö", password = secret("mysql.orders"), none = null } }
file "a.toml" { values = { db = { password = secret("mysql.orders"), ports = [for n in range(2) : 3306 + n] } } }
file "a.properties" { values = { db = { password = secret("mysql.orders"), city = "上海" } } }
file "a.env" { values = { PASSWORD = secret("mysql.orders") } }
file "a.ini" { values = { db = { password = secret("mysql.orders") } } }
file "password.b64" {
  content = base64encode(secret("mysql.orders"))
  mode    = "0640"
}
file "site.conf" { template = "site.conf.tpl" }
dir "rules" {}

args { values = ["--region=${idc}", "two words"] }
build { values = { "main.env" = env } }
remote {
  rollout = "fast"
  values  = { log_level = "info" }
}

check { command = ["test", "-s", "application.yaml"] }
reload {
  command = ["true"]
  jitter  = "1ms"
  retries = 1
  timeout = "1m"
}
confirm { by = "reload" }
