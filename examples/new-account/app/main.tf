terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }

  backend "s3" {
    bucket         = "example-org-states"
    key            = "app.tfstate"
    region         = "us-east-1"
    dynamodb_table = "example-org-locks"
    use_path_style = true
  }
}

provider "aws" {
  region            = "us-east-1"
  s3_use_path_style = true
}

data "terraform_remote_state" "logs" {
  backend = "s3"
  config = {
    bucket         = "example-org-states"
    key            = "logs.tfstate"
    region         = "us-east-1"
    use_path_style = true
  }
}

resource "aws_ssm_parameter" "log_group" {
  name  = "/app/log-group"
  type  = "String"
  value = data.terraform_remote_state.logs.outputs.group
}
