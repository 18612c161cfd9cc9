apiVersion: 1
providers:
  - name: Scrapwatch
    type: file
    folder: Scrapwatch # Viewers may not see dashboards in the root folder
    options:
      path: /etc/grafana/dashboards
