// Package helm makes a plugin of a Helm chart. A parent is a release, and its spec is the values.
//
// rehook build packs the project's chart folder into .rehook/chart, which the plugin embeds.
package helm

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"runtime/debug"

	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
	rehook "rehook.dev/sdk"
)

// An Object is one manifest that the chart rendered.
type Object = engine.Object

// A Plugin serves one chart.
type Plugin struct {
	// Name is the Plugin's default name.
	Name string
	// Kind is that of the parents.
	Kind rehook.Kind
	// Packed has the folder .rehook/chart.
	Packed fs.FS
	// PostRender is optional. It may change, add and drop objects, the chart's hooks among them.
	PostRender func(seen *rehook.Observed, objects []Object) ([]Object, error)
	// Describe is optional. It asks for any rights that PostRender needs.
	Describe func(plugin *rehook.Descriptor) error
}

// Hooks gives what [rehook.Register] takes.
func (p Plugin) Hooks() rehook.Plugin {
	// Templates make much garbage. Collecting it as often as Go would takes a third of a call.
	debug.SetGCPercent(300)
	return rehook.Plugin{Describe: p.describe, Reconcile: p.reconcile, Finalize: p.finalize}
}

// Config is the Plugin's spec.config. Each field lets a parent's author do more.
type Config struct {
	ClusterScoped   bool        `json:"clusterScoped,omitempty" description:"Lets a release have cluster-scoped objects."`
	OtherNamespaces []string    `json:"otherNamespaces,omitempty" description:"Namespaces that any release may reach besides its own."`
	ExtraKinds      []ExtraKind `json:"extraKinds,omitempty" description:"Kinds that a release may have besides those in the templates."`
	SkipCRDs        bool        `json:"skipCRDs,omitempty" description:"Leaves out the chart's crds folder."`
}

// An ExtraKind is one that values may bring, as through extraDeploy.
type ExtraKind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Plural     string `json:"plural,omitempty" description:"Only if it is irregular."`
}

// A Packed chart is what each call reads, from chart.json.
type Packed struct {
	Chart  *chart.Chart
	Digest string
	// Kinds are those that the templates can make.
	Kinds []engine.Kind
}

// A Survey is what only describe needs, from survey.json.
type Survey struct {
	Lookups []engine.Kind
	// Rules are those of the chart's roles. The server lets nobody grant what they do not have.
	Rules  []Rule
	Schema rehook.Schema
	CRDs   []chart.Table
	// Notices are for the operator to read at install.
	Notices                   []string
	Draws, HasHooksOnDeletion bool
}

// A Rule is a right that the plugin needs only to hand it on.
type Rule struct {
	rehook.Rule
	ResourceNames []string
	// ClusterScoped says that it comes from a cluster-scoped object.
	ClusterScoped bool
}

func (p Plugin) read(name string, into any) error {
	data, err := fs.ReadFile(p.Packed, ".rehook/chart/"+name)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("the chart is not packed; run `rehook build`: %w", err)
	}
	return nil
}
