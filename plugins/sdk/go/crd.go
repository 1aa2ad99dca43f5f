package rehook

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A CRD is a CustomResourceDefinition, derived from Go types.
//
// A field is required unless it is a pointer, or has omitempty, omitzero or a default. These struct tags go into its
// schema: description, default, enum (with commas), format, pattern, minimum, maximum, minLength, maxLength, minItems
// and maxItems.
type CRD struct {
	Kind Kind
	// Spec and Status are each a value of the type, such as Spec{}, or a [Schema].
	Spec, Status  any
	Description   string
	ClusterScoped bool
	// OtherVersions are served with the same schema. Objects are stored in the Kind's own version.
	OtherVersions []string
	// ConvertedVersions are served with schemas of their own, through the Convert hook. Of each, only the version, the
	// types, the columns and the scale count. The Kind's own version is the hub.
	ConvertedVersions []CRD
	ShortNames        []string
	Categories        []string
	Labels            map[string]string // On the CRD itself.
	Columns           []Column
	Scale             *Scale
	// PreserveUnknownFields makes the server keep fields that Spec does not know, at any depth.
	PreserveUnknownFields bool
}

// A Column is shown by kubectl get.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"` // string, integer, number, boolean or date.
	JSONPath string `json:"jsonPath"`
}

// ConditionColumn shows the status of a condition.
func ConditionColumn(conditionType string) Column {
	return Column{conditionType, "string", fmt.Sprintf(".status.conditions[?(@.type==%q)].status", conditionType)}
}

// Scale lets kubectl scale and autoscalers work on a kind. Its paths are such as .spec.replicas.
type Scale struct {
	SpecReplicasPath   string `json:"specReplicasPath"`
	StatusReplicasPath string `json:"statusReplicasPath"`
	LabelSelectorPath  string `json:"labelSelectorPath,omitempty"`
}

// hostStatus is what the host writes in every parent's status.
type hostStatus struct {
	ObservedGeneration int64 `json:"observedGeneration" description:"The generation that this was judged from."`
	Conditions         []struct {
		Type               string `json:"type" description:"What the condition is about."`
		Status             string `json:"status" enum:"True,False,Unknown" description:"Whether it holds."`
		Reason             string `json:"reason,omitempty" description:"The cause, as one word for programs."`
		Message            string `json:"message,omitempty" description:"The cause and the remedy, for people."`
		LastTransitionTime string `json:"lastTransitionTime,omitempty" format:"date-time" description:"When status changed."`
		ObservedGeneration int64  `json:"observedGeneration,omitempty" description:"The generation that this was judged from."`
	} `json:"conditions" description:"Synced says whether all children are applied, and Ready whether they work."`
}

// markedPackages is set by rehook build: PACKAGE=FILE:LINE, with commas, for each package with kubebuilder markers.
var markedPackages string

