package rehook

import (
	"fmt"
	"slices"
	"time"
)

// Desired is a hook's result. Nothing happens until the hook has returned and the host has validated all of it.
type Desired struct {
	// Status is the parent's status, with any conditions but no observedGeneration. Fields that are left out are
	// removed. If it is nil and the hook fails, they stay as they are.
	Status any
	// Labels and Annotations are set on the parent. Each is removed once a complete result leaves it out.
	Labels, Annotations map[string]string
	// AllowEmpty lets a result with no children prune. Without it that is refused, as it is more often a bug.
	AllowEmpty bool
	// PruneWhileWaiting says that the children are all there: those that are left out are removed though
	// the hook still waits.
	PruneWhileWaiting bool

	// The methods fill the rest, and tests read it.
	Children   []*Child
	Offered    []Ref
	Disposed   []Disposed
	Pushes     []*Push
	Tasks      []*Task
	Waiting    *Problem
	Conditions []Condition
	Events     []Event
	Delay      time.Duration

	status string
	// unwritable is for the first value that had no JSON form. It fails the call, so that no method returns an error.
	unwritable error
}

// A Condition is one of the parent's. The host adds the transition time and the generation.
type Condition struct {
	Type    string // Such as Healthy. Synced is the host's own, and is refused.
	Status  Truth
	Reason  string // One CamelCase word.
	Message string
}

// Truth is the status of a condition. The zero value counts as Unknown.
type Truth string

const (
	True    Truth = "True"
	False   Truth = "False"
	Unknown Truth = "Unknown"
)

// TruthOf gives True or False.
func TruthOf(holds bool) Truth {
	if holds {
		return True
	}
	return False
}

// An Event is a Kubernetes event.
type Event struct {
	Warning bool   // Or else Normal.
	Reason  string // One CamelCase word.
	Message string
	About   Ref // The parent, if it is the zero value.
}

// Disposed records a call of [Desired.Dispose].
type Disposed struct {
	Target Ref
	How    Disposal
}

// Apply adds a child to create or update, as the value is now: a type of k8s.io/api, or anything whose JSON has
// apiVersion, kind and metadata.name. The namespace defaults to the parent's. Nulls and its status are dropped.
func (d *Desired) Apply(manifest any) *Child {
	return add(&d.Children, &Child{Action: Apply, Manifest: d.encode("a child", manifest)})
}

// Keep leaves a child as it is, if it exists. Of its options, only the stage and readiness count.
func (d *Desired) Keep(target Ref) *Child {
	return add(&d.Children, &Child{Action: Keep, Kept: target})
}

// Contribute applies fields to an object that exists and is never created or deleted. They are released once they are
// left out. Of its options, only the stage, readiness and events count.
//
// Prefer a map to a struct, whose fields without omitempty would be contributed too.
func (d *Desired) Contribute(manifest any) *Child {
	return add(&d.Children, &Child{Action: Contribute, Manifest: d.encode("a contribution", manifest)})
}

// Offer leaves a child as it is, but gives up control, so that another parent can adopt it with no gap.
func (d *Desired) Offer(target Ref) {
	d.Offered = append(d.Offered, target)
}

// Dispose overrides the disposal of a child that this result leaves out. For a Pod that is no child, use
// [Desired.Evict].
func (d *Desired) Dispose(target Ref, how Disposal) {
	d.Disposed = append(d.Disposed, Disposed{target, how})
}

// Push starts an atomic push, which the host makes before it writes any child. Return it only while the refs that were
// read show that it is still needed: once it has moved a ref, the hook runs again.
func (d *Desired) Push(target *Repository) *Push {
	return add(&d.Pushes, &Push{Repository: target})
}

// Wait marks the result as incomplete: its children are applied, nothing is pruned, and Synced says why. The first
// cause is the one that is reported.
func (d *Desired) Wait(reason, format string, args ...any) {
	if d.Waiting == nil {
		d.Waiting = &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
}

// SetCondition replaces any earlier condition of that type. If Ready is not set, it follows the children.
func (d *Desired) SetCondition(condition Condition) {
	if i := slices.IndexFunc(d.Conditions, func(c Condition) bool { return c.Type == condition.Type }); i >= 0 {
		d.Conditions[i] = condition
	} else {
		d.Conditions = append(d.Conditions, condition)
	}
}

// Emit emits an event, unless the call before this one returned the same.
func (d *Desired) Emit(event Event) {
	d.Events = append(d.Events, event)
}

// RunAgainAfter runs the hook again even if nothing changes, after a second at least. The shortest request wins.
func (d *Desired) RunAgainAfter(delay time.Duration) {
	if delay = max(delay, time.Second); d.Delay == 0 || delay < d.Delay {
		d.Delay = delay
	}
}

func (d *Desired) encode(what string, value any) string {
	text, err := marshalUnsorted(value)
	if err != nil && d.unwritable == nil {
		d.unwritable = noJSONForm(what, err)
	}
	return text
}
