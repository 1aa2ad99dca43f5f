package rehook

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// Go escapes these two characters, and the other SDKs do not. The first pair steps over a literal backslash.
var unescape = strings.NewReplacer(`\\`, `\\`, `\u2028`, "\u2028", `\u2029`, "\u2029")

// Marshal gives a value's JSON as [ShortHash] takes it: compact, with sorted keys, and with the apiVersion and kind of a
// type of k8s.io/api filled in.
func Marshal(value any) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	tree, err := parseJSON(string(data))
	if err != nil {
		return "", err
	}
	if object, ok := tree.(map[string]any); ok {
		if kind, ok := builtinKind(reflect.TypeOf(value)); ok {
			object["apiVersion"], object["kind"] = kind.APIVersion, kind.Kind
		}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(tree); err != nil {
		return "", err
	}
	return unescape.Replace(strings.TrimSuffix(text.String(), "\n")), nil
}

// marshalUnsorted means the same as [Marshal], for a third of the work.
func marshalUnsorted(value any) (string, error) {
	data, err := json.Marshal(value)
	fields, isObject := strings.CutPrefix(string(data), "{")
	if !isObject {
		return string(data), err
	}
	switch kind, isBuiltin := builtinKind(reflect.TypeOf(value)); {
	case !isBuiltin:
		return string(data), nil
	case strings.HasPrefix(fields, `"metadata"`):
		return `{"apiVersion":"` + kind.APIVersion + `","kind":"` + kind.Kind + `",` + fields, nil
	}
	return Marshal(value)
}

// ShortHash gives sixteen hex digits that change when the value does: the start of the SHA-256 of its JSON, with keys
// sorted. It panics if the value has no JSON form.
func ShortHash(value any) string {
	text, err := Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("ShortHash needs a value that has a JSON form: %v", err))
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func parseJSON(text string) (any, error) {
	var tree any
	if err := decodeExactly(text, &tree); err != nil {
		return nil, err
	}
	return tree, nil
}

// decodeExactly keeps untyped numbers as they are written, since a float64 cannot hold every int64.
func decodeExactly(text string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if rest := strings.TrimSpace(text[decoder.InputOffset():]); rest != "" {
		return fmt.Errorf("%q follows the JSON value", rest)
	}
	return nil
}
