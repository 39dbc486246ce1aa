file "conf" { content = "second" }
check { command = ["grep", "first", "conf"] }
