package helm

import (
	"fmt"
	"slices"

	rehook "rehook.dev/sdk"
)

// finalize runs the pre-delete hooks, has the ordinary objects removed, and runs the post-delete hooks.
func (p Plugin) finalize(seen *rehook.Observed, wanted *rehook.Desired) error {
	r, err := p.open(seen, wanted)
	if err != nil {
		return err
	}
	current, isKnown := r.storedState()
	if !isKnown {
		return nil
	}
	// Nothing can be made in a namespace that is being deleted.
	var namespace struct{ Metadata rehook.Metadata }
	if _, err := seen.Get(namespaces.Named(r.parent.Namespace), &namespace); err != nil || !namespace.Metadata.DeletionTimestamp.IsZero() {
		return err
	}
	if current.Event != deletion {
		current.Event, current.Done, current.Complete = deletion, nil, false
	}
	var objects []Object
	if err = r.prepare(false); err == nil {
		objects, err = r.render(current)
	}
	if err != nil {
		return fmt.Errorf("the chart's delete hooks wait until the values are corrected: %w", err)
	}
	hooks, _ := split(objects)
	before, after := stepsOf(hooks, "pre-", current), stepsOf(hooks, "post-", current)
	if r.advance(&current, slices.Concat(before, after)); current.Complete {
		return nil
	}

	r.saveState(current)
	r.addLedger()
	if slices.ContainsFunc(before, func(step step) bool { return !current.isDone(step) }) {
		r.addSteps(current, before, 1)
		wanted.Wait("PreDeleteHooks", "the chart's pre-delete hooks have not finished")
		return nil
	}
	if len(r.ordinaryChildren()) == 0 {
		r.addSteps(current, after, ordinaryStage+1)
	} else {
		r.lookedUp = nil
		r.keepOthers(current, hooks)
		wanted.PruneWhileWaiting, wanted.AllowEmpty = true, true
	}
	wanted.Wait("PostDeleteHooks", "the chart's post-delete hooks have not finished")
	return nil
}
