package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"rehook.dev/helm/chart"
	rehook "rehook.dev/sdk"
	"sigs.k8s.io/yaml"
)

// An Object is one manifest that a chart rendered.
type Object struct {
	// Manifest has each number as a json.Number.
	Manifest chart.Table
	// Source is its template.
	Source string
}

// Ref has no namespace unless the manifest has one.
func (o Object) Ref() rehook.Ref {
	return rehook.Ref{
		APIVersion: chart.At[string](o.Manifest, "apiVersion"),
		Kind:       chart.At[string](o.Manifest, "kind"),
		Namespace:  chart.At[string](o.Manifest, "metadata", "namespace"),
		Name:       chart.At[string](o.Manifest, "metadata", "name"),
	}
}

// Is says whether it has one of these kinds of Kubernetes' own.
func (o Object) Is(kinds ...string) bool {
	ref := o.Ref()
	return slices.Contains(kinds, ref.Kind) && Find(BuiltIn, ref.APIVersion, ref.Kind) >= 0
}

// Annotation gives "" if there is none.
func (o Object) Annotation(key string) string {
	return chart.At[string](o.Manifest, "metadata", "annotations", key)
}

// Listed gives the words of an annotation that is a list with commas.
func (o Object) Listed(key string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(o.Annotation(key), ",", " ")))
}

// Events are those that it is a hook for. An ordinary object has none.
func (o Object) Events() []string {
	return o.Listed("helm.sh/hook")
}

// IsTest says whether only `helm test` would make it.
func (o Object) IsTest() bool {
	events := o.Events()
	return len(events) > 0 && !slices.ContainsFunc(events, func(event string) bool { return !strings.HasPrefix(event, "test") })
}

var separator = regexp.MustCompile(`(?m)^---`)

// Documents splits a YAML stream.
func Documents(text string) []string {
	return separator.Split(text, -1)
}

// Objects parses what a template printed. A List gives its items.
func Objects(source, text string) ([]Object, error) {
	var objects []Object
	for _, document := range Documents(text) {
		if document = strings.TrimLeftFunc(document, unicode.IsSpace); document == "" {
			continue
		}
		var manifest chart.Table
		data, err := yaml.YAMLToJSON([]byte(document + "\n"))
		if err == nil {
			reader := json.NewDecoder(bytes.NewReader(data))
			reader.UseNumber()
			err = reader.Decode(&manifest)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: what it printed is no manifest: %w", source, err)
		}
		items := []any{manifest}
		if _, hasItems := manifest["items"]; hasItems && strings.HasSuffix(chart.At[string](manifest, "kind"), "List") {
			items = chart.At[[]any](manifest, "items")
		}
		for _, item := range items {
			object := Object{chart.At[chart.Table](item), source}
			if ref := object.Ref(); len(object.Manifest) > 0 && (ref.APIVersion == "" || ref.Kind == "") {
				return nil, fmt.Errorf("%s: it printed an object with no apiVersion or no kind", source)
			} else if len(object.Manifest) > 0 {
				objects = append(objects, object)
			}
		}
	}
	return objects, nil
}

func sortForInstall(objects []Object) {
	rank := func(o Object) uint {
		ref := o.Ref()
		return uint(Find(BuiltIn, ref.APIVersion, ref.Kind))
	}
	slices.SortStableFunc(objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Source, b.Source))
	})
}
