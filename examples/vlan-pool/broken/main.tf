variable "networks" {
  type    = set(string)
  default = ["foo", "bar", "baz"]
}

# A VLAN comes from a network's place in the list, so removing one renumbers those after it.
locals {
  vlans = { for index, name in sort(var.networks) : name => tostring(100 + index) }
}

resource "terraform_data" "network" {
  for_each         = local.vlans
  triggers_replace = each.value
}

output "vlans" {
  value = local.vlans
}
