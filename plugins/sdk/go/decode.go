package rehook

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// decodeInput reads a parent or a config. Unlike encoding/json, it fills in defaults and misses required fields.
func decodeInput(text string, into any) error {
	target := reflect.TypeOf(into)
	if target == nil || target.Kind() != reflect.Pointer {
		panic(fmt.Sprintf("cannot decode into %T; pass a pointer", into))
	}
	tree, err := parseJSON(text)
	if err != nil {
		return err
	}
	if err := fit(tree, target, "", true); err != nil {
		return err
	}
	return convert(tree, into)
}

func decodeConfig(text string, into any) error {
	if err := decodeInput(text, into); err != nil {
		return Permanent("InvalidConfig", "correct the Plugin's config: %v", err)
	}
	return nil
}

// decode is json.Unmarshal, but its error always names the field. Only bad input pays for the second pass.
func decode(text string, into any) error {
	err := json.Unmarshal([]byte(text), into)
	if _, misused := errors.AsType[*json.InvalidUnmarshalError](err); misused {
		panic(fmt.Sprintf("cannot decode into %T; pass a pointer", into))
	}
	if err != nil {
		tree, _ := parseJSON(text)
		if located := fit(tree, reflect.TypeOf(into), "", false); located != nil {
			return located
		}
	}
	return err
}

func decodeObject(text string, into any) error {
	if err := decode(text, into); err != nil {
		return Retryable("InvalidObject", "correct %s: %v", nameOf(text), err)
	}
	return nil
}

func refOf(object string) Ref {
	var head Object[struct{}, struct{}]
	_ = json.Unmarshal([]byte(object), &head) // The parts that do not fit are skipped.
	return head.Ref()
}

func nameOf(object string) string {
	ref := refOf(object)
	return ref.Kind + " " + ref.Name
}

// fit checks parsed JSON against a type. With complete, it also adds defaults and asks for required fields.
func fit(value any, t reflect.Type, path string, complete bool) error {
	t = indirect(t)
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch {
	case value == nil || t.Kind() == reflect.Interface:
	case decodesItself(t):
		return fitWhole(value, t, path)
	case isObject && t.Kind() == reflect.Struct:
		return fitFields(object, t, path, complete)
	case isObject && t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if err := fit(object[key], t.Elem(), join(path, key), complete); err != nil {
				return err
			}
		}
	case isList && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		for i, item := range list {
			if err := fit(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i), complete); err != nil {
				return err
			}
		}
	default:
		return fitWhole(value, t, path)
	}
	return nil
}

func fitFields(object map[string]any, t reflect.Type, path string, complete bool) error {
	_, isResource := object["apiVersion"]
	// An object under review may have yet to get its name from the server.
	complete = complete && !(t == reflect.TypeFor[Metadata]() && object["generateName"] != nil)
	for _, f := range fieldsOf(t) {
		if complete && object[f.name] == nil {
			if text, ok := f.Tag.Lookup("default"); ok {
				object[f.name] = f.parse(text)
			} else if f.required && !(isResource && f.name == "status") {
				return fmt.Errorf("%s: it is required", join(path, f.name))
			}
		}
		if f.quoted {
			continue
		}
		// The host writes conditions before the hook has set any field of the status.
		isStatus := isResource && f.name == "status"
		if err := fit(object[f.name], f.Type, join(path, f.name), complete && !isStatus); err != nil {
			return err
		}
	}
	return nil
}

func fitWhole(value any, t reflect.Type, path string) error {
	err := convert(value, reflect.New(t).Interface())
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("expected %v, found %s", wrong.Type, wrong.Value)
	}
	if err != nil && path != "" {
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}

func convert(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func join(path, name string) string {
	return strings.TrimPrefix(path+"."+name, ".")
}
