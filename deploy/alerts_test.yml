# Tests of alerts.yml. Run them with: promtool test rules alerts_test.yml
# Each series has one value a minute: "1x4" is five ones, "9-2x3" is 9 7 5 3, and "stale" ends the series.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a single node dies
    interval: 1m
    input_series:
      - { series: 'up{job="weir",instance="a"}', values: 1x4 0x10 }
      - { series: 'up{job="other",instance="x"}', values: 0x15 }
    alert_rule_test:
      - { eval_time: 5m, alertname: WeirProcessDown, exp_alerts: [] }
      - eval_time: 6m
        alertname: WeirProcessDown
        exp_alerts:
          - exp_labels: { severity: critical, job: weir, instance: a }
            exp_annotations: { summary: "a does not answer scrapes" }
      - { eval_time: 6m, alertname: WeirAbsent, exp_alerts: [] }

  - name: discovery drops the only target
    interval: 1m
    input_series:
      - { series: 'up{job="weir",instance="a"}', values: 1x4 stale }
      - { series: 'up{job="other",instance="x"}', values: 1x15 }
    alert_rule_test:
      - { eval_time: 4m, alertname: WeirAbsent, exp_alerts: [] }
      - eval_time: 6m
        alertname: WeirAbsent
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Prometheus knows of no Weir process" }

  - name: a restart is quiet, and a node that stays dead gives one alert of each kind
    interval: 1m
    input_series:
      - { series: 'weir_cluster_under_replicated_streams{job="weir",instance="a"}', values: 0 7x2 0x5 7x10 }
      - { series: 'weir_cluster_under_replicated_streams{job="weir",instance="b"}', values: 0 7x2 0x5 7x10 }
      - { series: 'weir_node_alive{job="weir",instance="a",node="c"}', values: 1 0x2 1x5 0x10 }
      - { series: 'weir_node_alive{job="weir",instance="b",node="c"}', values: 1 0x2 1x5 0x10 }
      - { series: 'weir_node_alive{job="weir",instance="a",node="a"}', values: 1x20 }
    alert_rule_test:
      - { eval_time: 3m, alertname: WeirRedundancyLost, exp_alerts: [] }
      - { eval_time: 3m, alertname: WeirNodeDead, exp_alerts: [] }
      - eval_time: 15m
        alertname: WeirRedundancyLost
        exp_alerts:
          - exp_labels: { severity: critical, job: weir }
            exp_annotations: { summary: "7 streams of weir lack a current copy; stop no node" }
      - eval_time: 15m
        alertname: WeirNodeDead
        exp_alerts:
          - exp_labels: { severity: warning, job: weir, node: c }
            exp_annotations: { summary: "Node c of weir is dead or out of reach" }

  - name: one gateway sees damage
    interval: 1m
    input_series:
      - { series: 'weir_cluster_damage{job="weir",instance="a"}', values: 0x4 2x5 }
      - { series: 'weir_cluster_damage{job="weir",instance="b"}', values: 0x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: WeirDamage, exp_alerts: [] }
      - eval_time: 6m
        alertname: WeirDamage
        exp_alerts:
          - exp_labels: { severity: critical, job: weir }
            exp_annotations: { summary: "Stored data of weir is missing or cannot be read" }

  - name: one gateway is cut off from a healthy cluster
    interval: 1m
    input_series:
      - { series: 'weir_cluster_up{job="weir",instance="a"}', values: 0x20 }
      - { series: 'weir_cluster_up{job="weir",instance="b"}', values: 1x20 }
      - { series: 'weir_cluster_healthy{job="weir",instance="a"}', values: 0x20 }
      - { series: 'weir_cluster_healthy{job="weir",instance="b"}', values: 1x20 }
    alert_rule_test:
      - { eval_time: 1m, alertname: WeirClusterUnknown, exp_alerts: [] }
      - eval_time: 2m
        alertname: WeirClusterUnknown
        exp_alerts:
          - exp_labels: { severity: critical, job: weir, instance: a }
            exp_annotations: { summary: "a cannot learn the cluster's status, and may be cut off from the majority" }
      - { eval_time: 20m, alertname: WeirClusterUnhealthy, exp_alerts: [] }

  - name: the status comes and goes
    interval: 1m
    input_series:
      - { series: 'weir_cluster_under_replicated_streams{job="weir",instance="a"}', values: 7x3 stale 7x3 stale 7x3 stale 7 }
      - { series: 'weir_cluster_healthy{job="weir",instance="a"}', values: 0x15 }
    alert_rule_test:
      - { eval_time: 15m, alertname: WeirRedundancyLost, exp_alerts: [] }
      - { eval_time: 14m, alertname: WeirClusterUnhealthy, exp_alerts: [] }
      - eval_time: 15m
        alertname: WeirClusterUnhealthy
        exp_alerts:
          - exp_labels: { severity: warning, job: weir }
            exp_annotations: { summary: "No gateway of weir has found the cluster healthy for 15 minutes" }

  - name: copies take long to move
    interval: 1m
    input_series:
      - { series: 'weir_cluster_healthy{job="weir",instance="a"}', values: 0x30 }
      - { series: 'weir_cluster_moving_streams{job="weir",instance="a"}', values: 2x360 }
    alert_rule_test:
      - { eval_time: 30m, alertname: WeirMoveStuck, exp_alerts: [] }
      - eval_time: 6h
        alertname: WeirMoveStuck
        exp_alerts:
          - exp_labels: { severity: warning, job: weir }
            exp_annotations: { summary: "Copies in weir have been moving for 6 hours" }
      - { eval_time: 30m, alertname: WeirClusterUnhealthy, exp_alerts: [] }

  - name: a disk fills slowly
    interval: 1m
    input_series:
      - { series: 'weir_disk_free_bytes{job="weir",instance="a"}', values: 900-1x60 }
      - { series: 'weir_disk_size_bytes{job="weir",instance="a"}', values: 1000x60 }
      - { series: 'weir_disk_reserve_bytes{job="weir",instance="a"}', values: 50x60 }
    alert_rule_test:
      - { eval_time: 60m, alertname: WeirDiskFilling, exp_alerts: [] }
      - { eval_time: 60m, alertname: WeirDiskFull, exp_alerts: [] }

  - name: a disk fills fast
    interval: 1m
    input_series:
      - { series: 'weir_disk_free_bytes{job="weir",instance="a"}', values: 900-5x60 }
      - { series: 'weir_disk_size_bytes{job="weir",instance="a"}', values: 1000x60 }
      - { series: 'weir_disk_reserve_bytes{job="weir",instance="a"}', values: 50x60 }
    alert_rule_test:
      - { eval_time: 10m, alertname: WeirDiskFilling, exp_alerts: [] }
      - eval_time: 30m
        alertname: WeirDiskFilling
        exp_alerts:
          - exp_labels: { severity: warning, job: weir, instance: a }
            exp_annotations: { summary: "The disk of a has under a tenth left for writes, or will be full in four hours" }
      - { eval_time: 30m, alertname: WeirDiskFull, exp_alerts: [] }

  - name: a disk is nearly full, and then full
    interval: 1m
    input_series:
      - { series: 'weir_disk_free_bytes{job="weir",instance="a"}', values: 140x29 49x30 }
      - { series: 'weir_disk_size_bytes{job="weir",instance="a"}', values: 1000x60 }
      - { series: 'weir_disk_reserve_bytes{job="weir",instance="a"}', values: 50x60 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WeirDiskFilling
        exp_alerts:
          - exp_labels: { severity: warning, job: weir, instance: a }
            exp_annotations: { summary: "The disk of a has under a tenth left for writes, or will be full in four hours" }
      - { eval_time: 20m, alertname: WeirDiskFull, exp_alerts: [] }
      - eval_time: 30m
        alertname: WeirDiskFull
        exp_alerts:
          - exp_labels: { severity: critical, job: weir, instance: a }
            exp_annotations: { summary: "The disk of a is full, and writes are refused" }
      - { eval_time: 50m, alertname: WeirDiskFilling, exp_alerts: [] }

  - name: one listener keeps refusing connections, and the other did so once
    interval: 1m
    input_series:
      - { series: 'weir_connections_refused_total{job="weir",instance="a",network="public"}', values: 0+5x20 }
      - { series: 'weir_connections_refused_total{job="weir",instance="a",network="internal"}', values: 0x4 90x15 }
    alert_rule_test:
      - eval_time: 12m
        alertname: WeirConnectionsRefused
        exp_alerts:
          - exp_labels: { severity: warning, job: weir, instance: a, network: public }
            exp_annotations: { summary: "a keeps refusing connections on its public listener" }

  - name: backends fail
    interval: 1m
    input_series:
      - { series: 'weir_backend_up{job="weir",instance="a",region="east",backend="Redis"}', values: 1 0x5 }
      - { series: 'weir_control_store_up{job="weir",instance="a"}', values: 1 0x5 }
    alert_rule_test:
      - { eval_time: 1m, alertname: WeirBackendDown, exp_alerts: [] }
      - eval_time: 2m
        alertname: WeirBackendDown
        exp_alerts:
          - exp_labels: { severity: critical, job: weir, instance: a, region: east, backend: Redis }
            exp_annotations: { summary: "a cannot use Redis in east" }
      - eval_time: 2m
        alertname: WeirControlStoreDown
        exp_alerts:
          - exp_labels: { severity: warning, job: weir, instance: a }
            exp_annotations: { summary: "a cannot reach the control store, so it misses revocations and cannot restart" }

  - name: a group lags, and one of its two partitions commits nothing
    interval: 1m
    input_series:
      - { series: 'weir_group_lag_seconds{region="east",tenant="acme",logset="l",group="g"}', values: 600x20 }
      - { series: 'weir_partition_lag_seconds{region="east",tenant="acme",logset="l",group="g",topic="t",partition="1"}', values: 600x20 }
      - { series: 'weir_partition_lag_seconds{region="east",tenant="acme",logset="l",group="g",topic="t",partition="2"}', values: 600x20 }
      - { series: 'weir_partition_committed_offset{region="east",tenant="acme",logset="l",group="g",topic="t",partition="1"}', values: 5x20 }
      - { series: 'weir_partition_committed_offset{region="east",tenant="acme",logset="l",group="g",topic="t",partition="2"}', values: 5+1x20 }
    alert_rule_test:
      - eval_time: 10m
        alertname: WeirGroupLagging
        exp_alerts:
          - exp_labels: { severity: warning, region: east, tenant: acme, logset: l, group: g }
            exp_annotations: { summary: "Group g of acme is 10m 0s behind" }
      - eval_time: 10m
        alertname: WeirPartitionStalled
        exp_alerts:
          - exp_labels: { severity: critical, region: east, tenant: acme, logset: l, group: g, topic: t, partition: "1" }
            exp_annotations: { summary: "Group g of acme commits nothing in t/1" }

  - name: lag is unknown, and leases expire
    interval: 1m
    input_series:
      - { series: 'weir_groups_unmeasured{region="east"}', values: 3x15 }
      - { series: 'weir_expired_leases_total{region="east"}', values: 0+1x15 }
    alert_rule_test:
      - eval_time: 10m
        alertname: WeirLagUnknown
        exp_alerts:
          - exp_labels: { severity: warning, region: east }
            exp_annotations: { summary: "The lag of 3 groups in east is not being measured" }
      - { eval_time: 5m, alertname: WeirLeasesExpiring, exp_alerts: [] }
      - eval_time: 15m
        alertname: WeirLeasesExpiring
        exp_alerts:
          - exp_labels: { severity: warning, region: east }
            exp_annotations: { summary: "Consumers in east keep falling silent" }

  - name: one backlog stays near its limit, and another only touches it
    interval: 1m
    input_series:
      - { series: 'weir_journal_backlog_bytes{job="weir",instance="a",region="east",journal="1"}', values: 90x10 }
      - { series: 'weir_journal_backlog_bytes{job="weir",instance="b",region="east",journal="1"}', values: 85x10 }
      - { series: 'weir_journal_backlog_bytes{job="weir",instance="a",region="east",journal="2"}', values: 100x2 10x8 }
      - { series: 'weir_journal_backlog_limit_bytes{job="weir",instance="a",region="east",journal="1"}', values: 100x10 }
      - { series: 'weir_journal_backlog_limit_bytes{job="weir",instance="b",region="east",journal="1"}', values: 100x10 }
      - { series: 'weir_journal_backlog_limit_bytes{job="weir",instance="a",region="east",journal="2"}', values: 100x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: WeirBacklogHigh, exp_alerts: [] }
      - eval_time: 5m
        alertname: WeirBacklogHigh
        exp_alerts:
          - exp_labels: { severity: warning, job: weir, region: east, journal: "1" }
            exp_annotations: { summary: "The backlog of journal 1 in east is near the limit at which writers wait" }

  - name: one journal's upkeep fails on two gateways in turn, and another's fails once
    interval: 1m
    input_series:
      - { series: 'weir_journal_upkeep_failures_total{job="weir",instance="a",region="east",journal="1"}', values: 0+1x4 4x15 }
      - { series: 'weir_journal_upkeep_failures_total{job="weir",instance="b",region="east",journal="1"}', values: 0x4 1+1x15 }
      - { series: 'weir_journal_upkeep_failures_total{job="weir",instance="a",region="east",journal="2"}', values: 0 1x19 }
    alert_rule_test:
      - { eval_time: 9m, alertname: WeirUpkeepFailing, exp_alerts: [] }
      - eval_time: 12m
        alertname: WeirUpkeepFailing
        exp_alerts:
          - exp_labels: { severity: critical, job: weir, region: east, journal: "1" }
            exp_annotations: { summary: "The upkeep of journal 1 in east keeps failing" }

  - name: one bucket is away, one has old manifests, one falls behind, and one is catching up
    interval: 1m
    input_series:
      - { series: 'weir_bucket_up{job="weir",instance="a",region="east"}', values: 1 0x20 }
      - { series: 'weir_bucket_up{job="weir",instance="a",region="west"}', values: 1 0 1x19 }
      - { series: 'weir_bucket_manifest_age_seconds{job="weir",instance="a",region="east"}', values: 0+60x20 }
      - { series: 'weir_bucket_manifest_age_seconds{job="weir",instance="a",region="west"}', values: 20x20 }
      - { series: 'weir_bucket_pending_bytes{job="weir",instance="a",region="north"}', values: 1+100000000x20 }
      - { series: 'weir_bucket_pending_bytes{job="weir",instance="a",region="west"}', values: 9000000000-100000000x20 }
    alert_rule_test:
      - { eval_time: 2m, alertname: WeirBucketDown, exp_alerts: [] }
      - eval_time: 4m
        alertname: WeirBucketDown
        exp_alerts:
          - exp_labels: { severity: critical, job: weir, region: east }
            exp_annotations: { summary: "The bucket of east does not answer, so old records cannot be read" }
      - eval_time: 18m
        alertname: WeirBucketBehind
        exp_alerts:
          - exp_labels: { severity: critical, job: weir, region: east }
            exp_annotations: { summary: "The bucket of east is falling behind" }
          - exp_labels: { severity: critical, job: weir, region: north }
            exp_annotations: { summary: "The bucket of north is falling behind" }
