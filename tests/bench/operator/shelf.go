package main

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

type Shelf struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              ShelfSpec `json:"spec"`
}

type ShelfSpec struct {
	Replicas int32  `json:"replicas"`
	Colour   string `json:"colour,omitempty"`
}

func (shelf *Shelf) DeepCopyObject() runtime.Object {
	out := *shelf
	shelf.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	return &out
}

// shelfRules does what the conformance plugin's hooks do for a new Shelf.
type shelfRules struct{}

func (shelfRules) Default(_ context.Context, object runtime.Object) error {
	if spec := &object.(*Shelf).Spec; spec.Colour == "grey" {
		spec.Colour = "gray"
	}
	return nil
}

func (shelfRules) ValidateCreate(_ context.Context, object runtime.Object) (admission.Warnings, error) {
	shelf := object.(*Shelf)
	if shelf.Spec.Replicas <= 10 {
		return nil, nil
	}
	tooMany := field.Invalid(field.NewPath("spec", "replicas"), shelf.Spec.Replicas, "must be at most 10")
	return nil, apierrors.NewInvalid(shelf.GroupVersionKind().GroupKind(), shelf.Name, field.ErrorList{tooMany})
}

func (rules shelfRules) ValidateUpdate(ctx context.Context, _, object runtime.Object) (admission.Warnings, error) {
	return rules.ValidateCreate(ctx, object)
}

func (shelfRules) ValidateDelete(context.Context, runtime.Object) (admission.Warnings, error) {
	return nil, nil
}
