package engine

import (
	"slices"
	"strings"

	rehook "rehook.dev/sdk"
)

// A Kind is one that a chart makes or looks up.
type Kind struct {
	rehook.Kind
	ClusterScoped bool
}

// Group is "" for the core group.
func Group(apiVersion string) string {
	if group, _, found := strings.Cut(apiVersion, "/"); found {
		return group
	}
	return ""
}

// Is ignores the version.
func (k Kind) Is(apiVersion, kind string) bool {
	return k.Kind.Kind == kind && Group(k.APIVersion) == Group(apiVersion)
}

// BuiltIn has Kubernetes' own kinds, in the order in which they are installed. Any other follows them.
var BuiltIn = slices.Concat(
	kinds(true, "scheduling.k8s.io/v1", "PriorityClass"),
	kinds(true, "node.k8s.io/v1", "RuntimeClass"),
	kinds(true, "v1", "Namespace Node"),
	kinds(false, "networking.k8s.io/v1", "NetworkPolicy"),
	kinds(false, "policy/v1", "PodDisruptionBudget"),
	kinds(false, "v1", "ResourceQuota LimitRange ServiceAccount Secret ConfigMap"),
	kinds(true, "storage.k8s.io/v1", "CSIDriver StorageClass"),
	kinds(true, "v1", "PersistentVolume"),
	kinds(false, "v1", "PersistentVolumeClaim"),
	kinds(true, "apiextensions.k8s.io/v1", "CustomResourceDefinition"),
	kinds(true, "rbac.authorization.k8s.io/v1", "ClusterRole ClusterRoleBinding"),
	kinds(false, "rbac.authorization.k8s.io/v1", "Role RoleBinding"),
	kinds(false, "v1", "Service Endpoints Pod ReplicationController"),
	kinds(false, "discovery.k8s.io/v1", "EndpointSlice"),
	kinds(false, "coordination.k8s.io/v1", "Lease"),
	kinds(false, "apps/v1", "DaemonSet ReplicaSet Deployment StatefulSet"),
	kinds(false, "autoscaling/v2", "HorizontalPodAutoscaler"),
	kinds(false, "batch/v1", "Job CronJob"),
	kinds(true, "networking.k8s.io/v1", "IngressClass"),
	kinds(false, "networking.k8s.io/v1", "Ingress"),
	kinds(true, "apiregistration.k8s.io/v1", "APIService"),
	kinds(true, "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
	kinds(true, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"),
)

func kinds(clusterScoped bool, apiVersion, names string) (all []Kind) {
	for name := range strings.FieldsSeq(names) {
		all = append(all, Kind{rehook.Kind{APIVersion: apiVersion, Kind: name, Plural: Plural(name)}, clusterScoped})
	}
	return all
}

// Plural follows the rules that most kinds do.
func Plural(kind string) string {
	word := strings.ToLower(kind)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	}
	switch {
	case endsIn("points", "aints"):
		return word
	case endsIn("s", "x", "ch", "sh"):
		return word + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy"):
		return word[:len(word)-1] + "ies"
	}
	return word + "s"
}

// Find gives the place of a kind among these, or -1.
func Find(among []Kind, apiVersion, kind string) int {
	return slices.IndexFunc(among, func(known Kind) bool { return known.Is(apiVersion, kind) })
}
