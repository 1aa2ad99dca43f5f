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
	var terms, words []string
	for _, key := range slices.Sorted(maps.Keys(parsed.MatchLabels)) {
		terms, words = append(terms, key+"="+parsed.MatchLabels[key]), append(words, key, parsed.MatchLabels[key])
	}
	for _, rule := range parsed.MatchExpressions {
		switch hasValues := len(rule.Values) > 0; {
		case rule.Key != "" && hasValues && (rule.Operator == "In" || rule.Operator == "NotIn"):
			terms = append(terms, rule.Key+" "+strings.ToLower(rule.Operator)+" ("+strings.Join(rule.Values, ",")+")")
		case rule.Key != "" && !hasValues && rule.Operator == "Exists":
			terms = append(terms, rule.Key)
		case rule.Key != "" && !hasValues && rule.Operator == "DoesNotExist":
			terms = append(terms, "!"+rule.Key)
		default:
			return "", Permanent("InvalidSelector", "correct the selector on %q: In and NotIn need values, and Exists and DoesNotExist take none", rule.Key)
		}
		words = append(append(words, rule.Key), rule.Values...)
	}
	for _, word := range words {
		if strings.ContainsFunc(word, func(r rune) bool { return !strings.ContainsRune(labelCharacters, r) }) {
			return "", Permanent("InvalidSelector", "correct the selector: %q is no label's key or value", word)
		}
	}
	return strings.Join(terms, ","), nil
}

const labelCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"
