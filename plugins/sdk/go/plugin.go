// Package rehook is for writing rehook plugins in Go. A plugin is a package main that calls [Register] in init.
//
// Its hooks also run natively, through [rehook.dev/sdk/rehooktest]. [log/slog], [log] and standard output write to the
// host's log.
package rehook

import "fmt"

// A Hook says what is desired for one parent. An error is retried with backoff, unless it is [Permanent].
type Hook func(seen *Observed, wanted *Desired) error

// A Plugin is a set of hooks. Each call runs in a fresh instance, so no variable outlives it.
type Plugin struct {
	// Describe says what the plugin serves and needs. It runs once for each module and config, and cannot read the
	// cluster. An error refuses that config.
	Describe func(plugin *Descriptor) error
	// Reconcile runs when the parent, a child or anything else that the last call read has changed. On success the
	// host applies the children stage by stage, and then prunes those that were left out.
	Reconcile Hook
	// Finalize is optional. It runs in place of Reconcile for a parent that is being deleted, if its [ParentKind]
	// asks for that. While it calls [Desired.Wait], its children are applied and nothing is removed. Once it does not,
	// the host removes all children and lets the parent go. It runs again as they go, and must not wait again.
	Finalize Hook
	// Validate is optional. It judges a request for a kind in [Descriptor.Validates], before anything is stored. It can
	// read the config and look objects up, but has no children.
	Validate ValidateHook
	// Mutate is optional. It changes an object of a kind in [Descriptor.Mutates], before the server checks it.
	Mutate MutateHook
	// Convert is optional. It converts an object between the hub and one of a [CRD]'s ConvertedVersions.
	Convert ConvertHook
}

var registered Plugin

// Register makes these hooks the module's. Call it in init, since main never runs.
func Register(plugin Plugin) {
	registered = plugin
}

// Host answers a hook's reads. Plugins have no use for it: it is how package rehooktest stands in for the real host.
// It gains methods as the contract grows, so it, Run and Describe are outside the compatibility promise.
// Objects are JSON. An empty string or a nil result means that there is none.
type Host interface {
	Parent() string
	Config() string
	ServerVersion() string
	UnixTime() int64
	Children() []ObservedChild
	Child(target Ref) *ObservedChild

	Get(target Ref) (string, error)
	List(query Query) ([]string, error)
	FindKind(apiVersion, kind string) (*ServedKind, error)
	RunFunction(image, resourceList string) (FunctionOutput, error)

	Digest(of *Artifact) (string, error)
	Manifest(of *Artifact) (string, error)
	Layer(of *Artifact, digest string) ([]byte, error)
	File(of *Artifact, layer, path string) ([]byte, error)

	Resolve(in *Repository, reference string) (string, error)
	Refs(in *Repository) (map[string]string, error)
	History(in *Repository, commit, path string, limit uint32) ([]Commit, error)
	Tree(in *Repository, commit, path string) ([]TreeEntry, error)
	Files(in *Repository, commit, path string) ([]File, error)

	HTTP(request *HTTPRequest) (HTTPResponse, error)
	Outcome(key string) (Outcome, error)
}

// Run calls a hook as the module does. What the hook reported outlives a failure; its children, pushes and
// actions do not.
func Run(hook Hook, host Host) (*Desired, *Problem) {
	wanted := &Desired{Labels: map[string]string{}, Annotations: map[string]string{}}
	err := hook(&Observed{host: host}, wanted)
	if wanted.Status != nil {
		wanted.status = wanted.encode("a status", wanted.Status)
	}
	if err == nil {
		err = wanted.unwritable
	}
	if err == nil {
		return wanted, nil
	}
	wanted.Children, wanted.Pushes, wanted.Tasks = nil, nil, nil
	return wanted, problemOf(err)
}

// Describe calls a describe hook as the module does, with a config in JSON.
func Describe(hook func(*Descriptor) error, config string) (*Descriptor, error) {
	plugin := &Descriptor{config: config}
	if err := hook(plugin); err != nil {
		return nil, err
	}
	if plugin.invalid != nil {
		return nil, fmt.Errorf("fix the plugin: %w", plugin.invalid)
	}
	return plugin, nil
}
