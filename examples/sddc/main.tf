terraform {
  required_providers {
    vmc  = { source = "vmware/vmc" }
    nsxt = { source = "vmware/nsxt" }
  }
}

resource "vmc_sddc" "main" {
  sddc_name = "lab"
  num_host  = 1
}

# Unknown until the SDDC exists, so plain Terraform stops at "host must be provided".
provider "nsxt" {
  host = vmc_sddc.main.nsxt_reverse_proxy_url
}

resource "nsxt_policy_segment" "web" {
  display_name = "web"
}
