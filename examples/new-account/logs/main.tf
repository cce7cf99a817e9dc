terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }

  backend "s3" {
    bucket         = "example-org-states"
    key            = "logs.tfstate"
    region         = "us-east-1"
    dynamodb_table = "example-org-locks"
    use_path_style = true
  }
}

provider "aws" {
  region            = "us-east-1"
  s3_use_path_style = true
}

resource "aws_cloudwatch_log_group" "app" {
  name = "app"
}

output "group" {
  value = aws_cloudwatch_log_group.app.arn
}
