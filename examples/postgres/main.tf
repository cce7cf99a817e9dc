terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}

resource "terraform_data" "server" {
  triggers_replace = var.generation
  input = {
    host  = "127.0.0.1"
    port  = var.port
    dir   = abspath("${var.dir}/postgres")
    label = var.label
  }

  provisioner "local-exec" {
    command     = "sh server.sh start"
    environment = { DIR = self.input.dir, PORT = self.input.port }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "sh server.sh stop"
    environment = { DIR = self.input.dir }
  }
}

resource "terraform_data" "password" {
  triggers_replace = [terraform_data.server.id, var.secret]
  input            = var.secret

  provisioner "local-exec" {
    command     = "sh server.sh password"
    environment = { DIR = terraform_data.server.input.dir, PORT = var.port, PASSWORD = var.secret }
  }
}

# While the host is unknown, the provider falls back to PGHOST.
provider "postgresql" {
  host     = terraform_data.server.output.host
  port     = var.port
  username = "admin"
  password = terraform_data.password.output
  sslmode  = "disable"
}

resource "postgresql_role" "app" {
  name = "app"
}

resource "postgresql_database" "app" {
  name  = "app"
  owner = postgresql_role.app.name
}
