# Values for the prometheus-adapter chart. They serve the metric that the autoscaler reads: the mean
# time that a pod's plans waited over two minutes, which is 0 for an idle pod.
rules:
  custom:
    - seriesQuery: warpset_phase_seconds_sum{phase="queue",namespace!="",pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name:
        matches: ^warpset_phase_seconds_sum$
        as: warpset_queue_seconds
      metricsQuery: >-
        sum by (<<.GroupBy>>) (increase(warpset_phase_seconds_sum{phase="queue",<<.LabelMatchers>>}[2m]))
        / clamp_min(
        sum by (<<.GroupBy>>) (increase(warpset_phase_seconds_count{phase="queue",<<.LabelMatchers>>}[2m])), 1)
