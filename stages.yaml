# yaml-language-server: $schema=docs/stages.schema.json
# Drives examples/layers. `make demo-layers` runs it against the stand-in providers.
version: 1
roots:
  sddc:
    path: examples/layers/sddc
    var_files: [lab.tfvars]
  network:
    path: examples/layers/network
    # The host arrives through terraform_remote_state, which needs no entry here.
    inputs:
      nsxt_password: sddc.nsxt_password
