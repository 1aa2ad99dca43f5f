package rehook

import (
	"errors"
	"fmt"
)

// A Descriptor is what a plugin says of itself. rehook install shows it to the operator, and makes the plugin's RBAC
// from it.
type Descriptor struct {
	// Name, a DNS label, is the Plugin's default name. Both are required.
	Name, Version string
	// ConfigSchema is what the Plugin's spec.config must fit. [Descriptor.Config] derives it.
	ConfigSchema Schema
	// Manifests are for install to apply. Allowed are CRDs, Namespaces, unaggregated ClusterRoles, and
	// ValidatingAdmissionPolicies (with bindings) on the plugin's own kinds.
	Manifests []any
	// Secrets asks to log in with Secrets, or to see their data.
	Secrets SecretAccess
	// CrossNamespace asks that a namespaced parent may reach other namespaces, and have cluster-scoped children.
	CrossNamespace bool
	// Registries and GitHosts may be read from. Each is host, host:port, *.domain or *.
	Registries, GitHosts []string
	// GitPush asks to push to the GitHosts.
	GitPush bool
	// HTTPHosts may be read from, and HTTPActionHosts may be sent actions. They are named as Registries are.
	HTTPHosts, HTTPActionHosts []string
	// Exec asks to run commands in Pods, and Eviction to evict them. Each brings the RBAC that it needs.
	Exec, Eviction PodReach
	// SendSecrets asks to give Secrets' values to servers and commands, in the body or the input of an action.
	SendSecrets bool
	// AnyLogin asks to log in with any Secret that a parent names, even one that is not marked for the host.
	// Only for a kind whose author can read the Secrets of its namespace anyway.
	AnyLogin bool

	// These are filled by the methods.
	Parents              []*ParentKind
	Requests             []*Access
	Validating, Mutating []*Webhook

	config  string
	invalid error
}

// SecretAccess is how much of a Secret a plugin may know.
type SecretAccess int

const (
	// UseSecrets lets the host generate Secrets and log in with them. The hook sees only certificates and public keys.
	UseSecrets SecretAccess = iota + 1
	// ReadSecrets shows the hook their data too.
	ReadSecrets
)

// PodReach is which Pods commands and evictions reach.
type PodReach int

const (
	// PodsOfChildren are the parent's children, or controlled by a built-in workload among them.
	PodsOfChildren PodReach = iota + 1
	// PodsOfPlugin adds those under the children of the plugin's other parents, in the same namespace.
	PodsOfPlugin
	// AnyPod is any that the plugin's rights cover.
	AnyPod
)

// A ParentKind is a kind that the hooks run for.
type ParentKind struct {
	Kind Kind
	// Finalize holds each parent until the Finalize hook has finished with it.
	Finalize bool
	// Attach is for a kind with a controller of its own: the host leaves its status alone, and reports by events.
	Attach bool
	// Selector limits an attached kind to the objects that match this label selector.
	Selector string
}

// A Webhook is an admission hook for one kind. One for a kind that the plugin's CRDs do not define is a grant, and
// needs a selector.
type Webhook struct {
	Kind Kind
	// Operations are those that it runs for. Empty means create and update.
	Operations []Operation
	// Selector and NamespaceSelector limit it to the objects and the namespaces that match these label selectors.
	Selector, NamespaceSelector string
	// FailClosed refuses requests while the hook fails or the host is down. That is always so for the plugin's own kinds.
	FailClosed bool
}

// An Access is a request for rights.
type Access struct {
	// One of these four says what it is for.
	Manages, ContributesTo, Reads *Kind
	Rule                          *Rule

	Namespaces []string // Only in these. Empty means all.
	Names      []string // Only these objects. Kubernetes cannot limit create by name, so this is not for children.
	Optional   bool     // The plugin may start on a cluster that does not serve the kind.
	RevealData bool     // The hook sees the data of the Secrets that this covers, with no ReadSecrets for the rest.
}

// A Rule is an RBAC rule.
type Rule struct {
	APIGroups, Resources, Verbs []string
}

// Config declares the type of the Plugin's spec.config, with the tags of a [CRD], and reads it into that pointer.
func (d *Descriptor) Config(into any) error {
	schema, err := schemaOf(into)
	if err != nil {
		return fmt.Errorf("fix the plugin: its config: %w", err)
	}
	d.ConfigSchema = schema
	return decodeConfig(d.config, into)
}

// ServesCRD installs a CRD, with the status that the host writes, and runs the hooks for each of its objects.
func (d *Descriptor) ServesCRD(crd CRD) *ParentKind {
	d.addCRD(crd, true)
	return d.Serves(crd.Kind)
}

// Serves runs the hooks for each object of a kind that is defined elsewhere.
func (d *Descriptor) Serves(kind Kind) *ParentKind {
	return add(&d.Parents, &ParentKind{Kind: kind})
}

// Validates runs the Validate hook on requests for this kind.
func (d *Descriptor) Validates(kind Kind) *Webhook {
	return add(&d.Validating, &Webhook{Kind: kind})
}

// Mutates runs the Mutate hook on requests for this kind.
func (d *Descriptor) Mutates(kind Kind) *Webhook {
	return add(&d.Mutating, &Webhook{Kind: kind})
}

// AddCRD installs the CRD of a kind that the hooks do not run for. Rights on it are asked for separately.
func (d *Descriptor) AddCRD(crd CRD) {
	d.addCRD(crd, false)
}

// Manages asks to create, change and delete children of this kind.
func (d *Descriptor) Manages(kind Kind) *Access {
	return add(&d.Requests, &Access{Manages: &kind})
}

// ContributesTo asks to contribute fields to objects of this kind.
func (d *Descriptor) ContributesTo(kind Kind) *Access {
	return add(&d.Requests, &Access{ContributesTo: &kind})
}

// Reads asks to look up objects of this kind.
func (d *Descriptor) Reads(kind Kind) *Access {
	return add(&d.Requests, &Access{Reads: &kind})
}

// RequestRule asks for any other RBAC rule, such as bind or a wildcard.
func (d *Descriptor) RequestRule(rule Rule) *Access {
	return add(&d.Requests, &Access{Rule: &rule})
}

func (d *Descriptor) addCRD(crd CRD, isParent bool) {
	manifest, err := crd.manifest(isParent)
	if err != nil {
		d.invalid = errors.Join(d.invalid, fmt.Errorf("the CRD of %s: %w", crd.Kind.Kind, err))
	}
	d.Manifests = append(d.Manifests, manifest)
}

func add[T any](list *[]T, item T) T {
	*list = append(*list, item)
	return item
}
