file "application.yaml" { values = { pool = 10 } }
remote { values = { password = secret("mysql.orders") } }
kubernetes { namespace = "shop" }
