// Package engine renders a chart's templates as Helm does, with text/template and sprig.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"rehook.dev/helm/chart"
)

// A Release is what templates know as .Release.
type Release struct {
	Name, Namespace string
	Revision        int
	IsUpgrade       bool
}

// Inputs are all that a render depends on besides the chart.
type Inputs struct {
	Values       chart.Table
	Release      Release
	Capabilities *Capabilities
	// Functions replace those of the same name.
	Functions template.FuncMap
	// Only names the one file to render, if it is set.
	Only string
	// Lenient goes on after an error, for a survey of what the chart can make.
	Lenient bool
}

// An Engine has the parsed templates of a resolved chart.
type Engine struct {
	chart *chart.Chart
	set   *template.Template
	// Files are the templates that give output, in the order of rendering.
	Files []string
	// Current is the one that is being rendered.
	Current string
	budget  budget
}

// Parse takes a chart from [chart.Chart.Resolve].
func Parse(c *chart.Chart) (*Engine, error) {
	e := &Engine{chart: c, set: template.New("").Option("missingkey=zero")}
	e.set.Funcs(functions()).Funcs(e.inclusion(e.set))
	texts := map[string]string{}
	c.Walk(func(folder string, c *chart.Chart) {
		for name, text := range c.Templates {
			if c.Metadata.Type != "library" || isPartial(name) {
				texts[path.Join(folder, name)] = text
			}
		}
	})
	// The last definition of a name wins, and that is to be the top chart's.
	names := slices.SortedFunc(maps.Keys(texts), func(a, b string) int {
		return cmp.Or(strings.Count(b, "/")-strings.Count(a, "/"), strings.Compare(b, a))
	})
	for _, name := range names {
		if _, err := e.set.New(name).Parse(texts[name]); err != nil {
			return nil, errors.New(strings.TrimPrefix(err.Error(), "template: "))
		}
	}
	for _, each := range e.set.Templates() {
		addTicks(each)
	}
	e.Files = slices.DeleteFunc(names, isPartial)
	return e, nil
}

// Template gives nil if nothing defines the name.
func (e *Engine) Template(name string) *template.Template {
	return e.set.Lookup(name)
}

func isPartial(name string) bool {
	return strings.HasPrefix(path.Base(name), "_")
}

// Render gives the objects in the order of installing.
func (e *Engine) Render(in Inputs) ([]Object, error) {
	e.set.Funcs(in.Functions)
	e.budget = budget{}
	release := chart.Table{
		"Name": in.Release.Name, "Namespace": in.Release.Namespace, "Revision": in.Release.Revision,
		"IsUpgrade": in.Release.IsUpgrade, "IsInstall": !in.Release.IsUpgrade, "Service": "Helm",
	}
	scopes := map[string]chart.Table{}
	var scopeOf func(*chart.Chart, string, chart.Table) chart.Table
	scopeOf = func(c *chart.Chart, folder string, values chart.Table) chart.Table {
		about, below := fieldsOf(c.Metadata).(chart.Table), chart.Table{}
		about["IsRoot"] = c == e.chart
		for _, sub := range c.Subcharts {
			name := sub.Metadata.Name
			below[name] = scopeOf(sub, path.Join(folder, "charts", name), chart.At[chart.Table](values, name))
		}
		scope := chart.Table{
			"Values": Values(values), "Chart": about, "Files": Files(c.Files), "Subcharts": below,
			"Release": release, "Capabilities": in.Capabilities,
		}
		for name := range c.Templates {
			scopes[path.Join(folder, name)] = chart.Table{"scope": scope, "base": path.Join(folder, "templates")}
		}
		return scope
	}
	scopeOf(e.chart, e.chart.Metadata.Name, chart.Copy(in.Values))

	var objects []Object
	for _, e.Current = range e.Files {
		if in.Only != "" && in.Only != e.Current {
			continue
		}
		found, err := e.renderFile(scopes[e.Current]["scope"].(chart.Table), scopes[e.Current]["base"])
		if err != nil && !in.Lenient {
			return nil, err
		}
		objects = append(objects, found...)
	}
	sortForInstall(objects)
	return objects, nil
}

func (e *Engine) renderFile(scope chart.Table, base any) ([]Object, error) {
	scope["Template"] = chart.Table{"Name": e.Current, "BasePath": base}
	text, err := e.execute(e.set.Lookup(e.Current), scope)
	// The notes may check values too. What they print may hold a password, so it is dropped.
	if err != nil || path.Base(e.Current) == "NOTES.txt" {
		return nil, e.located(err)
	}
	return Objects(e.Current, withoutBlanks(text))
}

func withoutBlanks(text string) string {
	return strings.ReplaceAll(text, "<no value>", "")
}

var frame = regexp.MustCompile(`^template: (.+?:\d+):\d+: executing ".*?" at <(?s:(.*?))>: `)

// A Failure is what went wrong in a template.
type Failure struct {
	// Places are FILE:LINE, from the file that was rendered to the one that failed.
	Places  []string
	Message string
	cause   error
}

func (f *Failure) Unwrap() error { return f.cause }

func (f *Failure) Error() string {
	first, last := f.Places[0], f.Places[len(f.Places)-1]
	if first == last {
		return fmt.Sprintf("%s: %s", last, f.Message)
	}
	return fmt.Sprintf("%s: %s (reached from %s)", last, f.Message, first)
}

// located cuts a chain of includes down to its two ends.
func (e *Engine) located(err error) error {
	if err == nil {
		return nil
	}
	failure := &Failure{Message: err.Error(), cause: err}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if _, isFrame := inner.(template.ExecError); !isFrame {
			continue
		}
		if parts := frame.FindStringSubmatch(inner.Error()); parts != nil {
			if !strings.HasPrefix(parts[1], tplName) {
				failure.Places = append(failure.Places, parts[1])
			}
			failure.Message = inner.Error()[len(parts[0]):]
			if call, isCall := strings.CutPrefix(failure.Message, "error calling "); isCall {
				_, failure.Message, _ = strings.Cut(call, ": ")
			} else {
				failure.Message += ", at " + parts[2]
			}
		}
	}
	if failure.Places == nil {
		failure.Places = []string{e.Current}
	}
	failure.Message = strings.TrimSpace(failure.Message)
	return failure
}
