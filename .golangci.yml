version: "2"

run:
  build-tags: [real]
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: unused-parameter
        - name: var-naming
        - name: unreachable-code

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [tfstage.internal]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
