{{- if (.Values.webhooks).enabled }}
{{- range .Values.shards }}
---
apiVersion: v1
kind: Service
metadata:
  {{- /* The host derives the same name, which must fit a label. */}}
  name: rehook-webhooks{{ with . }}-{{ if gt (len .) 47 }}{{ sha256sum . | trunc 16 }}{{ else }}{{ . }}{{ end }}{{ end }}
  namespace: rehook-system
  labels:
    app.kubernetes.io/name: rehook-webhooks
spec:
  selector:
    {{- include "rehook.selector" . | nindent 4 }}
  ports:
  - {name: webhooks, port: 443, targetPort: webhooks}
{{- end }}
{{- end }}
