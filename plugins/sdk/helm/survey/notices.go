package survey

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
)

const mostNamed = 12

var (
	// Values by these names, and Pod fields, that give more than a choice of image does.
	privilegedValue = regexp.MustCompile(`(?i)securityContext$|^host(Network|PID|IPC|Path|Ports?)$|^privileged$|^(extra|additional)?(Volumes|InitContainers|Containers|Sidecars)$|^serviceAccount(Name)?$|^extraHostPath`)
	privilegedField = regexp.MustCompile(`(?m)^[ -]*(securityContext|privileged|runAsUser|host(Network|PID|IPC|Path|Port)|serviceAccountName):[\s\x00]*__hole(\d+)__`)
	anyObjects      = regexp.MustCompile(`(?i)^(extra|additional)(Deploy|Objects|Manifests|Resources|Templates|Rules)$`)
)

func (s *surveyor) readPrivileges(f *flat, document string) {
	for _, field := range privilegedField.FindAllStringSubmatch(document, -1) {
		index, _ := strconv.Atoi(field[3])
		for _, found := range valuePath.FindAllStringSubmatch(f.actions[index], -1) {
			s.privileged = append(s.privileged, strings.TrimPrefix(strings.Join(f.prefix, ".")+found[1], "."))
		}
	}
}

func pathsNamed(values chart.Table, name *regexp.Regexp) (paths []string) {
	for key, value := range values {
		if name.MatchString(key) {
			paths = append(paths, key)
			continue
		}
		for _, below := range pathsNamed(chart.At[chart.Table](value), name) {
			paths = append(paths, key+"."+below)
		}
	}
	return paths
}

// inWords names the shortest paths first.
func inWords(paths []string) string {
	slices.Sort(paths)
	paths = slices.Compact(paths)
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") })
	if len(paths) > mostNamed {
		return fmt.Sprintf("%s, and %d more", strings.Join(paths[:mostNamed], ", "), len(paths)-mostNamed)
	}
	return strings.Join(paths, ", ")
}

func (s *surveyor) addNotices() {
	say := func(format string, args ...any) { s.Notices = append(s.Notices, fmt.Sprintf(format, args...)) }
	if paths := slices.Concat(s.privileged, pathsNamed(s.defaults, privilegedValue)); len(paths) > 0 {
		say("Whoever writes a parent chooses its Pods' privileges, so enforce Pod Security in their namespace: %s", inWords(paths))
	}
	if paths := pathsNamed(s.defaults, anyObjects); len(paths) > 0 {
		say("These values add any object of a granted kind, or any rule that the plugin has: %s", inWords(paths))
	}
	var wide []string
	for _, kind := range s.kinds {
		if kind.ClusterScoped {
			wide = append(wide, kind.Kind.Kind)
		}
	}
	if len(wide) > 0 {
		say("Only with --set clusterScoped=true may a parent have these, which makes its author an admin of them: %s", inWords(wide))
	}
	if s.grantsURLs && engine.Find(s.kinds, "rbac.authorization.k8s.io/v1", "ClusterRole") >= 0 {
		say("A ClusterRole that names URLs, such as /metrics, also needs --grant escalate,bind:clusterroles.rbac.authorization.k8s.io")
	}
}
