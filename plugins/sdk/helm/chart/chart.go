// Package chart holds a Helm chart, and works out the subcharts and values of one release.
package chart

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A Chart has its files by their paths within it.
type Chart struct {
	Metadata  Metadata
	Values    Table
	Schema    string
	Templates map[string]string
	Files     map[string][]byte
	Subcharts []*Chart
}

// Metadata is Chart.yaml. Templates know its fields by these names.
type Metadata struct {
	APIVersion, Name, Version, AppVersion, KubeVersion, Type string
	Description, Home, Icon, Condition, Tags                 string
	Deprecated                                               bool
	Keywords, Sources                                        []string
	Annotations                                              map[string]string
	Maintainers                                              []Maintainer
	Dependencies                                             []Dependency
}

// A Maintainer is an entry of Chart.yaml.
type Maintainer struct{ Name, Email, URL string }

// A Dependency says when a subchart is used, and under which name.
type Dependency struct {
	Name, Version, Repository, Condition, Alias string
	Tags                                        []string
	Enabled                                     bool
	ImportValues                                []any `json:"import-values"`
}

// Subchart gives nil if there is none of this name.
func (c *Chart) Subchart(name string) *Chart {
	if at := slices.IndexFunc(c.Subcharts, func(sub *Chart) bool { return sub.Metadata.Name == name }); at >= 0 {
		return c.Subcharts[at]
	}
	return nil
}

// Walk visits the chart and all below it, each with its folder, such as shop/charts/redis.
func (c *Chart) Walk(visit func(folder string, chart *Chart)) {
	var walk func(string, *Chart)
	walk = func(folder string, c *Chart) {
		visit(folder, c)
		for _, sub := range c.Subcharts {
			walk(path.Join(folder, "charts", sub.Metadata.Name), sub)
		}
	}
	walk(c.Metadata.Name, c)
}

// CRDFiles names the manifests in its crds folder.
func (c *Chart) CRDFiles() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Files)), func(name string) bool {
		return !strings.HasPrefix(name, "crds/") || !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
	})
}
