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
    - depguard
    - errorlint
    - gocritic
    - intrange
    - lll
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Imports point down the table in docs/architecture.md.
    depguard:
      rules:
        pure:
          files: ["**/internal/planner/**", "**/internal/servers/**", "**/internal/inventory/**", "**/internal/review/**", "**/internal/ties/**", "**/internal/stage/**", "**/internal/tfdiag/**", "**/internal/tfplan/**", "**/internal/tfstate/**", "**/internal/eval/**", "**/internal/graph/**", "**/internal/tfconfig/**", "**/internal/addr/**", "**/internal/naming/**", "**/internal/homes/**", "**/internal/transfer/**", "**/internal/diff/**", "!$test"]
          list-mode: strict
          allow:
            - bytes
            - cmp
            - crypto/sha256
            - encoding
            - errors
            - fmt
            - io/fs
            - iter
            - maps
            - math
            - path
            - reflect
            - regexp
            - slices
            - strconv
            - strings
            - sync
            - time
            - github.com/charmbracelet/x/ansi
            - github.com/hashicorp/hcl/v2
            - github.com/hashicorp/terraform-json
            - github.com/hashicorp/terraform-registry-address
            - github.com/zclconf
            - tfstage.internal/tfstage/internal/servers$
            - tfstage.internal/tfstage/internal/inventory$
            - tfstage.internal/tfstage/internal/review$
            - tfstage.internal/tfstage/internal/stage$
            - tfstage.internal/tfstage/internal/tfdiag$
            - tfstage.internal/tfstage/internal/tfplan$
            - tfstage.internal/tfstage/internal/tfstate$
            - tfstage.internal/tfstage/internal/eval$
            - tfstage.internal/tfstage/internal/graph$
            - tfstage.internal/tfstage/internal/tfconfig$
            - tfstage.internal/tfstage/internal/addr$
            - tfstage.internal/tfstage/internal/naming$
            - tfstage.internal/tfstage/internal/lists$
            - tfstage.internal/tfstage/internal/sketch$
            - tfstage.internal/tfstage/internal/homes$
            - tfstage.internal/tfstage/internal/diff$
        below-cli:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - pkg: tfstage.internal/tfstage/internal/cli$
            - pkg: tfstage.internal/tfstage/internal/tfargs$
        below-the-views:
          files: ["**/internal/orchestrate/**", "**/internal/engine/**", "**/internal/terraform/**", "**/internal/repo/**", "**/internal/root/**", "**/internal/preview/**", "**/internal/planfile/**", "!$test"]
          deny:
            - pkg: tfstage.internal/tfstage/internal/ui$
            - pkg: tfstage.internal/tfstage/internal/report$
            - pkg: tfstage.internal/tfstage/internal/pipeline$
            - pkg: tfstage.internal/tfstage/internal/explain$
            - pkg: tfstage.internal/tfstage/internal/check$
        below-orchestrate:
          files: ["**/internal/engine/**", "**/internal/terraform/**", "!$test"]
          deny:
            - pkg: tfstage.internal/tfstage/internal/orchestrate$
            - pkg: tfstage.internal/tfstage/internal/repo$
            - pkg: tfstage.internal/tfstage/internal/preview$
        below-engine:
          files: ["**/internal/terraform/**", "!$test"]
          deny:
            - pkg: tfstage.internal/tfstage/internal/engine$
            - pkg: tfstage.internal/tfstage/internal/planner$
            - pkg: tfstage.internal/tfstage/internal/servers$
        starts-no-terraform:
          files: ["**/internal/repo/**", "**/internal/root/**", "**/internal/preview/**", "**/internal/planfile/**", "**/internal/shadow/**", "**/internal/source/**", "**/internal/backend/**", "**/internal/settings/**", "!$test"]
          deny:
            - pkg: tfstage.internal/tfstage/internal/orchestrate$
            - pkg: tfstage.internal/tfstage/internal/engine$
            - pkg: tfstage.internal/tfstage/internal/terraform$
            - pkg: tfstage.internal/tfstage/internal/runner$
            - pkg: tfstage.internal/tfstage/internal/binary$
    lll:
      line-length: 120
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
