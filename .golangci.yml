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
            - "**/billing/*.go"
            - "**/tenancy/*.go"
            - "**/regions/*.go"
            - "**/groups/*.go"
            - "**/assignstore/*.go"
            - "**/internal/limit/admit/*.go"
            - "**/internal/api/*.go"
            - "**/internal/store/broker/*.go"
            - "**/internal/store/catalog/*.go"
            - "**/internal/store/cluster/*.go"
            - "**/internal/filter/*.go"
            - "**/internal/codec/ingest/*.go"
            - "**/internal/store/memredis/*.go"
            - "**/internal/codec/otlp/*.go"
            - "**/internal/limit/quota/*.go"
            - "**/internal/cli/source/*.go"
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
            - "**/internal/limit/admit/*.go"
            - "**/internal/store/broker/*.go"
            - "**/internal/store/catalog/*.go"
            - "**/internal/filter/*.go"
            - "**/internal/codec/ingest/*.go"
            - "**/internal/store/memredis/*.go"
            - "**/internal/codec/otlp/*.go"
            - "**/internal/limit/quota/*.go"
            - "**/internal/cli/source/*.go"
            - "**/internal/wake/*.go"
          deny:
            - { pkg: github.com/weir/weir/groups, desc: stores know no rules }
            - { pkg: github.com/weir/weir/regions, desc: stores know no rules }
            - { pkg: github.com/weir/weir/tenancy, desc: stores know no rules }
            - { pkg: github.com/weir/weir/internal/topics, desc: stores know no rules }
        sdk-and-lowest-layer:
          files:
            - "!$test"
            - "**/client/*.go"
            - "**/internal/api/*.go"
            - "**/internal/codec/jsonscan/*.go"
            - "**/internal/plaintext/*.go"
            - "**/internal/codec/protoscan/*.go"
            - "**/internal/record/*.go"
            - "**/internal/yamlfile/*.go"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/codec/jsonscan
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/yamlfile
          deny:
            - { pkg: github.com/weir/weir/, desc: "the SDK and the lowest layer bring no server with them" }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
