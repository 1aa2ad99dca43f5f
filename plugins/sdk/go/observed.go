package rehook

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Observed is the state of one parent, and the way to everything else that a hook may read.
//
// Nothing is fetched until it is asked for, and the hook runs again when something that it read changes. Methods
// decode into a pointer, as encoding/json does: to an [Object], a type of k8s.io/api, a map or a struct of your own.
type Observed struct {
	host     Host
	parent   string
	children *[]ObservedChild
}

// An ObservedChild is a live child.
type ObservedChild struct {
	// Ref has no namespace exactly if the kind is cluster-scoped.
	Ref Ref
	// Readiness is by the host's built-in rules.
	Readiness Readiness
	// CreatedAtGeneration is the parent's generation when it created the child, or nil if the child was there before.
	CreatedAtGeneration *int64
	// JSON fetches the object. See also [ObservedChild.Decode].
	JSON func() string
}

// Decode reads the live object.
func (c ObservedChild) Decode(into any) error {
	return decodeObject(c.JSON(), into)
}

// FunctionOutput is what a KRM function gave back.
type FunctionOutput struct {
	ResourceList string
	Log          string
}

// Parent reads the parent, with the defaults of its type. One that does not fit is a permanent failure.
func (o *Observed) Parent(into any) error {
	if err := decodeInput(o.parentJSON(), into); err != nil {
		return Permanent("InvalidParent", "correct %s: %v", nameOf(o.parentJSON()), err)
	}
	return nil
}

// ParentRef is the parent's identity. A plugin that serves several kinds chooses by its Kind.
func (o *Observed) ParentRef() Ref {
	return refOf(o.parentJSON())
}

func (o *Observed) parentJSON() string {
	if o.parent == "" {
		o.parent = o.host.Parent()
	}
	return o.parent
}

// Config reads the Plugin's spec.config, with the defaults of its type. One that does not fit is a permanent failure.
func (o *Observed) Config(into any) error {
	return decodeConfig(o.host.Config(), into)
}

// Children gives every live object that the parent owns, shares, offers or contributes to.
func (o *Observed) Children() []ObservedChild {
	if o.children == nil {
		o.children = new(o.host.Children())
	}
	return slices.Clone(*o.children)
}

// Child gives the child with this identity, or nil.
func (o *Observed) Child(target Ref) *ObservedChild {
	return o.host.Child(target)
}

// ServerVersion is the API server's version, such as v1.34.3.
func (o *Observed) ServerVersion() string {
	return o.host.ServerVersion()
}

// Now is the time, fixed for the call.
func (o *Observed) Now() time.Time {
	return time.Unix(o.host.UnixTime(), 0).UTC()
}

// Get looks up an object. It is not found if it does not exist, or if its kind is not served.
func (o *Observed) Get(target Ref, into any) (found bool, err error) {
	object, err := o.host.Get(target)
	if err != nil || object == "" {
		return false, err
	}
	return true, decodeObject(object, into)
}

// List looks up objects, and puts them in a slice, in order of namespace and name.
func (o *Observed) List(query Query, into any) error {
	target := reflect.TypeOf(into)
	if target == nil || target.Kind() != reflect.Pointer || target.Elem().Kind() != reflect.Slice {
		panic(fmt.Sprintf("cannot list into %T; pass a pointer to a slice", into))
	}
	objects, err := o.host.List(query)
	if err != nil {
		return err
	}
	reflect.ValueOf(into).Elem().SetZero()
	if err = json.Unmarshal([]byte("["+strings.Join(objects, ",")+"]"), into); err != nil {
		for _, object := range objects {
			if named := decodeObject(object, reflect.New(target.Elem().Elem()).Interface()); named != nil {
				return named
			}
		}
	}
	return err
}

// FindKind gives nil if the server does not serve this kind in this version. An empty kind stands for any.
// It needs no grant.
func (o *Observed) FindKind(apiVersion, kind string) (*ServedKind, error) {
	return o.host.FindKind(apiVersion, kind)
}

// Artifact names an OCI artifact: registry/repository:tag or registry/repository@digest. Nothing is fetched yet.
func (o *Observed) Artifact(reference string) *Artifact {
	return &Artifact{Reference: reference, host: o.host}
}

// Repository names a git repository, by its HTTPS or SSH address. Nothing is fetched yet.
func (o *Observed) Repository(url string) *Repository {
	return &Repository{URL: url, host: o.host}
}

// HTTP names a URL. Nothing is fetched yet.
func (o *Observed) HTTP(url string) *HTTPRequest {
	return &HTTPRequest{URL: url, Headers: map[string]string{}, host: o.host}
}

// Outcome gives what is on record for an action's key: the zero value, if none has been started.
func (o *Observed) Outcome(key string) (Outcome, error) {
	return o.host.Outcome(key)
}

// RunFunction runs a KRM function on a ResourceList, as YAML or JSON text. The hook starts again when the answer is
// in, so it must then give the same text.
//
// An error's reason is UnknownImage, FunctionFailed, LimitExceeded or Unavailable.
func (o *Observed) RunFunction(image, resourceList string) (FunctionOutput, error) {
	return o.host.RunFunction(image, resourceList)
}
