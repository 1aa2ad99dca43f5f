package rehook

import (
	"errors"
	"fmt"
)

// A Problem is something that went wrong, or that is being waited for. Every read's error is one.
//
// When a hook returns it, wrapped or not, it appears in the parent's Synced condition. Any other error has the reason
// HookFailed.
type Problem struct {
	// Reason is one CamelCase word for programs to match, such as SinkNotFound.
	Reason string
	// Message is the cause and the remedy, for people.
	Message string
	// Permanent means that the hook runs again only on a change to the module or to what it read, or at a resync.
	Permanent bool
}

func (p *Problem) Error() string { return p.Message }

// Retryable is a failure that may pass by itself.
func Retryable(reason, format string, args ...any) error {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Permanent is a failure that only a change of input can mend.
func Permanent(reason, format string, args ...any) error {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...), Permanent: true}
}

// ReasonOf gives the reason that the error would be reported with, or "" for nil.
func ReasonOf(err error) string {
	if err == nil {
		return ""
	}
	return problemOf(err).Reason
}

func problemOf(err error) *Problem {
	if inner, ok := errors.AsType[*Problem](err); ok {
		return &Problem{Reason: inner.Reason, Message: err.Error(), Permanent: inner.Permanent}
	}
	return &Problem{Reason: "HookFailed", Message: err.Error()}
}

func missingHook(name string) *Problem {
	return problemOf(Permanent("MissingHook", "`describe` asks for the hook `%s`; implement it", name))
}

func noJSONForm(what string, cause error) error {
	return Permanent("InvalidResult", "the plugin returned %s that has no JSON form: %v", what, cause)
}
