# For /etc/grafana/provisioning/dashboards/.
apiVersion: 1
providers:
  - {name: shipfire, type: file, options: {path: /etc/grafana/shipfire}}
