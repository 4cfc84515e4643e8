version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: cmd → cli → node → gateway → services → stores → record.
    depguard:
      rules:
        product:
          files: ["!$test", "!**/internal/testkit/**", "!**/e2e/**", "!**/bench/**"]
          deny:
            - { pkg: github.com/weir/weir/internal/testkit, desc: it is for tests }
        echo:
          files: ["!**/gateway/**"]
          deny:
            - { pkg: github.com/labstack/echo, desc: echo stays inside gateway }
        services-and-below:
          files:
            - "!$test"
            - "**/tenancy/*.go"
            - "**/regions/*.go"
            - "**/groups/*.go"
            - "**/assignstore/*.go"
            - "**/internal/admit/*.go"
            - "**/internal/api/*.go"
            - "**/internal/broker/*.go"
            - "**/internal/catalog/*.go"
            - "**/internal/ingest/*.go"
            - "**/internal/record/*.go"
            - "**/internal/topics/*.go"
            - "**/internal/wake/*.go"
          deny:
            - { pkg: net/http, desc: services and stores know no HTTP }
            - { pkg: github.com/weir/weir/gateway, desc: it is a higher layer }
            - { pkg: github.com/weir/weir/internal/cli, desc: it is a higher layer }
            - { pkg: github.com/weir/weir/internal/node, desc: it is a higher layer }
        independent-services:
          files: ["!$test", "**/tenancy/*.go", "**/internal/topics/*.go"]
          deny:
            - { pkg: github.com/weir/weir/groups, desc: tenancy and topics import no other service }
            - { pkg: github.com/weir/weir/regions, desc: tenancy and topics import no other service }
            - { pkg: github.com/weir/weir/tenancy, desc: tenancy and topics import no other service }
            - { pkg: github.com/weir/weir/internal/topics, desc: tenancy and topics import no other service }
        stores:
          files:
            - "!$test"
            - "**/assignstore/*.go"
            - "**/internal/admit/*.go"
            - "**/internal/broker/*.go"
            - "**/internal/catalog/*.go"
            - "**/internal/ingest/*.go"
            - "**/internal/wake/*.go"
          deny:
            - { pkg: github.com/weir/weir/groups, desc: stores know no rules }
            - { pkg: github.com/weir/weir/regions, desc: stores know no rules }
            - { pkg: github.com/weir/weir/tenancy, desc: stores know no rules }
            - { pkg: github.com/weir/weir/internal/topics, desc: stores know no rules }
        wire-types:
          files: ["!$test", "**/internal/api/*.go", "**/internal/record/*.go"]
          list-mode: lax
          allow: [github.com/weir/weir/internal/record, github.com/weir/weir/internal/jsonscan]
          deny:
            - { pkg: github.com/weir/weir/, desc: wire types are the lowest layer }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
