package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Resolve gives the chart with only the subcharts that these values enable, each under its alias, and the values with
// all defaults filled in.
func (c *Chart) Resolve(given Table) (*Chart, Table, error) {
	resolved := c.Aliased()
	if err := resolved.dropDisabled(given, given, ""); err != nil {
		return nil, nil, err
	}
	if err := resolved.importValues(); err != nil {
		return nil, nil, err
	}
	values, err := resolved.withDefaults(given, spendNulls)
	return resolved, values, err
}

// Fits says whether a version is in a range.
func Fits(version, constraint string) bool {
	parsed, badVersion := semver.NewVersion(version)
	allowed, badRange := semver.NewConstraint(constraint)
	return badVersion == nil && badRange == nil && allowed.Check(parsed)
}

// Aliased gives a copy of the tree in which each dependency has a subchart of its own, whether it is enabled or not.
func (c *Chart) Aliased() *Chart {
	copied := *c
	copied.Subcharts, copied.Metadata.Dependencies = nil, slices.Clone(c.Metadata.Dependencies)
	meets := func(sub *Chart, wanted Dependency) bool {
		return sub.Metadata.Name == wanted.Name && Fits(sub.Metadata.Version, cmp.Or(wanted.Version, ">=0.0.0-0"))
	}
	for _, sub := range c.Subcharts {
		if !slices.ContainsFunc(c.Metadata.Dependencies, func(wanted Dependency) bool { return meets(sub, wanted) }) {
			copied.Subcharts = append(copied.Subcharts, sub.Aliased())
		}
	}
	for i, wanted := range c.Metadata.Dependencies {
		name := cmp.Or(wanted.Alias, wanted.Name)
		copied.Metadata.Dependencies[i].Name, copied.Metadata.Dependencies[i].Enabled = name, true
		if at := slices.IndexFunc(c.Subcharts, func(sub *Chart) bool { return meets(sub, wanted) }); at >= 0 {
			sub := c.Subcharts[at].Aliased()
			sub.Metadata.Name = name
			copied.Subcharts = append(copied.Subcharts, sub)
		}
	}
	return &copied
}

// Defaults gives the values of the chart and of all its subcharts, nulls included.
func (c *Chart) Defaults() (Table, error) {
	return c.Aliased().withDefaults(nil, keepNulls)
}

// Conditions are paths in the values of the top chart, below prefix.
func (c *Chart) dropDisabled(given, values Table, prefix string) error {
	if prefix == "" && len(c.Subcharts) > 0 {
		var err error
		if values, err = c.withDefaults(given, spendNulls); err != nil {
			return err
		}
	}
	c.Metadata.Dependencies = slices.DeleteFunc(c.Metadata.Dependencies, func(wanted Dependency) bool {
		if wanted.isEnabled(values, prefix) {
			return false
		}
		c.Subcharts = slices.DeleteFunc(c.Subcharts, func(sub *Chart) bool { return sub.Metadata.Name == wanted.Name })
		return true
	})
	for _, sub := range c.Subcharts {
		if err := sub.dropDisabled(given, values, prefix+sub.Metadata.Name+"."); err != nil {
			return err
		}
	}
	return nil
}

// The first condition that is set decides. Without one, any tag that is true wins over those that are false.
func (d Dependency) isEnabled(values Table, prefix string) bool {
	for condition := range strings.SplitSeq(strings.TrimSpace(d.Condition), ",") {
		if isOn, isSet := atPath(values, prefix+condition).(bool); isSet {
			return isOn
		}
	}
	hasTag := func(state bool) bool {
		return slices.ContainsFunc(d.Tags, func(tag string) bool { return At[any](values, "tags", tag) == state })
	}
	return hasTag(true) || !hasTag(false)
}

// importValues gives each chart the defaults that it imports from its subcharts. Its own win.
func (c *Chart) importValues() error {
	for _, sub := range c.Subcharts {
		if err := sub.importValues(); err != nil {
			return err
		}
	}
	if len(c.Metadata.Dependencies) == 0 {
		return nil
	}
	defaults, err := c.withDefaults(nil, keepNulls)
	if err != nil {
		return err
	}
	imported := Table{}
	for _, wanted := range c.Metadata.Dependencies {
		for _, entry := range wanted.ImportValues {
			from, to := fmt.Sprint("exports.", entry), "."
			if pair, isPair := entry.(Table); isPair {
				from, to = At[string](pair, "child"), At[string](pair, "parent")
			}
			if table, isTable := Copy(atPath(defaults, wanted.Name+"."+from)).(Table); isTable {
				for _, key := range slices.Backward(strings.FieldsFunc(to, func(r rune) bool { return r == '.' })) {
					table = Table{key: table}
				}
				underlay(imported, table, keepNulls)
			}
		}
	}
	underlay(defaults, imported, keepNulls)
	c.Values = defaults
	return nil
}
