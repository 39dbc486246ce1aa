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

resource "mysql" "billing" {
  description = "Invoices and payments"
  values = {
    host     = "billing-db.${idc}.staging.example"
    port     = 3306
    user     = "billing"
    password = secret("mysql.billing")
    max_open = 20
  }

  when "prod" { values = { host = "billing-db.${idc}.example" } }
}
