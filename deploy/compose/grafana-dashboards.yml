apiVersion: 1
providers:
  - name: Roost
    type: file
    options:
      path: /etc/grafana/dashboards
