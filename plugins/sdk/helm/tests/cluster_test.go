package tests

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"rehook.dev/helm"
	"rehook.dev/helm/chart"
	"rehook.dev/helm/load"
	"rehook.dev/helm/survey"
	rehook "rehook.dev/sdk"
	"rehook.dev/sdk/rehooktest"
)

type files = map[string]string

// pack takes templates by their bare names, and any other file by a path that starts with a slash.
func pack(given files) (helm.Plugin, error) {
	all := load.Files{"Chart.yaml": []byte("name: shop\nversion: 1.0.0\n")}
	for name, text := range given {
		if path, isOther := strings.CutPrefix(name, "/"); isOther {
			all[path] = []byte(text)
		} else {
			all["templates/"+name] = []byte(text)
		}
	}
	sources := load.Sources{}
	loaded, err := new(load.Reader).Chart("chart", all, sources)
	if err != nil {
		return helm.Plugin{}, err
	}
	result, err := survey.Run(loaded, sources)
	if err != nil {
		return helm.Plugin{}, err
	}
	packed, _ := json.Marshal(result.Packed)
	surveyed, _ := json.Marshal(result.Survey)
	return helm.Plugin{
		Name: "shop", Kind: rehook.Kind{APIVersion: "example.com/v1", Kind: "Shop", Plural: "shops"},
		Packed: fstest.MapFS{".rehook/chart/chart.json": {Data: packed}, ".rehook/chart/survey.json": {Data: surveyed}},
	}, nil
}

// A cluster applies each result as the host would, stage by stage. A Job runs until the test finishes it.
type cluster struct {
	t           *testing.T
	plugin      helm.Plugin
	spec        chart.Table
	config      helm.Config
	annotations map[string]string
	status      any
	// Objects are by KIND/NAME.
	children, others map[string]chart.Table
	finished         map[string]bool
	isDeleting       bool
	now              time.Time
	last             rehooktest.Outcome
}

func newCluster(t *testing.T, chartFiles files) *cluster {
	c := &cluster{t: t, children: map[string]chart.Table{}, others: map[string]chart.Table{}, finished: map[string]bool{}}
	c.now = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	c.swap(chartFiles)
	return c
}

func (c *cluster) swap(chartFiles files) {
	c.t.Helper()
	var err error
	if c.plugin, err = pack(chartFiles); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) call() rehooktest.Outcome {
	metadata := chart.Table{"name": "a", "namespace": "store", "annotations": c.annotations}
	scenario := rehooktest.Scenario{Parent: chart.Table{"kind": "Shop", "metadata": metadata, "spec": c.spec, "status": c.status}, Config: c.config, Now: c.now}
	for key, object := range c.children {
		child := rehooktest.LiveChild{Object: object}
		if object["kind"] == "Job" && !c.finished[key] {
			child.Readiness.State = rehook.Pending
		}
		scenario.Children = append(scenario.Children, child)
	}
	for _, object := range c.others {
		scenario.Objects = append(scenario.Objects, object)
	}
	hook := c.plugin.Hooks().Reconcile
	if c.isDeleting {
		hook = c.plugin.Hooks().Finalize
	}
	c.last = scenario.Try(c.t, hook)
	return c.last
}

// settle runs passes until one changes nothing.
func (c *cluster) settle() {
	c.t.Helper()
	for range 10 {
		before := rehook.ShortHash([]any{c.children, c.annotations})
		if failure := c.call().Failure; failure != nil {
			c.t.Fatal(failure)
		}
		c.now = c.now.Add(time.Minute)
		if c.apply(); before == rehook.ShortHash([]any{c.children, c.annotations}) {
			return
		}
	}
	c.t.Fatal("it never settles")
}

func (c *cluster) apply() {
	if c.isDeleting && c.last.Waiting == nil {
		return
	}
	c.annotations, c.status = c.last.Annotations, c.last.Status
	listed, blockedAfter := map[string]bool{}, uint32(1<<31)
	for _, child := range slices.SortedStableFunc(slices.Values(c.last.Children), func(a, b *rehook.Child) int { return int(a.Stage) - int(b.Stage) }) {
		if child.Stage > blockedAfter {
			return
		} else if child.Action == rehook.Keep {
			listed[child.Kept.Kind+"/"+child.Kept.Name] = true
			continue
		}
		var object chart.Table
		if err := json.Unmarshal([]byte(child.Manifest), &object); err != nil {
			c.t.Fatal(err)
		}
		object["metadata"].(chart.Table)["namespace"] = "store"
		key := chart.At[string](object, "kind") + "/" + chart.At[string](object, "metadata", "name")
		for _, pair := range child.KeyPairs {
			if object["data"].(chart.Table)[pair.PrivateKey] = chart.At[any](c.children[key], "data", pair.PrivateKey); !c.has(key, pair.PrivateKey) {
				object["data"].(chart.Table)[pair.PrivateKey] = newKey(c.t)
			}
		}
		if rehook.ShortHash(object["spec"]) != rehook.ShortHash(c.children[key]["spec"]) {
			c.finished[key] = false
		}
		if listed[key] = true; c.others[key] == nil {
			c.children[key] = object
		}
		if state := child.Readiness.State; state != "" && state != rehook.Ready {
			blockedAfter = child.Stage
		}
	}
	if c.last.Waiting == nil || c.last.PruneWhileWaiting {
		maps.DeleteFunc(c.children, func(key string, _ chart.Table) bool { return !listed[key] })
	}
}

func (c *cluster) has(key, field string) bool {
	return chart.At[string](c.children[key], "data", field) != ""
}

func (c *cluster) secret(name, key string) string {
	c.t.Helper()
	value, _ := base64.StdEncoding.DecodeString(chart.At[string](c.children["Secret/"+name], "data", key))
	if len(value) == 0 {
		c.t.Fatalf("the Secret %s has no %s", name, key)
	}
	return string(value)
}

func (c *cluster) expectChildren(keys string) {
	c.t.Helper()
	same(c.t, strings.Join(slices.Sorted(maps.Keys(c.children)), " "), keys)
}

func (c *cluster) expectFailure(reason string, parts ...string) {
	c.t.Helper()
	failure := c.call().Failure
	if failure == nil {
		c.t.Fatal("it succeeded")
	}
	same(c.t, failure.Reason, reason)
	mentions(c.t, failure.Message, parts...)
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

func manifest(kind, name string, rest ...string) string {
	version := map[string]string{"Job": "batch/v1", "Deployment": "apps/v1"}[kind]
	if version == "" {
		version = "v1"
	}
	return "---\napiVersion: " + version + "\nkind: " + kind + "\nmetadata:\n  name: " + name + "\n" + strings.Join(rest, "\n") + "\n"
}
