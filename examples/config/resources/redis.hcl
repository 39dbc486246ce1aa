resource "redis" "sessions" {
  description = "Carts and sessions; may be flushed"
  values = {
    host     = "sessions.${idc}.staging.example"
    port     = 6379
    password = secret("redis.sessions")
  }

  when "prod" { values = { host = "sessions.${idc}.example", pool_size = 64 } }
}
