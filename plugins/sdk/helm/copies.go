package helm

import (
	"cmp"
	"maps"

	"rehook.dev/helm/chart"
	rehook "rehook.dev/sdk"
)

// Many charts take their passwords from their own Secret, through lookup, and refuse to upgrade without it. So the
// ledger has a copy of each such Secret, which answers in its place if it is deleted.

// The ledger is a Secret too, and has 1 MiB for all of them.
const mostCopiedBytes = 64 << 10

func (r *release) copyKey(ref rehook.Ref) string {
	return cmp.Or(ref.Namespace, r.parent.Namespace) + "/" + ref.Name
}

// orCopy takes what a look-up of a Secret has found.
func (r *release) orCopy(ref rehook.Ref, found Object, isChild bool) Object {
	key := r.copyKey(ref)
	if data := chart.At[chart.Table](found.Manifest, "data"); isChild && !r.isSame(ref, r.ledgerRef()) {
		if text, _ := rehook.Marshal(data); len(data) > 0 && len(text) <= mostCopiedBytes {
			r.copies[key] = data
		}
	} else if data := r.ledger.Ledger.Copies[key]; found.Manifest == nil && data != nil {
		r.copies[key], r.lost[key] = data, ref
		metadata := chart.Table{"name": ref.Name, "namespace": cmp.Or(ref.Namespace, r.parent.Namespace)}
		found.Manifest = chart.Table{"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
	}
	return found
}

// withCopies renders again without those that the chart took for the real thing, and so did not make.
func (r *release) withCopies(render func() ([]Object, error)) ([]Object, error) {
	clear(r.lost)
	objects, err := render()
	maps.DeleteFunc(r.lost, func(_ string, ref rehook.Ref) bool { return r.find(objects, ref) >= 0 })
	if err != nil || len(r.lost) == 0 {
		return objects, err
	}
	for key := range r.lost {
		delete(r.ledger.Ledger.Copies, key)
		delete(r.copies, key)
	}
	return render()
}
