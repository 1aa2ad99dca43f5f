{{- if or .Values.service.enabled .Values.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: rehook
  namespace: rehook-system
  labels:
    app.kubernetes.io/name: rehook
spec:
  # Each host has metrics of its own, so there is nothing to balance.
  clusterIP: None
  selector:
    app.kubernetes.io/name: rehook
  ports:
  - {name: http, port: {{ int .Values.http.port }}, targetPort: http}
{{- end }}
