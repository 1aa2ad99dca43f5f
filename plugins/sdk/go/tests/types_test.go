package tests

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	rehook "rehook.dev/sdk"
	"rehook.dev/sdk/rehooktest"
)

type port struct {
	Number   uint16 `json:"number"`
	Protocol string `json:"protocol" default:"TCP" enum:"TCP, UDP"`
}

type common struct {
	Paused bool `json:"paused" default:"true" description:"Whether it rests."`
}

type spec struct {
	common
	Ports  []port             `json:"ports,omitempty" maxItems:"3"`
	Memory *resource.Quantity `json:"memory"`
	Inner  *spec              `json:"inner"`
	Hidden chan int           `json:"-"`
}

type status struct {
	Phase string `json:"phase" default:"New"`
	Count int    `json:"count"`
}

var widgets = rehook.Kind{APIVersion: "example.com/v1", Kind: "Widget", Plural: "widgets"}

func readParent(t *testing.T, fields string) (parent rehook.Object[spec, status], failure *rehook.Problem) {
	scenario := rehooktest.Scenario{Parent: `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"}` + fields + "}"}
	failure = scenario.Try(t, func(seen *rehook.Observed, _ *rehook.Desired) error { return seen.Parent(&parent) }).Failure
	return parent, failure
}

func TestDefaultsFillWhatIsMissingButNotWhatIsZero(t *testing.T) {
	parent, failure := readParent(t, `,"status":{"conditions":[]}`)
	equal(t, []any{failure == nil, parent.Spec.Paused, parent.Status}, []any{true, true, status{}})
	parent, _ = readParent(t, `,"spec":{"paused":false,"ports":[{"number":80}]}`)
	equal(t, parent.Spec, spec{Ports: []port{{80, "TCP"}}})
}

func TestAParentThatDoesNotFitNamesTheField(t *testing.T) {
	for given, want := range map[string]string{
		`{"ports":[{"number":1},{}]}`:  "spec.ports[1].number: it is required",
		`{"ports":[{"number":70000}]}`: "spec.ports[0].number: expected uint16, found number 70000",
		`{"inner":{"paused":"yes"}}`:   "spec.inner.paused: expected bool, found string",
		`{"memory":"lots"}`:            "spec.memory: " + resource.ErrFormatWrong.Error(),
	} {
		_, failure := readParent(t, `,"spec":`+given)
		equal(t, failure, &rehook.Problem{Reason: "InvalidParent", Message: "correct Widget a: " + want, Permanent: true})
	}
}

func TestTheConfigGivesItsSchemaAndIsChecked(t *testing.T) {
	var config port
	hook := func(plugin *rehook.Descriptor) error { return plugin.Config(&config) }
	plugin := must(rehooktest.Describe(t, hook, object{"number": 1}))
	equal(t, []any{config, plugin.ConfigSchema["required"]}, []any{port{1, "TCP"}, []string{"number"}})
	_, err := rehooktest.Describe(t, hook, nil)
	equal(t, err.Error(), "correct the Plugin's config: number: it is required")
}

func describeCRD(t *testing.T, crd rehook.CRD) (*rehook.Descriptor, error) {
	crd.Kind = widgets
	return rehooktest.Describe(t, func(plugin *rehook.Descriptor) error {
		plugin.ServesCRD(crd)
		plugin.AddCRD(crd)
		return nil
	}, nil)
}

// at gives the JSON at a path within a CRD's first version.
func at(manifest any, path string) string {
	var crd struct{ Spec struct{ Versions []any } }
	must(0, json.Unmarshal([]byte(must(rehook.Marshal(manifest))), &crd))
	node := crd.Spec.Versions[0]
	for key := range strings.SplitSeq(path, ".") {
		node = node.(object)[key]
	}
	return must(rehook.Marshal(node))
}

const fields = "schema.openAPIV3Schema.properties."

func TestACRDFollowsItsTypes(t *testing.T) {
	plugin := must(describeCRD(t, rehook.CRD{Spec: spec{}, Status: status{}}))
	served, plain := plugin.Manifests[0], plugin.Manifests[1]
	for path, want := range map[string]string{
		"spec.required":          `null`,
		"spec.properties.paused": `{"default":true,"description":"Whether it rests.","type":"boolean"}`,
		"spec.properties.memory": `{"x-kubernetes-int-or-string":true}`,
		"spec.properties.inner":  `{"x-kubernetes-preserve-unknown-fields":true}`,
		"spec.properties.ports": `{"items":{"properties":{"number":{"maximum":65535,"minimum":0,"type":"integer"},` +
			`"protocol":{"default":"TCP","enum":["TCP","UDP"],"type":"string"}},"required":["number"],"type":"object"},` +
			`"maxItems":3,"type":"array"}`,
		"status.required":                             `null`,
		"status.default":                              `{"observedGeneration":-1}`,
		"status.properties.phase":                     `{"type":"string"}`,
		"status.properties.conditions.items.required": `["type","status"]`,
	} {
		equal(t, at(served, fields+path), want)
	}
	age := rehook.Column{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"}
	columns := []rehook.Column{rehook.ConditionColumn("Synced"), rehook.ConditionColumn("Ready"), age}
	equal(t, at(served, "additionalPrinterColumns"), must(rehook.Marshal(columns)))
	equal(t, at(plain, fields+"status.properties.conditions"), "null")
}

func TestAWrittenSchemaIsUsedAndLeftUnchanged(t *testing.T) {
	schema := rehook.Schema{"type": "object", "properties": object{"a": object{"type": "object"}}}
	plugin := must(describeCRD(t, rehook.CRD{Spec: schema, PreserveUnknownFields: true}))
	equal(t, at(plugin.Manifests[0], fields+"spec.properties.a.x-kubernetes-preserve-unknown-fields"), "true")
	equal(t, len(schema), 2)
}

func TestNoFieldOfAKubernetesTypeIsRequired(t *testing.T) {
	plugin := must(describeCRD(t, rehook.CRD{Spec: corev1.GRPCAction{}}))
	equal(t, at(plugin.Manifests[0], fields+"spec.required"), "null")
}

func TestABadTagIsNamed(t *testing.T) {
	type size struct {
		Size int `default:"big"`
	}
	_, err := describeCRD(t, rehook.CRD{Spec: size{}})
	first, _, _ := strings.Cut(err.Error(), "\n")
	equal(t, first, `fix the plugin: the CRD of Widget: field Size of tests.size: its default "big" does not fit: `+
		"expected int, found string")
}
