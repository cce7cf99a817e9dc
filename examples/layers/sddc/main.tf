terraform {
  required_providers {
    vmc = { source = "vmware/vmc" }
  }
}

variable "name" {
  type = string
}

variable "password" {
  type      = string
  default   = "change-me"
  sensitive = true
}

resource "vmc_sddc" "main" {
  sddc_name = var.name
  password  = var.password
}

output "nsxt_url" {
  value = vmc_sddc.main.nsxt_reverse_proxy_url
}

output "nsxt_password" {
  value     = vmc_sddc.main.password
  sensitive = true
}
