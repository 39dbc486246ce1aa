resource "service" "orders" {
  description = "Where the orders API listens"
  values = {
    port  = 8080
    hosts = ["orders-1.${idc}.staging.example"]
  }

  when "prod" { values = { hosts = [for n in range(1, 4) : "orders-${n}.${idc}.example"] } }
}
