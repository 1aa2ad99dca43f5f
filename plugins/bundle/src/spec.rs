//! The Bundle kind.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition as StoredCondition;
use rehook_sdk::prelude::*;
use std::collections::BTreeMap;

pub type Bundle = Object<Spec, StoredStatus>;

/// A list of manifests that are applied and removed together.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The model: the namespace of each namespaced resource that names none.
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: String,
    /// Any manifests, or Lists of them.
    #[serde(default)]
    pub resources: Vec<Value>,
    /// The application's name, for labels. Defaults to the Bundle's name.
    #[schemars(length(max = 63), pattern(r"^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"))]
    pub application: Option<String>,
    /// The application's annotations, such as model.juju.is/id. Each resource gets them, in place of its own.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// Use the labels juju-app and juju-model in place of the current ones.
    #[serde(default)]
    pub legacy_labels: bool,
    /// Take over objects that exist, unless they have a controller or belong to another parent.
    #[serde(default)]
    pub adopt: bool,
    /// Delete a CRD that leaves the Bundle, unless that would destroy resources that are to stay.
    #[serde(default)]
    pub delete_crds: bool,
    /// If this spec cannot be applied, remove what the attempt created, and stop until the spec changes.
    #[serde(default)]
    pub atomic: bool,
    /// How long an atomic attempt waits for a CRD, a kind or the model's namespace.
    #[serde(default = "default_timeout")]
    #[schemars(range(min = 1))]
    pub timeout_seconds: u32,
}

fn default_timeout() -> u32 {
    300
}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    /// The latest attempt of an atomic Bundle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// The generation that it applies.
    pub generation: i64,
    /// When it began.
    pub started_at: String,
    /// Why it failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Cause>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Cause {
    pub reason: String,
    pub message: String,
}

/// [`Status`], with what the host adds to it.
#[derive(Deserialize)]
pub struct StoredStatus {
    pub attempt: Option<Attempt>,
    #[serde(default)]
    pub conditions: Vec<StoredCondition>,
}
