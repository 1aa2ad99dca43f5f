// Package survey finds out at build time what a chart can make, and so which rights its plugin needs.
//
// It reads the templates with every branch taken, and also renders them with the defaults and with every switch on.
// What it misses is refused later, so a miss is never a risk.
package survey

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"rehook.dev/helm"
	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
	"rehook.dev/helm/load"
	"rehook.dev/helm/random"
	rehook "rehook.dev/sdk"
)

var (
	draws      = regexp.MustCompile(`\b(rand(AlphaNum|Alpha|Numeric|Ascii|Bytes|Int)|uuidv4|shuffle|bcrypt|htpasswd|encryptAES|gen(PrivateKey|CA|SelfSignedCert|SignedCert)(WithKey)?)\b`)
	onDeletion = regexp.MustCompile(`\b(pre|post)-delete\b`)
)

type surveyor struct {
	helm.Survey
	kinds    []engine.Kind
	defined  []engine.Kind
	engine   *engine.Engine
	defaults chart.Table
	// needsCluster says whether the defaults make a cluster-scoped object.
	needsCluster, grantsURLs bool
	// privileged are the paths of the values that choose what a Pod may do.
	privileged []string
}

// A Result is all that is embedded in the plugin.
type Result struct {
	Packed helm.Packed
	Survey helm.Survey
	// NeedsCluster says whether the default values make a cluster-scoped object.
	NeedsCluster bool
}

// Run fails if a template cannot be parsed, also one of a subchart that is off.
func Run(c *chart.Chart, sources load.Sources) (*Result, error) {
	if c.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which makes no objects; name a chart that uses it", c.Metadata.Name)
	}
	s, whole := &surveyor{}, c.Aliased()
	var err error
	if s.defaults, err = c.Defaults(); err != nil {
		return nil, err
	} else if s.engine, err = engine.Parse(whole); err != nil {
		return nil, err
	} else if err = s.readCRDs(c); err != nil {
		return nil, err
	}
	s.render(c, nil, true)
	s.render(c, switchedOn(s.defaults), false)
	s.readTemplates(whole)

	slices.SortFunc(s.kinds, func(a, b engine.Kind) int { return strings.Compare(a.Plural+a.APIVersion, b.Plural+b.APIVersion) })
	s.Schema = schemaOf(c, sources)
	s.addNotices()
	text, err := json.Marshal(c)
	return &Result{helm.Packed{Chart: c, Digest: rehook.ShortHash(text), Kinds: s.kinds}, s.Survey, s.needsCluster}, err
}

// readCRDs takes those of the subcharts that are on by default.
func (s *surveyor) readCRDs(c *chart.Chart) error {
	resolved, _, err := c.Resolve(nil)
	if err != nil {
		return err
	}
	resolved.Walk(func(folder string, c *chart.Chart) {
		for _, name := range c.CRDFiles() {
			objects, unread := engine.Objects(path.Join(folder, name), string(c.Files[name]))
			err = cmp.Or(err, unread)
			for _, crd := range objects {
				if !crd.Is("CustomResourceDefinition") {
					err = cmp.Or(err, fmt.Errorf("%s has a %s; move it to the templates", crd.Source, crd.Ref().Kind))
				} else if s.define(crd) {
					metadata := chart.At[chart.Table](crd.Manifest, "metadata")
					metadata = chart.Table{"name": metadata["name"], "labels": metadata["labels"], "annotations": metadata["annotations"]}
					s.CRDs = append(s.CRDs, chart.Table{"apiVersion": crd.Ref().APIVersion, "kind": crd.Ref().Kind, "metadata": metadata, "spec": crd.Manifest["spec"]})
				}
			}
		}
	})
	return err
}

