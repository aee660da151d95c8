apiVersion: 1
providers:
  - name: warpset
    type: file
    options:
      path: /etc/grafana/dashboards
