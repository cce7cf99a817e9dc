# A second server, whose provider takes its password from Vault without storing it.

resource "terraform_data" "database" {
  input = {
    host = "127.0.0.1"
    port = var.database_port
    dir  = abspath("${var.dir}/database")
  }

  provisioner "local-exec" {
    command     = "sh ../postgres/server.sh start && sh ../postgres/server.sh password"
    environment = { DIR = self.input.dir, PORT = self.input.port, PASSWORD = var.database_password }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "sh ../postgres/server.sh stop"
    environment = { DIR = self.input.dir }
  }
}

# Terraform opens this during plan, even before the secret exists.
ephemeral "vault_kv_secret_v2" "database" {
  mount = vault_kv_secret_v2.database.mount
  name  = vault_kv_secret_v2.database.name
}

provider "postgresql" {
  host     = terraform_data.database.output.host
  port     = var.database_port
  username = "admin"
  password = ephemeral.vault_kv_secret_v2.database.data.password
  sslmode  = "disable"
}

resource "postgresql_role" "app" {
  name = "app"
}