// define gives whether the CRD is new.
func (s *surveyor) define(crd engine.Object) bool {
	at := func(keys ...string) string { return chart.At[string](crd.Manifest["spec"], keys...) }
	kind := rehook.Kind{APIVersion: at("group") + "/", Kind: at("names", "kind"), Plural: at("names", "plural")}
	isNew := engine.Find(s.defined, kind.APIVersion, kind.Kind) < 0
	s.defined = append(s.defined, engine.Kind{Kind: kind, ClusterScoped: at("scope") == "Cluster"})
	return isNew
}

func (s *surveyor) kindOf(apiVersion, name string) engine.Kind {
	if at := engine.Find(engine.BuiltIn, apiVersion, name); at >= 0 {
		return engine.BuiltIn[at]
	}
	looksClusterWide := strings.HasPrefix(name, "Cluster") || slices.Contains([]string{"PodSecurityPolicy", "SecurityContextConstraints", "GatewayClass"}, name)
	kind := engine.Kind{Kind: rehook.Kind{APIVersion: apiVersion, Kind: name, Plural: engine.Plural(name)}, ClusterScoped: looksClusterWide}
	if at := engine.Find(s.defined, apiVersion, name); at >= 0 {
		kind.Plural, kind.ClusterScoped = s.defined[at].Plural, s.defined[at].ClusterScoped
	}
	return kind
}

var apiVersionForm = regexp.MustCompile(`^([a-z0-9.-]+/)?v\d+((alpha|beta)\d+)?$`)

func (s *surveyor) add(list *[]engine.Kind, apiVersion, name string) {
	// No supported Kubernetes serves the group extensions, or PodSecurityPolicy.
	isServable := apiVersionForm.MatchString(apiVersion) && engine.Group(apiVersion) != "extensions" && name != "PodSecurityPolicy"
	if isServable && !strings.HasSuffix(name, "List") && engine.Find(*list, apiVersion, name) < 0 {
		*list = append(*list, s.kindOf(apiVersion, name))
	}
}

func switchedOn(defaults chart.Table) chart.Table {
	values := chart.Table{}
	for key, value := range defaults {
		if table, isTable := value.(chart.Table); isTable {
			values[key] = switchedOn(table)
		} else if value == false && (key == "create" || strings.HasPrefix(key, "enable")) {
			values[key] = true
		}
	}
	return values
}

func (s *surveyor) render(c *chart.Chart, given chart.Table, areDefaults bool) {
	resolved, values, err := c.Resolve(given)
	if err != nil {
		return
	}
	parsed, err := engine.Parse(resolved)
	if err != nil {
		return
	}
	functions := random.Markers()
	functions["fail"] = func(string) string { return "" }
	functions["required"] = func(_ string, value any) any {
		if value == nil || value == "" {
			return "required"
		}
		return value
	}
	functions["lookup"] = func(apiVersion, kind, _, _ string) chart.Table {
		s.add(&s.Lookups, apiVersion, kind)
		return chart.Table{}
	}
	isServed := func(apiVersion, _ string) (bool, error) {
		return !areDefaults && !strings.Contains(apiVersion, "beta") || slices.ContainsFunc(engine.BuiltIn, func(k engine.Kind) bool { return k.APIVersion == apiVersion }), nil
	}
	objects, _ := parsed.Render(engine.Inputs{
		Values: values, Functions: functions, Lenient: true, Capabilities: engine.NewCapabilities("v1.34.0", isServed),
		Release: engine.Release{Name: "release", Namespace: "default", Revision: 1},
	})
	objects = slices.DeleteFunc(objects, engine.Object.IsTest)
	for _, object := range objects {
		if object.Is("CustomResourceDefinition") {
			s.define(object)
		}
	}
	for _, object := range objects {
		ref := object.Ref()
		s.add(&s.kinds, ref.APIVersion, ref.Kind)
		s.needsCluster = s.needsCluster || (areDefaults && s.kindOf(ref.APIVersion, ref.Kind).ClusterScoped)
		s.HasHooksOnDeletion = s.HasHooksOnDeletion || onDeletion.MatchString(object.Annotation("helm.sh/hook"))
		s.addRights(object, objects)
	}
}
