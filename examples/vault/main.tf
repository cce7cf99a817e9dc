terraform {
  required_version = ">= 1.10" # for ephemeral resources

  required_providers {
    vault      = { source = "hashicorp/vault" }
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}

resource "terraform_data" "server" {
  triggers_replace = var.generation
  input = {
    address = "http://127.0.0.1:${var.port}"
    port    = var.port
    dir     = abspath("${var.dir}/vault")
    label   = var.label
  }

  provisioner "local-exec" {
    command     = "sh server.sh start"
    environment = { DIR = self.input.dir, PORT = self.input.port }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "sh server.sh stop"
    environment = { DIR = self.input.dir, PORT = self.input.port }
  }
}

resource "terraform_data" "token" {
  triggers_replace = [terraform_data.server.id, var.secret]
  input            = var.secret

  provisioner "local-exec" {
    command     = "sh server.sh token"
    environment = { DIR = terraform_data.server.input.dir, PORT = var.port, TOKEN = var.secret }
  }
}

# While these are unknown, the provider falls back to VAULT_ADDR, and makes a token there.
provider "vault" {
  address = terraform_data.server.output.address
  token   = terraform_data.token.output
}

resource "vault_mount" "apps" {
  path    = "apps"
  type    = "kv"
  options = { version = "2" }
}

resource "vault_kv_secret_v2" "database" {
  mount     = vault_mount.apps.path
  name      = "database"
  data_json = jsonencode({ password = var.database_password })
}
