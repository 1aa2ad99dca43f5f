apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "names.full" . }}
data:
  values: {{ toJson .Values | quote }}
  from: {{ .Template.Name }}
