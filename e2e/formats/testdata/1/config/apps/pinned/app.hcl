file "conf" { content = "second" }
