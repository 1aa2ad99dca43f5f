{{- if (.Values.grafanaDashboard).enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: rehook-dashboard
  namespace: rehook-system
  labels:
    {{- merge (dict "app.kubernetes.io/name" "rehook") (.Values.grafanaDashboard.labels | default dict) | toYaml | nindent 4 }}
data:
  rehook.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
