terraform {
  required_providers {
    pool = { source = "tfstage.internal/tfstage/pool" }
  }
}

variable "networks" {
  type    = set(string)
  default = ["foo", "bar", "baz"]
}

resource "pool_leases" "vlan" {
  keys   = var.networks
  values = range(100, 120)
}

resource "terraform_data" "network" {
  for_each         = pool_leases.vlan.assigned
  triggers_replace = each.value
}

output "vlans" {
  value = pool_leases.vlan.assigned
}
