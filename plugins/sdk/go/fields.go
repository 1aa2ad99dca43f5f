package rehook

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A field is a struct's field as JSON has it.
type field struct {
	reflect.StructField
	name     string
	required bool
	quoted   bool
}

var knownFields sync.Map

// fieldsOf flattens embedded structs, and leaves out what encoding/json does.
func fieldsOf(t reflect.Type) []field {
	if known, isKnown := knownFields.Load(t); isKnown {
		return known.([]field)
	}
	var own, promoted []field
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		options := strings.Split(tag, ",")
		switch {
		case tag == "-":
		case f.Anonymous && options[0] == "" && indirect(f.Type).Kind() == reflect.Struct:
			for _, inner := range fieldsOf(indirect(f.Type)) {
				inner.required = inner.required && f.Type.Kind() != reflect.Pointer
				promoted = append(promoted, inner)
			}
		case f.IsExported():
			has := func(option string) bool { return slices.Contains(options[1:], option) }
			_, hasDefault := f.Tag.Lookup("default")
			// Kubernetes' own types mark what is optional in comments, which cannot be seen from here.
			optional := hasDefault || has("omitempty") || has("omitzero") || f.Type.Kind() == reflect.Pointer ||
				strings.HasPrefix(t.PkgPath(), "k8s.io/")
			own = append(own, field{f, cmp.Or(options[0], f.Name), !optional, has("string")})
		}
	}
	for _, inner := range promoted {
		if !slices.ContainsFunc(own, func(outer field) bool { return outer.name == inner.name }) {
			own = append(own, inner)
		}
	}
	knownFields.Store(t, own)
	return own
}

// parse reads a value from a tag: as it is for a string, and as JSON otherwise.
func (f field) parse(text string) any {
	if indirect(f.Type).Kind() != reflect.String {
		if value, err := parseJSON(text); err == nil {
			return value
		}
	}
	return text
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) || isText(t)
}

func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
