// The WebApp operator as a skilled author would write it with controller-runtime.
package main

import (
	"flag"
	"log"

	"github.com/go-logr/logr/funcr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

func main() {
	group := flag.String("group", "plugins.rehook.dev", "the API group of WebApp")
	workers := flag.Int("workers", 16, "reconciles at a time")
	create := flag.Bool("create", false, "make new children with a plain create")
	address := flag.String("webhook-address", "", "serve the webhooks of Shelf here, and nothing else")
	flag.Parse()
	ctrl.SetLogger(funcr.New(func(prefix, args string) { log.Println(prefix, args) }, funcr.Options{}))
	if *address != "" {
		if err := serveWebhooks(schema.GroupVersion{Group: *group, Version: "v1"}, *address); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := run(schema.GroupVersion{Group: *group, Version: "v1alpha1"}, *workers, *create); err != nil {
		log.Fatal(err)
	}
}

func run(version schema.GroupVersion, workers int, create bool) error {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(version, &WebApp{}, &WebAppList{})
	metav1.AddToGroupVersion(scheme, version)
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}

	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	// The caches hold only children, without their managed fields, and reads do not copy from them.
	ours, shared := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{nameLabel: "webapp"})}, true
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:  scheme,
		Metrics: metrics.Options{BindAddress: "0"},
		Cache: cache.Options{
			ByObject: map[client.Object]cache.ByObject{
				&corev1.ConfigMap{}: ours, &corev1.Service{}: ours, &appsv1.Deployment{}: ours,
			},
			DefaultTransform:             cache.TransformStripManagedFields(),
			DefaultUnsafeDisableDeepCopy: &shared,
		},
	})
	if err != nil {
		return err
	}

	// A child's creation is this operator's own doing, and at a start every parent runs anyway.
	notCreation := builder.WithPredicates(predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }})
	err = ctrl.NewControllerManagedBy(manager).
		For(&WebApp{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}, notCreation).
		Owns(&corev1.Service{}, notCreation).
		Owns(&appsv1.Deployment{}, notCreation).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(&reconciler{Client: manager.GetClient(), kind: version.WithKind("WebApp"), create: create})
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
