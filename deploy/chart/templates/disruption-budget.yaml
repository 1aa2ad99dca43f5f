{{- if .Values.podDisruptionBudget.enabled }}
{{- range .Values.shards }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "rehook.name" . }}
  namespace: rehook-system
  labels:
    {{- include "rehook.selector" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "rehook.selector" . | nindent 6 }}
{{- end }}
{{- end }}
