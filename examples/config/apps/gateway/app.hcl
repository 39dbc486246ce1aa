file "nginx.conf" { template = "nginx.conf.tpl" }
file "mime.types" { source = "mime.types" }
file "tls.key" { content = secret("gateway.tls_key") }

check { command = ["sh", "-c", "nginx -t -c \"$PWD/nginx.conf\""] }

reload {
  signal   = "HUP"
  pid_file = "/run/nginx.pid"
}
