// A kind whose API changes. With shelf in its config, the conformance plugin serves this and nothing else.

package main

import (
	"fmt"

	rehook "rehook.dev/sdk"
)

type shelfSettings struct {
	Group string `json:"group"`
	// old has only v1alpha1. new renames a field in v1, and lossy forgets to carry it over.
	Release string `json:"release"`
}

type shelfConfig struct {
	Shelf *shelfSettings `json:"shelf"`
}

type oldShelfSpec struct {
	Size   uint32  `json:"size"`
	Legacy *string `json:"legacy,omitempty"`
}

type shelfSpec struct {
	Replicas uint32 `json:"replicas"`
	Colour   string `json:"colour,omitempty"`
}

type oldShelfStatus struct {
	Seen uint32 `json:"seen"`
}

type shelfStatus struct {
	Counted uint32 `json:"counted"`
}

func describeShelf(settings shelfSettings, plugin *rehook.Descriptor) {
	kind := func(version string) rehook.Kind {
		return rehook.Kind{APIVersion: settings.Group + "/" + version, Kind: "Shelf", Plural: "shelves"}
	}
	plugin.Manages(configMaps)
	old := rehook.CRD{Kind: kind("v1alpha1"), Spec: oldShelfSpec{}, Status: oldShelfStatus{}}
	if settings.Release == "old" {
		plugin.ServesCRD(old)
		return
	}
	plugin.ServesCRD(rehook.CRD{Kind: kind("v1"), Spec: shelfSpec{}, Status: shelfStatus{}, ConvertedVersions: []rehook.CRD{old}})
	plugin.Validates(kind("v1")).Operations = []rehook.Operation{
		rehook.CreateOperation, rehook.UpdateOperation, rehook.DeleteOperation,
	}
	plugin.Mutates(kind("v1"))
	stamp := plugin.Mutates(configMaps)
	stamp.Operations = []rehook.Operation{rehook.CreateOperation}
	stamp.Selector, stamp.NamespaceSelector, stamp.FailClosed = "stamp", "!quiet", true
}

func reconcileShelf(settings shelfSettings, seen *rehook.Observed, wanted *rehook.Desired) error {
	var count uint32
	if settings.Release == "old" {
		var parent rehook.Object[oldShelfSpec, struct{}]
		if err := seen.Parent(&parent); err != nil {
			return err
		}
		count = parent.Spec.Size
		wanted.Status = oldShelfStatus{Seen: count}
	} else {
		var parent rehook.Object[shelfSpec, struct{}]
		if err := seen.Parent(&parent); err != nil {
			return err
		}
		count = parent.Spec.Replicas
		wanted.Status = shelfStatus{Counted: count}
	}
	metadata, data := object{"name": seen.ParentRef().Name}, object{"count": fmt.Sprint(count)}
	wanted.Apply(object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
	return nil
}

func validateShelf(seen *rehook.Observed, review *rehook.Review) error {
	var shelf, old rehook.Object[shelfSpec, struct{}]
	if err := review.Object(&shelf); err != nil {
		return err
	}
	if review.Operation() == rehook.DeleteOperation {
		if shelf.Spec.Colour == "gold" {
			review.Refuse("", "a golden shelf stays")
		}
		return nil
	}
	if shelf.Spec.Replicas > 10 {
		review.Refuse("spec.replicas", "must be at most 10")
	}
	if found, err := review.OldObject(&old); err != nil {
		return err
	} else if found && old.Spec.Replicas > shelf.Spec.Replicas {
		review.Warn("%s shrinks it from %d", review.User().Username, old.Spec.Replicas)
	}
	switch shelf.Spec.Colour {
	case "crash":
		panic("no shelf has this colour")
	case "unsure":
		return rehook.Retryable("Unsure", "ask again")
	case "custom":
		if found, err := seen.Get(configMaps.Named("palette"), new(object)); found || err != nil {
			return err
		}
		review.Refuse("spec.colour", "needs the ConfigMap palette")
	}
	return nil
}

func mutateShelf(_ *rehook.Observed, _ *rehook.Review, target object) error {
	if target["kind"] == "ConfigMap" {
		if target["data"] == nil {
			target["data"] = object{}
		}
		target["data"].(object)["stamped"] = "yes"
	} else if spec, _ := target["spec"].(object); spec["colour"] == "grey" {
		spec["colour"] = "gray"
	}
	return nil
}

func convertShelf(conversion *rehook.Conversion) error {
	var config shelfConfig
	if err := conversion.Config(&config); err != nil {
		return err
	}
	conversion.Keep("spec.legacy")
	toHub := func(old oldShelfSpec) shelfSpec {
		if config.Shelf != nil && config.Shelf.Release == "lossy" {
			return shelfSpec{Replicas: 1}
		}
		return shelfSpec{Replicas: old.Size}
	}
	fromHub := func(hub shelfSpec) oldShelfSpec { return oldShelfSpec{Size: hub.Replicas} }
	if err := rehook.ConvertSpec(conversion, "v1alpha1", toHub, fromHub); err != nil {
		return err
	}
	return rehook.ConvertStatus(conversion, "v1alpha1",
		func(old oldShelfStatus) shelfStatus { return shelfStatus{Counted: old.Seen} },
		func(hub shelfStatus) oldShelfStatus { return oldShelfStatus{Seen: hub.Counted} })
}
