locals {
  domain = "${idc}.staging.example"
  size   = 1

  when "prod" {
    domain = "${idc}.example"
    size   = 3
  }
}

resource "service" "orders" {
  description = "Where the orders API listens"
  provided_by = "orders"
  values = {
    port  = 8080
    hosts = [for n in range(local.size) : "orders-${n + 1}.${local.domain}"]
  }
}

resource "kafka" "events" {
  description = "Order and stock events"
  provided_by = "kafka"
  values = {
    port      = 9092
    hosts     = [for n in range(3) : "kafka-${n + 1}.${local.domain}"]
    zookeeper = "zk.${local.domain}:2181"
  }
}
