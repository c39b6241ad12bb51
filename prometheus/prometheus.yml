# A Prometheus on the daemon's machine. The rules expect the job to be named `moorline`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: moorline
    static_configs:
      - targets: ["127.0.0.1:9470"]
