terraform {
  required_providers {
    nsxt = { source = "vmware/nsxt" }
  }
}

variable "nsxt_password" {
  type      = string
  sensitive = true
}

data "terraform_remote_state" "sddc" {
  backend = "local"
  config  = { path = "../sddc/terraform.tfstate" }
}

provider "nsxt" {
  host     = data.terraform_remote_state.sddc.outputs.nsxt_url
  password = var.nsxt_password
}

resource "nsxt_policy_segment" "web" {
  display_name = "web"
}
