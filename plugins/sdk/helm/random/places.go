package random

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
	rehook "rehook.dev/sdk"
)

// A leaf is one string of a manifest, out of its base64 where Kubernetes asks for that.
type leaf struct {
	object   rehook.Ref
	text     string
	isSecret bool
}

// leaves are by place: KIND/NAME, a space, and a path in which a list's item goes by its name.
type leaves map[string]leaf

func objectOf(place string) string {
	object, _, _ := strings.Cut(place, " ")
	return object
}

func leavesOf(objects []engine.Object) leaves {
	all := leaves{}
	for _, object := range objects {
		ref, isSecret := object.Ref(), object.Is("Secret")
		var visit func(path string, value any)
		visit = func(path string, value any) {
			switch value := value.(type) {
			case chart.Table:
				for key, item := range value {
					visit(path+"/"+key, item)
				}
			case []any:
				for i, item := range value {
					visit(path+"/"+cmp.Or(chart.At[string](item, "name"), fmt.Sprint(i)), item)
				}
			case string:
				if key, isPlain := strings.CutPrefix(path, "/stringData/"); isSecret && isPlain {
					path = "/data/" + key
				} else if (isSecret && strings.HasPrefix(path, "/data/")) || strings.HasSuffix(path, "/caBundle") {
					decoded, _ := base64.StdEncoding.DecodeString(value)
					value = string(decoded)
				}
				all[ref.Kind+"/"+ref.Name+" "+path] = leaf{ref, value, isSecret && strings.HasPrefix(path, "/data/")}
			}
		}
		visit("", object.Manifest)
	}
	return all
}

// best prefers a Secret's key, and then the shortest text. It gives "" if no leaf fits.
func (l leaves) best(fits func(place string, leaf leaf) bool) (best string) {
	order := func(place string) string {
		return fmt.Sprintf("%t %09d %s", !l[place].isSecret, len(l[place].text), place)
	}
	for place, leaf := range l {
		if fits(place, leaf) && (best == "" || order(place) < order(best)) {
			best = place
		}
	}
	return best
}

func (l leaves) holding(marker string) string {
	return l.best(func(_ string, leaf leaf) bool { return strings.Contains(leaf.text, marker) })
}

func (l leaves) differing(other leaves) string {
	return l.best(func(place string, leaf leaf) bool {
		theirs, exists := other[place]
		return exists && theirs.text != leaf.text
	})
}

// extract gives what live has where marked has the marker, if the text around it is the same.
func extract(marked, marker, live string) string {
	if marked == marker || live == "" {
		return live
	}
	pattern := anyMarker.ReplaceAllStringFunc(regexp.QuoteMeta(strings.TrimSpace(marked)), func(found string) string {
		if found == marker {
			return "(.+?)"
		}
		return ".+?"
	})
	if matcher, err := regexp.Compile(`(?s)^` + pattern + `$`); err == nil {
		if found := matcher.FindStringSubmatch(strings.TrimSpace(live)); len(found) > 1 {
			return found[1]
		}
	}
	return ""
}
