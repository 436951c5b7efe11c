# Builds every archive, with checksums, into dist/. It needs no tag and no remote, and publishes nothing:
#
#   CHECKPOINT_VERSION=1.2.3 goreleaser release --snapshot --clean
#
# Without the variable the version is the next minor one, marked -dev.
version: 2
project_name: checkpoint

before:
  hooks:
    - go run ./release release/generated {{ .Version }}

builds:
  - main: ./cmd/checkpoint
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X checkpoint/internal/cli.version={{ .Version }}"]
    # .ci/install-check replaces this line with one target.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - LICENSE
      - README*
      - docs/*.md
      - docs/*.png
      - CONTRIBUTING.md
      - SECURITY.md
      - {src: release/generated/man/*, dst: man, strip_parent: true}
      - {src: release/generated/completions/*, dst: completions, strip_parent: true}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: '{{ envOrDefault "CHECKPOINT_VERSION" (printf "%s-dev" (incminor .Version)) }}'

changelog:
  disable: true

release:
  disable: true
