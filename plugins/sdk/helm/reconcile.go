package helm

import (
	"slices"

	"rehook.dev/helm/engine"
	rehook "rehook.dev/sdk"
)

// Stage 0 is the ledger's. Each hook has a stage of its own, before or after this one, whose number never changes.
const ordinaryStage = 1000

func (p Plugin) reconcile(seen *rehook.Observed, wanted *rehook.Desired) error {
	r, err := p.open(seen, wanted)
	if err != nil {
		return err
	}
	last, isKnown := r.storedState()
	if err := r.prepare(!isKnown || last.Inputs != r.inputs); err != nil {
		return err
	}
	current := r.following(last)
	if !isKnown {
		current = r.firstState(last.Event == blocked)
	}
	objects, err := r.render(current)
	if err != nil {
		return err
	}
	if !isKnown {
		if foreign, err := r.foreign(objects); err != nil {
			return err
		} else if len(foreign) > 0 {
			return r.awaitTakeover(foreign)
		}
	}

	wanted.AllowEmpty = true
	r.addLedger()
	hooks, ordinary := split(objects)
	before, after := stepsOf(hooks, "pre-", current), stepsOf(hooks, "post-", current)
	r.advance(&current, slices.Concat(before, after))
	r.addSteps(current, before, 1)
	for _, object := range ordinary {
		// As in Helm, a hook does not wait for the Pods, which may need it to become ready.
		r.addOrdinary(object).ReadyWhenApplied = len(after) > 0 && !current.Complete
	}
	r.addSteps(current, after, ordinaryStage+1)
	r.keepOthers(current, hooks)

	r.saveState(current)
	about := r.chart.Metadata
	wanted.Status = Status{Chart: about.Name + "-" + about.Version, AppVersion: about.AppVersion, Revision: current.Revision, Record: wanted.Annotations[stateAnnotation]}
	return nil
}

// firstState takes a release that has its objects already for an installed one, on which no install hook may run.
func (r *release) firstState(wasBlocked bool) state {
	isOld := func(child rehook.ObservedChild) bool { return !wasBlocked || child.CreatedAtGeneration == nil }
	if slices.ContainsFunc(r.ordinaryChildren(), isOld) {
		taken := r.newState(1, upgrade)
		taken.Complete = true
		return taken
	}
	return r.newState(1, install)
}

// foreign gives the workloads and Services that exist, and that the host would refuse to take.
func (r *release) foreign(objects []Object) (foreign []Object, err error) {
	_, ordinary := split(objects)
	telling := slices.DeleteFunc(slices.Clone(ordinary), func(o Object) bool { return !o.Is("Service", "Deployment", "StatefulSet", "DaemonSet", "CronJob") })
	if len(telling) == 0 {
		telling = ordinary
	}
	for _, object := range telling {
		found, isChild, err := r.get(object.Ref())
		if err != nil {
			return nil, err
		} else if found.Manifest != nil && !isChild && found.Annotation(releasedBy) == "" && !object.Is("CustomResourceDefinition") {
			foreign = append(foreign, object)
		}
	}
	return foreign, nil
}

// awaitTakeover names all objects for `rehook adopt`, behind a stage that the host refuses. So nothing is made meanwhile.
func (r *release) awaitTakeover(foreign []Object) error {
	waiting := r.newState(1, blocked)
	r.seesOthers = true
	objects, err := r.render(waiting)
	_, ordinary := split(objects)
	for _, object := range ordinary {
		if child := r.addOrdinary(object); r.find(foreign, object.Ref()) >= 0 {
			child.Stage, child.Readiness = 0, rehook.Readiness{State: rehook.Pending, Why: "it has yet to be taken over"}
		}
	}
	for _, child := range r.seen.Children() {
		if r.find(ordinary, child.Ref) < 0 {
			r.keep(child.Ref).Stage = ordinaryStage
		}
	}
	r.saveState(state{Release: waiting.Release, Event: blocked})
	return err
}

func split(objects []Object) (hooks, ordinary []Object) {
	for _, object := range objects {
		if len(object.Events()) > 0 {
			hooks = append(hooks, object)
		} else {
			ordinary = append(ordinary, object)
		}
	}
	return hooks, ordinary
}

func isKept(object Object) bool {
	return slices.Contains(object.Listed("helm.sh/resource-policy"), "keep")
}

func (r *release) addOrdinary(object Object) *rehook.Child {
	child, ref := r.apply(object), object.Ref()
	child.Stage, child.KeepNulls = ordinaryStage, engine.Find(engine.BuiltIn, ref.APIVersion, ref.Kind) < 0
	child.Shared = object.Is("CustomResourceDefinition")
	if isKept(object) {
		child.Disposal = rehook.Retain
	} else if object.Is("PersistentVolumeClaim") {
		// As in Helm. It also makes a chart version that would leave the claim behind wait for an approval.
		child.Disposal = rehook.Delete
	}
	return child
}

// keepOthers spares the hooks of other events, and what the chart makes only while it is absent.
func (r *release) keepOthers(current state, hooks []Object) {
	spared := slices.Clone(r.lookedUp)
	for _, hook := range hooks {
		if !current.Complete || !goesOnSuccess(hook) {
			spared = append(spared, hook.Ref())
		}
	}
	for _, ref := range spared {
		if !r.isListed(ref) && r.seen.Child(ref) != nil {
			kept := r.keep(ref)
			kept.Stage, kept.ReadyWhenApplied = ordinaryStage, true
		}
	}
}

func (r *release) isListed(ref rehook.Ref) bool {
	return slices.ContainsFunc(r.listed, func(other rehook.Ref) bool { return r.isSame(other, ref) })
}

func (r *release) apply(object Object) *rehook.Child {
	r.listed = append(r.listed, object.Ref())
	return r.wanted.Apply(object.Manifest)
}

func (r *release) keep(ref rehook.Ref) *rehook.Child {
	r.listed = append(r.listed, ref)
	return r.wanted.Keep(ref)
}

// ordinaryChildren are those that are neither hooks nor the ledger.
func (r *release) ordinaryChildren() []rehook.ObservedChild {
	return slices.DeleteFunc(r.seen.Children(), func(child rehook.ObservedChild) bool {
		return r.isSame(child.Ref, r.ledgerRef()) || annotationsOf(&child)["helm.sh/hook"] != ""
	})
}

func annotationsOf(child *rehook.ObservedChild) map[string]string {
	var object struct{ Metadata rehook.Metadata }
	if child == nil || child.Decode(&object) != nil {
		return nil
	}
	return object.Metadata.Annotations
}
