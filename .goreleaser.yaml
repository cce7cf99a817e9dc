version: 2
project_name: tfstage

builds:
  - &build
    id: common
    main: ./cmd/tfstage
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X tfstage.internal/tfstage/internal/cli.release={{ .Version }}"]
    targets: [linux_amd64, windows_amd64]
  # These share all their code with linux_amd64, and each takes over a minute to compile.
  - <<: *build
    id: others
    targets: [linux_arm64, darwin_arm64, darwin_amd64]
    skip: '{{ isEnvSet "DIST_QUICK" }}'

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
