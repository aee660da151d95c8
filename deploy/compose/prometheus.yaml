global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  # The alerts select this job by its name.
  - job_name: warpset
    static_configs:
      - targets: ["warpset:9464"]
