//go:build linux

package bench_test

import (
	"fmt"
	"strings"
)

// Apps share this many databases, and as many caches.
const sharedResources = 10

// appFiles returns a config repository, by path, without its resound.hcl. That
// must have the envs dev, staging and prod, each in the IDCs bj, sh and gz.
//
// Each app renders one YAML file of 50 keys, which differs in every target:
// 36 keys are its own, 6 are its base's and 8 come from two resources.
func appFiles(apps int) map[string]string {
	files := map[string]string{"bases/service/app.hcl": baseHCL}
	var resources strings.Builder
	for i := range min(apps, sharedResources) {
		fmt.Fprintf(&resources, resourceHCL, i)
	}
	files["resources/stores.hcl"] = resources.String()
	for i := range apps {
		files["apps/"+appName(i)+"/app.hcl"] = fmt.Sprintf(appHCL, appName(i), i, 10_000+i, i%sharedResources, i%97+1)
	}
	return files
}

func appName(i int) string { return fmt.Sprintf("app-%04d", i) }

const resourceHCL = `resource "mysql" "db%[1]d" {
  values = { host = "db%[1]d.${idc}.${env}.example", port = 3306, user = "service", max_open = 20, timeout = "3s" }
  when "prod" { values = { max_open = 200 } }
  when "prod/bj" { values = { host = "db%[1]d-primary.bj.example" } }
}

resource "redis" "cache%[1]d" {
  values = { host = "cache%[1]d.${idc}.${env}.example", port = 6379, cluster = false }
  when "prod" { values = { cluster = true } }
}

`

const baseHCL = `file "application.yaml" {
  values = {
    service = { name = app, env = env, idc = idc }
    logging = { level = "debug", format = "json", sample = 1 }
  }
  when "prod" { values = { logging = { level = "info", sample = 100 } } }
}
`

// Its arguments are the app's name, number, port, resources and a small factor.
const appHCL = `extends = ["service"]

file "application.yaml" {
  values = {
    server = {
      port          = %[3]d
      context_path  = "/%[1]s"
      public_url    = "https://%[1]s.${idc}.${env}.example"
      read_timeout  = "%[5]ds"
      write_timeout = "30s"
      max_body      = %[5]d000000
      threads       = 16
      compression   = true
    }
    mysql = resource.mysql.db%[4]d
    redis = resource.redis.cache%[4]d
    queue = {
      topic      = "%[1]s.events"
      group      = "%[1]s-${env}"
      partitions = %[5]d
      batch_size = 500
      linger     = "20ms"
      acks       = "all"
    }
    client = {
      user_agent = "%[1]s/1.%[2]d"
      retries    = 3
      backoff    = 1.5
      timeout    = "%[5]d00ms"
      keep_alive = true
      pool_size  = 32
    }
    limits = {
      per_second = %[5]d0
      burst      = %[5]d5
      per_user   = 10
      queue_size = 1024
      shed_above = 0.85
    }
    features = {
      new_checkout = false
      fast_search  = true
      audit_log    = env == "prod"
      dark_launch  = false
      cohort       = "cohort-%[2]d"
    }
    metrics = {
      path     = "/metrics"
      prefix   = "app_%[2]d"
      interval = "15s"
      tags     = ["team-%[5]d", "tier-2", idc]
    }
    owner    = "team-%[5]d@example.com"
    revision = %[2]d
  }
  when "*/gz" { values = { client = { timeout = "%[5]d50ms" } } }
  when "prod" {
    values = {
      server = { threads = 64 }
      limits = { per_second = %[5]d00, burst = %[5]d50 }
    }
  }
  when "prod/bj" { values = { features = { dark_launch = true } } }
}
`
