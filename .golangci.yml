version: "2"

run:
  timeout: 30m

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
    # Imports point one way, down the layers of docs/architecture.md. Each rule lists what its layer may import of Weir.
    depguard:
      rules:
        # Types and helpers that any layer may use. The SDK brings no server with it.
        base:
          files:
            - "!$test"
            - "${config-path}/internal/api/**"
            - "${config-path}/internal/record/**"
            - "${config-path}/internal/groupstate/**"
            - "${config-path}/internal/task/**"
            - "${config-path}/internal/wake/**"
            - "${config-path}/internal/plaintext/**"
            - "${config-path}/internal/yamlfile/**"
            - "${config-path}/internal/atomicfile/**"
            - "${config-path}/internal/sample/**"
            - "${config-path}/internal/codec/jsonscan/**"
            - "${config-path}/internal/codec/zstdframe/**"
            - "${config-path}/internal/codec/protoscan/**"
            - "${config-path}/internal/codec/wire/**"
            - "${config-path}/client/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/wake
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/yamlfile
            - github.com/weir/weir/internal/atomicfile
            - github.com/weir/weir/internal/sample
            - github.com/weir/weir/internal/codec/jsonscan
            - github.com/weir/weir/internal/codec/zstdframe
            - github.com/weir/weir/internal/codec/protoscan
            - github.com/weir/weir/internal/codec/wire
          deny:
            - { pkg: github.com/weir/weir/, desc: "the base and the SDK import only the base" }
        # Codecs, filters and limits do their work in memory.
        parts:
          files:
            - "!$test"
            - "${config-path}/internal/codec/**"
            - "${config-path}/internal/filter/**"
            - "${config-path}/internal/limit/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/wake
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/yamlfile
            - github.com/weir/weir/internal/atomicfile
            - github.com/weir/weir/internal/sample
            - github.com/weir/weir/internal/codec
            - github.com/weir/weir/internal/filter
            - github.com/weir/weir/internal/limit
          deny:
            - { pkg: github.com/weir/weir/, desc: "parts import only the base and each other" }
            - { pkg: net/http, desc: "parts import only the base and each other" }
        # NATS, Redis and buckets. They know no rules.
        stores:
          files:
            - "!$test"
            - "${config-path}/internal/store/**"
            - "${config-path}/assignstore/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/wake
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/yamlfile
            - github.com/weir/weir/internal/atomicfile
            - github.com/weir/weir/internal/sample
            - github.com/weir/weir/internal/codec/jsonscan
            - github.com/weir/weir/internal/codec/zstdframe
            - github.com/weir/weir/internal/codec/protoscan
            - github.com/weir/weir/internal/codec/wire
            - github.com/weir/weir/internal/store
          deny:
            - { pkg: github.com/weir/weir/, desc: "stores import only the base and each other" }
        # S3 is spoken over HTTP. No other store has a use for it.
        stores-http:
          files:
            - "!$test"
            - "${config-path}/internal/store/**"
            - "${config-path}/assignstore/**"
            - "!${config-path}/internal/store/bucket/**"
          deny:
            - { pkg: net/http, desc: "of the stores, only the bucket speaks HTTP" }
        # The storage engine knows no topic settings, groups or tenants.
        log:
          files:
            - "!$test"
            - "${config-path}/internal/log/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/wake
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/yamlfile
            - github.com/weir/weir/internal/atomicfile
            - github.com/weir/weir/internal/sample
            - github.com/weir/weir/internal/codec
            - github.com/weir/weir/internal/filter
            - github.com/weir/weir/internal/limit
            - github.com/weir/weir/internal/store
            - github.com/weir/weir/internal/log
          deny:
            - { pkg: github.com/weir/weir/, desc: "the log imports only stores and below" }
            - { pkg: net/http, desc: "the log imports only stores and below" }
        # The rules of groups are pure.
        rules:
          files:
            - "!$test"
            - "${config-path}/groups/internal/rules/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
          deny:
            - { pkg: github.com/weir/weir/, desc: "the rules have no store, clock or context" }
            - { pkg: context, desc: "the rules have no store, clock or context" }
            - { pkg: sync, desc: "the rules have no store, clock or context" }
            - { pkg: os, desc: "the rules have no store, clock or context" }
            - { pkg: net, desc: "the rules have no store, clock or context" }
        # So is a journal's state.
        journal-state:
          files:
            - "!$test"
            - "${config-path}/internal/log/journal/state/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/codec/wire
            - github.com/weir/weir/internal/record
          deny:
            - { pkg: github.com/weir/weir/, desc: "the state has no store, clock or context" }
            - { pkg: context, desc: "the state has no store, clock or context" }
        # Services reach the engine only through the interfaces of internal/log.
        services:
          files:
            - "!$test"
            - "${config-path}/internal/topics/**"
            - "${config-path}/tenancy/**"
            - "${config-path}/billing/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/wake
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/yamlfile
            - github.com/weir/weir/internal/atomicfile
            - github.com/weir/weir/internal/sample
            - github.com/weir/weir/internal/codec
            - github.com/weir/weir/internal/filter
            - github.com/weir/weir/internal/limit
            - github.com/weir/weir/internal/store
            - github.com/weir/weir/internal/log$
          deny:
            - { pkg: github.com/weir/weir/, desc: "a service imports no other service, engine or higher layer" }
            - { pkg: net/http, desc: "a service imports no other service, engine or higher layer" }
        # Groups are the one service above another.
        groups:
          files:
            - "!$test"
            - "${config-path}/groups/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/wake
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/yamlfile
            - github.com/weir/weir/internal/atomicfile
            - github.com/weir/weir/internal/sample
            - github.com/weir/weir/internal/codec
            - github.com/weir/weir/internal/filter
            - github.com/weir/weir/internal/limit
            - github.com/weir/weir/internal/store
            - github.com/weir/weir/assignstore
            - github.com/weir/weir/internal/log$
            - github.com/weir/weir/internal/topics
            - github.com/weir/weir/groups/internal
          deny:
            - { pkg: github.com/weir/weir/, desc: "groups import only topics and below" }
            - { pkg: net/http, desc: "groups import only topics and below" }
        # What spans services.
        deployment:
          files:
            - "!$test"
            - "${config-path}/regions/**"
            - "${config-path}/internal/access/**"
            - "${config-path}/internal/backup/**"
            - "${config-path}/internal/metrics/**"
            - "${config-path}/internal/config/**"
            - "${config-path}/internal/upgrade/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/wake
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/yamlfile
            - github.com/weir/weir/internal/atomicfile
            - github.com/weir/weir/internal/sample
            - github.com/weir/weir/internal/codec
            - github.com/weir/weir/internal/filter
            - github.com/weir/weir/internal/limit
            - github.com/weir/weir/internal/store
            - github.com/weir/weir/assignstore
            - github.com/weir/weir/internal/log
            - github.com/weir/weir/internal/topics
            - github.com/weir/weir/groups
            - github.com/weir/weir/tenancy
            - github.com/weir/weir/billing
            - github.com/weir/weir/regions
            - github.com/weir/weir/internal/upgrade
          deny:
            - { pkg: github.com/weir/weir/, desc: "this layer imports only regions, services and below" }
            - { pkg: net/http, desc: "this layer imports only regions, services and below" }
        # A protocol decodes, calls access and renders. It has internal/topics only for the types that access returns.
        protocols:
          files:
            - "!$test"
            - "${config-path}/gateway/*/**"
            - "!${config-path}/gateway/cls/deprecated.go"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/wake
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/yamlfile
            - github.com/weir/weir/internal/atomicfile
            - github.com/weir/weir/internal/sample
            - github.com/weir/weir/internal/codec
            - github.com/weir/weir/internal/access
            - github.com/weir/weir/internal/topics
          deny:
            - { pkg: github.com/weir/weir/, desc: "a protocol reaches topics and groups only through access" }
        # Kafka's has a listener of its own, so it also knows its network and counts its requests.
        kafka:
          files:
            - "!$test"
            - "${config-path}/internal/kafka/**"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/codec
            - github.com/weir/weir/internal/access
            - github.com/weir/weir/internal/topics
            - github.com/weir/weir/internal/metrics
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/regions
          deny:
            - { pkg: github.com/weir/weir/, desc: "a protocol reaches topics and groups only through access" }
        # The HTTP API also has the calls on tenants, bills, backups and metrics.
        http:
          files:
            - "!$test"
            - "${config-path}/gateway/*.go"
          list-mode: lax
          allow:
            - github.com/weir/weir/internal/api
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/groupstate
            - github.com/weir/weir/internal/task
            - github.com/weir/weir/internal/wake
            - github.com/weir/weir/internal/plaintext
            - github.com/weir/weir/internal/yamlfile
            - github.com/weir/weir/internal/atomicfile
            - github.com/weir/weir/internal/sample
            - github.com/weir/weir/internal/codec
            - github.com/weir/weir/internal/access
            - github.com/weir/weir/internal/topics
            - github.com/weir/weir/gateway/
            - github.com/weir/weir/regions
            - github.com/weir/weir/tenancy
            - github.com/weir/weir/billing
            - github.com/weir/weir/internal/backup
            - github.com/weir/weir/internal/metrics
            - github.com/weir/weir/internal/store/catalog
          deny:
            - { pkg: github.com/weir/weir/, desc: "the gateway reaches topics and groups only through access" }
        # The node wires everything, and the command line starts it.
        process:
          files:
            - "!$test"
            - "${config-path}/internal/node/**"
            - "${config-path}/internal/cli/**"
            - "${config-path}/cmd/**"
          deny:
            - { pkg: github.com/weir/weir/internal/testkit, desc: "it is for tests" }
        # Only the gateway knows its router.
        echo:
          files:
            - "!${config-path}/gateway/**"
          deny:
            - { pkg: github.com/labstack/echo, desc: "echo stays inside gateway" }
        # A new package can import nothing until it is given a layer above, and a line here.
        no-layer:
          files:
            - "$all"
            - "!${config-path}/internal/api/**"
            - "!${config-path}/internal/record/**"
            - "!${config-path}/internal/groupstate/**"
            - "!${config-path}/internal/task/**"
            - "!${config-path}/internal/wake/**"
            - "!${config-path}/internal/plaintext/**"
            - "!${config-path}/internal/yamlfile/**"
            - "!${config-path}/internal/atomicfile/**"
            - "!${config-path}/internal/sample/**"
            - "!${config-path}/client/**"
            - "!${config-path}/internal/codec/**"
            - "!${config-path}/internal/filter/**"
            - "!${config-path}/internal/limit/**"
            - "!${config-path}/internal/store/**"
            - "!${config-path}/assignstore/**"
            - "!${config-path}/internal/log/**"
            - "!${config-path}/internal/topics/**"
            - "!${config-path}/groups/**"
            - "!${config-path}/tenancy/**"
            - "!${config-path}/billing/**"
            - "!${config-path}/regions/**"
            - "!${config-path}/internal/access/**"
            - "!${config-path}/internal/backup/**"
            - "!${config-path}/internal/metrics/**"
            - "!${config-path}/internal/config/**"
            - "!${config-path}/internal/upgrade/**"
            - "!${config-path}/gateway/**"
            - "!${config-path}/internal/kafka/**"
            - "!${config-path}/internal/node/**"
            - "!${config-path}/internal/cli/**"
            - "!${config-path}/cmd/**"
            - "!${config-path}/bench/**"
            - "!${config-path}/e2e/**"
            - "!${config-path}/examples/**"
            - "!${config-path}/scripts/**"
            - "!${config-path}/sdk/**"
            - "!${config-path}/internal/testkit/**"
          deny:
            - { pkg: $gostd, desc: "this package is in no layer of .golangci.yml" }
            - { pkg: github.com, desc: "this package is in no layer of .golangci.yml" }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
