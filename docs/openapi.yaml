openapi: 3.0.3
info:
  title: Weir
  version: "1"
  description: |
    Weir stores records in partitioned topics and hands them to consumer groups over HTTP. Any gateway answers any call.

    **Credentials.** A tenant sends its key as `Authorization: Bearer ID:SECRET` or by HTTP Basic. The operator sends
    `Authorization: Bearer TOKEN`, on the internal listener only. Each operation's `x-access` says who may call it:
    `anyone`, the `operator`, or a key with one of the scopes listed. The `admin` scope includes the others. Another
    tenant's resource looks like a missing one.

    **Names** are 1 to 128 of `0-9 a-z A-Z - _ .`, not all dots. A path takes a resource's name or its id.

    **Numbers.** Partitions and offsets count from 1. An `end` or a `committed` is the next offset, so lag is their
    difference. Durations are seconds, with decimals. Times in replies are UNIX milliseconds.

    **Bodies** other than records are one JSON object of up to 1 MiB, whatever the `Content-Type`; an empty body is `{}`.
    An unknown field, and an unknown or repeated query parameter, is a 400 that names it. An empty query parameter
    counts as absent. Replies leave out what has no value, never hold a null list, and may gain fields.

    **Every reply** has an `X-Request-Id`: the request's own if that is a valid name, and otherwise a new one. JSON
    replies of 1 KiB or more are compressed with zstd or gzip, as `Accept-Encoding` allows.

    **Preconditions.** Showing a topic, a group or a tenant gives an `ETag`. With that as `If-Match`, a change to one whose
    settings have changed since is a 412; docs/control.md lists the calls.

    **Slow transfers** are cut off. A body or a reply may pause for 10 seconds, and must average 64 KiB a second beyond
    that. The wait of a long poll does not count.

    **Tencent CLS's protocol** is served beside this API, at `POST /structuredlog`, `/pull_log` and `/`; see docs/cls.md.
    **Kafka's** has listeners of its own; see docs/kafka.md.
servers:
  - { url: "http://127.0.0.1:7480", description: The public listener }
  - { url: "http://127.0.0.1:7481", description: "The internal listener, which adds the operator's calls" }
security:
  - key: []
  - basic: []
tags:
  - { name: Health }
  - { name: Tenants, description: Customers and the regions that they may use. }
  - { name: Billing, description: Usage and invoices. See billing.md. }
  - { name: Keys, description: "Credentials of a tenant. See tenants.md." }
  - { name: Backups, description: "What `weir backup` and `weir restore` call. See backup.md." }
  - { name: Cluster, description: "The nodes that store the streams, and their copies. See operations.md." }
  - { name: Logsets, description: "Folders of topics and groups. Every tenant has one named `default` in each region." }
  - { name: Topics, description: Partitioned logs. }
  - { name: Records, description: "Writing, and reading without a group." }
  - { name: Groups, description: Sets of consumers that share partitions and checkpoints. }
  - name: Consumers
    description: |
      Register, then loop: fetch with the last cursor and `commit: true`, and process the records. On 410
      `lease_expired`, register again. 409 `consumer_replaced` is final.

