apiVersion: 1
providers:
  - name: Scrapwatch
    type: file
    options:
      path: /etc/grafana/dashboards
