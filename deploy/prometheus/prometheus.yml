# A complete Prometheus configuration for one telemon on the same host:
#   prometheus --config.file=deploy/prometheus/prometheus.yml
scrape_configs:
  - job_name: telemon
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9464"]
