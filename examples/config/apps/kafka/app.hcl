rollout = "one-by-one"

file "server.properties" {
  values = {
    # Each broker's agent runs with --var broker_id=N.
    "broker.id"                  = tonumber(host.var.broker_id)
    "broker.rack"                = idc
    "advertised.listeners"       = "PLAINTEXT://${host.name}:${resource.kafka.events.port}"
    "zookeeper.connect"          = resource.kafka.events.zookeeper
    "log.dirs"                   = "/var/lib/kafka"
    "log.retention.hours"        = 24
    "default.replication.factor" = 3
    "min.insync.replicas"        = 2
  }

  when "prod" { values = { "log.retention.hours" = 168 } }
}

reload {
  strategy = "restart"
  unit     = "kafka.service"
  timeout  = "3m"
}
