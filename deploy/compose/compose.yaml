# A server, Prometheus and Grafana on one machine, each published on loopback only.
# WARPSET_TOKEN must be set: it becomes the server's one token. See docs/deployment.md.
name: warpset

services:
  warpset:
    image: warpset:0.2.0
    pull_policy: build
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    command:
      - --token-file=/run/secrets/tokens
      - --data-dir=/var/lib/warpset/arrays
      - --drain-timeout=25s
    stop_grace_period: 30s
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:50051:50051"]
    secrets:
      # Some versions of Compose would let only root read it.
      - {source: tokens, target: /run/secrets/tokens, mode: 0444}
    volumes: ["arrays:/var/lib/warpset"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/warpset/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - metrics:/prometheus

  grafana:
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    # Anyone who reaches it may look, and nobody can sign in.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/warpset.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/warpset.yaml:ro
      - ../helm/warpset/files/dashboard.json:/etc/grafana/dashboards/warpset.json:ro

secrets:
  tokens:
    environment: WARPSET_TOKEN

volumes:
  arrays:
  metrics:
