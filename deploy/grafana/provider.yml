apiVersion: 1
providers:
  - {name: agewatch, type: file, options: {path: /etc/grafana/dashboards}}
