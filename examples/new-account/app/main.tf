terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }

  backend "s3" {
    bucket         = "example-org-states"
    key            = "app.tfstate"
    region         = "us-east-1"
    dynamodb_table = "example-org-locks"
  }
}

provider "aws" {
  region = "us-east-1"
}

data "terraform_remote_state" "logs" {
  backend = "s3"
  config = {
    bucket = "example-org-states"
    key    = "logs.tfstate"
    region = "us-east-1"
  }
}

resource "aws_ssm_parameter" "log_group" {
  name  = "/app/log-group"
  type  = "String"
  value = data.terraform_remote_state.logs.outputs.group
}
