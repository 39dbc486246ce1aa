extends = ["spring"]
targets = ["staging", "prod/bj"]

locals { port = 8082 }

file "application.yaml" {
  values = {
    sessions = resource.redis.sessions
    # No timeouts here: the redis fallback fills them in.
    stock = { redis = { host = "127.0.0.1", port = 6380 } }
  }
}