// refuseMarkers keeps a CRD from quietly lacking the rules and defaults that its author wrote in comments.
func refuseMarkers(t reflect.Type, seen map[reflect.Type]bool) error {
	if t == nil || seen[t] || markedPackages == "" {
		return nil
	}
	seen[t] = true
	for entry := range strings.SplitSeq(markedPackages, ",") {
		if place, isMarked := strings.CutPrefix(entry, t.PkgPath()+"="); isMarked {
			return fmt.Errorf("%s has a kubebuilder marker, which a schema that is derived from %v would lack; "+
				"move the markers into struct tags and the fields of CRD, or add controller-gen's CRD to Manifests and call Serves", place, t)
		}
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return refuseMarkers(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if err := refuseMarkers(f.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c CRD) versions(isParent, isHub bool) ([]any, error) {
	seen := map[reflect.Type]bool{}
	if err := cmp.Or(refuseMarkers(reflect.TypeOf(c.Spec), seen), refuseMarkers(reflect.TypeOf(c.Status), seen)); err != nil {
		return nil, err
	}
	schema, err := c.objectSchema()
	if err != nil {
		return nil, err
	}
	columns := append(slices.Clone(c.Columns), Column{"Age", "date", ".metadata.creationTimestamp"})
	if isParent {
		columns = slices.Insert(columns, 0, ConditionColumn("Synced"), ConditionColumn("Ready"))
	}
	subresources := map[string]any{}
	if isParent || c.Status != nil {
		subresources["status"] = struct{}{}
		if propertiesOf(schema)["status"], err = c.statusSchema(isParent); err != nil {
			return nil, err
		}
	}
	if c.Scale != nil {
		subresources["scale"] = c.Scale
	}

	_, own, _ := strings.Cut(c.Kind.APIVersion, "/")
	var versions []any
	for _, name := range append([]string{own}, c.OtherVersions...) {
		versions = append(versions, map[string]any{
			"name":                     name,
			"served":                   true,
			"storage":                  isHub && name == own,
			"schema":                   map[string]any{"openAPIV3Schema": schema},
			"subresources":             subresources,
			"additionalPrinterColumns": columns,
		})
	}
	for _, other := range c.ConvertedVersions {
		more, err := other.versions(isParent, false)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", other.Kind.APIVersion, err)
		}
		versions = append(versions, more...)
	}
	return versions, nil
}

func (c CRD) manifest(isParent bool) (map[string]any, error) {
	versions, err := c.versions(isParent, true)
	if err != nil {
		return nil, err
	}
	group, _, _ := strings.Cut(c.Kind.APIVersion, "/")
	names := map[string]any{"kind": c.Kind.Kind, "plural": c.Kind.Plural, "singular": strings.ToLower(c.Kind.Kind)}
	for key, list := range map[string][]string{"shortNames": c.ShortNames, "categories": c.Categories} {
		if len(list) > 0 {
			names[key] = list
		}
	}
	scope := "Namespaced"
	if c.ClusterScoped {
		scope = "Cluster"
	}
	spec := map[string]any{"group": group, "scope": scope, "names": names, "versions": versions}
	if len(c.ConvertedVersions) > 0 {
		spec["conversion"] = map[string]any{"strategy": "Webhook"}
	}
	return map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   Metadata{Name: c.Kind.Plural + "." + group, Labels: c.Labels},
		"spec":       spec,
	}, nil
}

func (c CRD) objectSchema() (map[string]any, error) {
	spec, err := schemaOf(c.Spec)
	if err != nil {
		return nil, err
	}
	if c.PreserveUnknownFields {
		preserveUnknownThroughout(spec)
	}
	schema := map[string]any{"type": "object", "properties": map[string]any{"spec": spec}}
	if c.Description != "" {
		schema["description"] = c.Description
	}
	if spec["required"] != nil {
		schema["required"] = []string{"spec"}
	}
	return schema, nil
}

func (c CRD) statusSchema(isParent bool) (map[string]any, error) {
	status, err := schemaOf(c.Status)
	if err != nil {
		return nil, err
	}
	// The host writes conditions even if the hook has set no field, and only the hook may fill fields in.
	status["type"] = "object"
	delete(status, "required")
	if status["additionalProperties"] != nil {
		delete(status, "additionalProperties")
		status[preserveUnknown] = true
	}
	for _, property := range propertiesOf(status) {
		if property, ok := property.(map[string]any); ok {
			delete(property, "default")
		}
	}
	if isParent {
		// Helm and Flux take an object with no status for a ready one.
		status["default"] = map[string]any{"observedGeneration": -1}
		own, err := schemaOf(hostStatus{})
		if err != nil {
			return nil, err
		}
		conditions := propertiesOf(own)["conditions"].(map[string]any)
		conditions["x-kubernetes-list-type"], conditions["x-kubernetes-list-map-keys"] = "map", []string{"type"}
		maps.Copy(propertiesOf(status), propertiesOf(own))
	}
	return status, nil
}

// propertiesOf adds the keyword if it is missing.
func propertiesOf(schema map[string]any) map[string]any {
	properties, ok := schema["properties"].(map[string]any)
	if !ok {
		properties = map[string]any{}
		schema["properties"] = properties
	}
	return properties
}
