variable "secret" {
  description = "The admin's bearer token. Changing it rotates the credential."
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
  default = 56443
}

variable "dir" {
  description = "Where servers keep their files."
  type        = string
  default     = ".servers"
}

variable "etcd_ports" {
  description = "For clients, and for peers."
  type        = tuple([number, number])
  default     = [52379, 52380]
}
