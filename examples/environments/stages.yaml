rules:
  - environments: [dev, prod]
    workspace: $env
    var_files: [../../env/$env.tfvars]
  - match: "**/*@prod"
    tags: [careful]
    hooks:
      after: echo "$TFSTAGE_ROOT is $TFSTAGE_STATUS"
