extends = ["spring"]

locals {
  port = 8081
  db   = resource.mysql.billing
}

file "application.yaml" {
  values = {
    spring = {
      datasource = {
        url      = "jdbc:mysql://${local.db.host}:${local.db.port}/billing"
        username = local.db.user
        password = local.db.password
        hikari   = { maximum-pool-size = local.db.max_open }
      }
    }
    payments = { url = "https://sandbox.payments.example/v2", dry_run = true }
  }

  when "prod" { values = { payments = { url = "https://api.payments.example/v2", dry_run = unset } } }
}
