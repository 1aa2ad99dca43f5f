package helm

import (
	"cmp"
	"slices"
	"strings"

	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
	rehook "rehook.dev/sdk"
)

var (
	secrets    = rehook.Kind{APIVersion: "v1", Kind: "Secret", Plural: "secrets"}
	namespaces = rehook.Kind{APIVersion: "v1", Kind: "Namespace", Plural: "namespaces"}
)

// Status is what a release reports besides its conditions.
type Status struct {
	Chart      string `json:"chart" description:"The chart's name and version."`
	AppVersion string `json:"appVersion,omitempty" description:"The version of what the chart installs."`
	Revision   int    `json:"revision" description:"Counts the changes of chart and values."`
	Record     string `json:"record" description:"How far the hooks have come, as in the annotation helm.rehook.dev/release."`
}

// allowed gives the kinds that a release may have.
func (c Config) allowed(packed *Packed) []engine.Kind {
	kinds := slices.Clone(packed.Kinds)
	for _, extra := range c.ExtraKinds {
		kind := engine.Kind{Kind: rehook.Kind{APIVersion: extra.APIVersion, Kind: extra.Kind, Plural: cmp.Or(extra.Plural, engine.Plural(extra.Kind))}}
		if at := engine.Find(engine.BuiltIn, extra.APIVersion, extra.Kind); at >= 0 {
			kind = engine.BuiltIn[at]
		}
		kinds = append(slices.DeleteFunc(kinds, func(known engine.Kind) bool { return known.Is(extra.APIVersion, extra.Kind) }), kind)
	}
	return slices.DeleteFunc(kinds, func(kind engine.Kind) bool { return kind.ClusterScoped && !c.ClusterScoped })
}

func (p Plugin) describe(plugin *rehook.Descriptor) error {
	var (
		packed Packed
		survey Survey
		config Config
	)
	if err := cmp.Or(p.read("chart.json", &packed), p.read("survey.json", &survey), plugin.Config(&config)); err != nil {
		return err
	}
	about := packed.Chart.Metadata
	plugin.Name, plugin.Version = p.Name, about.Version
	plugin.ServesCRD(rehook.CRD{
		Kind: p.Kind, Spec: survey.Schema, Status: Status{},
		Description: "A release of the Helm chart " + about.Name + ". Its spec is the values.",
		Columns:     []rehook.Column{{Name: "Chart", Type: "string", JSONPath: ".status.chart"}},
	}).Finalize = survey.HasHooksOnDeletion
	if len(survey.Notices) > 0 {
		crd := plugin.Manifests[0].(chart.Table)
		metadata := crd["metadata"].(rehook.Metadata)
		metadata.Annotations = map[string]string{"rehook.dev/notice": strings.Join(survey.Notices, "\n")}
		crd["metadata"] = metadata
	}
	if !config.SkipCRDs {
		for _, crd := range survey.CRDs {
			plugin.Manifests = append(plugin.Manifests, crd)
		}
	}

	kinds := config.allowed(&packed)
	if survey.Draws && engine.Find(kinds, "v1", "Secret") < 0 {
		kinds = append(kinds, engine.Kind{Kind: secrets})
	}
	for _, kind := range kinds {
		plugin.Manages(kind.Kind).Optional = !slices.Contains(engine.BuiltIn, kind)
	}
	if survey.HasHooksOnDeletion {
		survey.Lookups = append(survey.Lookups, engine.Kind{Kind: namespaces})
	}
	for _, kind := range survey.Lookups {
		if engine.Find(kinds, kind.APIVersion, kind.Kind.Kind) < 0 {
			plugin.Reads(kind.Kind).Optional = true
		}
	}
	if survey.Draws || engine.Find(survey.Lookups, "v1", "Secret") >= 0 {
		plugin.Secrets = rehook.ReadSecrets
	}
	for _, rule := range survey.Rules {
		if config.ClusterScoped || !rule.ClusterScoped {
			plugin.RequestRule(rule.Rule).Names = rule.ResourceNames
		}
	}
	plugin.CrossNamespace = config.ClusterScoped || len(config.OtherNamespaces) > 0
	if p.Describe != nil {
		return p.Describe(plugin)
	}
	return nil
}
