locals { orders = resource.service.orders }

file "prometheus.yml" {
  values = {
    global = {
      scrape_interval = "30s"
      external_labels = { env = env, idc = idc }
    }
    rule_files = ["rules/*.yml"]
    scrape_configs = [{
      job_name       = "orders"
      metrics_path   = "/actuator/prometheus"
      static_configs = [{ targets = [for name in local.orders.hosts : "${name}:${local.orders.port}"] }]
      relabel_configs = [{
        source_labels = ["__address__"]
        regex         = "([^.]+)\\..*"
        target_label  = "instance"
        replacement   = "$${1}"
      }]
    }]
  }

  when "prod" {
    values = {
      scrape_configs = append([{
        job_name       = "kafka"
        static_configs = [{ targets = [for name in resource.kafka.events.hosts : "${name}:9404"] }]
      }])
    }
  }
}

dir "rules" { source = "rules" }

check { command = ["promtool", "check", "config", "prometheus.yml"] }
reload { url = "http://127.0.0.1:9090/-/reload" }
confirm { health_url = "http://127.0.0.1:9090/-/ready" }
