package rehooktest

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	rehook "rehook.dev/sdk"
)

// A Request is what is asked about a scenario's parent. In the zero value, nobody in particular creates it.
type Request struct {
	// Operation, if empty, is an update if there is an OldObject, and else a create.
	Operation rehook.Operation
	// OldObject is the object as it is stored. For a delete, it is the parent unless told.
	OldObject any
	User      rehook.User
}

// A Refusal is one call of [rehook.Review.Refuse].
type Refusal struct {
	Field, Message string
}

// An Admission is what an admission hook answered. The request is allowed if it has no refusal and no failure.
type Admission struct {
	Refusals []Refusal
	Warnings []string
	// Object is as the hook left it, with numbers as [json.Number]. It is nil after a failure.
	Object map[string]any
	// Failure is nil if the hook succeeded.
	Failure *rehook.Problem
}

// Validate calls a validate hook on the parent.
func (s Scenario) Validate(t testing.TB, hook rehook.ValidateHook, request Request) Admission {
	t.Helper()
	host := newHost(t, s)
	review := newReview(host, request)
	if review.Failure = rehook.RunValidate(hook, host, review); review.Failure == nil {
		review.Object = plain(t, host.Parent())
	}
	return review.Admission
}

// Mutate calls a mutate hook on the parent.
func (s Scenario) Mutate(t testing.TB, hook rehook.MutateHook, request Request) Admission {
	t.Helper()
	host := newHost(t, s)
	review := newReview(host, request)
	object, failure := rehook.RunMutate(hook, host, review)
	if review.Failure = failure; failure == nil {
		review.Object = plain(t, object)
	}
	return review.Admission
}

// Convert calls a convert hook on the parent, towards a version such as v1. Numbers are [json.Number].
func (s Scenario) Convert(t testing.TB, hook rehook.ConvertHook, version string) (map[string]any, error) {
	t.Helper()
	host := newHost(t, s)
	wanted := conversion(group(host.parent.ref.APIVersion) + "/" + version)
	text, failure := rehook.RunConvert(hook, host, wanted)
	if failure != nil {
		return nil, failure
	}
	object := plain(t, text)
	object["apiVersion"] = wanted.APIVersion()
	return object, nil
}

func plain(t testing.TB, text string) map[string]any {
	t.Helper()
	var object map[string]any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil || object == nil {
		t.Fatalf("%s is not an object", text)
	}
	return object
}

// review answers a hook's questions from a request, and notes its verdict.
type review struct {
	Admission
	operation       rehook.Operation
	oldObject, user string
}

func newReview(h *host, request Request) *review {
	h.t.Helper()
	r := &review{operation: cmp.Or(request.Operation, rehook.CreateOperation), user: toJSON(h.t, request.User)}
	if request.OldObject != nil {
		r.operation, r.oldObject = cmp.Or(request.Operation, rehook.UpdateOperation), toJSON(h.t, request.OldObject)
	} else if r.operation == rehook.DeleteOperation {
		r.oldObject = h.Parent()
	}
	return r
}

func (r *review) Operation() rehook.Operation { return r.operation }
func (r *review) OldObject() string           { return r.oldObject }
func (r *review) User() string                { return r.user }
func (r *review) Warn(message string)         { r.Warnings = append(r.Warnings, message) }

func (r *review) Refuse(field, message string) {
	r.Refusals = append(r.Refusals, Refusal{field, message})
}

// conversion is the apiVersion that is wanted.
type conversion string

func (c conversion) APIVersion() string { return string(c) }

// Keep does nothing: keeping fields is the host's work, which rehook test covers.
func (conversion) Keep(string) {}
