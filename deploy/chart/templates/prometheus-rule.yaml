{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: rehook
  namespace: rehook-system
  labels:
    {{- merge (dict "app.kubernetes.io/name" "rehook") (.Values.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  groups:
  # A rule for each shard, as one whose hosts are all down has no series.
  - name: rehook-hosts
    rules:
    {{- range .Values.shards }}
    - alert: RehookNoLeader
      expr: absent(rehook_leader{shard="{{ . }}"} == 1)
      for: 5m
      labels: {severity: critical, deployment: {{ include "rehook.name" . }}}
      annotations:
        summary: No host of {{ include "rehook.name" . }} leads, so its plugins reconcile nothing.
        description: Run `kubectl -n rehook-system logs deployment/{{ include "rehook.name" . }}`, and check that it is scraped.
    {{- end }}
  {{- (.Files.Get "files/alerts.yaml" | fromYaml).groups | toYaml | nindent 2 }}
{{- end }}
