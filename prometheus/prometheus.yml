global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: scrapwatch # the rules look for this name
    authorization:
      credentials_file: /run/scrapwatch/token
    static_configs:
      - targets: ["monitor:9480"] # every monitor
