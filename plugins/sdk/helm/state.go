package helm

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/Masterminds/semver/v3"
)

// An annotation outlives a backup and a restore, and the copy in the status a `kubectl replace`.
const stateAnnotation = "helm.rehook.dev/release"

type event string

const (
	install  event = "install"
	upgrade  event = "upgrade"
	rollback event = "rollback"
	deletion event = "delete"
	// blocked is for a release whose objects exist, and are not its own yet.
	blocked event = "blocked"
)

// state is the latest revision of a release, and how far its hooks have come.
type state struct {
	// Release is NAMESPACE/NAME, so that a copy of the parent starts afresh.
	Release  string `json:"release"`
	Revision int    `json:"revision"`
	Event    event  `json:"event"`
	Version  string `json:"version"`
	// Inputs is a hash of the chart and the values.
	Inputs string `json:"inputs"`
	// Time is what templates know as now, so that they give the same each time.
	Time time.Time `json:"time"`
	// Done has the hooks that have finished, until all have.
	Done     []string `json:"done,omitempty"`
	Complete bool     `json:"complete,omitempty"`
}

func (r *release) storedState() (stored state, found bool) {
	err := json.Unmarshal([]byte(cmp.Or(r.parent.Annotations[stateAnnotation], r.recorded)), &stored)
	return stored, err == nil && stored.Release == r.parent.Namespace+"/"+r.parent.Name && stored.Event != blocked
}

func (r *release) newState(revision int, cause event) state {
	return state{
		Release: r.parent.Namespace + "/" + r.parent.Name, Revision: revision, Event: cause,
		Version: r.packed.Chart.Metadata.Version, Inputs: r.inputs, Time: r.seen.Now(),
	}
}

// following gives the state that the chart and the values call for now.
func (r *release) following(last state) state {
	before, badBefore := semver.NewVersion(last.Version)
	now, badNow := semver.NewVersion(r.packed.Chart.Metadata.Version)
	switch {
	case last.Inputs == r.inputs:
		return last
	case last.Event == install && !(last.Complete && len(r.ordinaryChildren()) > 0):
		return r.newState(last.Revision+1, install)
	case badBefore == nil && badNow == nil && now.LessThan(before):
		return r.newState(last.Revision+1, rollback)
	}
	return r.newState(last.Revision+1, upgrade)
}

func (r *release) saveState(s state) {
	text, _ := json.Marshal(s)
	r.wanted.Annotations[stateAnnotation] = string(text)
}