paths:
  /healthz:
    get:
      operationId: health
      tags: [Health]
      summary: Check that the process is up
      description: HEAD works too.
      x-access: [anyone]
      security: []
      responses:
        "200": { $ref: "#/components/responses/Health" }
  /readyz:
    get:
      operationId: readiness
      tags: [Health]
      summary: Check that calls will succeed
      description: Asks JetStream and Redis of every region served here. HEAD works too.
      x-access: [anyone]
      security: []
      responses:
        "200": { $ref: "#/components/responses/Health" }
        "503": { $ref: "#/components/responses/Retry" }

  /v1/backup:
    get:
      operationId: backUp
      tags: [Backups]
      summary: Take an archive of the running deployment
      description: A failure after the first bytes breaks the connection, and leaves an archive that no restore accepts.
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "200":
          description: The archive.
          content: { application/octet-stream: { schema: { type: string, format: binary } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/restore:
    post:
      operationId: restore
      tags: [Backups]
      summary: Fill a deployment that has no tenants from an archive
      description: A damaged archive is 400. Tenants, another master key or a missing region are 409. Neither changes anything.
      x-access: [operator]
      security: [{ operator: [] }]
      requestBody:
        required: true
        content: { application/octet-stream: { schema: { type: string, format: binary } } }
      responses:
        "200":
          description: What the archive held.
          content:
            application/json:
              schema:
                type: object
                required: [version, id, created_at, regions, tenants, topics, groups, partitions, bytes]
                properties:
                  version: { type: integer }
                  id: { type: string }
                  created_at: { type: integer, format: int64 }
                  regions: { type: array, items: { type: string } }
                  tenants: { type: integer }
                  topics: { type: integer }
                  groups: { type: integer }
                  partitions: { type: integer, description: Those that had been written to. }
                  bytes: { type: integer, format: int64 }
        default: { $ref: "#/components/responses/Error" }

  /v1/restore/bucket:
    post:
      operationId: restoreFromBucket
      tags: [Backups]
      summary: Fill a deployment that has no tenants from another's bucket
      description: >-
        The gateway reads the source with its own credentials, and changes nothing there. A source that refuses them, or has no
        manifest, is 400. Tenants, another master key or a missing region are 409. Once copying has begun the status is 200,
        and a failure is in the last line. If the call is interrupted, make it again.
      x-access: [operator]
      security: [{ operator: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [from]
              properties:
                from: { type: string, description: "The other deployment's `--object-store`." }
                regions:
                  type: object
                  additionalProperties: { type: string }
                  description: >-
                    The regions to restore, each with the name that it has here. By default all keep their names, or a sole one
                    takes that of the sole region here.
      responses:
        "200":
          description: A line of JSON twice a second. The last has `restored` or `error`.
          content:
            application/x-ndjson:
              schema:
                type: object
                required: [copied_bytes, total_bytes]
                properties:
                  copied_bytes: { type: integer, format: int64 }
                  total_bytes: { type: integer, format: int64 }
                  error: { type: object, description: As in any refusal. }
                  restored:
                    type: object
                    required: [as_of, regions, tenants, topics, groups, bytes, warnings]
                    properties:
                      as_of: { type: integer, format: int64, description: All that was acknowledged before this time is there. }
                      regions: { type: array, items: { type: string } }
                      tenants: { type: integer }
                      topics: { type: integer }
                      groups: { type: integer }
                      bytes: { type: integer, format: int64 }
                      warnings: { type: array, items: { type: string }, description: Of damage in the source. }
        default: { $ref: "#/components/responses/Error" }

  /v1/repair:
    post:
      operationId: repair
      tags: [Cluster]
      summary: List stored data that has no good copy, and give it up if told to
      description: Accepting is 409 while a node is dead or behind, since that may have a good copy.
      x-access: [operator]
      security: [{ operator: [] }]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                accept_loss: { type: boolean, description: Give up what is lost. This cannot be undone. }
                read_all: { type: boolean, description: "Read every segment, and not just for 20 seconds." }
      responses:
        "200":
          description: What is lost.
          content:
            application/json:
              schema:
                type: object
                required: [losses, accepted, checked_bytes, unchecked_bytes]
                properties:
                  accepted: { type: boolean }
                  checked_bytes: { type: integer, format: int64, description: Of the segments that were read. }
                  unchecked_bytes: { type: integer, format: int64, description: Of those that were only found to exist. }
                  losses:
                    type: array
                    items:
                      type: object
                      required: [description]
                      properties:
                        region: { type: string, description: Absent for the control store. }
                        tenant: { type: string }
                        logset: { type: string }
                        topic: { type: string }
                        partition: { $ref: "#/components/schemas/PartitionID" }
                        from: { $ref: "#/components/schemas/Offset" }
                        to: { $ref: "#/components/schemas/Offset" }
                        description: { type: string }
        default: { $ref: "#/components/responses/Error" }

  /v1/cluster:
    get:
      operationId: clusterStatus
      tags: [Cluster]
      summary: Show the nodes, and whether one may be stopped
      description: >-
        Works on a single node and on an outside NATS too, and may take two seconds. A cluster that is not healthy is
        still 200. A gateway that cannot reach a majority of the nodes gives 503.
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "200":
          description: The cluster, as it is now.
          content: { application/json: { schema: { $ref: "#/components/schemas/Cluster" } } }
        "503": { $ref: "#/components/responses/Retry" }
        default: { $ref: "#/components/responses/Error" }
  /v1/cluster/nodes/{name}:
    delete:
      operationId: removeNode
      tags: [Cluster]
      summary: Move a node's copies to the others, and then forget it
      description: >-
        The node may be dead. It is listed as `leaving` until its copies have moved; if it is alive, keep it running
        until then. 409 `conflict` if too few nodes would be left, and on a single node or an outside NATS.
      x-access: [operator]
      security: [{ operator: [] }]
      parameters:
        - { name: name, in: path, required: true, description: "The node's name, as `GET /v1/cluster` lists it.", schema: { type: string } }
      responses:
        "202":
          description: The removal is recorded, and goes on in the background.
          content:
            application/json:
              schema:
                type: object
                required: [name, leaving]
                properties:
                  name: { type: string }
                  leaving: { type: boolean }
        "503": { $ref: "#/components/responses/Retry" }
        default: { $ref: "#/components/responses/Error" }

  /metrics:
    get:
      operationId: metrics
      tags: [Health]
      summary: Scrape the metrics
      description: On the internal listener only. `monitoring.md` lists the metrics.
      x-access: [anyone]
      security: []
      responses:
        "200":
          description: The metrics, in Prometheus's format.
          content:
            text/plain:
              schema: { type: string }
        "404":
          description: The call came to the public listener.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ErrorReply" }
  /debug/pprof/{profile}:
    get:
      operationId: profile
      tags: [Health]
      summary: Profile this gateway
      description: A failure to take the profile, such as a second CPU profile at once, is answered in plain text.
      x-access: [operator]
      security: [{ operator: [] }]
      parameters:
        - { name: profile, in: path, required: true, description: "`profile` for the CPU, `heap`, `allocs` or `goroutine`.", schema: { type: string } }
        - { name: seconds, in: query, description: "How long to watch. For the CPU it defaults to 30.", schema: { type: integer, minimum: 1, maximum: 300 } }
      responses:
        "200":
          description: The profile, for `go tool pprof`.
          content: { application/octet-stream: { schema: { type: string, format: binary } } }
        default: { $ref: "#/components/responses/Error" }

  /v1/tenants:
    post:
      operationId: createTenant
      tags: [Tenants]
      summary: Create a tenant and its first key
      description: The key has the `admin` scope. No later call shows its secret, but for a repeat of this one.
      x-access: [operator]
      security: [{ operator: [] }]
      parameters:
        - { name: Idempotency-Key, in: header, description: "For a day, a repeat with the same body gets the same reply.", schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/TenantSettings" }
            example: { name: acme }
      responses:
        "201":
          description: The tenant, with its key.
          content: { application/json: { schema: { $ref: "#/components/schemas/NewTenant" } } }
        "409": { $ref: "#/components/responses/Exists" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listTenants
      tags: [Tenants]
      summary: List tenants
      x-access: [operator]
      security: [{ operator: [] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - { name: deleted, in: query, description: "The deleted tenants, by id, in place of the others.", schema: { type: boolean } }
        - { name: external_id, in: query, schema: { type: string } }
        - { name: label, in: query, description: "`NAME:VALUE`", schema: { type: string } }
        - { name: text, in: query, description: "Part of a name, an id, an external id or a label's value, in any case.", schema: { type: string } }
      responses:
        "200":
          description: A page of tenants, by name.
          content:
            application/json:
              schema:
                type: object
                required: [tenants]
                properties:
                  tenants: { type: array, items: { $ref: "#/components/schemas/Tenant" } }
                  next: { $ref: "#/components/schemas/Next" }
        default: { $ref: "#/components/responses/Error" }
  /v1/tenants/{tenant}:
    parameters:
      - { name: tenant, in: path, required: true, description: A name or an id., schema: { type: string } }
    get:
      operationId: showTenant
      tags: [Tenants]
      summary: Show a tenant
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "200":
          description: The tenant.
          content: { application/json: { schema: { $ref: "#/components/schemas/Tenant" } } }
        default: { $ref: "#/components/responses/Error" }
    patch:
      operationId: changeTenant
      tags: [Tenants]
      summary: Change or suspend a tenant
      description: "Every gateway follows within a second."
      x-access: [operator]
      security: [{ operator: [] }]
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/TenantSettings" }
            example: { status: suspended }
      responses:
        "200":
          description: The tenant.
          content: { application/json: { schema: { $ref: "#/components/schemas/Tenant" } } }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteTenant
      tags: [Tenants]
      summary: Delete a tenant and all its data
      description: "Its usage and invoices stay, and its name is free at once."
      x-access: [operator]
      security: [{ operator: [] }]
      parameters: [{ name: force, in: query, description: Makes no difference., schema: { type: boolean } }]
      responses:
        "204":
          description: It is deleted.
        default: { $ref: "#/components/responses/Error" }
  /v1/tenants/{tenant}/keys:
    parameters: [{ name: tenant, in: path, required: true, description: A name or an id., schema: { type: string } }]
    post:
      operationId: createTenantKey
      tags: [Keys]
      summary: Create a key for a tenant
      x-access: [operator]
      security: [{ operator: [] }]
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/KeySettings" }
            example: { name: shipper, scopes: [write], logsets: [shop] }
      responses:
        "201":
          description: The key, with its secret.
          content: { application/json: { schema: { $ref: "#/components/schemas/Key" } } }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listTenantKeys
      tags: [Keys]
      summary: List a tenant's keys
      x-access: [operator]
      security: [{ operator: [] }]
      parameters: [{ $ref: "#/components/parameters/limit" }, { $ref: "#/components/parameters/after" }]
      responses:
        "200":
          description: A page of keys, by id.
          content: { application/json: { schema: { $ref: "#/components/schemas/KeyList" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/tenants/{tenant}/keys/{key}:
    parameters:
      - { name: tenant, in: path, required: true, description: A name or an id., schema: { type: string } }
      - { name: key, in: path, required: true, description: The key's id., schema: { type: string } }
    delete:
      operationId: revokeTenantKey
      tags: [Keys]
      summary: Revoke a tenant's key
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "204":
          description: It is revoked.
        default: { $ref: "#/components/responses/Error" }
  /v1/tenants/{tenant}/audit:
    parameters: [{ name: tenant, in: path, required: true, description: A name or an id., schema: { type: string } }]
    get:
      operationId: listTenantAudit
      tags: [Tenants]
      summary: List a tenant's audit trail
      x-access: [operator]
      security: [{ operator: [] }]
      parameters: [{ $ref: "#/components/parameters/limit" }, { $ref: "#/components/parameters/after" }]
      responses:
        "200":
          description: A page of events, newest first.
          content: { application/json: { schema: { $ref: "#/components/schemas/AuditList" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/plans:
    get:
      operationId: listPlans
      tags: [Tenants]
      summary: List plans
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "200":
          description: "All of them, by name."
          content: { application/json: { schema: { $ref: "#/components/schemas/PlanList" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/plans/{name}:
    parameters: [{ name: name, in: path, required: true, schema: { type: string } }]
    put:
      operationId: putPlan
      tags: [Tenants]
      summary: Define a plan, or replace it whole
      description: It is in force on every gateway within a second. A plan of the configuration file is 409.
      x-access: [operator]
      security: [{ operator: [] }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PlanSettings" } } }
      responses:
        "200":
          description: The plan.
          content: { application/json: { schema: { $ref: "#/components/schemas/Plan" } } }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deletePlan
      tags: [Tenants]
      summary: Delete a plan that no tenant is on
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "204":
          description: It is deleted.
        default: { $ref: "#/components/responses/Error" }
  /v1/operators:
    post:
      operationId: createOperator
      tags: [Tenants]
      summary: Create a named operator
      x-access: [operator]
      security: [{ operator: [] }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OperatorSettings" } } }
      responses:
        "201":
          description: "The operator, with a token that no later call shows."
          content: { application/json: { schema: { $ref: "#/components/schemas/Operator" } } }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listOperators
      tags: [Tenants]
      summary: List named operators
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "200":
          description: "All of them, by name."
          content: { application/json: { schema: { $ref: "#/components/schemas/OperatorList" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/operators/{name}:
    parameters: [{ name: name, in: path, required: true, schema: { type: string } }]
    delete:
      operationId: deleteOperator
      tags: [Tenants]
      summary: End an operator's token
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "204":
          description: It is deleted.
        default: { $ref: "#/components/responses/Error" }
  /v1/operator:
    get:
      operationId: showOperator
      tags: [Tenants]
      summary: Describe the calling operator
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "200":
          description: The deployment's own token is an admin with an empty name.
          content: { application/json: { schema: { $ref: "#/components/schemas/Operator" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/master-key/rotate:
    post:
      operationId: rotateMasterKey
      tags: [Tenants]
      summary: Put the store under the new master key
      description: The gateway must have been started with `WEIR_OLD_MASTER_KEY`, or it is 409. The call can be repeated.
      x-access: [operator]
      security: [{ operator: [] }]
      responses:
        "200":
          description: "The store, and the buckets of the regions served here, are under it."
          content: { application/json: { schema: { $ref: "#/components/schemas/Rotation" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/tenant:
    get:
      operationId: showAccount
      tags: [Billing]
      summary: Show the caller's own account
      description: A limited key is refused.
      x-access: [view]
      responses:
        "200":
          description: "Its plan, quotas, holdings and this month's spend."
          content: { application/json: { schema: { $ref: "#/components/schemas/AccountSummary" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/key:
    get:
      operationId: showKey
      tags: [Keys]
      summary: Describe the caller's own key
      x-access: [write, consume, view]
      responses:
        "200":
          description: "The key, without its secret."
          content: { application/json: { schema: { $ref: "#/components/schemas/Key" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/keys:
    post:
      operationId: createKey
      tags: [Keys]
      summary: Create a key
      description: "It is `forbidden` to reach more logsets, or expire later, than the caller's key."
      x-access: [admin]
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/KeySettings" }
            example: { name: shipper, scopes: [write], logsets: [shop] }
      responses:
        "201":
          description: The key, with its secret.
          content: { application/json: { schema: { $ref: "#/components/schemas/Key" } } }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listKeys
      tags: [Keys]
      summary: List keys
      description: "A key that is limited to some logsets sees only keys within them."
      x-access: [admin]
      parameters: [{ $ref: "#/components/parameters/limit" }, { $ref: "#/components/parameters/after" }]
      responses:
        "200":
          description: A page of keys, by id.
          content: { application/json: { schema: { $ref: "#/components/schemas/KeyList" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/keys/{key}:
    parameters: [{ name: key, in: path, required: true, description: The key's id., schema: { type: string } }]
    delete:
      operationId: revokeKey
      tags: [Keys]
      summary: Revoke a key
      description: "This gateway refuses it at once, and the others within a second."
      x-access: [admin]
      responses:
        "204":
          description: It is revoked.
        default: { $ref: "#/components/responses/Error" }
  /v1/audit:
    get:
      operationId: listAudit
      tags: [Tenants]
      summary: List who changed what
      description: "A tenant gets its trail, with a key that is not limited to some logsets. The operator gets its own calls."
      x-access: [operator, view]
      security: [{ key: [] }, { basic: [] }, { operator: [] }]
      parameters: [{ $ref: "#/components/parameters/limit" }, { $ref: "#/components/parameters/after" }]
      responses:
        "200":
          description: A page of events, newest first.
          content: { application/json: { schema: { $ref: "#/components/schemas/AuditList" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions:
    get:
      operationId: listRegions
      tags: [Tenants]
      summary: List the caller's regions
      description: A tenant sees those that it may use, and the operator sees all.
      x-access: [operator, write, consume, view]
      security: [{ key: [] }, { basic: [] }, { operator: [] }]
      responses:
        "200":
          description: The regions, those served here first.
          content:
            application/json:
              schema:
                type: object
                required: [regions]
                properties:
                  regions: { type: array, items: { $ref: "#/components/schemas/Region" } }
        default: { $ref: "#/components/responses/Error" }

  /v1/usage:
    get:
      operationId: usage
      tags: [Billing]
      summary: Show usage, by hour and topic
      description: |
        A limited key is refused. The operator gets the rows of a page of tenants, deleted ones too, or with
        `Accept: text/csv` those of all.
      x-access: [operator, view]
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: The hours that overlap the span, whole. What other gateways counted in the last five seconds may be missing.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Usage" } }
            text/csv: { schema: { type: string } }
        default: { $ref: "#/components/responses/Error" }
  /v1/invoices/{month}:
    parameters:
      - { $ref: "#/components/parameters/month" }
    get:
      operationId: invoice
      tags: [Billing]
      summary: Show a month's invoice
      description: |
        A limited key is refused. **The operator gets an `InvoiceList` instead**: the invoices of a page of tenants, deleted
        ones too, or with `Accept: text/csv` the lines of all.
      x-access: [operator, view]
      x-operator-schema: InvoiceList
      parameters:
        - { name: currency, in: query, description: "Picks one invoice of a month that has several.", schema: { type: string } }
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200": { $ref: "#/components/responses/Invoice" }
        default: { $ref: "#/components/responses/Error" }
  /v1/tenants/{tenant}/usage:
    parameters:
      - { name: tenant, in: path, required: true, description: "A name or an id, of a deleted tenant too.", schema: { type: string } }
    get:
      operationId: tenantUsage
      tags: [Billing]
      summary: Show a tenant's usage
      x-access: [operator]
      security: [{ operator: [] }]
      parameters: [{ $ref: "#/components/parameters/from" }, { $ref: "#/components/parameters/to" }]
      responses:
        "200": { $ref: "#/components/responses/Usage" }
        default: { $ref: "#/components/responses/Error" }
  /v1/tenants/{tenant}/invoices/{month}:
    parameters:
      - { name: tenant, in: path, required: true, description: "A name or an id, of a deleted tenant too.", schema: { type: string } }
      - { $ref: "#/components/parameters/month" }
    get:
      operationId: tenantInvoice
      tags: [Billing]
      summary: Show a tenant's invoice
      x-access: [operator]
      security: [{ operator: [] }]
      parameters: [{ name: currency, in: query, description: "Picks one invoice of a month that has several.", schema: { type: string } }]
      responses:
        "200": { $ref: "#/components/responses/Invoice" }
        default: { $ref: "#/components/responses/Error" }

  /v1/regions/{region}/logsets:
    parameters: [{ $ref: "#/components/parameters/region" }]
    post:
      operationId: createLogset
      tags: [Logsets]
      summary: Create a logset
      x-access: [admin]
      requestBody: { $ref: "#/components/requestBodies/Logset" }
      responses:
        "201": { $ref: "#/components/responses/Logset" }
        "409": { $ref: "#/components/responses/Exists" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listLogsets
      tags: [Logsets]
      summary: List logsets
      x-access: [write, consume, view]
      parameters: [{ $ref: "#/components/parameters/limit" }, { $ref: "#/components/parameters/after" }]
      responses:
        "200":
          description: A page of logsets, by name.
          content:
            application/json:
              schema:
                type: object
                required: [logsets]
                properties:
                  logsets: { type: array, items: { $ref: "#/components/schemas/Logset" } }
                  next: { $ref: "#/components/schemas/Next" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}:
    parameters: [{ $ref: "#/components/parameters/region" }, { $ref: "#/components/parameters/logset" }]
    get:
      operationId: showLogset
      tags: [Logsets]
      summary: Show a logset
      x-access: [write, consume, view]
      responses:
        "200": { $ref: "#/components/responses/Logset" }
        default: { $ref: "#/components/responses/Error" }
    patch:
      operationId: renameLogset
      tags: [Logsets]
      summary: Rename a logset
      description: Its id stays. `default` cannot be renamed.
      x-access: [admin]
      requestBody: { $ref: "#/components/requestBodies/Logset" }
      responses:
        "200": { $ref: "#/components/responses/Logset" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteLogset
      tags: [Logsets]
      summary: Delete a logset
      description: One that has topics is in use; `force` deletes them and its groups. `default` comes back, empty.
      x-access: [admin]
      parameters: [{ $ref: "#/components/parameters/force" }]
      responses:
        "204": { description: Deleted. }
        "409": { $ref: "#/components/responses/InUse" }
        default: { $ref: "#/components/responses/Error" }

  /v1/regions/{region}/logsets/{logset}/topics:
    parameters: [{ $ref: "#/components/parameters/region" }, { $ref: "#/components/parameters/logset" }]
    post:
      operationId: createTopic
      tags: [Topics]
      summary: Create a topic
      x-access: [admin]
      requestBody: { $ref: "#/components/requestBodies/Topic" }
      responses:
        "201": { $ref: "#/components/responses/Topic" }
        "409": { $ref: "#/components/responses/Exists" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listTopics
      tags: [Topics]
      summary: List topics
      x-access: [write, consume, view]
      parameters: [{ $ref: "#/components/parameters/limit" }, { $ref: "#/components/parameters/after" }]
      responses:
        "200":
          description: A page of topics, by name.
          content:
            application/json:
              schema:
                type: object
                required: [topics]
                properties:
                  topics: { type: array, items: { $ref: "#/components/schemas/Topic" } }
                  next: { $ref: "#/components/schemas/Next" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/topics/{topic}:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/topic"
    get:
      operationId: showTopic
      tags: [Topics]
      summary: Show a topic and the extent of its partitions
      x-access: [write, consume, view]
      responses:
        "200": { $ref: "#/components/responses/Topic" }
        default: { $ref: "#/components/responses/Error" }
    patch:
      operationId: changeTopic
      tags: [Topics]
      summary: Change a topic's settings
      description: Fields that are absent keep their values. `partitions` changes only by a split or a merge.
      x-access: [admin]
      requestBody: { $ref: "#/components/requestBodies/Topic" }
      responses:
        "200": { $ref: "#/components/responses/Topic" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteTopic
      tags: [Topics]
      summary: Delete a topic and its records
      description: One that a group subscribes to is in use.
      x-access: [admin]
      parameters:
        - $ref: "#/components/parameters/force"
        - { name: if_empty, in: query, description: Refuses with 412 if the topic holds records., schema: { type: boolean } }
      responses:
        "204": { description: Deleted. }
        "409": { $ref: "#/components/responses/InUse" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/topics/{topic}/partitions/{partition}/split:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/topic"
      - $ref: "#/components/parameters/partition"
    post:
      operationId: split
      tags: [Topics]
      summary: Split a partition
      description: |
        A new partition takes the upper half of its hash range. Groups take it up at once, and key order holds.
      x-access: [admin]
      responses:
        "200": { $ref: "#/components/responses/Topic" }
        "409":
          description: "`conflict`: it is read-only or a canary partition, or the topic has too many."
          content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/topics/{topic}/partitions/{partition}/merge:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/topic"
      - $ref: "#/components/parameters/partition"
    post:
      operationId: merge
      tags: [Topics]
      summary: Merge a partition's right neighbour into it
      description: |
        The neighbour is the next by hash range, not by number. It becomes read-only, and keeps its records.
      x-access: [admin]
      responses:
        "200": { $ref: "#/components/responses/Topic" }
        "409":
          description: "`conflict`: it has no right neighbour, or one of the two is read-only or a canary partition."
          content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/topics/{topic}/canary:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/topic"
    put:
      operationId: setCanary
      tags: [Topics]
      summary: Start or change a canary
      description: |
        Replaces the settings, so repeating it changes nothing. Give `partitions` or `add`. At least one partition stays
        default. Keys that the change moves may be reordered.
      x-access: [admin]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Canary" }
            example: { add: 1, percent: 5 }
      responses:
        "200": { $ref: "#/components/responses/Topic" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: endCanary
      tags: [Topics]
      summary: End a canary
      description: |
        Every partition goes to the default lane, and those that were added become read-only. Nothing is lost.
      x-access: [admin]
      responses:
        "200": { $ref: "#/components/responses/Topic" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/topics/{topic}/records:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/topic"
    get:
      operationId: search
      tags: [Records]
      summary: Read a whole topic, in order of time
      description: |
        Pages never skip or repeat, through splits and merges too. A call scans for a bounded time, so a page may hold no
        records and still have more after it. With `Accept: text/event-stream` the records come as events, and then new
        ones as they arrive. docs/searching.md has examples.
      x-access: [consume]
      parameters:
        - name: start_time
          in: query
          description: "`begin`, `end`, UNIX seconds or milliseconds, or RFC 3339."
          schema: { type: string, default: begin }
        - { name: end_time, in: query, description: Records received at or after this time are left out., schema: { type: string } }
        - { name: query, in: query, description: "A filter; see docs/filters.md.", schema: { type: string } }
        - name: text
          in: query
          description: Only records whose key, headers or body hold this text, with JSON's escapes undone. Case matters.
          schema: { type: string, maxLength: 1024 }
        - { name: order, in: query, schema: { type: string, enum: [oldest, newest], default: oldest } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 10000, default: 100 } }
        - name: after
          in: query
          description: An earlier reply's `next`, with `start_time`, `end_time`, `query`, `text` and `order` unchanged.
          schema: { type: string }
        - name: max_bytes
          in: query
          description: Caps the records' uncompressed bytes. A larger record comes alone.
          schema: { type: integer, minimum: 1, maximum: 10485760, default: 2097152 }
        - name: wait
          in: query
          description: How many seconds to wait if the range has no more records yet. More than 60 counts as 60.
          schema: { type: number, minimum: 0, default: 0 }
        - { name: Last-Event-ID, in: header, description: Resumes a stream of events., schema: { type: string } }
      responses:
        "200":
          description: Records by time of receipt, then partition, then offset; or the reverse.
          content:
            application/json: { schema: { $ref: "#/components/schemas/SearchReply" } }
            application/vnd.weir.batch: { schema: { $ref: "#/components/schemas/BinaryReply" } }
            text/event-stream:
              schema:
                type: string
                description: An unnamed event for each record, with an id. The named events are `gap`, `done` and `error`.
        "429": { $ref: "#/components/responses/Retry" }
        "503": { $ref: "#/components/responses/Retry" }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: write
      tags: [Records]
      summary: Write records
      description: |
        The reply comes once the records are on disk, and the next read sees them. One bad record refuses the whole
        request, naming its line. A request is atomic: all its records are stored, in all partitions, or none. Its
        unkeyed records go together to one partition, taken in turn.

        | `Content-Type` | The body holds |
        |---|---|
        | `application/x-ndjson` | A JSON value on each line |
        | `application/json` | An array of records, or one or more values |
        | `text/plain` | A record on each line |
        | `application/octet-stream` | One record |
        | `application/vnd.weir.records+json` | An `Envelope` on each line |
        | `application/vnd.weir.batch` | Frames of records, each with its own kind, key, headers and event time; see `formats.md` |
        | none, or curl's default | JSON, if it is all objects or an array of them; otherwise lines, each JSON if it is an object and text if not |

        Byte-order marks, UTF-16, CRLF, blank lines and a missing last newline are all accepted. With curl,
        use `--data-binary`: `-d @file` strips newlines. The limits are 1 MiB and 128 levels of nesting for a record,
        1 KiB for its key, 1,000 headers of 256 KiB in all, and 16 MiB, decompressed, for a request.
      x-access: [write]
      parameters:
        - $ref: "#/components/parameters/recordKey"
        - $ref: "#/components/parameters/keyField"
        - $ref: "#/components/parameters/intoPartition"
        - $ref: "#/components/parameters/intoLane"
        - $ref: "#/components/parameters/invalid"
        - $ref: "#/components/parameters/idempotencyKey"
        - $ref: "#/components/parameters/producer"
        - $ref: "#/components/parameters/sequence"
        - $ref: "#/components/parameters/contentEncoding"
      requestBody:
        content:
          application/x-ndjson:
            schema: { type: string }
            example: |
              {"user":"ada","path":"/cart"}
              {"user":"bao","path":"/orders"}
          application/json: { schema: {} }
          text/plain: { schema: { type: string } }
          application/octet-stream: { schema: { type: string, format: binary } }
          application/vnd.weir.records+json:
            schema: { $ref: "#/components/schemas/Envelope" }
            example: { key: ada, headers: { trace: 7f3a }, event_time: "2026-01-02T15:04:05Z", body: { path: /cart } }
          application/vnd.weir.batch: { schema: { type: string, format: binary } }
      responses:
        "200":
          description: Where the records went. An empty write has a count of 0.
          content: { application/json: { schema: { $ref: "#/components/schemas/WriteReply" } } }
        "409":
          description: |
            `out_of_sequence`: `Weir-Sequence` is neither the error's `expected` nor an unchanged repeat. `conflict`: the
            partition is read-only, or in another lane.
          content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
        "429": { $ref: "#/components/responses/Retry" }
        "503": { $ref: "#/components/responses/Retry" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/topics/{topic}/otlp/v1/logs:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/topic"
    post:
      operationId: exportLogs
      tags: [Records]
      summary: Write OpenTelemetry logs
      description: |
        OTLP/HTTP. The body is an `ExportLogsServiceRequest`, and each log becomes a JSON record; see `shippers.md`.
        Replies, errors included, are OTLP's own, in the request's encoding.
      x-access: [write]
      parameters:
        - $ref: "#/components/parameters/recordKey"
        - $ref: "#/components/parameters/keyField"
        - $ref: "#/components/parameters/intoPartition"
        - $ref: "#/components/parameters/intoLane"
        - $ref: "#/components/parameters/invalid"
        - $ref: "#/components/parameters/idempotencyKey"
        - $ref: "#/components/parameters/producer"
        - $ref: "#/components/parameters/sequence"
        - $ref: "#/components/parameters/contentEncoding"
      requestBody:
        content:
          application/x-protobuf: { schema: { type: string, format: binary } }
          application/json: { schema: { type: object } }
      responses:
        "200":
          description: The logs are on disk. `partialSuccess` warns of any kept as invalid, or with `invalid=reject` counts those left out.
          content:
            application/x-protobuf: { schema: { type: string, format: binary } }
            application/json:
              schema:
                type: object
                properties:
                  partialSuccess:
                    type: object
                    properties: { rejectedLogRecords: { type: string }, errorMessage: { type: string } }
        default:
          description: A `google.rpc.Status`, whose message starts with Weir's error code. 429 and 503 have `Retry-After`.
          content:
            application/x-protobuf: { schema: { type: string, format: binary } }
            application/json: { schema: { type: object, required: [message], properties: { message: { type: string } } } }
  /v1/regions/{region}/logsets/{logset}/topics/{topic}/partitions/{partition}/records:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/topic"
      - $ref: "#/components/parameters/partition"
    get:
      operationId: read
      tags: [Records]
      summary: Read one partition, without a group
      description: To go on, pass `next_offset` as `offset`.
      x-access: [consume]
      parameters:
        - { name: offset, in: query, description: "Where to start. Not with `start_time`.", schema: { type: integer, minimum: 1 } }
        - name: start_time
          in: query
          description: "`begin`, `end`, UNIX seconds or milliseconds, or RFC 3339."
          schema: { type: string, default: begin }
        - { name: end_time, in: query, description: Records received at or after this time are left out., schema: { type: string } }
        - name: query
          in: query
          description: |
            A filter; see docs/filters.md. A read scans for a bounded time, so a reply may hold no records and still move
            `next_offset`. A mistake in it is 400 `invalid_query`.
          schema: { type: string }
        - name: max_bytes
          in: query
          description: Caps the records' uncompressed bytes. A larger record comes alone.
          schema: { type: integer, minimum: 1, maximum: 10485760, default: 2097152 }
        - name: wait
          in: query
          description: How many seconds to wait if there is nothing to return. More than 60 counts as 60.
          schema: { type: number, minimum: 0, default: 0 }
      responses:
        "200":
          description: Records, in the order of their offsets.
          content:
            application/json: { schema: { $ref: "#/components/schemas/ReadReply" } }
            application/vnd.weir.batch: { schema: { $ref: "#/components/schemas/BinaryReply" } }
        "429": { $ref: "#/components/responses/Retry" }
        "503": { $ref: "#/components/responses/Retry" }
        default: { $ref: "#/components/responses/Error" }

  /v1/regions/{region}/logsets/{logset}/groups:
    parameters: [{ $ref: "#/components/parameters/region" }, { $ref: "#/components/parameters/logset" }]
    post:
      operationId: createGroup
      tags: [Groups]
      summary: Create a group
      description: A consumer's registration also creates its group, with the default settings.
      x-access: [admin]
      requestBody: { $ref: "#/components/requestBodies/Group" }
      responses:
        "201": { $ref: "#/components/responses/GroupPage" }
        "409": { $ref: "#/components/responses/Exists" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listGroups
      tags: [Groups]
      summary: List groups
      x-access: [write, consume, view]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - { name: progress, in: query, description: "Adds each group's `progress`.", schema: { type: boolean } }
      responses:
        "200":
          description: A page of groups, by name.
          content:
            application/json:
              schema:
                type: object
                required: [groups]
                properties:
                  groups: { type: array, items: { $ref: "#/components/schemas/Group" } }
                  next: { $ref: "#/components/schemas/Next" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
    get:
      operationId: showGroup
      tags: [Groups]
      summary: Show a group's consumers, owners and lag
      x-access: [write, consume, view]
      responses:
        "200": { $ref: "#/components/responses/GroupPage" }
        default: { $ref: "#/components/responses/Error" }
    patch:
      operationId: changeGroup
      tags: [Groups]
      summary: Change a group's settings or topics
      description: Fields that are absent keep their values.
      x-access: [admin]
      requestBody: { $ref: "#/components/requestBodies/Group" }
      responses:
        "200": { $ref: "#/components/responses/GroupPage" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteGroup
      tags: [Groups]
      summary: Delete a group and its checkpoints
      description: One that has live consumers is in use.
      x-access: [admin]
      parameters: [{ $ref: "#/components/parameters/force" }]
      responses:
        "204": { description: Deleted. }
        "409": { $ref: "#/components/responses/InUse" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/status:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
    get:
      operationId: groupStatus
      tags: [Groups]
      summary: Ask each live consumer where it is
      description: |
        Returns once all have answered, or at the timeout. A fetch answers with its cursor; a heartbeat's own report wins.
      x-access: [consume, view]
      parameters:
        - { name: timeout, in: query, description: Seconds to wait., schema: { type: number, minimum: 0, maximum: 30, default: 2 } }
      responses:
        "200":
          description: The consumers, by name.
          content: { application/json: { schema: { $ref: "#/components/schemas/GroupStatus" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/history:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
    get:
      operationId: groupHistory
      tags: [Groups]
      summary: Show a group's lag and totals over time
      description: |
        A group is sampled twice a minute while it has consumers or this is called, and for an hour after. Samples are kept in Redis,
        for two hours. `written` and `committed` count records from the beginnings of the group's partitions.
      x-access: [write, consume, view]
      responses:
        "200":
          description: The samples, oldest first. The last is of the present.
          content:
            application/json:
              schema:
                type: object
                required: [samples]
                properties:
                  samples:
                    type: array
                    items:
                      type: object
                      required: [time, lag, written, committed]
                      properties:
                        time: { type: integer, format: int64 }
                        lag: { type: integer, format: int64 }
                        written: { type: integer, format: int64 }
                        committed: { type: integer, format: int64 }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/reset:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
    post:
      operationId: resetGroup
      tags: [Groups]
      summary: Move a group's checkpoints
      description: |
        Works while consumers run. Their cursors from before the reset no longer commit in those partitions.
      x-access: [admin]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ResetRequest" }
            example: { to: begin, dry_run: true }
      responses:
        "200":
          description: What moved, or would move.
          content: { application/json: { schema: { $ref: "#/components/schemas/ResetReply" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/redrive:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
    post:
      operationId: redriveGroup
      tags: [Groups]
      summary: Write dead letters back to their topics
      description: |
        One call moves about 2 MiB. Repeat it, with the first reply's `until`, until it is `done`. Each dead letter is
        written back once, however often the call is repeated.
      x-access: [admin]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                until: { $ref: "#/components/schemas/Millis" }
                force: { type: boolean, description: "Pass over the dead letters of topics that the group no longer reads, which are otherwise 409." }
      responses:
        "200":
          description: What this call has done.
          content:
            application/json:
              schema:
                type: object
                required: [redriven, skipped, remaining, until, gaps, done]
                properties:
                  redriven: { type: integer }
                  skipped: { type: integer, description: "Other groups' records, and those that `force` passed over." }
                  remaining: { type: integer, format: int64 }
                  until: { $ref: "#/components/schemas/Millis" }
                  gaps: { type: array, items: { $ref: "#/components/schemas/Gap" }, description: Dead letters that were gone. }
                  done: { type: boolean }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/dial-test:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
    post:
      operationId: dialTest
      tags: [Groups]
      summary: Read a sample as the group would
      description: |
        Reads each partition from its checkpoint, or its newest records where the group has caught up. It joins nothing
        and commits nothing.
      x-access: [consume]
      responses:
        "200":
          description: A check for each partition, and up to three of its records; about 100 or 1 MiB in all.
          content:
            application/json: { schema: { $ref: "#/components/schemas/DialTest" } }
            application/vnd.weir.batch: { schema: { $ref: "#/components/schemas/BinaryReply" } }
        "409":
          description: "`conflict`: the group has no topics."
          content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
        default: { $ref: "#/components/responses/Error" }

  /v1/regions/{region}/logsets/{logset}/groups/{group}/consumers/{consumer}:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/consumer"
    put:
      operationId: register
      tags: [Consumers]
      summary: Register a consumer
      description: |
        Creates the group if there is none. Registering a name that is alive replaces that consumer: the newcomer takes
        its partitions at once, and the old lease gets `consumer_replaced`. `replaces` makes that conditional. With
        `assignment: client`, the reply's `partitions` are inherited claims; release those that are not wanted.
      x-access: [consume]
      parameters:
        - name: Idempotency-Key
          in: header
          description: |
            Random, and new for each registration. While the lease lasts, a call with the same value replaces nobody, and
            gets that lease and its settings.
          schema: { type: string }
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ConsumerSettings" }
            example: { topic_ids: [logs], offset_start_time: begin }
      responses:
        "200":
          description: The lease, the partitions and the settings in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Registration" } } }
        "409":
          description: |
            `conflict`: `topic_ids` differs from the group's, or `query` or `offset_end_time` from another live consumer's.
            `already_exists`: a registration other than `replaces` has the name, and the error's `registration` is its id.
          content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: leave
      tags: [Consumers]
      summary: Leave the group
      description: The consumer's partitions move at once, so commit first.
      x-access: [consume]
      parameters:
        - { name: lease, in: query, description: Only an admin key may leave it out., schema: { type: string } }
      responses:
        "204": { description: The consumer is gone. }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/consumers/{consumer}/fetch:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/consumer"
    post:
      operationId: fetch
      tags: [Consumers]
      summary: Fetch records
      description: |
        Renews the lease, and goes on from the cursor. Where the cursor is absent or from before the partition last
        changed hands, it goes on from the checkpoint. So repeating a fetch whose reply was lost skips nothing. A
        consumer's new fetch ends its earlier one, which returns no records.
      x-access: [consume]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/FetchRequest" } } }
      responses:
        "200":
          description: Records, in order within each partition.
          content:
            application/json: { schema: { $ref: "#/components/schemas/FetchReply" } }
            application/vnd.weir.batch: { schema: { $ref: "#/components/schemas/BinaryReply" } }
        "409": { $ref: "#/components/responses/Replaced" }
        "410": { $ref: "#/components/responses/Expired" }
        "429": { $ref: "#/components/responses/Retry" }
        "503": { $ref: "#/components/responses/Retry" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/consumers/{consumer}/commit:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/consumer"
    post:
      operationId: commit
      tags: [Consumers]
      summary: Commit a cursor
      description: |
        Needs no lease, and never moves a checkpoint back. With `writes`, `reject` or a `from` it is atomic: it moves only the
        partitions in `offsets`, and stores its records with them or not at all. `writes` also needs the scope `write`.
        The body may be as large as a write's, and compressed likewise. See docs/exactly-once.md.
      x-access: [consume]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/CommitRequest" } } }
      responses:
        "200":
          description: The checkpoints after the commit.
          content:
            application/json:
              schema:
                type: object
                required: [committed]
                properties:
                  committed: { type: array, items: { $ref: "#/components/schemas/Position" } }
                  written: { type: integer, description: The records of its `writes`. }
                  rejected: { type: integer, description: "The dead letters that it made. A record that has expired makes none." }
        "409":
          description: |
            `stale_commit`: the error's `partitions` have changed hands, and the others were committed. An atomic commit
            has stored nothing, and the partitions that it lists go on from their checkpoints.
          content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/consumers/{consumer}/heartbeat:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/consumer"
    post:
      operationId: heartbeat
      tags: [Consumers]
      summary: Renew a lease
      description: A fetch renews it too, so only a consumer that works long between fetches needs this.
      x-access: [consume]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/HeartbeatRequest" } } }
      responses:
        "200":
          description: What the consumer holds.
          content:
            application/json:
              schema:
                type: object
                required: [partitions, report, revision]
                properties:
                  partitions: { $ref: "#/components/schemas/PartitionRefs" }
                  report: { type: boolean, description: "The status is being asked for: send `offsets` in a heartbeat at once." }
                  revision: { type: integer, minimum: 0, description: "Changes with the group's settings and its topics' partitions. Compare it only for equality." }
        "409": { $ref: "#/components/responses/Replaced" }
        "410": { $ref: "#/components/responses/Expired" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/consumers/{consumer}/claim:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/consumer"
    post:
      operationId: claim
      tags: [Consumers]
      summary: Claim partitions
      description: |
        For a consumer with `assignment: client`. All are claimed, or none. A free partition comes at once, and a
        server-assigned one by the usual hand-over.
      x-access: [consume]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ClaimRequest" }
            example: { lease: LEASE, partitions: [{ topic: logs, partition: 2, offset: 1 }] }
      responses:
        "200":
          description: What the consumer holds, which leaves out partitions still being handed over.
          content: { application/json: { schema: { $ref: "#/components/schemas/ClaimReply" } } }
        "409":
          description: |
            `partition_taken`: the error's `owner` has claimed one. `conflict`: the consumer is server-assigned, a
            partition is in the other lane, or `sequence` is too low. Or `consumer_replaced`.
          content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
        "410": { $ref: "#/components/responses/Expired" }
        default: { $ref: "#/components/responses/Error" }
  /v1/regions/{region}/logsets/{logset}/groups/{group}/consumers/{consumer}/release:
    parameters:
      - $ref: "#/components/parameters/region"
      - $ref: "#/components/parameters/logset"
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/consumer"
    post:
      operationId: release
      tags: [Consumers]
      summary: Release claimed partitions
      description: |
        They move at once, so commit first. Releasing what is not claimed does nothing.
      x-access: [consume]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ClaimRequest" }
            example: { lease: LEASE, partitions: [{ topic: logs, partition: 2 }] }
      responses:
        "200":
          description: What the consumer still holds.
          content: { application/json: { schema: { $ref: "#/components/schemas/ClaimReply" } } }
        "409":
          description: "`conflict`: the consumer is server-assigned, or `sequence` is too low. Or `consumer_replaced`."
          content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
        "410": { $ref: "#/components/responses/Expired" }
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    key: { type: http, scheme: bearer, bearerFormat: "ID:SECRET", description: A tenant's key. }
    basic: { type: http, scheme: basic, description: "A tenant's key, with its id as the user and its secret as the password." }
    operator: { type: http, scheme: bearer, description: "`WEIR_OPERATOR_TOKEN`, or the file `operator-token` in the data folder." }

  parameters:
    recordKey:
      name: key
      in: query
      description: The key of every record, up to 1024 bytes of UTF-8. Records with one key share a partition.
      schema: { type: string }
    keyField:
      name: key_field
      in: query
      description: Keys each JSON record by this field; one without it has no key. Not with `key`.
      schema: { type: string }
    invalid:
      name: invalid
      in: query
      description: |
        `keep` stores a record that would refuse the request, with its cause in the header `weir-invalid`. The default is
        `reject`, and for OTLP `keep`.
      schema: { type: string, enum: [keep, reject] }
    intoPartition: { name: partition, in: query, description: "Puts every record here; 409 if it is read-only.", schema: { type: integer, minimum: 1 } }
    intoLane:
      name: lane
      in: query
      description: "`canary` sends every record to the canary partitions, if the topic has any."
      schema: { $ref: "#/components/schemas/Lane" }
    producer:
      name: Weir-Producer
      in: header
      description: |
        The writer's name, new for each run. It needs `Weir-Sequence`, and `Idempotency-Key` is then ignored. A producer is
        remembered for a day after its last write. Past 100,000 of them in a tenant, new ones get 429.
      schema: { $ref: "#/components/schemas/Name" }
    sequence:
      name: Weir-Sequence
      in: header
      description: |
        Rises by one for each request of the producer to this topic. An unchanged repeat of any of the last five stores
        nothing, and gets the first reply. Any other number but the next is 409 `out_of_sequence`. A refused request uses
        no number. A producer that Weir does not know may start anywhere, so wait for the first reply before sending more.
      schema: { type: integer, format: int64, minimum: 0 }
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: |
        A repeat with the same value within two minutes stores nothing twice, and gets the same reply. The same
        value with other records is a different write.
      schema: { type: string }
    contentEncoding: { name: Content-Encoding, in: header, schema: { type: string, enum: [gzip, zstd, deflate, identity] } }
    region: { name: region, in: path, required: true, schema: { type: string }, example: local }
    logset: { name: logset, in: path, required: true, description: A name or an id., schema: { type: string }, example: default }
    topic: { name: topic, in: path, required: true, description: A name or an id., schema: { type: string } }
    partition: { name: partition, in: path, required: true, schema: { type: integer, minimum: 1 } }
    group: { name: group, in: path, required: true, description: A name or an id., schema: { type: string } }
    consumer: { name: consumer, in: path, required: true, description: "A name that is unique in the group. It may end in `@canary` or `@default`.", schema: { type: string } }
    limit: { name: limit, in: query, description: The most items in a page., schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
    after: { name: after, in: query, description: The previous page's `next`., schema: { type: string } }
    month: { name: month, in: path, required: true, description: A month of UTC., schema: { type: string }, example: 2026-01 }
    from: { name: from, in: query, description: "A time. By default, the start of the month that `to` ends in.", schema: { type: string } }
    to: { name: to, in: query, description: "A time, excluded, at most 400 days after `from`. By default, the end of this month.", schema: { type: string } }
    force: { name: force, in: query, description: Deletes it even if it is in use., schema: { type: boolean, default: false } }

  requestBodies:
    Logset:
      content:
        application/json:
          schema: { $ref: "#/components/schemas/LogsetSettings" }
          example: { name: shop }
    Topic:
      content:
        application/json:
          schema: { $ref: "#/components/schemas/TopicSettings" }
          example: { name: logs, partitions: 6, retention: 86400 }
    Group:
      content:
        application/json:
          schema: { $ref: "#/components/schemas/GroupSettings" }
          example: { name: indexer, topic_ids: [logs], offset_start_time: begin }

  responses:
    Usage:
      description: The hours that overlap the span, whole. What other gateways counted in the last five seconds may be missing.
      content: { application/json: { schema: { $ref: "#/components/schemas/Usage" } } }
    Invoice:
      description: "The invoice, so far if the month is not over. `Accept: text/csv` gives its lines under a header."
      content:
        application/json: { schema: { $ref: "#/components/schemas/Invoice" } }
        text/csv: { schema: { type: string } }
    Health:
      description: All is well.
      content:
        application/json:
          schema: { type: object, required: [status], properties: { status: { type: string, enum: [ok, ready] } } }
    Logset:
      description: The logset.
      content: { application/json: { schema: { $ref: "#/components/schemas/Logset" } } }
    Topic:
      description: The topic.
      content: { application/json: { schema: { $ref: "#/components/schemas/Topic" } } }
    GroupPage:
      description: The group, with its consumers and its progress.
      content: { application/json: { schema: { $ref: "#/components/schemas/GroupPage" } } }
    Error:
      description: The call failed. The error's `code` says how.
      content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
    Exists:
      description: "`already_exists`: the name is taken."
      content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
    InUse:
      description: "`conflict`: it is in use, and `force` was not given."
      content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
    Replaced:
      description: "`consumer_replaced`: another process has registered this name. Stop."
      content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
    Expired:
      description: "`lease_expired`: register again, and go on with the same cursor."
      content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }
    Retry:
      description: |
        `rate_limited` or `unavailable`: try again. A write that got `unavailable` may have been stored, so repeat it
        with the same `Weir-Sequence` or `Idempotency-Key`.
      headers:
        Retry-After: { required: true, description: Seconds to wait., schema: { type: integer, minimum: 1 } }
      content: { application/json: { schema: { $ref: "#/components/schemas/ErrorReply" } } }

  schemas:
    Cluster:
      type: object
      required: [healthy, nodes, streams, under_replicated, moving, damage]
      properties:
        healthy: { type: boolean, description: "Every stream has all its copies, current, on live nodes, no copy is moving and no node is leaving. In a cluster, one node may then be stopped." }
        nodes: { type: array, description: In order of name., items: { $ref: "#/components/schemas/Node" } }
        streams: { type: integer, description: The streams that Weir keeps. }
        under_replicated: { type: integer, description: Those that lack a current copy on a live node. }
        moving: { type: integer, description: Those with a copy on its way from one node to another. }
        damage: { type: array, items: { $ref: "#/components/schemas/Damage" } }
    Node:
      type: object
      description: A member of the cluster, or a server of an outside NATS.
      required: [name, version, alive, caught_up, leaving, copies, leaders]
      properties:
        name: { type: string }
        version: { type: string, description: "Weir's, or that of an outside NATS. Empty if the node has not said." }
        alive: { type: boolean }
        caught_up: { type: boolean, description: All its copies are current. }
        leaving: { type: boolean, description: It is being removed. }
        copies: { type: integer, description: How many streams it holds. }
        leaders: { type: integer, description: How many of them it leads. }
        problem: { type: string, description: "What is wrong with a live node, if anything is." }
    Damage:
      type: object
      description: Stored data that is missing or cannot be read.
      required: [stream, reason]
      properties:
        stream: { type: string }
        node: { type: string, description: Absent if no copy is left on any node. }
        reason: { type: string }
    Meters:
      type: object
      required: [write_bytes, read_bytes_public, read_bytes_internal, requests, storage_byte_hours, partition_hours]
      properties:
        write_bytes: { type: integer, format: int64, description: "The bodies of accepted writes, as sent." }
        read_bytes_public: { type: integer, format: int64, description: "The bodies of replies with records, as sent on the public listener." }
        read_bytes_internal: { type: integer, format: int64, description: The same on the internal listener. }
        requests: { type: integer, format: int64, description: "Accepted writes, and replies with records." }
        storage_byte_hours: { type: integer, format: int64 }
        partition_hours: { type: integer, format: int64 }
    Usage:
      type: object
      required: [from, to, totals, rows]
      properties:
        from: { type: integer, format: int64 }
        to: { type: integer, format: int64 }
        totals: { $ref: "#/components/schemas/Meters" }
        next: { type: string, description: "Only in the operator's pages of all tenants, whose `totals` are the page's." }
        rows:
          type: array
          items:
            allOf:
              - { $ref: "#/components/schemas/Meters" }
              - type: object
                required: [hour, region, logset, topic]
                properties:
                  tenant: { type: string, description: "With `tenant_id`, only in the operator's rows of all tenants." }
                  tenant_id: { type: string }
                  hour: { type: integer, format: int64, description: Its start. }
                  region: { type: string }
                  logset: { type: string }
                  topic: { type: string }
    Decimal: { type: string, pattern: '^[0-9]+(\.[0-9]+)?$' }
    Invoice:
      type: object
      required: [tenant, month, currency, total, lines]
      properties:
        tenant: { type: string }
        tenant_id: { type: string, description: "This, `external_id` and `deleted` are only in an `InvoiceList`." }
        external_id: { type: string }
        deleted: { type: boolean }
        month: { type: string }
        currency: { type: string, example: USD }
        total: { $ref: "#/components/schemas/Decimal" }
        lines:
          type: array
          description: One for each region, meter and price that was used. Their amounts add up to the total.
          items:
            type: object
            required: [region, meter, metered, quantity, unit, unit_price, amount]
            properties:
              region: { type: string }
              meter: { type: string }
              metered: { type: integer, format: int64, description: "In the meter's own unit, as the usage shows it." }
              quantity: { $ref: "#/components/schemas/Decimal" }
              unit: { type: string, enum: [GiB, million requests, GiB-day, partition-day] }
              unit_price: { $ref: "#/components/schemas/Decimal" }
              amount: { $ref: "#/components/schemas/Decimal" }
    Name: { type: string, pattern: "^[0-9a-zA-Z_.-]{1,128}$" }
    ID: { type: string, format: uuid }
    Millis: { type: integer, format: int64, minimum: 1, description: UNIX milliseconds. }
    Offset: { type: integer, format: int64, minimum: 1 }
    PartitionID: { type: integer, minimum: 1 }
    Lane: { type: string, enum: [default, canary] }
    Assignment: { type: string, enum: [server, client], description: "With `client`, a consumer gets only what it claims." }
    Fallback:
      type: string
      enum: [default, hold]
      description: While no canary consumer is alive, `default` lends the canary partitions to that lane, and `hold` leaves them unread.
    Next: { type: string, description: Pass it as `after` for the next page. The last page has none. }
    Time:
      description: UNIX seconds or, from 10^11, milliseconds, as a number or a string; or RFC 3339.
      oneOf: [{ type: number }, { type: string }]
    Start:
      description: |
        `begin`, `end`, or a time: UNIX seconds or milliseconds, or RFC 3339. A time after the last record means the end,
        and one over five minutes ahead is refused. Replies give a time in milliseconds.
      oneOf: [{ type: number }, { type: string }]
    TopicRefs:
      description: Names or ids of topics in the logset, as a list or as one string with commas.
      oneOf: [{ type: array, items: { type: string } }, { type: string }]
    PartitionRef:
      type: object
      required: [topic, partition]
      properties:
        topic: { type: string, description: Replies give the name; requests may give the id. }
        partition: { $ref: "#/components/schemas/PartitionID" }
    PartitionRefs: { type: array, items: { $ref: "#/components/schemas/PartitionRef" } }
    Position:
      allOf:
        - $ref: "#/components/schemas/PartitionRef"
        - type: object
          required: [offset]
          properties:
            offset: { $ref: "#/components/schemas/Offset" }
            from: { type: integer, format: int64, minimum: 1, description: "Counts only in an atomic commit, where it is the first record covered." }

    ErrorReply:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message, retryable, request_id]
          properties:
            code:
              type: string
              description: |
                | Status | Codes |
                |---|---|
                | 400 | `invalid_argument`, `invalid_record`, `invalid_query`, `invalid_cursor` |
                | 401 | `unauthenticated` |
                | 403 | `network_denied`; `tenant_suspended`; `tenant_read_only`; `forbidden`: the call, region or logset is outside the credential's reach |
                | 404 | `not_found` |
                | 405 | `method_not_allowed` |
                | 409 | `already_exists`, `conflict`, `consumer_replaced`, `partition_taken`, `stale_commit`, `out_of_sequence` |
                | 410 | `lease_expired` |
                | 412 | `precondition_failed`: `If-Match` or `if_empty` does not hold |
                | 413 | `too_large`, for a request or a record |
                | 415 | `unsupported_type` |
                | 421 | `wrong_region`: call the `endpoint` in the error |
                | 429 | `rate_limited`: the tenant has too much data in flight |
                | 500 | `internal` |
                | 503 | `unavailable` |
              enum: [invalid_argument, invalid_record, invalid_query, invalid_cursor, unauthenticated, forbidden, not_found,
                     method_not_allowed, already_exists, conflict, consumer_replaced, stale_commit, lease_expired,
                     partition_taken, out_of_sequence, too_large, unsupported_type, rate_limited, internal, unavailable,
                     network_denied, tenant_suspended, tenant_read_only, wrong_region, quota_exceeded, precondition_failed]
            endpoint: { type: string, description: "With `wrong_region`: the region's URL on the caller's network." }
            message: { type: string, minLength: 1, description: "Names the field, line or resource, and says what to do." }
            retryable: { type: boolean, description: Whether the same call may succeed after `Retry-After` seconds. }
            request_id: { type: string, minLength: 1, description: Finds the call in the gateway's log. }
            expected: { type: integer, format: int64, description: "With `out_of_sequence`, the producer's next sequence." }
            owner: { type: string, description: "With `partition_taken`, the consumer that has the claim." }
            registration: { type: string, description: "With `already_exists` for a consumer, what to send as `replaces`." }
            lease_timeout: { type: number, description: "With `registration`, the seconds of silence after which its lease expires." }
            partitions:
              type: array
              description: With `stale_commit`, the partitions that were refused, each with its checkpoint.
              items: { $ref: "#/components/schemas/Position" }

    TenantSettings:
      type: object
      description: "`name` is required at creation, and cannot change. A list or an object replaces the old one whole."
      properties:
        name: { $ref: "#/components/schemas/Name" }
        regions:
          type: array
          minItems: 1
          items: { type: string }
          description: The regions that it may use. By default, and as `["*"]`, all, those added later included.
        plan: { type: string, description: "A plan's name; `default` by default." }
        public_access: { type: boolean, description: "Whether the public listener takes its calls; true by default." }
        allowed_cidrs:
          type: array
          maxItems: 256
          items: { type: string }
          description: The ranges or single addresses that may call the public listener. Empty, the default, is any.
        quotas: { $ref: "#/components/schemas/TenantQuotas" }
        status: { type: string, enum: [active, read_only, suspended] }
        labels: { type: object, maxProperties: 64, additionalProperties: { type: string } }
        external_id: { type: string, maxLength: 256 }
        allowed_origins: { type: array, maxItems: 100, items: { type: string }, description: The web pages that may call with its keys. }
        spend_limit: { type: string, description: "A decimal in its plan's currency, for a month. An empty one is none." }
    TenantQuotas:
      type: object
      description: Bounds in each region. One that is absent or 0 is the plan's; failing that, none for a rate or storage, and the default for a count.
      properties:
        write_bytes_per_second: { type: integer, format: int64, minimum: 0 }
        read_bytes_per_second: { type: integer, format: int64, minimum: 0 }
        requests_per_second: { type: integer, format: int64, minimum: 0 }
        storage_bytes: { type: integer, format: int64, minimum: 0 }
        partitions: { type: integer, format: int64, minimum: 0 }
        groups: { type: integer, format: int64, minimum: 0 }
        logsets: { type: integer, format: int64, minimum: 0 }
        topics: { type: integer, format: int64, minimum: 0 }
        producers: { type: integer, format: int64, minimum: 0 }
        streams: { type: integer, format: int64, minimum: 0 }
    Tenant:
      type: object
      description: "`quotas` are its own; `effective_quotas` are those laid over its plan's."
      required: [id, name, status, regions, plan, public_access, created_at]
      properties:
        id: { $ref: "#/components/schemas/ID" }
        name: { $ref: "#/components/schemas/Name" }
        status: { type: string, enum: [active, read_only, suspended, deleted] }
        labels: { type: object, maxProperties: 64, additionalProperties: { type: string } }
        external_id: { type: string, maxLength: 256 }
        allowed_origins: { type: array, maxItems: 100, items: { type: string }, description: The web pages that may call with its keys. }
        spend_limit: { type: string, description: "A decimal in its plan's currency, for a month. An empty one is none." }
        over_spend_limit: { type: boolean, description: It has the effect of `read_only`. }
        deleted_at: { $ref: "#/components/schemas/Millis" }
        regions: { type: array, items: { type: string } }
        plan: { type: string }
        public_access: { type: boolean }
        allowed_cidrs: { type: array, items: { type: string } }
        quotas: { $ref: "#/components/schemas/TenantQuotas" }
        effective_quotas: { $ref: "#/components/schemas/TenantQuotas" }
        created_at: { $ref: "#/components/schemas/Millis" }
    Scopes: { type: array, minItems: 1, items: { type: string, enum: [admin, write, consume, view] } }
    KeySettings:
      type: object
      required: [scopes]
      properties:
        name: { $ref: "#/components/schemas/Name" }
        scopes: { $ref: "#/components/schemas/Scopes" }
        logsets: { type: array, minItems: 1, maxItems: 100, items: { type: string }, description: "Names or ids; all by default." }
        topics: { type: array, minItems: 1, maxItems: 100, items: { type: string }, description: "Names, or prefixes that end in `*`; all by default." }
        groups: { type: array, minItems: 1, maxItems: 100, items: { type: string }, description: Likewise. }
        expires_at: { description: "UNIX seconds or milliseconds, or RFC 3339; never by default.", oneOf: [{ type: number }, { type: string }] }
    Key:
      type: object
      required: [id, scopes, created_at]
      properties:
        id: { type: string }
        secret: { type: string, description: Only in the reply that creates the key. }
        name: { $ref: "#/components/schemas/Name" }
        scopes: { $ref: "#/components/schemas/Scopes" }
        logsets: { type: array, items: { type: string } }
        topics: { type: array, minItems: 1, maxItems: 100, items: { type: string }, description: "Names, or prefixes that end in `*`; all by default." }
        groups: { type: array, minItems: 1, maxItems: 100, items: { type: string }, description: Likewise. }
        tenant: { type: string, description: Only where a key describes itself. }
        expires_at: { $ref: "#/components/schemas/Millis" }
        created_at: { $ref: "#/components/schemas/Millis" }
    InvoiceList:
      type: object
      required: [invoices]
      properties:
        invoices: { type: array, items: { $ref: "#/components/schemas/Invoice" } }
        next: { $ref: "#/components/schemas/Next" }
    Prices: { type: object, description: "Decimals, by meter.", additionalProperties: { oneOf: [{ type: string }, { type: number }] } }
    PlanSettings:
      type: object
      description: A price that it leaves out is the built-in one. Another currency than USD needs all six.
      properties:
        quotas: { $ref: "#/components/schemas/TenantQuotas" }
        currency: { type: string }
        prices: { $ref: "#/components/schemas/Prices" }
        region_prices: { type: object, additionalProperties: { $ref: "#/components/schemas/Prices" } }
    Plan:
      allOf:
        - $ref: "#/components/schemas/PlanSettings"
        - type: object
          required: [name, source]
          properties:
            name: { $ref: "#/components/schemas/Name" }
            source: { type: string, enum: [file, api, built_in] }
    PlanList:
      type: object
      required: [plans]
      properties:
        plans: { type: array, items: { $ref: "#/components/schemas/Plan" } }
    OperatorSettings:
      type: object
      required: [name, role]
      properties:
        name: { type: string }
        role: { type: string, enum: [admin, viewer], description: "A viewer has the operator's GET calls, but for backups and profiles." }
    Operator:
      allOf:
        - $ref: "#/components/schemas/OperatorSettings"
        - type: object
          properties:
            token: { type: string, description: Only in the reply that creates it. }
            created_at: { $ref: "#/components/schemas/Millis" }
    OperatorList:
      type: object
      required: [operators]
      properties:
        operators: { type: array, items: { $ref: "#/components/schemas/Operator" } }
    Rotation:
      type: object
      required: [rotated]
      properties:
        rotated: { type: boolean, description: False if the store was under the new key already. }
    AccountSummary:
      type: object
      required: [id, name, status, plan, quotas, used, month, spend, currency]
      properties:
        id: { $ref: "#/components/schemas/ID" }
        name: { $ref: "#/components/schemas/Name" }
        status: { type: string, enum: [active, read_only] }
        plan: { type: string }
        quotas: { $ref: "#/components/schemas/TenantQuotas" }
        used:
          type: object
          description: What it has of each quota that is a count or a size, in each of its regions that this deployment serves.
          additionalProperties: { $ref: "#/components/schemas/TenantQuotas" }
        month: { type: string }
        spend: { $ref: "#/components/schemas/Decimal" }
        currency: { type: string }
        spend_limit: { $ref: "#/components/schemas/Decimal" }
        over_spend_limit: { type: boolean }
    KeyList:
      type: object
      required: [keys]
      properties:
        keys: { type: array, items: { $ref: "#/components/schemas/Key" } }
        next: { $ref: "#/components/schemas/Next" }
    AuditList:
      type: object
      required: [events]
      properties:
        events:
          type: array
          items:
            type: object
            required: [id, time, actor, action, resource, network, request_id]
            properties:
              id: { type: string }
              time: { $ref: "#/components/schemas/Millis" }
              tenant: { type: string }
              actor: { type: string, description: "A key's id, `operator`, or `operator:NAME`." }
              action: { type: string, description: "The HTTP method, or the CLS action." }
              resource: { type: string, description: "The call's path; for a CLS action, that of its logset." }
              settings: { type: object, description: "What the call asked for, or `truncated: true` if that is over 4 KiB." }
              network: { type: string, enum: [public, internal] }
              address: { type: string }
              request_id: { type: string }
        next: { $ref: "#/components/schemas/Next" }
    NewTenant:
      allOf:
        - $ref: "#/components/schemas/Tenant"
        - type: object
          required: [key]
          properties:
            key: { type: object, required: [id, secret], properties: { id: { type: string }, secret: { type: string } } }
    Region:
      type: object
      required: [name]
      properties:
        name: { type: string }
        public_endpoint: { type: string, format: uri }
        kafka_public_endpoint: { type: string, description: "`HOST:PORT`, if this deployment serves the region to Kafka's clients." }
        kafka_internal_endpoint: { type: string }
        internal_endpoint: { type: string, format: uri }

    LogsetSettings:
      type: object
      description: "`name` is required at creation."
      properties:
        name: { $ref: "#/components/schemas/Name" }
    Logset:
      type: object
      required: [id, name, created_at]
      properties:
        id: { $ref: "#/components/schemas/ID" }
        name: { $ref: "#/components/schemas/Name" }
        created_at: { $ref: "#/components/schemas/Millis" }

    TopicSettings:
      type: object
      description: "`name` is required at creation."
      properties:
        name: { $ref: "#/components/schemas/Name" }
        partitions: { type: integer, minimum: 1, maximum: 1024, description: 1 by default. }
        retention: { type: number, minimum: 0, exclusiveMinimum: true, description: "Seconds to keep a record; 604800, a week, by default." }
        retention_bytes:
          type: integer
          format: int64
          minimum: 0
          description: Stored bytes of the whole topic beyond which the oldest records are removed. 0, the default, is no limit.
        auto_split: { $ref: "#/components/schemas/AutoSplit" }
    AutoSplit:
      type: object
      description: Splits a partition that stays above the rate for five seconds. Give both fields, or neither to turn it off.
      properties:
        max_partitions: { type: integer, minimum: 1, maximum: 1024, description: Counts the writable ones. }
        write_bytes_per_second: { type: integer, format: int64, minimum: 1, description: "Of one partition's records, uncompressed." }
    Canary:
      type: object
      description: A record goes to the canary lane if its request says so, if it matches `when`, or if it is in `percent`.
      properties:
        partitions: { type: array, items: { $ref: "#/components/schemas/PartitionID" }, description: Existing partitions for the lane. }
        add: { type: integer, minimum: 0, maximum: 1023, description: "How many partitions to make for the lane, in all." }
        percent: { type: number, minimum: 0, maximum: 100, description: "Chosen by key; unkeyed records evenly." }
        when: { type: string, description: A filter; see docs/filters.md. }
    Topic:
      type: object
      required: [id, name, retention, created_at, partitions]
      properties:
        id: { $ref: "#/components/schemas/ID" }
        name: { $ref: "#/components/schemas/Name" }
        retention: { type: number }
        retention_bytes: { type: integer, format: int64 }
        auto_split: { $ref: "#/components/schemas/AutoSplit" }
        canary: { $ref: "#/components/schemas/Canary" }
        created_at: { $ref: "#/components/schemas/Millis" }
        partitions: { type: array, items: { $ref: "#/components/schemas/Partition" } }
    Partition:
      type: object
      description: It holds the offsets from `start` up to, and not including, `end`.
      required: [partition, status, lane, start, end, bytes]
      properties:
        partition: { $ref: "#/components/schemas/PartitionID" }
        status: { type: string, enum: [writable, read_only] }
        lane: { $ref: "#/components/schemas/Lane" }
        start: { $ref: "#/components/schemas/Offset" }
        end: { $ref: "#/components/schemas/Offset" }
        bytes: { type: integer, format: int64, minimum: 0, description: "As stored, after compression." }
        hash_first: { type: string, pattern: "^[0-9a-f]{32}$", description: The lowest key hash of its range. One added for a canary has none. }
        hash_last: { type: string, pattern: "^[0-9a-f]{32}$", description: The highest. }

    WriteReply:
      type: object
      required: [count, partitions]
      properties:
        invalid: { type: integer, minimum: 1, description: "With `invalid=keep`, how many of the records have the header `weir-invalid`." }
        count: { type: integer, minimum: 0 }
        partitions:
          type: array
          description: Each partition that got records, once. Its records have consecutive offsets.
          items:
            type: object
            description: "`first_offset` is absent only for a repeated write whose records retention has removed."
            required: [partition, count]
            properties:
              partition: { $ref: "#/components/schemas/PartitionID" }
              first_offset: { $ref: "#/components/schemas/Offset" }
              count: { type: integer, minimum: 1 }
    Record:
      type: object
      description: It has exactly one of `body`, `text` and `base64`. `time` is when Weir received it.
      required: [topic, partition, offset, time]
      properties:
        topic: { $ref: "#/components/schemas/Name" }
        partition: { $ref: "#/components/schemas/PartitionID" }
        offset: { $ref: "#/components/schemas/Offset" }
        time: { $ref: "#/components/schemas/Millis" }
        key: { type: string }
        key_base64: { type: string, format: byte, description: In place of a `key` that is not UTF-8. }
        headers: { type: array, description: In the order written. A name may be repeated., items: { $ref: "#/components/schemas/Header" } }
        event_time: { type: integer, format: int64, description: "When the event happened, by its writer, in UNIX milliseconds." }
        "null": { type: boolean, description: "True for a null body, beside an empty `base64`." }
        body: { nullable: true, description: "Any JSON value, with its key order, digits and escapes as written." }
        text: { type: string }
        base64: { type: string, format: byte, description: "Bytes that are not UTF-8, or that came as an octet stream." }
        log_time: { type: integer, format: int64, description: "Of a CLS upload: the log's own time, in the unit that its writer used." }
        source: { type: string, description: Of a CLS upload. }
        filename: { type: string, description: Of a CLS upload. }
        tags: { type: object, additionalProperties: { type: string }, description: Of a CLS upload. }
    Header:
      type: object
      description: It has `value`, or `base64` for bytes that are not UTF-8. A null value is an empty `base64` and `null`.
      required: [name]
      properties:
        name: { type: string }
        value: { type: string }
        base64: { type: string, format: byte }
        "null": { type: boolean }
    Envelope:
      type: object
      description: |
        A record to write, in the shape in which it is read. It has one of `body`, `text` and `base64`, or a true `null`.
        Any field that is not listed here is refused. `?key` and `?key_field` take the place of its key.
      properties:
        body: { nullable: true, description: Any JSON value. }
        text: { type: string }
        base64: { type: string, format: byte }
        "null": { type: boolean }
        key: { type: string }
        key_base64: { type: string, format: byte }
        headers:
          oneOf:
            - { type: array, maxItems: 1000, items: { $ref: "#/components/schemas/Header" } }
            - { type: object, additionalProperties: { type: string, nullable: true } }
        event_time:
          description: UNIX seconds or milliseconds, or RFC 3339.
          oneOf: [{ type: number }, { type: string }]
        log_time: { type: integer, format: int64 }
        source: { type: string }
        filename: { type: string }
        tags: { type: object, additionalProperties: { type: string } }
        topic: { description: Ignored. }
        partition: { description: Ignored. }
        offset: { description: Ignored. }
        time: { description: Ignored. }
    Gap:
      type: object
      description: The records from `from` up to, and not including, `to` were gone before they were read.
      required: [topic, partition, from, to]
      properties:
        reason:
          type: string
          description: >-
            Absent if retention removed them. `damaged` if they were lost, and the operator has accepted that; not every such
            offset need have had a record.
        topic: { $ref: "#/components/schemas/Name" }
        partition: { $ref: "#/components/schemas/PartitionID" }
        from: { $ref: "#/components/schemas/Offset" }
        to: { $ref: "#/components/schemas/Offset" }
    ReadReply:
      type: object
      required: [records, next_offset, gaps, done]
      properties:
        records: { type: array, items: { $ref: "#/components/schemas/Record" } }
        next_offset: { $ref: "#/components/schemas/Offset" }
        gaps: { type: array, items: { $ref: "#/components/schemas/Gap" } }
        done: { type: boolean, description: No record before `end_time` is left from `next_offset` on. }
    SearchReply:
      type: object
      required: [records, next, done, gaps, scanned, remaining, as_of]
      properties:
        records: { type: array, items: { $ref: "#/components/schemas/Record" } }
        next: { type: string, description: The place after these records. It is opaque. }
        done: { type: boolean, description: "The range holds no more. With no `end_time`, it has reached the present, and `next` goes on from there." }
        gaps: { type: array, items: { $ref: "#/components/schemas/Gap" } }
        scanned: { type: integer, format: int64, description: The records that this call has got past. }
        remaining: { type: integer, format: int64, description: "The records of the range that are left, whether or not they match." }
        as_of: { type: integer, format: int64, description: "The range has no record from this time on, so a search that starts there gets exactly the later ones." }
    DeadLetter:
      type: object
      description: Where the group puts records that its consumers cannot handle. The empty one turns that off.
      properties:
        topic: { type: string, description: "Of the same logset, and not one that the group reads." }
        max_deliveries: { type: integer, minimum: 0, maximum: 100, description: How often a record may crash a consumer that was given it alone. }
    DeletedTopics:
      type: array
      description: The topics that the group has lost to a deletion since its topics were last set.
      items: { $ref: "#/components/schemas/Name" }
    BinaryReply:
      type: string
      format: binary
      description: |
        Sent for `Accept: application/vnd.weir.batch`: the JSON reply without `records`, then the records in their
        stored zstd frames. It is compressed again only if much of it is in small frames.
        With `Accept: application/vnd.weir.batch;version=2` a frame may
        hold records of several times, which spares the gateway from opening it. docs/formats.md gives the bytes.

    GroupSettings:
      type: object
      description: "`name` is required at creation."
      properties:
        name: { $ref: "#/components/schemas/Name" }
        topic_ids: { $ref: "#/components/schemas/TopicRefs" }
        strategy:
          type: string
          enum: [sticky, range]
          description: |
            `sticky`, the default, keeps consumers' loads within one of each other, and moves the fewest partitions. `range`
            gives a consumer the same partition numbers of each topic.
        canary_fallback: { $ref: "#/components/schemas/Fallback" }
        ordered: { type: boolean, description: Whether records with one key must arrive in order. True by default. }
        drain_timeout:
          type: number
          minimum: 0
          description: |
            How many seconds a partition that must move waits for its owner's commit. 0, the default, means 30 or three
            heartbeat intervals, whichever is longer.
        offset_start_time: { $ref: "#/components/schemas/Start" }
        lease_timeout:
          type: number
          minimum: 0
          description: How many seconds a CLS consumer may be silent, which is that API's `Timeout`. 0 restores the default.
        allow_mixed_settings: { type: boolean, description: Lets live consumers differ in `query` and `offset_end_time`. False by default. }
        dead_letter: { $ref: "#/components/schemas/DeadLetter" }
    Group:
      type: object
      required: [id, name, topic_ids, topics, strategy, ordered, canary_fallback, allow_mixed_settings, created_at]
      properties:
        id: { $ref: "#/components/schemas/ID" }
        name: { $ref: "#/components/schemas/Name" }
        topic_ids: { type: array, items: { $ref: "#/components/schemas/ID" } }
        topics: { type: array, items: { $ref: "#/components/schemas/Name" }, description: "The same topics, by name." }
        progress:
          type: object
          description: Only in a list that asks for it. It is absent for a group that could not be measured.
          required: [lag, lag_seconds, consumers]
          properties:
            lag: { type: integer, format: int64 }
            lag_seconds: { type: number }
            consumers: { type: integer }
            done: { type: boolean }
        strategy: { type: string }
        ordered: { type: boolean }
        canary_fallback: { $ref: "#/components/schemas/Fallback" }
        drain_timeout: { type: number }
        lease_timeout: { type: number }
        offset_start_time: { $ref: "#/components/schemas/Start" }
        allow_mixed_settings: { type: boolean }
        dead_letter: { $ref: "#/components/schemas/DeadLetter" }
        deleted_topics: { $ref: "#/components/schemas/DeletedTopics" }
        created_at: { $ref: "#/components/schemas/Millis" }
    GroupPage:
      allOf:
        - $ref: "#/components/schemas/Group"
        - type: object
          required: [lag, consumers, partitions, events]
          properties:
            lag: { type: integer, format: int64, minimum: 0, description: The sum of the partitions' lags. }
            done: { type: boolean, description: All is committed up to the end time of the last consumers. Later records are no lag. }
            dead_letters: { type: integer, format: int64, description: The records of the dead-letter topic that no redrive has passed. }
            dead_letters_stopped: { type: string, description: Why records that crash consumers are no longer dead-lettered. }
            consumers: { type: array, items: { $ref: "#/components/schemas/GroupConsumer" } }
            partitions: { type: array, items: { $ref: "#/components/schemas/GroupPartition" } }
            events: { type: array, items: { $ref: "#/components/schemas/GroupEvent" }, description: "The last 100 rebalances, the latest first." }
    GroupEvent:
      type: object
      required: [time, cause, moved, moves]
      properties:
        time: { $ref: "#/components/schemas/Millis" }
        cause:
          type: string
          description: |
            `settings_changed` is a change to the group or to a topic's partitions. `commit` finished a hand-over, a
            read-only partition or a lane's share of one.
          enum: [join, replace, leave, removed, lease_expired, claim, release, reset, settings_changed, commit, drain_timeout]
        consumer: { type: string, description: The one that caused it. }
        by: { type: string, description: "With `removed`, the id of the admin key that did it." }
        moved: { type: integer, minimum: 0, description: How many partitions moved. `moves` lists the first 32. }
        moves:
          type: array
          items:
            allOf:
              - $ref: "#/components/schemas/PartitionRef"
              - type: object
                properties:
                  from: { type: string }
                  to: { type: string }
                  pending: { type: boolean, description: It waits for `from` to commit. }
    GroupStatus:
      type: object
      required: [consumers]
      properties:
        consumers:
          type: array
          items:
            type: object
            required: [name, answered, partitions, offsets]
            properties:
              name: { type: string }
              answered: { type: boolean, description: "If not, the offsets are those of its last report." }
              reported_at: { $ref: "#/components/schemas/Millis" }
              source: { type: string, enum: [heartbeat, fetch], description: "Its own report, or its cursor." }
              partitions: { $ref: "#/components/schemas/PartitionRefs" }
              offsets: { type: array, items: { $ref: "#/components/schemas/Position" } }
    ResetRequest:
      type: object
      description: Give either `to`, for every partition, or `offsets`.
      properties:
        to: { $ref: "#/components/schemas/Start" }
        offsets: { type: array, items: { $ref: "#/components/schemas/Position" }, description: None may be past its partition's end. }
        dry_run: { type: boolean, default: false }
    ResetReply:
      type: object
      required: [partitions]
      properties:
        partitions:
          type: array
          items:
            allOf:
              - $ref: "#/components/schemas/PartitionRef"
              - type: object
                required: [to]
                properties:
                  from: { type: integer, format: int64, minimum: 1, description: Absent if the group had no start. }
                  to: { $ref: "#/components/schemas/Offset" }
    DialTest:
      type: object
      required: [ok, checks, records]
      properties:
        ok: { type: boolean, description: Every check passed. }
        checks:
          type: array
          items:
            allOf:
              - $ref: "#/components/schemas/PartitionRef"
              - type: object
                required: [ok, latency_ms]
                properties:
                  ok: { type: boolean }
                  latency_ms: { type: number, minimum: 0 }
                  error: { type: string }
        records: { type: array, items: { $ref: "#/components/schemas/Record" } }
    GroupConsumer:
      type: object
      required: [name, lane, assignment, partitions, last_seen]
      properties:
        name: { type: string }
        lane: { $ref: "#/components/schemas/Lane" }
        assignment: { $ref: "#/components/schemas/Assignment" }
        query: { type: string }
        offset_end_time: { $ref: "#/components/schemas/Millis" }
        partitions: { $ref: "#/components/schemas/PartitionRefs" }
        last_seen: { $ref: "#/components/schemas/Millis" }
        kafka:
          type: object
          description: Present if it speaks Kafka's protocol. `assignor` is what it asked for, and is absent under KIP-848.
          properties: { client_id: { type: string }, generation: { type: integer }, assignor: { type: string } }
        last_fetch: { $ref: "#/components/schemas/Millis" }
        last_commit: { $ref: "#/components/schemas/Millis" }
    GroupPartition:
      type: object
      description: |
        Until the group has a start, `committed` is absent and `lag` is 0. After a split or a merge, `waiting_for` is the
        partition that the group must first finish, and up to where.
      required: [topic, partition, lane, start, end, lag, lag_seconds]
      properties:
        topic: { $ref: "#/components/schemas/Name" }
        partition: { $ref: "#/components/schemas/PartitionID" }
        lane: { $ref: "#/components/schemas/Lane" }
        owner: { type: string }
        start: { $ref: "#/components/schemas/Offset" }
        end: { $ref: "#/components/schemas/Offset" }
        delivered: { $ref: "#/components/schemas/Offset" }
        committed: { $ref: "#/components/schemas/Offset" }
        lag: { type: integer, format: int64, minimum: 0, description: Retained records that are not committed. }
        lag_seconds: { type: number, minimum: 0, description: The age of the oldest of them. }
        moving_to: { type: string, description: The consumer that gets it once its owner commits. }
        waiting_for: { $ref: "#/components/schemas/Position" }
        kept_for: { type: string, description: "Its owner from before Redis lost the group, who has one lease time to return." }
        last_commit: { $ref: "#/components/schemas/Millis" }
        done: { type: boolean, description: All is committed up to its last owner's end time. }
        singly_until: { type: integer, format: int64, description: "Records before this offset come one at a time, because consumers have crashed on them." }
        failures: { type: integer, description: How often the next of them has crashed a consumer. }

    ConsumerSettings:
      type: object
      description: |
        `topic_ids` defaults to the group's. `offset_start_time` defaults to `end`, and the first one given fixes the
        start for the whole group. Records received at or after `offset_end_time` are not delivered.
      properties:
        topic_ids: { $ref: "#/components/schemas/TopicRefs" }
        heartbeat_interval:
          type: number
          minimum: 0
          maximum: 1800
          default: 20
          description: From 0.1; 0 means the default. A consumer that is silent for two of them is gone.
        data_fetch_interval: { type: number, minimum: 1, default: 2, description: How long a fetch with nothing to return waits. }
        offset_start_time: { $ref: "#/components/schemas/Start" }
        offset_end_time: { $ref: "#/components/schemas/Time" }
        query:
          type: string
          description: |
            A filter; see docs/filters.md. The cursor moves past the records that it drops. A mistake in it is 400
            `invalid_query`.
        max_fetch_log_group_size:
          type: integer
          minimum: 1
          maximum: 10485760
          default: 2097152
          description: Caps the records' uncompressed bytes in a fetch. A larger record comes alone.
        max_records: { type: integer, minimum: 0, maximum: 100000, description: The most records in a fetch. 0 sets no bound of its own. }
        assignment: { $ref: "#/components/schemas/Assignment" }
        lane: { $ref: "#/components/schemas/Lane" }
        replaces:
          type: string
          description: |
            `none`, or the `registration` of a reply or an error. Any other live consumer of this name then stays,
            so a call that arrives late cannot end a later one's lease. Left out, any is replaced.
    Registration:
      type: object
      required: [registration, lease, lease_timeout, resumed, partitions, topic_ids, heartbeat_interval,
                 data_fetch_interval, offset_start_time, max_fetch_log_group_size, assignment, lane]
      properties:
        registration: { type: string, minLength: 1, description: "This registration's id, for a later one's `replaces`." }
        lease: { type: string, minLength: 1 }
        lease_timeout: { type: number, description: The seconds of silence after which the lease expires. }
        resumed: { type: boolean, description: "The group already had a start, so this call's was ignored." }
        partitions: { $ref: "#/components/schemas/PartitionRefs" }
        topic_ids: { type: array, items: { $ref: "#/components/schemas/ID" } }
        heartbeat_interval: { type: number }
        data_fetch_interval: { type: number }
        offset_start_time: { $ref: "#/components/schemas/Start" }
        offset_end_time: { $ref: "#/components/schemas/Millis" }
        max_fetch_log_group_size: { type: integer }
        max_records: { type: integer }
        query: { type: string }
        assignment: { $ref: "#/components/schemas/Assignment" }
        lane: { $ref: "#/components/schemas/Lane" }
    FetchRequest:
      type: object
      required: [lease]
      properties:
        lease: { type: string }
        cursor: { type: string, description: From the last fetch. }
        commit: { type: boolean, default: false, description: "Commits `cursor` first, even if the lease has expired." }
        wait:
          type: number
          minimum: 0
          description: Replaces `data_fetch_interval` for this call; 0 does not wait. No wait exceeds `heartbeat_interval`.
        paused:
          type: array
          description: Partitions to return no records from, for this call. Unknown ones are ignored.
          items: { $ref: "#/components/schemas/PartitionRef" }
    FetchReply:
      type: object
      required: [records, cursor, partitions, gaps, done]
      properties:
        records: { type: array, items: { $ref: "#/components/schemas/Record" } }
        cursor: { type: string, description: The place after these records. It is opaque. }
        partitions: { $ref: "#/components/schemas/PartitionRefs" }
        topic_ids_by_name:
          type: object
          description: The id of each topic in `partitions`. It is left out when there are none.
          additionalProperties: { type: string }
        moving:
          type: array
          description: The partitions that wait for this consumer's commit in order to move.
          items: { $ref: "#/components/schemas/PartitionRef" }
        started:
          type: array
          description: The partitions that went on from their checkpoints and not from the cursor, and where that was.
          items: { $ref: "#/components/schemas/Position" }
        gaps: { type: array, items: { $ref: "#/components/schemas/Gap" } }
        done:
          type: boolean
          description: "`offset_end_time` has passed and the group has committed all before it. It comes only with no records."
        deleted_topics: { $ref: "#/components/schemas/DeletedTopics" }
    CommitRequest:
      type: object
      required: [cursor]
      properties:
        cursor: { type: string }
        offsets:
          type: array
          description: >-
            Lowers the cursor's positions, for records that are partly processed. Each is the next offset to read. A topic
            given by id is still understood after it is renamed. If it is in the cursor and has left the group, it is ignored.
          items: { $ref: "#/components/schemas/Position" }
        writes:
          type: array
          maxItems: 100
          items:
            type: object
            required: [topic]
            properties:
              topic: { type: string, description: Of the group's logset. }
              key_field: { type: string }
              records: { type: array, items: { $ref: "#/components/schemas/Envelope" } }
              batch: { type: string, format: byte, description: "In place of `records`: the body of a binary write, compressed with zstd." }
        reject:
          type: array
          description: Records within `offsets` to write to the group's dead-letter topic.
          items:
            allOf:
              - $ref: "#/components/schemas/Position"
              - { type: object, properties: { reason: { type: string, description: Its first 1024 bytes are kept. } } }
    HeartbeatRequest:
      type: object
      required: [lease]
      properties:
        lease: { type: string }
        wait: { type: number, minimum: 0, default: 0, description: "Seconds to wait for a change of partitions or a status request, up to `heartbeat_interval`." }
        offsets: { type: array, items: { $ref: "#/components/schemas/Position" }, description: "Where the consumer is, in memory, for the group's status." }
        revision: { type: integer, minimum: 0, description: "From the last reply. The wait ends as soon as the group's differs." }
    ClaimRequest:
      type: object
      required: [lease, partitions]
      properties:
        lease: { type: string }
        partitions:
          type: array
          items:
            allOf:
              - $ref: "#/components/schemas/PartitionRef"
              - type: object
                properties:
                  offset: { type: integer, format: int64, minimum: 1, description: "In a claim, moves the group's checkpoint there." }
        sequence:
          type: integer
          format: int64
          minimum: 0
          description: |
            Numbers a lease's claims and releases, from 1; 0 is no number. A call with the number of the last one to be
            applied does nothing, and one with a lower number is 409 `conflict`. A refused call leaves its number unused,
            for a retry of that call; give any other a higher one.
    ClaimReply:
      type: object
      required: [partitions]
      properties:
        partitions: { $ref: "#/components/schemas/PartitionRefs" }
