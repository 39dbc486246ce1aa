# What every MySQL and Redis connection gets unless it says otherwise.
fallback "mysql" {
  paths = ["mysql", "*.mysql"]
  values = {
    connect_timeout = "3s"
    read_timeout    = "30s"
    write_timeout   = "30s"
    max_open        = 50
    max_idle        = 10
    max_lifetime    = "5m" # below the idle timeout of the server and of any proxy
  }
}

fallback "redis" {
  paths = ["redis", "*.redis"]
  values = {
    connect_timeout = "1s"
    read_timeout    = "1s"
    write_timeout   = "1s"
    pool_size       = 20
    max_retries     = 2
  }
}
