apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "names.full" . }}
  labels:
    app.kubernetes.io/managed-by: {{ .Release.Service }}
data:
  greeting: {{ tpl (required "give a greeting" .Values.greeting) . | quote }}
  size: {{ .Values.size | quote }}
  labels: {{ toYaml .Values.labels | quote }}
  cache: {{ toJson .Values.cache | quote }}
  about: "{{ .Chart.AppVersion }} {{ .Capabilities.KubeVersion.Minor }} {{ keys .Subcharts | sortAlpha }} {{ .Values.absent }}"
  served: "{{ .Capabilities.APIVersions.Has "apps/v1" }} {{ .Capabilities.APIVersions.Has "route.openshift.io/v1" }}"
  {{- (.Files.Glob "files/*").AsConfig | nindent 2 }}
{{- range .Values.extraDeploy }}
---
{{ toYaml . }}
{{- end }}
