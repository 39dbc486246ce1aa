locals { heap_mb = 512 }
env_vars { values = { JAVA_TOOL_OPTIONS = "-Xmx${local.heap_mb}m" } }
file "application.yaml" { values = { debug = true, tags = ["web"] } }
