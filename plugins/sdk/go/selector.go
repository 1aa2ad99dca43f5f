package rehook

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A LabelSelector is the one that Kubernetes' own specs have, for those that do without k8s.io/apimachinery.
type LabelSelector struct {
	MatchLabels      map[string]string `json:"matchLabels,omitempty"`
	MatchExpressions []struct {
		Key      string   `json:"key"`
		Operator string   `json:"operator" enum:"In,NotIn,Exists,DoesNotExist"`
		Values   []string `json:"values,omitempty"`
	} `json:"matchExpressions,omitempty"`
}

// FormatSelector puts a [LabelSelector], or a metav1.LabelSelector, in kubectl's syntax for [Kind.Matching]. An empty
// one matches all, and nil is an error.
func FormatSelector(selector any) (string, error) {
	var parsed *LabelSelector
	text, err := json.Marshal(selector)
	reader := json.NewDecoder(bytes.NewReader(text))
	reader.DisallowUnknownFields()
	if err != nil || reader.Decode(&parsed) != nil || parsed == nil {
		return "", Permanent("InvalidSelector", "a label selector has matchLabels and matchExpressions, and nothing else")
	}
	var terms, keys, values []string
	for _, key := range slices.Sorted(maps.Keys(parsed.MatchLabels)) {
		value := parsed.MatchLabels[key]
		terms, keys, values = append(terms, key+"="+value), append(keys, key), append(values, value)
	}
	for _, rule := range parsed.MatchExpressions {
		switch hasValues := len(rule.Values) > 0; {
		case hasValues && (rule.Operator == "In" || rule.Operator == "NotIn"):
			terms = append(terms, rule.Key+" "+strings.ToLower(rule.Operator)+" ("+strings.Join(rule.Values, ",")+")")
		case !hasValues && rule.Operator == "Exists":
			terms = append(terms, rule.Key)
		case !hasValues && rule.Operator == "DoesNotExist":
			terms = append(terms, "!"+rule.Key)
		default:
			return "", Permanent("InvalidSelector", "correct the selector's %q on %q: "+
				"the operator must be In or NotIn with values, or Exists or DoesNotExist with none", rule.Operator, rule.Key)
		}
		keys, values = append(keys, rule.Key), append(values, rule.Values...)
	}
	for _, key := range keys {
		if !isLabelKey(key) {
			return "", Permanent("InvalidSelector", "correct the selector: %q is no label's key", key)
		}
	}
	for _, value := range values {
		if value != "" && !isWord(value, 63, "-_.") {
			return "", Permanent("InvalidSelector", "correct the selector: %q is no label's value", value)
		}
	}
	return strings.Join(terms, ","), nil
}

func isLabelKey(text string) bool {
	if prefix, name, hasPrefix := strings.Cut(text, "/"); hasPrefix {
		return isWord(prefix, 253, "-.") && prefix == strings.ToLower(prefix) && isWord(name, 63, "-_.")
	}
	return isWord(text, 63, "-_.")
}

// isWord tells whether text is letters and digits, with the inner characters allowed between them.
func isWord(text string, longest int, inner string) bool {
	const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return text != "" && len(text) <= longest && strings.Trim(text, inner) == text && strings.Trim(text, alphanumerics+inner) == ""
}
