package rehook

import (
	"encoding/json"
	"fmt"
)

// A ValidateHook judges a request. It is allowed unless the hook refuses it, or fails.
type ValidateHook func(seen *Observed, review *Review) error

// A MutateHook changes the object of a request in place. That is plain JSON, so fields that the plugin does not know
// stay as they are. Its numbers are [json.Number], since a float64 cannot hold every int64.
type MutateHook func(seen *Observed, review *Review, object map[string]any) error

// An Operation is what a request does to an object.
type Operation string

const (
	CreateOperation Operation = "create"
	UpdateOperation Operation = "update"
	DeleteOperation Operation = "delete"
)

// A User is who makes a request.
type User struct {
	Username string              `json:"username"` // Such as system:serviceaccount:team:deployer.
	UID      string              `json:"uid"`      // Empty if the server knows none.
	Groups   []string            `json:"groups"`
	Extra    map[string][]string `json:"extra"` // What else the login tells.
}

// A Review is one request that the API server has yet to carry out.
type Review struct {
	seen *Observed
	host ReviewHost
}

// Operation is what the request does.
func (r *Review) Operation() Operation {
	return r.host.Operation()
}

// Object reads the object as it would be stored, or the one that is to be deleted, as [Observed.Parent] does.
func (r *Review) Object(into any) error {
	return r.seen.Parent(into)
}

// OldObject reads the object as it is stored. It is not found if it is new.
func (r *Review) OldObject(into any) (found bool, err error) {
	object := r.host.OldObject()
	if object == "" {
		return false, nil
	}
	if err := decodeInput(object, into); err != nil {
		return true, Permanent("InvalidObject", "correct %s: %v", nameOf(object), err)
	}
	return true, nil
}

// User is who asks.
func (r *Review) User() User {
	var user User
	_ = json.Unmarshal([]byte(r.host.User()), &user) // The parts that do not fit are skipped.
	return user
}

// Refuse refuses the request, for a field such as spec.replicas, or for the whole object if that is empty.
func (r *Review) Refuse(field, format string, args ...any) {
	r.host.Refuse(field, fmt.Sprintf(format, args...))
}

// Warn shows a warning to whoever asks.
func (r *Review) Warn(format string, args ...any) {
	r.host.Warn(fmt.Sprintf(format, args...))
}

// ReviewHost is as [Host], for the request under review. It, RunValidate and RunMutate are outside the compatibility
// promise.
type ReviewHost interface {
	Operation() Operation
	OldObject() string
	User() string
	Refuse(field, message string)
	Warn(message string)
}

// RunValidate calls a validate hook as the module does.
func RunValidate(hook ValidateHook, host Host, request ReviewHost) *Problem {
	if hook == nil {
		return missingHook("validate")
	}
	seen := &Observed{host: host}
	if err := hook(seen, &Review{seen, request}); err != nil {
		return problemOf(err)
	}
	return nil
}

// RunMutate calls a mutate hook as the module does, and gives the object's JSON.
func RunMutate(hook MutateHook, host Host, request ReviewHost) (string, *Problem) {
	if hook == nil {
		return "", missingHook("mutate")
	}
	seen := &Observed{host: host}
	return rewrite(seen, func(object map[string]any) (map[string]any, error) {
		return object, hook(seen, &Review{seen, request}, object)
	})
}

// rewrite gives the JSON of what a hook makes of the object under review.
func rewrite(seen *Observed, change func(map[string]any) (map[string]any, error)) (string, *Problem) {
	var object map[string]any
	if err := decodeExactly(seen.parentJSON(), &object); err != nil {
		return "", problemOf(err)
	}
	object, err := change(object)
	if err != nil {
		return "", problemOf(err)
	}
	text, err := Marshal(object)
	if err != nil {
		return "", problemOf(noJSONForm("an object", err))
	}
	return text, nil
}
