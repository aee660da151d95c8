# Prometheus rules, for servers scraped as the job "warpset". Each alert has an entry in
# docs/runbook.md. Each expression ends with its threshold, which the chart can replace.
groups:
  - name: warpset
    rules:
      - alert: WarpsetDown
        expr: up{job="warpset"} < 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} doesn't answer scrapes."

      # A pod that has no node has no address, and so no `up` at all.
      - alert: WarpsetServersMissing
        expr: (count by (job) (up{job="warpset"}) or 0 * absent(up{job="warpset"})) < 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus finds only {{ $value }} servers of {{ $labels.job }}."

      - alert: WarpsetRestarting
        expr: resets(exposer_scrapes_total{job="warpset"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 30 minutes."

      # The server exits after a fault, so the alert has to outlast it.
      - alert: WarpsetGpuFault
        expr: min_over_time(warpset_backend_healthy{job="warpset"}[30m]) < 1
        labels: {severity: critical}
        annotations:
          summary: "The GPU of {{ $labels.instance }} has faulted."

      # Not the codes that a client's own mistake earns.
      - alert: WarpsetErrors
        expr: >-
          sum by (job, instance) (rate(grpc_server_handled_total{job="warpset",
          grpc_code=~"Unknown|Internal|Unavailable|DataLoss"}[5m]))
          / sum by (job, instance) (rate(grpc_server_handled_total{job="warpset"}[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its calls."

      - alert: WarpsetRefusing
        expr: >-
          sum by (job, instance, reason) (rate(warpset_refusals_total{job="warpset", reason!="draining"}[5m]))
          / ignoring (reason) group_left
          sum by (job, instance) (rate(grpc_server_handled_total{job="warpset"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} refuses {{ $value | humanizePercentage }} of its calls:
            {{ $labels.reason }}.

      # Only Run: a stream lasts as long as its client's network makes it.
      - alert: WarpsetSlowCalls
        expr: >-
          histogram_quantile(0.99, sum by (job, instance, le)
          (rate(grpc_server_handling_seconds_bucket{job="warpset", grpc_method="Run"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            1% of the unary plans on {{ $labels.instance }} take over {{ $value | humanizeDuration }}.

      - alert: WarpsetLongQueue
        expr: >-
          histogram_quantile(0.99, sum by (job, instance, le)
          (rate(warpset_phase_seconds_bucket{job="warpset", phase="queue"}[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            1% of the plans on {{ $labels.instance }} wait over {{ $value | humanizeDuration }} to start.

      # A mean, since use dips between plans.
      - alert: WarpsetMemoryNearLimit
        expr: >-
          avg_over_time(warpset_memory_used_bytes{job="warpset"}[5m])
          / warpset_memory_limit_bytes{job="warpset"} > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its memory limit."

      - alert: WarpsetResidentNearLimit
        expr: warpset_resident_bytes{job="warpset"} / warpset_resident_limit_bytes{job="warpset"} > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The arrays on {{ $labels.instance }} fill {{ $value | humanizePercentage }} of its resident limit.

      - alert: WarpsetNotReady
        expr: warpset_ready{job="warpset"} < 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is still loading or draining."

      - alert: WarpsetDamagedFiles
        expr: warpset_damaged_files{job="warpset"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has set aside {{ $value }} damaged files."

      - alert: WarpsetDiskFull
        expr: increase(warpset_refusals_total{job="warpset", reason="disk"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no room on disk for durable arrays."

      - alert: WarpsetReloadFailing
        expr: warpset_reload_failing{job="warpset"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses its new {{ $labels.files }} files, and keeps the old."
