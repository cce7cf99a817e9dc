version: 2
project_name: tfstage

builds:
  - main: ./cmd/tfstage
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X tfstage.internal/tfstage/internal/cli.release={{ .Version }}"]
    targets: [linux_amd64, linux_arm64, darwin_arm64, darwin_amd64, windows_amd64]

archives:
  - files: [README.md, docs/*]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "0.0.0-{{ .ShortCommit }}"

# Nothing is published.
release:
  disable: true
