package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rehook.dev/helm/chart"
	rehook "rehook.dev/sdk"
)

// runAnnotation says which step of which revision a hook's object is for.
const runAnnotation = "helm.rehook.dev/run"

// A step is one hook, at one of its events.
type step struct {
	Object
	id, run string
}

// stepsOf gives the hooks before or after a revision, by weight and then by name.
func stepsOf(hooks []Object, when string, s state) (steps []step) {
	name := when + string(s.Event)
	for _, hook := range hooks {
		if slices.Contains(hook.Events(), name) {
			steps = append(steps, step{hook, rehook.ShortHash([]any{name, hook.Ref()})[:8], fmt.Sprint(name, "-", s.Revision)})
		}
	}
	weight := func(s step) int {
		number, _ := strconv.Atoi(s.Annotation("helm.sh/hook-weight"))
		return number
	}
	slices.SortStableFunc(steps, func(a, b step) int {
		return cmp.Or(cmp.Compare(weight(a), weight(b)), strings.Compare(a.Ref().Name, b.Ref().Name))
	})
	return steps
}

func goesOnSuccess(hook Object) bool {
	hasTTL := hook.Is("Job") && chart.At[any](hook.Manifest, "spec", "ttlSecondsAfterFinished") != nil
	return hasTTL || slices.Contains(hook.Listed("helm.sh/hook-delete-policy"), "hook-succeeded")
}

func (s state) isDone(step step) bool {
	return s.Complete || slices.Contains(s.Done, step.id)
}

// advance notes the steps that have finished, in order. The host stores that before it removes any.
func (r *release) advance(s *state, steps []step) {
	for _, step := range steps {
		if !s.isDone(step) {
			if r.progressOf(step).State != rehook.Ready {
				return
			}
			s.Done = append(s.Done, step.id)
		}
	}
	s.Done, s.Complete = nil, true
}

func (r *release) progressOf(step step) rehook.Readiness {
	child := r.seen.Child(step.Ref())
	var pod struct{ Status struct{ Phase string } }
	switch {
	case annotationsOf(child)[runAnnotation] != step.run:
		return rehook.Readiness{State: rehook.Pending, Why: "the hook has not started"}
	case !step.Is("Job", "Pod"):
		return rehook.Readiness{State: rehook.Ready}
	case child.Readiness.State == rehook.Failed:
		return rehook.Readiness{State: rehook.Failed, Why: child.Readiness.Why + "; delete it to run the hook again"}
	case step.Is("Pod") && (child.Decode(&pod) != nil || pod.Status.Phase != "Succeeded"):
		return rehook.Readiness{State: rehook.Pending, Why: "it has not finished"}
	}
	return child.Readiness
}

// addSteps adds those that are still to do. An object that serves two steps is there for the first.
func (r *release) addSteps(s state, steps []step, firstStage uint32) {
	for i, step := range steps {
		if s.isDone(step) || r.isListed(step.Ref()) {
			continue
		}
		// Helm does not mark its hooks' objects, so `rehook adopt` never sees those of a release that was taken over.
		found, isChild, _ := r.get(step.Ref())
		object, runs, isHelms := step.stamped(), step.Is("Job", "Pod"), !isChild && found.Annotation("helm.sh/hook") != ""
		if isHelms && runs {
			// The host replaces only its own, so this is first taken as it is.
			object.Manifest["spec"] = found.Manifest["spec"]
			delete(ensure(object.Manifest, "metadata", "annotations"), runAnnotation)
		}
		child := r.apply(object)
		child.Adopt = isHelms
		child.Stage, child.Readiness = firstStage+uint32(i), r.progressOf(step)
		if isKept(step.Object) || (!runs && !goesOnSuccess(step.Object)) {
			// Helm leaves it too, and it may have the password of a volume that stays.
			child.Disposal = rehook.Retain
		} else {
			child.Recreate = runs
		}
	}
}

// stamped changes what cannot be changed in a Job or a Pod, so that the host makes it again for each run.
func (s step) stamped() Object {
	manifest := chart.Copy(s.Manifest)
	ensure(manifest, "metadata", "annotations")[runAnnotation] = s.run
	if s.Is("Job") {
		ensure(manifest, "spec", "template", "metadata", "annotations")[runAnnotation] = s.run
		// It must not vanish before its end is on record.
		delete(ensure(manifest, "spec"), "ttlSecondsAfterFinished")
	} else if containers := chart.At[[]any](manifest, "spec", "containers"); s.Is("Pod") && len(containers) > 0 {
		if first := chart.At[chart.Table](containers[0]); first != nil {
			first["env"] = append(chart.At[[]any](first, "env"), chart.Table{"name": "HELM_HOOK_RUN", "value": s.run})
		}
	}
	return Object{Manifest: manifest, Source: s.Source}
}

func ensure(table chart.Table, keys ...string) chart.Table {
	for _, key := range keys {
		if chart.At[chart.Table](table, key) == nil {
			table[key] = chart.Table{}
		}
		table = table[key].(chart.Table)
	}
	return table
}
