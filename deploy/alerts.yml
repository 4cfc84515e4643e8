# Example Prometheus rules. docs/monitoring.md says what to do when each fires.
# Every gateway reports every group, so rules about groups take the highest value.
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
