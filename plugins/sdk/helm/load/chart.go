package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/Masterminds/semver/v3"
	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
	"sigs.k8s.io/yaml"
)

// Sources has the text of each chart's values.yaml, for its comments.
type Sources map[*chart.Chart]string

// Chart makes a chart of its files. folder is how messages name it.
func (r *Reader) Chart(folder string, files Files, sources Sources) (*chart.Chart, error) {
	c := &chart.Chart{Values: chart.Table{}, Templates: map[string]string{}, Files: map[string][]byte{}}
	if _, found := files["Chart.yaml"]; !found || strings.Count(folder, "/") > mostDepth {
		return nil, fmt.Errorf("%s has no Chart.yaml, or is nested too deeply, so it is no chart", folder)
	}
	subcharts := map[string]Files{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var err error
		data := withoutMark(files[name])
		top, below, _ := strings.Cut(name, "/")
		sub, inSub, isInFolder := strings.Cut(below, "/")
		switch {
		case name == "Chart.lock":
		case name == "Chart.yaml" || name == "requirements.yaml":
			err = yaml.Unmarshal(data, &c.Metadata)
		case name == "values.yaml":
			sources[c], err = string(data), readValues(string(data), c.Values)
		case name == "values.schema.json":
			c.Schema, err = string(data), json.Unmarshal(data, new(any))
		case top == "templates" && !utf8.Valid(data):
			err = fmt.Errorf("it is not UTF-8; save it so")
		case top == "templates":
			c.Templates[name] = string(data)
		case top != "charts":
			c.Files[name] = data
		case strings.HasPrefix(sub, "_") || strings.HasPrefix(sub, "."):
		case isInFolder:
			if subcharts[sub] == nil {
				subcharts[sub] = Files{}
			}
			subcharts[sub][inSub] = data
		case path.Ext(sub) == ".tgz":
			subcharts[sub], err = r.archive(sub, bytes.NewReader(data))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(folder, name), err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(subcharts)) {
		sub, err := r.Chart(path.Join(folder, "charts", name), subcharts[name], sources)
		if err != nil {
			return nil, err
		}
		c.Subcharts = append(c.Subcharts, sub)
	}
	return c, check(folder, c)
}

// A later document wins.
func readValues(text string, into chart.Table) error {
	var overlay func(bottom, top chart.Table)
	overlay = func(bottom, top chart.Table) {
		for key, value := range top {
			if old, newer := chart.At[chart.Table](bottom, key), chart.At[chart.Table](value); old != nil && newer != nil {
				overlay(old, newer)
			} else {
				bottom[key] = value
			}
		}
	}
	for _, document := range engine.Documents(text) {
		var values chart.Table
		if err := yaml.Unmarshal([]byte(document), &values); err != nil {
			return err
		}
		overlay(into, values)
	}
	return nil
}

func check(folder string, c *chart.Chart) error {
	if _, err := semver.NewVersion(c.Metadata.Version); err != nil || c.Metadata.Name == "" {
		return fmt.Errorf("%s/Chart.yaml needs a name, and a version such as 1.2.3", folder)
	}
	for _, wanted := range c.Metadata.Dependencies {
		if c.Subchart(wanted.Name) == nil {
			return fmt.Errorf("%s depends on %s, which is not in its charts folder; run `helm dependency build %s`", folder, wanted.Name, folder)
		}
	}
	return nil
}
