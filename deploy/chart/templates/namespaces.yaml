{{- if ne .Release.Namespace "rehook-system" }}
{{- fail (printf "the host's namespace is fixed: use --namespace rehook-system, not %s" .Release.Namespace) }}
{{- end }}
{{- $names := list "rehook-plugins" }}
{{- if .Values.renderSystemNamespace }}
{{- $names = prepend $names "rehook-system" }}
{{- end }}
{{- range $names }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ . }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    {{- include "rehook.neverPrune" . | nindent 4 }}
{{- end }}
