package helm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"text/template"
	"time"

	"rehook.dev/helm/chart"
	"rehook.dev/helm/engine"
	"rehook.dev/helm/random"
	rehook "rehook.dev/sdk"
)

// Helm's limit, which leaves charts room for their suffixes.
const longestName = 53

// A release is one call for one parent.
type release struct {
	Plugin
	seen   *rehook.Observed
	wanted *rehook.Desired
	parent rehook.Metadata
	config Config
	packed Packed
	// inputs is a hash of the chart and the values.
	inputs string

	chart  *chart.Chart
	values chart.Table
	engine *engine.Engine
	ledger *random.Session
	// lookedUp are the children that the chart has asked for by name.
	lookedUp []rehook.Ref
	// copies has the data of the Secrets among those, by NAMESPACE/NAME, and lost those that only the ledger has.
	copies map[string]chart.Table
	lost   map[string]rehook.Ref
	// recorded is the state in the parent's status.
	recorded string
	// listed are the children in the result so far.
	listed []rehook.Ref
	// seesOthers lets values be taken from objects that are not the release's, while nothing of it is applied.
	seesOthers bool
}

func (p Plugin) open(seen *rehook.Observed, wanted *rehook.Desired) (*release, error) {
	r := &release{Plugin: p, seen: seen, wanted: wanted, copies: map[string]chart.Table{}, lost: map[string]rehook.Ref{}}
	var parent struct {
		Metadata rehook.Metadata `json:"metadata"`
		Spec     json.RawMessage `json:"spec,omitempty"`
		Status   struct {
			Record string `json:"record,omitempty"`
		} `json:"status,omitzero"`
	}
	if err := cmp.Or(seen.Parent(&parent), seen.Config(&r.config), p.read("chart.json", &r.packed)); err != nil {
		return nil, err
	}
	r.parent, r.recorded = parent.Metadata, parent.Status.Record
	var err error
	if r.values, err = decodeValues(parent.Spec); err != nil {
		return nil, rehook.Permanent("InvalidValues", "the spec is no map of values: %v", err)
	}
	r.inputs = rehook.ShortHash([]any{r.packed.Digest, chart.Copy(r.values)})
	return r, nil
}

// prepare checks the values unless they have been rendered before.
func (r *release) prepare(areValuesNew bool) (err error) {
	if len(r.parent.Name) > longestName {
		return rehook.Permanent("InvalidParent", "a release's name has at most %d characters; choose a shorter one", longestName)
	}
	if r.chart, r.values, err = r.packed.Chart.Resolve(r.values); err == nil && areValuesNew {
		err = r.chart.Validate(r.values)
	}
	if err != nil {
		return rehook.Permanent("InvalidValues", "%v", err)
	}
	if r.engine, err = engine.Parse(r.chart); err != nil {
		return rehook.Permanent("RenderFailed", "%v", err)
	}
	return nil
}

// render gives the objects that the release is to have, without the chart's tests.
func (r *release) render(s state) ([]Object, error) {
	capabilities := engine.NewCapabilities(r.seen.ServerVersion(), r.isServed)
	if wanted := r.chart.Metadata.KubeVersion; wanted != "" && !chart.Fits(capabilities.KubeVersion.String(), wanted) {
		return nil, rehook.Permanent("RenderFailed", "the chart needs Kubernetes %s, and this is %s", wanted, capabilities.KubeVersion)
	}
	inputs := engine.Inputs{
		Values: r.values, Capabilities: capabilities,
		Release: engine.Release{
			Name: r.parent.Name, Namespace: r.parent.Namespace, Revision: s.Revision,
			// With the objects gone, a chart may refuse an upgrade for want of their passwords.
			IsUpgrade: s.Event == upgrade || s.Event == rollback,
		},
	}
	var err error
	if r.ledger, err = r.readLedger(); err != nil {
		return nil, err
	}
	r.ledger.Render = func(only string, functions func() template.FuncMap) ([]Object, error) {
		render := func() ([]Object, error) {
			return r.withOwnLookups(func(lookup lookupFunction) ([]Object, error) {
				inputs.Only, inputs.Functions = only, functions()
				inputs.Functions["lookup"], inputs.Functions["now"] = lookup, func() time.Time { return s.Time }
				return r.engine.Render(inputs)
			})
		}
		if only != "" {
			return render()
		}
		return r.withCopies(render)
	}
	objects, err := r.ledger.Run(fmt.Sprint(s.Inputs, "/", s.Revision, "/", s.Event))
	if read, isRead := errors.AsType[*rehook.Problem](err); isRead {
		return nil, &rehook.Problem{Reason: read.Reason, Message: err.Error(), Permanent: read.Permanent}
	} else if err != nil {
		return nil, rehook.Permanent("RenderFailed", "%v", err)
	}

	objects = slices.DeleteFunc(objects, Object.IsTest)
	allowed := r.config.allowed(&r.packed)
	for _, object := range objects {
		if metadata := chart.At[chart.Table](object.Manifest, "metadata"); metadata["name"] == nil && metadata["generateName"] != nil {
			metadata["name"] = fmt.Sprint(metadata["generateName"], rehook.ShortHash([]any{s.Release, s.Revision})[:5])
			delete(metadata, "generateName")
		}
		if err := r.check(object, allowed); err != nil {
			return nil, err
		}
	}
	if r.PostRender != nil {
		return r.PostRender(r.seen, objects)
	}
	return objects, nil
}

// check is stricter than the host, whose grants also have what the chart's roles hand on.
func (r *release) check(object Object, allowed []engine.Kind) error {
	ref := object.Ref()
	refuse := func(why, setting string) error {
		return rehook.Permanent("NotGranted", "%s: %s %s %s; change the values, or have the operator set the Plugin's %s", object.Source, ref.Kind, ref.Name, why, setting)
	}
	isNamespaced, err := r.isNamespaced(ref.APIVersion, ref.Kind)
	switch {
	case err != nil:
		return err
	case !isNamespaced && !r.config.ClusterScoped:
		return refuse("is cluster-scoped", "config.clusterScoped")
	case engine.Find(allowed, ref.APIVersion, ref.Kind) < 0:
		return refuse("is of a kind that the templates do not name", "config.extraKinds")
	case isNamespaced && !r.mayReach(ref.Namespace):
		return refuse("is in the namespace "+ref.Namespace, "config.otherNamespaces")
	}
	return nil
}

func (r *release) mayReach(namespace string) bool {
	return namespace == "" || namespace == r.parent.Namespace || slices.Contains(r.config.OtherNamespaces, namespace)
}

func decodeValues(spec json.RawMessage) (values chart.Table, err error) {
	// As in a values file, every number is a float.
	if len(spec) > 0 {
		err = json.Unmarshal(spec, &values)
	}
	return values, err
}
