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

  validation {
    condition     = length(setsubtract(keys(var.disks), ["scsi0", "scsi1", "scsi2", "scsi3", "scsi4", "scsi5", "scsi6", "scsi7", "scsi8", "scsi9", "scsi10", "scsi11", "scsi12", "scsi13", "scsi14", "scsi15", "scsi16", "scsi17", "scsi18", "scsi19", "scsi20", "scsi21", "scsi22", "scsi23", "scsi24", "scsi25", "scsi26", "scsi27", "scsi28", "scsi29", "scsi30"])) == 0
    error_message = "Each key must name a slot: scsi0 to scsi30."
  }
}

resource "proxmox_vm_qemu" "vm" {
  count       = length(var.vm_name)
  name        = var.vm_name[count.index]
  target_node = "pve"
  cipassword  = var.password

  disks {
    scsi {
      dynamic "scsi0" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi0" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi1" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi1" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi2" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi2" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi3" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi3" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi4" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi4" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi5" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi5" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi6" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi6" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi7" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi7" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi8" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi8" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi9" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi9" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi10" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi10" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi11" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi11" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi12" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi12" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi13" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi13" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi14" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi14" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi15" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi15" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi16" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi16" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi17" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi17" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi18" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi18" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi19" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi19" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi20" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi20" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi21" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi21" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi22" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi22" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi23" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi23" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi24" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi24" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi25" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi25" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi26" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi26" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi27" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi27" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi28" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi28" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi29" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi29" }
        iterator = device
        content {
          disk {
            size    = device.value.size
            storage = device.value.storage
          }
        }
      }
      dynamic "scsi30" {
        for_each = { for slot, settings in var.disks : slot => settings if slot == "scsi30" }
        iterator = device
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
