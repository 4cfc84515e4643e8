# Example Prometheus rules. docs/monitoring.md says what to do when each fires.
# Every gateway reports every group, so rules about groups take the highest value.
# The rules take each job whose name starts with "weir" to be one cluster.
groups:
  - name: weir
    rules:
      - alert: WeirGroupLagging
        expr: max by (region, tenant, logset, group) (weir_group_lag_seconds) > 300
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Group {{ $labels.group }} of {{ $labels.tenant }} is {{ $value | humanizeDuration }} behind"

      - alert: WeirPartitionStalled
        expr: |
          max by (region, tenant, logset, group, topic, partition) (weir_partition_lag_seconds) > 300
          and
          max by (region, tenant, logset, group, topic, partition) (changes(weir_partition_committed_offset[5m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Group {{ $labels.group }} of {{ $labels.tenant }} commits nothing in {{ $labels.topic }}/{{ $labels.partition }}"

      - alert: WeirLagUnknown
        expr: min by (region) (weir_groups_unmeasured) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The lag of {{ $value }} groups in {{ $labels.region }} is not being measured"

      - alert: WeirBackendDown
        expr: weir_backend_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use {{ $labels.backend }} in {{ $labels.region }}"

      - alert: WeirControlStoreDown
        expr: weir_control_store_up == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot reach the control store, so it misses revocations and cannot restart"

      - alert: WeirLeasesExpiring
        expr: sum by (region) (increase(weir_expired_leases_total[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: "Consumers in {{ $labels.region }} keep falling silent"

  - name: weir-processes
    rules:
      # A dead process exports nothing, so only Prometheus's own series can tell.
      - alert: WeirProcessDown
        expr: up{job=~"weir.*"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"

      # Service discovery may drop a dead target, and its `up` with it.
      - alert: WeirAbsent
        expr: absent(up{job=~"weir.*"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Prometheus knows of no Weir process"

      - alert: WeirConnectionsRefused
        expr: rate(weir_connections_refused_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps refusing connections on its {{ $labels.network }} listener"

  # Every gateway reports the whole cluster, so these rules join their reports into one alert.
  - name: weir-cluster
    rules:
      - alert: WeirRedundancyLost
        expr: max by (job) (weir_cluster_under_replicated_streams) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} streams of {{ $labels.job }} lack a current copy; stop no node"

      - alert: WeirNodeDead
        expr: max by (job, node) (weir_node_alive) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Node {{ $labels.node }} of {{ $labels.job }} is dead or out of reach"

      - alert: WeirDamage
        expr: max by (job) (weir_cluster_damage) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Stored data of {{ $labels.job }} is missing or cannot be read"

      - alert: WeirClusterUnknown
        expr: weir_cluster_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot learn the cluster's status, and may be cut off from the majority"

      # A status that comes and goes restarts the wait of each rule above. This series never has a gap.
      # It is also 0 while copies move, which may rightly take long.
      - alert: WeirClusterUnhealthy
        expr: max by (job) (weir_cluster_healthy) == 0 unless max by (job) (weir_cluster_moving_streams) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "No gateway of {{ $labels.job }} has found the cluster healthy for 15 minutes"

      - alert: WeirMoveStuck
        expr: max by (job) (weir_cluster_moving_streams) > 0
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "Copies in {{ $labels.job }} have been moving for 6 hours"

  - name: weir-journals
    rules:
      - alert: WeirBacklogHigh
        expr: max by (job, region, journal) (weir_journal_backlog_bytes / weir_journal_backlog_limit_bytes) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The backlog of journal {{ $labels.journal }} in {{ $labels.region }} is near the limit at which writers wait"

      # The upkeep moves with the sequencer, so the gateways' failures are added up. One alone does not outlast the wait.
      - alert: WeirUpkeepFailing
        expr: sum by (job, region, journal) (increase(weir_journal_upkeep_failures_total[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "The upkeep of journal {{ $labels.journal }} in {{ $labels.region }} keeps failing"

  - name: weir-bucket
    rules:
      - alert: WeirBucketDown
        expr: min by (job, region) (weir_bucket_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The bucket of {{ $labels.region }} does not answer, so old records cannot be read"

      # A bucket that answers may still refuse puts. One that has just been turned on has much pending, but less and less.
      - alert: WeirBucketBehind
        expr: |
          max by (job, region) (weir_bucket_manifest_age_seconds) > 600
          or
          max by (job, region) (min_over_time(weir_bucket_pending_bytes[10m])) > 0
          and
          max by (job, region) (delta(weir_bucket_pending_bytes[10m])) > 64 * 1024 * 1024
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The bucket of {{ $labels.region }} is falling behind"

  - name: weir-disk
    rules:
      - alert: WeirDiskFull
        expr: weir_disk_free_bytes < weir_disk_reserve_bytes
        # Retention may free a little now and then, which would restart a wait, so there is none.
        labels: { severity: critical }
        annotations:
          summary: "The disk of {{ $labels.instance }} is full, and writes are refused"

      - alert: WeirDiskFilling
        expr: |
          (
            weir_disk_free_bytes - weir_disk_reserve_bytes < 0.1 * weir_disk_size_bytes
            or
            predict_linear(weir_disk_free_bytes[1h], 4 * 3600) < weir_disk_reserve_bytes
          )
          unless weir_disk_free_bytes < weir_disk_reserve_bytes
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The disk of {{ $labels.instance }} has under a tenth left for writes, or will be full in four hours"
