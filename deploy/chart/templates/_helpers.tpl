{{/* The name of a shard's Deployment, which is also that of its Lease. */}}
{{- define "rehook.name" -}}
rehook{{ with . }}-{{ . }}{{ end }}
{{- end }}

{{/* The labels of one shard's Pods. */}}
{{- define "rehook.selector" -}}
app.kubernetes.io/name: rehook
app.kubernetes.io/instance: {{ include "rehook.name" . }}
{{- end }}

{{- define "rehook.image" -}}
{{- $image := .Values.image -}}
{{ $image.repository }}{{ if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{/* For what holds Plugins, their modules and their accounts. */}}
{{- define "rehook.neverPrune" -}}
argocd.argoproj.io/sync-options: Prune=false,Delete=false
helm.sh/resource-policy: keep
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}
