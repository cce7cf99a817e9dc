terraform {
  required_providers {
    proxmox = { source = "telmate/proxmox" }
  }
}

variable "api_token_secret" {
  type      = string
  sensitive = true
}

variable "vm_password" {
  type      = string
  sensitive = true
}

variable "vm_names" {
  type = list(string)
}

variable "disks" {
  type = map(object({ size = string, storage = string }))
}

provider "proxmox" {
  pm_api_url          = "https://pve.example.com:8006/api2/json"
  pm_api_token_id     = "terraform@pve!provision"
  pm_api_token_secret = var.api_token_secret
}

module "vms" {
  source   = "./modules/vms"
  vm_name  = var.vm_names
  disks    = var.disks
  password = var.vm_password
}
