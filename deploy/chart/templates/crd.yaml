{{- /* A template, as Helm never upgrades what is in a chart's crds folder. */ -}}
{{- $crd := .Files.Get "files/plugins.yaml" | fromYaml }}
{{- $marks := dict "metadata" (dict "annotations" (include "rehook.neverPrune" . | fromYaml)) }}
{{ merge $crd $marks | toYaml }}
