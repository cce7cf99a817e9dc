vm_names = ["web", "app", "db"]

disks = {
  scsi0 = { size = "32G", storage = "local-lvm" }
  scsi1 = { size = "100G", storage = "tank" }
}
