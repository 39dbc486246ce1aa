resource "mysql" "orders" {
  description = "Orders primary"
  values      = { host = "db.example", port = 3306, password = secret("mysql.orders") }
  when "*/bj" { values = { host = "db.bj.example" } }
}

fallback "mysql" {
  paths  = ["mysql", "*.mysql"]
  values = { connect_timeout = "3s" }
}
