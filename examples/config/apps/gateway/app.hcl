file "nginx.conf" { template = "nginx.conf.tpl" }
file "mime.types" { source = "mime.types" }
