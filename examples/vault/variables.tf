variable "secret" {
  description = "The token that Terraform uses. Changing it rotates the credential."
  type        = string
  sensitive   = true
}

variable "label" {
  description = "Changing it updates the server in place."
  type        = string
  default     = "demo"
}

variable "generation" {
  description = "Changing it replaces the server with an empty one."
  type        = number
  default     = 1
}

variable "port" {
  type    = number
  default = 58200
}

variable "dir" {
  description = "Where servers keep their files."
  type        = string
  default     = ".servers"
}

variable "database_port" {
  type    = number
  default = 55433
}

variable "database_password" {
  type      = string
  default   = "change-me"
  sensitive = true
}
