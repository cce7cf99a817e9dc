terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}

resource "terraform_data" "server" {
  triggers_replace = var.generation
  input = {
    host  = "https://127.0.0.1:${var.port}"
    dir   = abspath("${var.dir}/kubernetes")
    label = var.label
  }

  provisioner "local-exec" {
    command     = "sh server.sh start"
    environment = { DIR = self.input.dir, ETCD_PORT = var.etcd_ports[0], PEER_PORT = var.etcd_ports[1] }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "sh server.sh stop"
    environment = { DIR = self.input.dir }
  }
}

resource "terraform_data" "token" {
  triggers_replace = [terraform_data.server.id, var.secret]
  input            = var.secret

  provisioner "local-exec" {
    command = "sh server.sh token"
    environment = {
      DIR       = terraform_data.server.input.dir
      PORT      = var.port
      ETCD_PORT = var.etcd_ports[0]
      TOKEN     = var.secret
    }
  }
}

# While these are unknown, the provider falls back to KUBE_CONFIG_PATH.
provider "kubernetes" {
  host     = terraform_data.server.output.host
  token    = terraform_data.token.output
  insecure = true # the server makes up its own certificate
}

resource "kubernetes_config_map_v1" "app" {
  metadata {
    name = "app"
  }
  data = { greeting = "hello" }
}

resource "kubernetes_manifest" "widgets" {
  manifest = {
    apiVersion = "apiextensions.k8s.io/v1"
    kind       = "CustomResourceDefinition"
    metadata   = { name = "widgets.example.com" }
    spec = {
      group = "example.com"
      scope = "Namespaced"
      names = { kind = "Widget", plural = "widgets" }
      versions = [{
        name    = "v1"
        served  = true
        storage = true
        schema = { openAPIV3Schema = {
          type       = "object"
          properties = { spec = { type = "object", properties = { size = { type = "integer" } } } }
        } }
      }]
    }
  }

  wait {
    condition {
      type   = "Established"
      status = "True"
    }
  }
}

# Nothing here is unknown, yet it cannot be planned until the server knows its kind.
resource "kubernetes_manifest" "widget" {
  manifest = {
    apiVersion = "example.com/v1"
    kind       = "Widget"
    metadata   = { name = "first", namespace = "default" }
    spec       = { size = 3 }
  }

  depends_on = [kubernetes_manifest.widgets]
}
