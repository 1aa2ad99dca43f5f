//! The kinds that an installation reads and writes.

use anyhow::{Context, Result};
use rehook_core::object::ApiKind;
use serde_json::{Value, json};

pub struct Kind {
    api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
}

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";

pub const PLUGIN: Kind = Kind::new("rehook.dev/v1alpha1", "Plugin", "plugins");
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace", "namespaces");
pub const SERVICE_ACCOUNT: Kind = Kind::new("v1", "ServiceAccount", "serviceaccounts");
pub const CRD: Kind = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases");
pub const ROLE: Kind = Kind::new(RBAC, "Role", "roles");
pub const ROLE_BINDING: Kind = Kind::new(RBAC, "RoleBinding", "rolebindings");
pub const CLUSTER_ROLE: Kind = Kind::new(RBAC, "ClusterRole", "clusterroles");
pub const CLUSTER_ROLE_BINDING: Kind = Kind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings");
pub const POLICY: Kind = Kind::new(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
pub const POLICY_BINDING: Kind =
    Kind::new(ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings");

pub const MUTATING: Kind = Kind::new(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
pub const VALIDATING: Kind = Kind::new(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations");

pub const API_SERVICE: Kind = Kind::new("apiregistration.k8s.io/v1", "APIService", "apiservices");
pub const SERVICE: Kind = Kind::new("v1", "Service", "services");

/// In the order in which they can be applied.
const ALL: &[Kind] = &[
    NAMESPACE,
    CRD,
    SERVICE_ACCOUNT,
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    ROLE,
    ROLE_BINDING,
    POLICY,
    POLICY_BINDING,
    MUTATING,
    VALIDATING,
    SERVICE,
    API_SERVICE,
    Kind::new("v1", "ConfigMap", "configmaps"),
    LEASE,
    PLUGIN,
];

/// Sorts objects so that each comes after those that it needs.
pub fn sort(objects: &mut [Value]) {
    objects.sort_by_key(|object| ALL.iter().position(|kind| kind.matches(object)));
}

impl Kind {
    const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural }
    }

    pub fn of(object: &Value) -> Result<&'static Self> {
        ALL.iter().find(|kind| kind.matches(object)).with_context(|| format!("unexpected kind {}", object["kind"]))
    }

    pub fn api_kind(&self) -> ApiKind {
        ApiKind::new(self.api_version, self.name, self.plural)
    }

    pub fn matches(&self, object: &Value) -> bool {
        object["kind"] == self.name
    }

    /// An object with nothing but its identity. An empty namespace means none, here and below.
    pub fn object(&self, namespace: &str, name: &str) -> Value {
        let mut object = self.typed(json!({"metadata": {"name": name}}));
        if !namespace.is_empty() {
            object["metadata"]["namespace"] = namespace.into();
        }
        object
    }

    /// Adds the type, which the items of a list lack.
    pub(crate) fn typed(&self, mut object: Value) -> Value {
        object["apiVersion"] = self.api_version.into();
        object["kind"] = self.name.into();
        object
    }

    pub(crate) fn requests(&self, namespace: &str) -> kube::core::Request {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let place = if namespace.is_empty() { String::new() } else { format!("namespaces/{namespace}/") };
        kube::core::Request::new(format!("/{root}/{}/{place}{}", self.api_version, self.plural))
    }
}
