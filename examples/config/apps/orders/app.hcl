file "application.yaml" {
  values = {
    server = {
      port     = resource.service.orders.port
      instance = host.name
    }
    database = resource.mysql.orders
    pool = {
      max_connections = 50
    }
    logging = { level = "debug" }
    tags    = [env, idc]
  }

  when "prod" {
    values = {
      logging = { level = "info" }
      tags    = append(["paged"])
    }
  }
}
