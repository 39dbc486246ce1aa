# A resource is written once, and read by any app as resource.mysql.hello.
resource "mysql" "hello" {
  description = "The database of the hello app"
  values = {
    host = "db.staging.example"
    port = 3306
    # password = secret("mysql.hello")
  }

  when "prod" { values = { host = "db.prod.example" } }
}
