terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }

  backend "s3" {
    bucket         = "example-org-states"
    key            = "logs.tfstate"
    region         = "us-east-1"
    dynamodb_table = "example-org-locks"
  }
}

provider "aws" {
  region = "us-east-1"
}

resource "aws_cloudwatch_log_group" "app" {
  name = "app"
}

output "group" {
  value = aws_cloudwatch_log_group.app.arn
}
