# For `promtool test rules`. Server a is in trouble, and server b comes close without being so.
rule_files: [../../deploy/helm/warpset/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a server is down, and another only restarts
    interval: 1m
    input_series:
      - {series: 'up{job="warpset", instance="a"}', values: 1 0x10}
      - {series: 'up{job="warpset", instance="b"}', values: 1 1 0 0 1x10}
      - {series: 'up{job="other", instance="a"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: WarpsetDown}
      - eval_time: 3m
        alertname: WarpsetDown
        exp_alerts:
          - exp_labels: {severity: critical, job: warpset, instance: a}
            exp_annotations: {summary: a doesn't answer scrapes.}

  - name: the last server loses its node
    interval: 1m
    input_series:
      - {series: 'up{job="warpset", instance="a"}', values: 1x14 stale}
      - {series: 'up{job="other", instance="a"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 24m, alertname: WarpsetServersMissing}
      - eval_time: 25m
        alertname: WarpsetServersMissing
        exp_alerts:
          - exp_labels: {severity: critical, job: warpset}
            exp_annotations: {summary: Prometheus finds only 0 servers of warpset.}

  - name: a server keeps restarting, and another is upgraded and rolled back
    interval: 1m
    input_series:
      - {series: 'exposer_scrapes_total{job="warpset", instance="a"}', values: 0+4x3 0+4x3 0+4x3 0+4x3}
      - {series: 'exposer_scrapes_total{job="warpset", instance="b"}', values: 0+4x3 0+4x3 0+4x7}
    alert_rule_test:
      - eval_time: 13m
        alertname: WarpsetRestarting
        exp_alerts:
          - exp_labels: {severity: warning, job: warpset, instance: a}
            exp_annotations: {summary: a has restarted 3 times in 30 minutes.}

  - name: a fault is seen once, and the server comes back
    interval: 1m
    input_series:
      - {series: 'warpset_backend_healthy{job="warpset", instance="a"}', values: 1 1 0 stale _ 1x40}
      - {series: 'warpset_backend_healthy{job="warpset", instance="b"}', values: 1 1 1 stale _ 1x40}
    alert_rule_test:
      - eval_time: 20m
        alertname: WarpsetGpuFault
        exp_alerts:
          - exp_labels: {severity: critical, job: warpset, instance: a}
            exp_annotations: {summary: The GPU of a has faulted.}
      - {eval_time: 35m, alertname: WarpsetGpuFault}

  - name: a server's errors count, and neither clients' mistakes nor idleness do
    interval: 1m
    input_series:
      - {series: 'grpc_server_handled_total{job="warpset", instance="a", grpc_code="OK"}', values: 0+98x20}
      - {series: 'grpc_server_handled_total{job="warpset", instance="a", grpc_code="Internal"}', values: 0+2x20}
      - {series: 'grpc_server_handled_total{job="warpset", instance="b", grpc_code="NotFound"}', values: 0+999x20}
      - {series: 'grpc_server_handled_total{job="warpset", instance="b", grpc_code="Internal"}', values: 0+9x20}
      - {series: 'grpc_server_handled_total{job="warpset", instance="c", grpc_code="Internal"}', values: 7x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: WarpsetErrors}
      - eval_time: 15m
        alertname: WarpsetErrors
        exp_alerts:
          - exp_labels: {severity: critical, job: warpset, instance: a}
            exp_annotations: {summary: a fails 2% of its calls.}

  - name: refusals for memory count, and a drain doesn't
    interval: 1m
    input_series:
      - {series: 'grpc_server_handled_total{job="warpset", instance="a"}', values: 0+100x20}
      - {series: 'warpset_refusals_total{job="warpset", instance="a", reason="memory"}', values: 0+6x20}
      - {series: 'warpset_refusals_total{job="warpset", instance="a", reason="queue"}', values: 0+4x20}
      - {series: 'grpc_server_handled_total{job="warpset", instance="b"}', values: 0+100x20}
      - {series: 'warpset_refusals_total{job="warpset", instance="b", reason="draining"}', values: 0+50x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: WarpsetRefusing
        exp_alerts:
          - exp_labels: {severity: warning, job: warpset, instance: a, reason: memory}
            exp_annotations: {summary: "a refuses 6% of its calls: memory."}

  - name: slow unary plans count, and long streams don't
    interval: 1m
    input_series:
      - {series: 'grpc_server_handling_seconds_bucket{job="warpset", instance="a", grpc_method="Run", le="1"}', values: 0+98x20}
      - {series: 'grpc_server_handling_seconds_bucket{job="warpset", instance="a", grpc_method="Run", le="2.5"}', values: 0+100x20}
      - {series: 'grpc_server_handling_seconds_bucket{job="warpset", instance="a", grpc_method="Run", le="+Inf"}', values: 0+100x20}
      - {series: 'grpc_server_handling_seconds_bucket{job="warpset", instance="b", grpc_method="RunStream", le="1"}', values: 0x20}
      - {series: 'grpc_server_handling_seconds_bucket{job="warpset", instance="b", grpc_method="RunStream", le="30"}', values: 0+100x20}
      - {series: 'grpc_server_handling_seconds_bucket{job="warpset", instance="b", grpc_method="RunStream", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: WarpsetSlowCalls
        exp_alerts:
          - exp_labels: {severity: warning, job: warpset, instance: a}
            exp_annotations: {summary: 1% of the unary plans on a take over 1.75s.}

  - name: long waits count, and long uploads don't
    interval: 1m
    input_series:
      - {series: 'warpset_phase_seconds_bucket{job="warpset", instance="a", phase="queue", le="5"}', values: 0+98x20}
      - {series: 'warpset_phase_seconds_bucket{job="warpset", instance="a", phase="queue", le="10"}', values: 0+100x20}
      - {series: 'warpset_phase_seconds_bucket{job="warpset", instance="a", phase="queue", le="+Inf"}', values: 0+100x20}
      - {series: 'warpset_phase_seconds_bucket{job="warpset", instance="b", phase="upload", le="5"}', values: 0x20}
      - {series: 'warpset_phase_seconds_bucket{job="warpset", instance="b", phase="upload", le="30"}', values: 0+100x20}
      - {series: 'warpset_phase_seconds_bucket{job="warpset", instance="b", phase="upload", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: WarpsetLongQueue
        exp_alerts:
          - exp_labels: {severity: warning, job: warpset, instance: a}
            exp_annotations: {summary: 1% of the plans on a wait over 7.5s to start.}

  - name: memory stays full through a dip, and a burst doesn't count
    interval: 1m
    input_series:
      - {series: 'warpset_memory_used_bytes{job="warpset", instance="a"}', values: 96x4 80 96x10}
      - {series: 'warpset_memory_used_bytes{job="warpset", instance="b"}', values: 50x5 100x9}
      - {series: 'warpset_memory_limit_bytes{job="warpset", instance="a"}', values: 100x20}
      - {series: 'warpset_memory_limit_bytes{job="warpset", instance="b"}', values: 100x20}
    alert_rule_test:
      - eval_time: 12m
        alertname: WarpsetMemoryNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, job: warpset, instance: a}
            exp_annotations: {summary: a uses 96% of its memory limit.}

  - name: resident arrays near their limit
    interval: 1m
    input_series:
      - {series: 'warpset_resident_bytes{job="warpset", instance="a"}', values: 91x20}
      - {series: 'warpset_resident_bytes{job="warpset", instance="b"}', values: 89x20}
      - {series: 'warpset_resident_limit_bytes{job="warpset", instance="a"}', values: 100x20}
      - {series: 'warpset_resident_limit_bytes{job="warpset", instance="b"}', values: 100x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: WarpsetResidentNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, job: warpset, instance: a}
            exp_annotations: {summary: The arrays on a fill 91% of its resident limit.}

  - name: a load that doesn't end
    interval: 1m
    input_series:
      - {series: 'warpset_ready{job="warpset", instance="a"}', values: 0x20}
      - {series: 'warpset_ready{job="warpset", instance="b"}', values: 0x12 1x10}
    alert_rule_test:
      - eval_time: 15m
        alertname: WarpsetNotReady
        exp_alerts:
          - exp_labels: {severity: warning, job: warpset, instance: a}
            exp_annotations: {summary: a is still loading or draining.}

  - name: damaged files, until they are removed
    interval: 1m
    input_series:
      - {series: 'warpset_damaged_files{job="warpset", instance="a"}', values: 2x5}
      - {series: 'warpset_damaged_files{job="warpset", instance="b"}', values: 2 2 0x3}
    alert_rule_test:
      - eval_time: 3m
        alertname: WarpsetDamagedFiles
        exp_alerts:
          - exp_labels: {severity: critical, job: warpset, instance: a}
            exp_annotations: {summary: a has set aside 2 damaged files.}

  - name: one store that found the disk full is enough, for a while
    interval: 1m
    input_series:
      - {series: 'warpset_refusals_total{job="warpset", instance="a", reason="disk"}', values: 0 0 1x30}
      - {series: 'warpset_refusals_total{job="warpset", instance="b", reason="size"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 3m
        alertname: WarpsetDiskFull
        exp_alerts:
          - exp_labels: {severity: critical, job: warpset, instance: a, reason: disk}
            exp_annotations: {summary: a has no room on disk for durable arrays.}
      - {eval_time: 20m, alertname: WarpsetDiskFull}

  - name: a bad token file, and a key that arrives just after its certificate
    interval: 1m
    input_series:
      - {series: 'warpset_reload_failing{job="warpset", instance="a", files="tokens"}', values: 1x10}
      - {series: 'warpset_reload_failing{job="warpset", instance="b", files="tls"}', values: 0x4 1 0x4}
    alert_rule_test:
      - eval_time: 5m
        alertname: WarpsetReloadFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: warpset, instance: a, files: tokens}
            exp_annotations: {summary: "a refuses its new tokens files, and keeps the old."}
