version: 2
project_name: trellis

builds:
  - main: ./cmd/trellis
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/trellis-store/trellis/internal/version.Trellis={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README*, docs/*, packaging/trellis.*]

nfpms:
  - formats: [deb, rpm]
    description: A Redis-compatible server with JSON as a native type.
    homepage: https://github.com/trellis-store/trellis
    maintainer: The Trellis authors
    license: MIT
    contents:
      - src: packaging/trellis.service
        dst: /usr/lib/systemd/system/trellis.service
      - src: packaging/trellis.conf
        dst: /etc/trellis/trellis.conf
        type: config|noreplace
        file_info:
          mode: 0600
    scripts:
      postinstall: packaging/postinstall.sh

checksum:
  name_template: checksums.txt
