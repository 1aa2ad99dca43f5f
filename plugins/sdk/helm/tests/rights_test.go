package tests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rehook.dev/helm"
	"rehook.dev/helm/chart"
	rehook "rehook.dev/sdk"
	"rehook.dev/sdk/rehooktest"
)

func (c *cluster) describe() *rehook.Descriptor {
	described, err := rehooktest.Describe(c.t, c.plugin.Hooks().Describe, c.config)
	if err != nil {
		c.t.Fatal(err)
	}
	return described
}

func (c *cluster) rights() string {
	var all []string
	for _, access := range c.describe().Requests {
		switch {
		case access.Manages != nil:
			all = append(all, access.Manages.Plural)
		case access.Reads != nil:
			all = append(all, "read:"+access.Reads.Plural)
		default:
			all = append(all, fmt.Sprint(access.Rule.Verbs, access.Rule.Resources, access.Names))
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestRightsCoverWhatNoDefaultTurnsOn(t *testing.T) {
	c := newCluster(t, files{
		"/values.yaml": "mode: plain\nkind: Deployment\n",
		"_lib.tpl": `{{ define "version" }}monitoring.coreos.com/v1{{ end }}` +
			"{{ define \"unused\" }}\napiVersion: v1\nkind: Secret\n{{ randAlpha 3 }}{{ end }}",
		"tests/probe.yaml": hook("Pod", "probe", "test", 0, ""),
		"all.yaml": `{{- if eq .Values.mode "full" }}
apiVersion: {{ include "version" . }}
kind: ServiceMonitor
metadata: {name: a, labels: {{ lookup "v1" "ConfigMap" .Release.Namespace "x" | toJson }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .Values.wide }}Cluster{{ end }}Role
rules:
{{- if .Values.a }}
- apiGroups: [""]
  resources: [pods]
  verbs: [get]
{{- else }}
- apiGroups: [""]
  resources: [events]
  verbs:
  - create
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
roleRef:
  kind: ClusterRole
  name: system:auth-delegator
{{- end }}
---
apiVersion: apps/v1
kind: {{ .Values.kind }}
metadata: {name: a}
{{ if eq .Values.kind "StatefulSet" }}spec: {}{{ end }}`,
	})
	same(t, c.rights(), "[create] [events] [] [get] [pods] [] deployments read:configmaps roles servicemonitors statefulsets")
	same(t, c.describe().CrossNamespace || c.describe().Secrets != 0, false)
	c.config.ClusterScoped = true
	mentions(t, c.rights(), "clusterrolebindings clusterroles", "[bind] [clusterroles] [system:auth-delegator]")
}

func TestValuesMakeNoOtherKindAndReachNoOtherNamespace(t *testing.T) {
	c := newCluster(t, files{
		"/values.yaml": "extraDeploy: []\npod: {securityContext: {}}\nloose: false",
		"web.yaml":     manifest("Service", "web", "spec:", "  hostNetwork: {{ .Values.loose }}"),
		"extra.yaml":   "{{ range .Values.extraDeploy }}{{ tpl . $ }}{{ end }}",
	})
	text, _ := json.Marshal(c.describe().Manifests[0])
	mentions(t, string(text), "Pod Security in their namespace: loose, pod.securityContext", "any object of a granted kind")
	adding := func(object string) { c.spec = chart.Table{"extraDeploy": []any{object}} }
	adding(manifest("ConfigMap", "x"))
	c.expectFailure("NotGranted", "shop/templates/extra.yaml: ConfigMap x", "config.extraKinds")
	c.config.ExtraKinds = []helm.ExtraKind{{APIVersion: "v1", Kind: "ConfigMap"}, {APIVersion: "v1", Kind: "Namespace"}}
	c.settle()
	adding(manifest("Namespace", "x"))
	c.expectFailure("NotGranted", "config.clusterScoped")

	// The host lets a plugin with cluster-scoped children reach every namespace.
	c.config.ClusterScoped = true
	for _, object := range []string{manifest("Service", "x", "  namespace: bank"), `{{ lookup "v1" "Service" "bank" "x" }}`, `{{ lookup "v1" "Service" "" "" }}`} {
		adding(object)
		c.expectFailure("NotGranted", "config.otherNamespaces")
	}
}

func TestTheSchemaDescribesTheValuesAndPrunesNone(t *testing.T) {
	c := newCluster(t, files{
		"/values.yaml":        "## @param image.tag The tag\nimage:\n  tag: ''\n# Noise\n# -- How many\nreplicas: 1\n",
		"/values.schema.json": `{"required": ["replicas"], "properties": {"replicas": {"$ref": "#/$defs/count"}}, "$defs": {"count": {"type": "integer", "minimum": 1}}}`,
	})
	text, _ := json.Marshal(c.describe().Manifests[0])
	mentions(t, string(text),
		`"replicas":{"description":"How many","minimum":1,"nullable":true,"type":"integer"}`,
		`"tag":{"description":"The tag","nullable":true,"x-kubernetes-preserve-unknown-fields":true}},"x-kubernetes-preserve-unknown-fields":true}`,
	)
	c.spec = chart.Table{"replicas": nil}
	c.expectFailure("InvalidValues", "values.schema.json", "replicas")
}

func TestAnAuthorsHookChangesWhatWasRendered(t *testing.T) {
	c := newCluster(t, files{"all.yaml": manifest("Service", "web") + manifest("Service", "unwanted")})
	c.plugin.PostRender = func(_ *rehook.Observed, objects []helm.Object) ([]helm.Object, error) {
		objects[0].Manifest["spec"] = chart.Table{"clusterIP": "None"}
		return objects[:1], nil
	}
	c.settle()
	c.expectChildren("Service/web")
	same(t, chart.At[string](c.children["Service/web"], "spec", "clusterIP"), "None")
}
