# What every Spring Boot service shares. An app overrides any key, block or local.
locals {
  port    = 8080
  heap_mb = 512

  when "prod" { heap_mb = 2048 }
}

file "application.yaml" {
  schema = "application.schema.json"
  values = {
    server = { port = local.port, instance = host.name }
    spring = {
      application = { name = app }
      kafka = {
        bootstrap-servers = [for name in resource.kafka.events.hosts : "${name}:${resource.kafka.events.port}"]
      }
    }
    logging = { level = { root = "debug" } }
    tags    = [env, idc]
  }

  when "prod" { values = { logging = { level = { root = "info" } } } }
}

file "logback.xml" { source = "logback.xml" }

env_vars { values = { JAVA_TOOL_OPTIONS = "-Xmx${local.heap_mb}m", TZ = "UTC" } }

reload {
  strategy = "restart"
  unit     = "${app}.service"
}
