variable "cidr" {
  type = string
}

data "terraform_remote_state" "network" {
  backend   = "local"
  workspace = terraform.workspace
  config    = { workspace_dir = "../network/terraform.tfstate.d" }
}

resource "terraform_data" "server" {
  input = {
    address = cidrhost(data.terraform_remote_state.network.outputs.subnet, 10)
    trusts  = var.cidr
  }
}

output "address" {
  value = terraform_data.server.output.address
}
