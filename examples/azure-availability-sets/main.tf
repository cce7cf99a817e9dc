terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 4.0" }
  }
}

provider "azurerm" {
  features {}
}

variable "subnet_id" {
  type = string
}

variable "ssh_public_key" {
  type = string
}

module "vms" {
  source         = "./modules/vms"
  subnet_id      = var.subnet_id
  ssh_public_key = var.ssh_public_key

  vms = {
    master = { size = "Standard_B2s", as = "master" }
    worker = { size = "Standard_B4ms", as = "worker" }
  }
}
