resource "mysql" "orders" {
  description = "The primary of the orders database"
  values = {
    host     = "orders-db.${idc}.staging.example"
    port     = 3306
    user     = "orders"
    password = secret("mysql.orders")
  }

  when "prod" { values = { host = "orders-db.${idc}.example" } }
}
