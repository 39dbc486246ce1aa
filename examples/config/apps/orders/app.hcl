extends = ["spring"]

locals { port = resource.service.orders.port }

file "application.yaml" {
  values = {
    database = resource.mysql.orders
    sessions = resource.redis.sessions
    pool = {
      max_connections = 50
    }
  }

  when "prod" { values = { tags = append(["paged"]) } }
}
