terraform {
  required_providers {
    proxmox = { source = "telmate/proxmox" }
  }
}

variable "vm_name" {
  type = list(string)
}

variable "password" {
  type      = string
  sensitive = true
}

variable "disks" {
  type = map(object({ size = string, storage = string }))
}

resource "proxmox_vm_qemu" "vm" {
  count       = length(var.vm_name)
  name        = var.vm_name
  target_node = "pve"
  cipassword  = var.password

  disks {
    scsi {
      dynamic "device" {
        for_each = var.disks
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
    }
  }
}
