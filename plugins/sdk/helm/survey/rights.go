package survey

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"rehook.dev/helm"
	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
	rehook "rehook.dev/sdk"
	"sigs.k8s.io/yaml"
)

var (
	rulesBlock = regexp.MustCompile(`(?m)^rules:.*\n((?:(?:[ #-].*|__hole\d+__|)\n)*)`)
	roleRef    = regexp.MustCompile(`(?m)^roleRef:.*\n((?: .*\n)*)`)
	trailing   = regexp.MustCompile(`(?m)^[ ]*__hole\d+__$|(:)[ ]*__hole\d+__$`)
)

type policyRule struct {
	rehook.Rule
	NonResourceURLs []string
}

// addRights takes them from a rendered role, or from a binding to a role that the chart does not make.
func (s *surveyor) addRights(object engine.Object, all []engine.Object) {
	if object.Is("Role", "ClusterRole") {
		var rules []policyRule
		text, _ := json.Marshal(object.Manifest["rules"])
		if json.Unmarshal(text, &rules) == nil {
			s.addRules(rules, object.Is("ClusterRole"))
		}
	} else if object.Is("RoleBinding", "ClusterRoleBinding") {
		kind, name := chart.At[string](object.Manifest, "roleRef", "kind"), chart.At[string](object.Manifest, "roleRef", "name")
		isOwn := slices.ContainsFunc(all, func(other engine.Object) bool { return other.Is(kind) && other.Ref().Name == name })
		// A name that follows from the release's is of a role behind another switch.
		if !isOwn && !strings.Contains(name, "release") {
			s.addBinding(kind, name, object.Is("ClusterRoleBinding"))
		}
	}
}

// readRights takes them from a flat document, as far as they are written out.
func (s *surveyor) readRights(document string, kinds []string) {
	document = strings.ReplaceAll(document, fork, "") + "\n"
	if slices.Contains(kinds, "Role") || slices.Contains(kinds, "ClusterRole") {
		for _, block := range rulesBlock.FindAllStringSubmatch(document, -1) {
			text := trailing.ReplaceAllString(block[1], "$1")
			indent := regexp.MustCompile(`(?m)^ *- `).FindString(text)
			// One at a time, since two branches together may make no YAML.
			for _, item := range strings.Split("\n"+text, "\n"+indent)[1:] {
				var rules []policyRule
				if yaml.Unmarshal([]byte(indent+item), &rules) == nil {
					s.addRules(rules, !slices.Contains(kinds, "Role"))
				}
			}
		}
	}
	for _, block := range roleRef.FindAllStringSubmatch(document, -1) {
		var role struct{ Kind, Name string }
		if yaml.Unmarshal([]byte(block[1]), &role) == nil && !hole.MatchString(block[1]) {
			s.addBinding(role.Kind, role.Name, !slices.Contains(kinds, "RoleBinding"))
		}
	}
}

func (s *surveyor) addRules(rules []policyRule, clusterScoped bool) {
	for _, rule := range rules {
		s.grantsURLs = s.grantsURLs || len(rule.NonResourceURLs) > 0
		isWhole := true
		for _, list := range []*[]string{&rule.APIGroups, &rule.Resources, &rule.Verbs} {
			*list = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(*list, hole.MatchString))))
			isWhole = isWhole && len(*list) > 0
		}
		if isWhole && !slices.Contains(rule.Resources, "podsecuritypolicies") {
			s.addRule(helm.Rule{Rule: rule.Rule, ClusterScoped: clusterScoped})
		}
	}
}

func (s *surveyor) addBinding(kind, name string, clusterScoped bool) {
	if name != "" && (kind == "Role" || kind == "ClusterRole") {
		rule := rehook.Rule{APIGroups: []string{"rbac.authorization.k8s.io"}, Resources: []string{engine.Plural(kind)}, Verbs: []string{"bind"}}
		s.addRule(helm.Rule{Rule: rule, ResourceNames: []string{name}, ClusterScoped: clusterScoped})
	}
}

func (s *surveyor) addRule(rule helm.Rule) {
	if !slices.ContainsFunc(s.Rules, func(known helm.Rule) bool { return reflect.DeepEqual(known, rule) }) {
		s.Rules = append(s.Rules, rule)
	}
}
