{{- /* A template, as Helm never upgrades what is in a chart's crds folder. The file links to crds/plugins.yaml. */ -}}
{{- $crd := .Files.Get "files/plugins.yaml" | fromYaml }}
{{- if not $crd.spec }}
{{- fail "files/plugins.yaml is no CRD; use a checkout with symbolic links, or a packaged chart" }}
{{- end }}
{{- $marks := dict "metadata" (dict "annotations" (include "rehook.neverPrune" . | fromYaml)) }}
{{ merge $crd $marks | toYaml }}
