package tests

import (
	"encoding/json"
	"testing"

	rehook "rehook.dev/sdk"
	"rehook.dev/sdk/rehooktest"
)

type oldShelf struct {
	Size  int `json:"size" minimum:"1"`
	Extra any `json:"extra,omitempty"`
}

type newShelf struct {
	Replicas int `json:"replicas"`
	Extra    any `json:"extra,omitempty"`
}

func shelf(version, fields string) string {
	return `{"apiVersion":"example.com/` + version + `","kind":"Shelf","metadata":{"generateName":"a-"}` + fields + `}`
}

func convertShelf(conversion *rehook.Conversion) error {
	toHub := func(old oldShelf) newShelf { return newShelf{old.Size, old.Extra} }
	fromHub := func(hub newShelf) oldShelf { return oldShelf{hub.Replicas, hub.Extra} }
	if err := rehook.ConvertSpec(conversion, "v1alpha1", toHub, fromHub); err != nil {
		return err
	}
	return rehook.ConvertStatus(conversion, "v1alpha1", toHub, fromHub)
}

func TestValidateSeesTheRequest(t *testing.T) {
	hook := func(_ *rehook.Observed, review *rehook.Review) error {
		var now, old rehook.Object[newShelf, struct{}]
		if err := review.Object(&now); err != nil {
			return err
		}
		found, err := review.OldObject(&old)
		review.Warn("%s by %q: %v %d", review.Operation(), review.User().Username, found, old.Spec.Replicas)
		review.Refuse("spec.replicas", "not %d", now.Spec.Replicas)
		return err
	}
	scenario := rehooktest.Scenario{Parent: shelf("v1", `,"spec":{"replicas":2}`)}
	for warning, request := range map[string]rehooktest.Request{
		`create by "": false 0`:   {},
		`update by "ann": true 3`: {OldObject: shelf("v1", `,"spec":{"replicas":3}`), User: rehook.User{Username: "ann"}},
		`delete by "": true 2`:    {Operation: rehook.DeleteOperation},
	} {
		answer := scenario.Validate(t, hook, request)
		equal(t, answer.Warnings, []string{warning})
		equal(t, answer.Refusals, []rehooktest.Refusal{{Field: "spec.replicas", Message: "not 2"}})
	}
}

func TestMutateLeavesOtherNumbersAsTheyAreWritten(t *testing.T) {
	numbers := `,"spec":[9007199254740993,1.0,1e-7]`
	hook := func(_ *rehook.Observed, _ *rehook.Review, target object) error {
		target["stamped"] = true
		return nil
	}
	answer := rehooktest.Scenario{Parent: shelf("v1", numbers)}.Mutate(t, hook, rehooktest.Request{})
	equal(t, must(rehook.Marshal(answer.Object)), shelf("v1", numbers+`,"stamped":true`))
}

func TestConversionGoesBothWays(t *testing.T) {
	for old, hub := range map[string]string{
		``: ``,
		`,"spec":{"extra":9007199254740993,"size":0}`: `,"spec":{"extra":9007199254740993,"replicas":0}`,
		`,"status":{"observedGeneration":-1}`:         `,"status":{"observedGeneration":-1}`,
		`,"status":{"conditions":[],"size":2}`:        `,"status":{"conditions":[],"replicas":2}`,
	} {
		up := must(rehooktest.Scenario{Parent: shelf("v1alpha1", old)}.Convert(t, convertShelf, "v1"))
		equal(t, must(rehook.Marshal(up)), shelf("v1", hub))
		down := must(rehooktest.Scenario{Parent: up}.Convert(t, convertShelf, "v1alpha1"))
		equal(t, must(rehook.Marshal(down)), shelf("v1alpha1", old))
	}
	_, err := rehooktest.Scenario{Parent: shelf("v1alpha1", `,"spec":{}`)}.Convert(t, convertShelf, "v1")
	equal(t, err, rehook.Permanent("InvalidObject", "spec.size: it is required"))
}

func TestAMissingHookFailsForGood(t *testing.T) {
	_, err := rehooktest.Scenario{}.Convert(t, nil, "v1")
	equal(t, err, rehook.Permanent("MissingHook", "`describe` asks for the hook `convert`; implement it"))
	equal(t, rehooktest.Scenario{}.Validate(t, nil, rehooktest.Request{}).Failure.Reason, "MissingHook")
	equal(t, rehooktest.Scenario{}.Mutate(t, nil, rehooktest.Request{}).Failure.Reason, "MissingHook")
}

func TestOnlyTheHubIsStored(t *testing.T) {
	old := rehook.CRD{Kind: rehook.Kind{APIVersion: "example.com/v1alpha1"}, Spec: oldShelf{}}
	kind := rehook.Kind{APIVersion: "example.com/v1", Kind: "Shelf", Plural: "shelves"}
	plugin := must(rehooktest.Describe(t, func(plugin *rehook.Descriptor) error {
		plugin.ServesCRD(rehook.CRD{Kind: kind, Spec: newShelf{}, ConvertedVersions: []rehook.CRD{old}})
		return nil
	}, nil))
	type version struct {
		Name    string
		Storage bool
	}
	var crd struct {
		Spec struct {
			Conversion object
			Versions   []version
		}
	}
	equal(t, json.Unmarshal([]byte(must(rehook.Marshal(plugin.Manifests[0]))), &crd), nil)
	equal(t, crd.Spec.Conversion, object{"strategy": "Webhook"})
	equal(t, crd.Spec.Versions, []version{{"v1", true}, {"v1alpha1", false}})
}
