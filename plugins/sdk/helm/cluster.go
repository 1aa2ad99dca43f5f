package helm

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
	rehook "rehook.dev/sdk"
)

const releasedBy = "rehook.dev/released-by"

type lookupFunction = func(apiVersion, kind, namespace, name string) (chart.Table, error)

func (r *release) isServed(apiVersion, kind string) (bool, error) {
	served, err := r.seen.FindKind(apiVersion, "")
	if served != nil && kind != "" {
		served, err = r.seen.FindKind(apiVersion, kind)
	}
	if rehook.ReasonOf(err) == "InvalidRequest" {
		return false, nil
	}
	return served != nil, err
}

func (r *release) isNamespaced(apiVersion, kind string) (bool, error) {
	if at := engine.Find(engine.BuiltIn, apiVersion, kind); at >= 0 {
		return !engine.BuiltIn[at].ClusterScoped, nil
	}
	served, err := r.seen.FindKind(apiVersion, kind)
	return served == nil || served.Namespaced, err
}

// isSame ignores the version, and takes no namespace for the parent's.
func (r *release) isSame(a, b rehook.Ref) bool {
	return a.Kind == b.Kind && a.Name == b.Name && engine.Group(a.APIVersion) == engine.Group(b.APIVersion) &&
		cmp.Or(a.Namespace, r.parent.Namespace) == cmp.Or(b.Namespace, r.parent.Namespace)
}

func (r *release) find(objects []Object, ref rehook.Ref) int {
	return slices.IndexFunc(objects, func(object Object) bool { return r.isSame(object.Ref(), ref) })
}

// get gives a nil manifest if there is none. A child is never behind the host's own writes, as a look-up may be.
func (r *release) get(ref rehook.Ref) (found Object, isChild bool, err error) {
	if child := r.seen.Child(ref); child != nil {
		return found, true, child.Decode(&found.Manifest)
	}
	_, err = r.seen.Get(ref, &found.Manifest)
	return found, false, err
}

// live gives an object only if it is this release's, or was. Values must not pick up someone else's password.
func (r *release) live(ref rehook.Ref) (Object, error) {
	if !r.mayReach(ref.Namespace) || (ref.Kind != "Secret" && !r.seesOthers && r.seen.Child(ref) == nil) {
		return Object{}, nil
	}
	found, isChild, err := r.get(ref)
	wasChild := strings.HasSuffix(found.Annotation(releasedBy), "/"+r.Kind.Kind+"/"+r.parent.Namespace+"/"+r.parent.Name)
	if isChild || wasChild || r.seesOthers || found.Annotation("meta.helm.sh/release-name") == r.parent.Name {
		return found, err
	}
	return Object{}, err
}

func (r *release) lookup(apiVersion, kind, namespace, name string) (chart.Table, error) {
	isNamespaced, err := r.isNamespaced(apiVersion, kind)
	if err != nil {
		return nil, err
	} else if isNamespaced && (!r.mayReach(namespace) || (namespace == "" && name == "")) {
		return nil, rehook.Permanent("NotGranted", "it looks up %s outside the release's namespace; change the values, or have the operator set the Plugin's config.otherNamespaces", kind)
	}
	if name == "" {
		items := []any{}
		err := r.seen.List(rehook.Query{APIVersion: apiVersion, Kind: kind, Namespace: namespace}, &items)
		return chart.Table{"apiVersion": apiVersion, "kind": kind + "List", "items": items}, err
	}
	ref := rehook.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
	found, isChild, err := r.get(ref)
	if isChild {
		r.lookedUp = append(r.lookedUp, ref)
	}
	if err == nil && apiVersion == "v1" && kind == "Secret" {
		found = r.orCopy(ref, found, isChild)
	}
	return chart.Copy(found.Manifest), err
}

// withOwnLookups renders again if the chart looked for a Secret or a ConfigMap that it is about to make. Otherwise a
// checksum would change as soon as that exists, and the new Pods would be replaced.
func (r *release) withOwnLookups(render func(lookupFunction) ([]Object, error)) ([]Object, error) {
	var missed []rehook.Ref
	first, err := render(func(apiVersion, kind, namespace, name string) (chart.Table, error) {
		found, err := r.lookup(apiVersion, kind, namespace, name)
		if len(found) == 0 {
			missed = append(missed, rehook.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name})
		}
		return found, err
	})
	coming := slices.DeleteFunc(slices.Clone(first), func(object Object) bool {
		isMissed := slices.ContainsFunc(missed, func(ref rehook.Ref) bool { return r.isSame(ref, object.Ref()) })
		return !isMissed || !object.Is("Secret", "ConfigMap")
	})
	if err != nil || len(coming) == 0 {
		return first, err
	}
	second, err := render(func(apiVersion, kind, namespace, name string) (chart.Table, error) {
		if at := r.find(coming, rehook.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}); at >= 0 {
			return asStored(coming[at]), nil
		}
		return r.lookup(apiVersion, kind, namespace, name)
	})
	// Some charts make an object only while it is absent.
	coming = slices.DeleteFunc(coming, func(object Object) bool { return r.find(second, object.Ref()) >= 0 })
	return append(coming, second...), err
}

func asStored(object Object) chart.Table {
	stored := chart.Copy(object.Manifest)
	data := chart.Copy(chart.At[chart.Table](stored, "data"))
	for key, value := range chart.At[chart.Table](stored, "stringData") {
		data[key] = base64.StdEncoding.EncodeToString([]byte(chart.At[string](value)))
	}
	delete(stored, "stringData")
	stored["data"] = data
	return stored
}
