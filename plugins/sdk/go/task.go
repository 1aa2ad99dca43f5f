package rehook

import "time"

// A Task is one of the result's actions: something that the host does once for its key. Set its fields to say how.
//
// A parent's actions run one at a time: by stage, and then in the order given. Each waits until the children of its
// stage are ready and the action before it has succeeded. Later stages, pruning and the end of Finalize wait for it.
type Task struct {
	// These are set by the method of [Desired] that added it. One of Send, Exec and Evict is not nil.
	Key   string
	Send  *Send
	Exec  *Exec
	Evict *Evict

	Stage uint32
	// Destructive makes it wait for an approval, if a swap is to blame for it.
	Destructive bool
	// AtMostOnce tries it again only if it certainly had no effect.
	AtMostOnce bool
	// RepeatEvery runs it again at this interval after a success, to repair drift. Only a new outcome is recorded.
	RepeatEvery time.Duration
	// TimeLimit is for one attempt. A minute, if zero.
	TimeLimit time.Duration
	// HideOutput keeps the output off the parent. That is always so if it is given a Secret's value.
	HideOutput bool
	// AcceptCodes are HTTP statuses or exit codes that count as a success too, such as 404 for a deletion.
	AcceptCodes []uint32
	// Namespace is the Pod's, if that is not the parent's.
	Namespace string
}

// Send records a call of [Desired.Send].
type Send struct {
	Method string
	Target *HTTPRequest
	Body   []Piece
}

// Exec records a call of [Desired.Exec].
type Exec struct {
	Pod, Container string
	Command        []string
	Input          []Piece
}

// Evict records a call of [Desired.Evict].
type Evict struct {
	Pod, UID string
}

// Send adds an HTTP request to the result. 2xx and 303 are successes, and no redirect is followed.
func (d *Desired) Send(key, method string, target *HTTPRequest, body ...Piece) *Task {
	return add(&d.Tasks, &Task{Key: key, Send: &Send{method, target, body}})
}

// Exec adds a command to run in a Pod, with no shell. An empty container is the Pod's only one.
func (d *Desired) Exec(key, pod, container string, command []string, input ...Piece) *Task {
	return add(&d.Tasks, &Task{Key: key, Exec: &Exec{pod, container, command, input}})
}

// Evict adds the eviction of a Pod, as its disruption budgets allow. One that has gone counts as evicted, and so does
// one whose name has passed to another UID.
func (d *Desired) Evict(key, pod, uid string) *Task {
	return add(&d.Tasks, &Task{Key: key, Evict: &Evict{pod, uid}})
}

// An Outcome is what the host has on record for an action's key. See [Observed.Outcome].
type Outcome struct {
	Progress Progress
	// Code is the HTTP status or the exit code, if there was one.
	Code *uint32
	// Output is the reply's body or the standard output. It is nil if that is hidden, over 8 KiB or no text.
	Output *string
	// Message says why it did not succeed.
	Message string
	// Time is when it got this far.
	Time time.Time
}

// Progress is how far an action has got.
type Progress string

const (
	ActionNotStarted Progress = ""
	ActionRunning    Progress = "running"
	ActionSucceeded  Progress = "succeeded"
	ActionFailed     Progress = "failed"  // Its last attempt did.
	ActionUnknown    Progress = "unknown" // It was started, and the host never learnt how it ended.
)
