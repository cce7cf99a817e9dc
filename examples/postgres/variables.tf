variable "secret" {
  description = "The admin's password. Changing it rotates the credential."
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
  default = 55432
}

variable "dir" {
  description = "Where servers keep their files."
  type        = string
  default     = ".servers"
}
