// The webapp plugin, on the types of k8s.io/api.
package main

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	rehook "rehook.dev/sdk"
)

type Spec struct {
	Image    string            `json:"image" minLength:"1"`
	Replicas int32             `json:"replicas" default:"1"`
	Port     int32             `json:"port" default:"8080" minimum:"1"`
	Config   map[string]string `json:"config" default:"{}"`
}

func describe(plugin *rehook.Descriptor) error {
	plugin.Name, plugin.Version = "webapp", "0.1.0"
	kind := rehook.Kind{APIVersion: "plugins.rehook.dev/v1alpha1", Kind: "WebApp", Plural: "webapps"}
	plugin.ServesCRD(rehook.CRD{Kind: kind, Spec: Spec{}})
	plugin.Manages(rehook.KindOf[corev1.ConfigMap]())
	plugin.Manages(rehook.KindOf[corev1.Service]())
	plugin.Manages(rehook.KindOf[appsv1.Deployment]())
	return nil
}

func reconcile(seen *rehook.Observed, wanted *rehook.Desired) error {
	var app rehook.Object[Spec, struct{}]
	if err := seen.Parent(&app); err != nil {
		return err
	}
	labels := map[string]string{"app.kubernetes.io/name": "webapp", "app.kubernetes.io/instance": app.Name}
	metadata := metav1.ObjectMeta{Name: app.Name, Labels: labels}
	wanted.Apply(&corev1.ConfigMap{ObjectMeta: metadata, Data: app.Spec.Config})

	port := corev1.ServicePort{Name: "http", Port: app.Spec.Port, TargetPort: intstr.FromString("http")}
	wanted.Apply(&corev1.Service{ObjectMeta: metadata, Spec: corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{port}}})

	var pod corev1.PodTemplateSpec
	pod.Labels, pod.Annotations = labels, map[string]string{"plugins.rehook.dev/config-hash": rehook.ShortHash(app.Spec.Config)}
	settings := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: app.Name}}
	pod.Spec.Containers = []corev1.Container{{
		Name: "app", Image: app.Spec.Image, EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: settings}},
		Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: app.Spec.Port}},
	}}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	wanted.Apply(&appsv1.Deployment{ObjectMeta: metadata, Spec: appsv1.DeploymentSpec{Replicas: &app.Spec.Replicas, Selector: selector, Template: pod}})
	return nil
}

func init() {
	rehook.Register(rehook.Plugin{Describe: describe, Reconcile: reconcile})
}

func main() {}
