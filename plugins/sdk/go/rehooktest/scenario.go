// Package rehooktest runs hooks natively, under go test.
//
// A [Scenario] holds what a hook can observe, and an [Outcome] what it returned. Neither checks grants or validates
// manifests: that is the host's work, which rehook test does.
package rehooktest

import (
	"cmp"
	"encoding/json"
	"testing"
	"time"

	rehook "rehook.dev/sdk"
)

// A Scenario is a parent, and all that its hook can see. Each object is a value with a JSON form, or a string of JSON.
// It is taken as given: one with no namespace is cluster-scoped.
type Scenario struct {
	Parent   any
	Config   any
	Children []LiveChild // Look-ups find them too.
	Objects  []any       // For look-ups to find.
	// Kinds are for FindKind to find. Each value says whether the kind is namespaced.
	Kinds map[rehook.Kind]bool
	// LookupErrors end every look-up of a kind, such as Secret.
	LookupErrors map[string]error

	Artifacts    map[string]Image    // By reference. Any other is NotFound.
	Repositories map[string]Remote   // By address. Any other is NotFound.
	Functions    map[string]Function // By image. Any other is UnknownImage.
	Reads        []Read              // For HTTP reads and the outcomes of actions.

	ServerVersion string    // v1.34.0, if empty.
	Now           time.Time // The Unix epoch, if zero.
}

// A LiveChild is a child that exists.
type LiveChild struct {
	Object              any
	Readiness           rehook.Readiness // Ready, if zero.
	CreatedAtGeneration *int64
}

// A Function stands in for a KRM function.
type Function func(resourceList string) (rehook.FunctionOutput, error)

// An Outcome is what a hook returned.
type Outcome struct {
	*rehook.Desired
	// Failure is nil if the hook succeeded.
	Failure *rehook.Problem

	t testing.TB
}

// Run calls a hook, or any function of that shape, and ends the test if it fails.
func (s Scenario) Run(t testing.TB, hook rehook.Hook) Outcome {
	t.Helper()
	outcome := s.Try(t, hook)
	if failure := outcome.Failure; failure != nil {
		t.Fatalf("the hook failed: %s: %s", failure.Reason, failure.Message)
	}
	return outcome
}

// Try calls a hook that may fail.
func (s Scenario) Try(t testing.TB, hook rehook.Hook) Outcome {
	t.Helper()
	host := newHost(t, s)
	wanted, failure := rehook.Run(host.filling(hook), host)
	return Outcome{Desired: wanted, Failure: failure, t: t}
}

// Describe calls a describe hook with this config, which may be nil. An error would refuse the config.
func Describe(t testing.TB, hook func(*rehook.Descriptor) error, config any) (*rehook.Descriptor, error) {
	t.Helper()
	return rehook.Describe(hook, toJSON(t, config))
}

// Child finds a child of the result, and ends the test if there is none. Unless into is nil, it decodes the manifest.
func (o Outcome) Child(kind, name string, into any) *rehook.Child {
	o.t.Helper()
	var others []string
	for _, child := range o.Children {
		ref := child.Kept
		if child.Action != rehook.Keep {
			ref = parse(o.t, child.Manifest).ref
		}
		if ref.Kind != kind || ref.Name != name {
			others = append(others, ref.Kind+" "+ref.Name)
			continue
		}
		if into != nil {
			if err := json.Unmarshal([]byte(cmp.Or(child.Manifest, "{}")), into); err != nil {
				o.t.Fatalf("%s %s does not fit %T: %v", kind, name, into, err)
			}
		}
		return child
	}
	o.t.Fatalf("the result has no %s %s, only %q", kind, name, others)
	return nil
}

// Task finds the action with this key, and ends the test if there is none.
func (o Outcome) Task(key string) *rehook.Task {
	o.t.Helper()
	var others []string
	for _, task := range o.Tasks {
		if task.Key == key {
			return task
		}
		others = append(others, task.Key)
	}
	o.t.Fatalf("the result has no action %s, only %q", key, others)
	return nil
}

func toJSON(t testing.TB, value any) string {
	t.Helper()
	switch value := value.(type) {
	case nil:
		return "{}"
	case string:
		return value
	}
	text, err := rehook.Marshal(value)
	if err != nil {
		t.Fatalf("the scenario has a value with no JSON form: %v", err)
	}
	return text
}
