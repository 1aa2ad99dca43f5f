//! What an operator asks for.

use kube::CustomResource;
pub use rehook_core::policy::module::Module;
use rehook_core::{
    digest::fingerprint,
    policy::{grants::Grants, limits::Limits, selection::Selection},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::PluginStatus;

/// Registers a WebAssembly module with the host.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "rehook.dev", version = "v1alpha1", kind = "Plugin", status = "PluginStatus")]
#[kube(doc = "A WebAssembly module that reconciles some kinds, and the rights that it has.")]
// A column outlives the host that wrote it, so none says that all is well.
#[kube(
    printcolumn = r#"{"name":"Problem","type":"string","jsonPath":".status.conditions[?(@.status==\"False\")].reason"}"#
)]
#[kube(printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.active.version"}"#)]
#[kube(printcolumn = r#"{"name":"Rollout","type":"string","jsonPath":".status.rollout.phase"}"#)]
#[kube(printcolumn = r#"{"name":"Shard","type":"string","jsonPath":".metadata.labels.rehook\\.dev/shard"}"#)]
#[kube(printcolumn = r#"{"name":"Kind","type":"string","priority":1,"jsonPath":".status.parentKinds[0].kind"}"#)]
#[kube(printcolumn = r#"{"name":"Digest","type":"string","priority":1,"jsonPath":".status.activeDigest"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct PluginSpec {
    /// The code to run. A change starts a rollout.
    pub module: Module,
    /// Settings for the module, in the form that its schema gives. A change starts a rollout.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub config: Map<String, Value>,
    /// Which objects of the module's kinds it serves; all, without this. No two Plugins may overlap.
    #[serde(default, skip_serializing_if = "Selection::is_empty")]
    pub parents: Selection,
    /// While this is true, no hook runs, no parent or child is written, and a rollout stands still.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspend: bool,
    /// What the module asked for and was granted. `rehook install` rewrites this. A change starts a rollout.
    #[serde(default)]
    pub grants: Grants,
    /// What the operator granted on top. `rehook install` keeps this. A change starts a rollout.
    #[serde(default, skip_serializing_if = "Grants::is_empty")]
    pub extra_grants: Grants,
    /// The KRM functions that its hooks may run. `rehook install` keeps this. A change starts a rollout.
    #[serde(default, skip_serializing_if = "Functions::is_empty")]
    pub functions: Functions,
    /// Limits on each call of a hook.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    /// How a new module or config takes over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutPolicy>,
}

impl PluginSpec {
    pub fn all_grants(&self) -> Grants {
        self.grants.union(&self.extra_grants)
    }

    /// The revision that the spec asks for.
    pub fn revision(&self) -> Revision {
        Revision {
            module: self.module.clone(),
            config: self.config.clone(),
            grants: Some(self.grants.clone()),
            extra_grants: self.extra_grants.clone(),
            functions: self.functions.clone(),
            version: None,
            webhooks: false,
            rollout: None,
        }
    }

    /// Makes the spec ask for a revision.
    pub fn set_revision(&mut self, revision: &Revision) {
        let Revision { module, config, grants, extra_grants, functions, .. } = revision.clone();
        (self.module, self.config, self.functions) = (module, config, functions);
        (self.grants, self.extra_grants) = (grants.unwrap_or_default(), extra_grants);
    }
}

/// A module with its config, rights and functions: the unit that is rolled out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// The code.
    pub module: Module,
    /// Its settings.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub config: Map<String, Value>,
    /// What it was granted. Release 0.1.0 recorded neither this nor the next two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grants: Option<Grants>,
    /// What the operator granted on top.
    #[serde(default, skip_serializing_if = "Grants::is_empty")]
    pub extra_grants: Grants,
    /// The KRM functions that it may run.
    #[serde(default, skip_serializing_if = "Functions::is_empty")]
    pub functions: Functions,
    /// The version that the module gives itself, once it has loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Whether the API server calls its hooks, once it has loaded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub webhooks: bool,
    /// The number of the rollout that brought it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<u32>,
}

impl Revision {
    pub fn config_json(&self) -> String {
        Value::Object(self.config.clone()).to_string()
    }

    /// Equal for the same module and config, wherever the module is fetched from.
    pub fn key(&self) -> String {
        fingerprint(format!("{}{}", self.module.digest, self.config_json()))
    }

    /// As [`Self::key`], with the rights and the functions.
    pub(crate) fn identity(&self) -> String {
        fingerprint(json!([self.key(), self.grants, self.extra_grants, self.functions]).to_string())
    }

    /// Whether the two differ in no more than their rights.
    pub fn has_code_of(&self, other: &Self) -> bool {
        self.module == other.module && self.config == other.config && self.functions == other.functions
    }

    /// Whether going from one to the other is no change.
    pub fn is_same(&self, other: &Self) -> bool {
        self.has_code_of(other) && self.grants == other.grants && self.extra_grants == other.extra_grants
    }

    pub fn all_grants(&self) -> Grants {
        self.grants.clone().unwrap_or_default().union(&self.extra_grants)
    }

    /// The fields that capabilities take their settings from.
    pub fn capability_settings(&self) -> Value {
        json!({ "functions": self.functions })
    }

    /// The modules that it names besides the one with the hooks.
    pub fn helper_modules(&self) -> impl Iterator<Item = &Module> {
        self.functions.wasm.iter().map(|function| &function.module)
    }

    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        [&self.module].into_iter().chain(self.helper_modules())
    }

    /// Fills in what release 0.1.0 kept only in the spec.
    pub(crate) fn complete(&mut self, spec: &PluginSpec, rollout: u32) {
        if self.grants.is_none() {
            let Self { module, config, version, .. } = self.clone();
            *self = Self { module, config, version, rollout: Some(rollout), ..spec.revision() };
        }
    }
}

/// Where KRM functions run. Only an image that `wasm` does not list goes to `runner`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Functions {
    /// Functions that run in the host's sandbox, under this Plugin's limits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["image"]))]
    pub wasm: Vec<WasmFunction>,
    /// A gRPC function runner, as `http://host:port`. TLS is not supported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = r"^http://[^/@?#\s]+/?$"))]
    pub runner: Option<String>,
}

impl Functions {
    pub fn is_empty(&self) -> bool {
        self.wasm.is_empty() && self.runner.is_none()
    }
}

/// A Wasm module that stands for a function's image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WasmFunction {
    /// The image, exactly as a hook asks for it.
    #[schemars(regex(pattern = r"^[!-~]{1,512}$"))]
    pub image: String,
    /// A module of the world `krm-function`.
    pub module: Module,
}

/// How a new module or config takes over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutPolicy {
    /// `Rehearsed` previews and moves parents in steps. `Immediate` moves them all once the module loads.
    pub mode: RolloutMode,
    /// The percentage of the changed parents that each step reaches. A last step of 100 is implied.
    #[schemars(length(max = 20), inner(range(min = 1, max = 100)))]
    pub steps: Vec<u32>,
    /// How long a step may take before the rollout is rolled back.
    #[schemars(range(min = 1))]
    pub step_timeout_seconds: u32,
    /// How long the parents of a step that changed a workload must stay ready. Without this, 30 seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak_seconds: Option<u32>,
    /// Whether the rollout waits after each step but the last, for `rehook rollout resume`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pause: bool,
    /// How many ended rollouts `status.history` keeps. Their stored modules are kept as long.
    #[schemars(range(min = 1, max = 50))]
    pub history_limit: u32,
}

impl Default for RolloutPolicy {
    fn default() -> Self {
        Self {
            mode: RolloutMode::Rehearsed,
            steps: vec![10, 50, 100],
            step_timeout_seconds: 300,
            soak_seconds: None,
            pause: false,
            history_limit: 10,
        }
    }
}

impl RolloutPolicy {
    pub fn soak(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.soak_seconds.unwrap_or(30).into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RolloutMode {
    Rehearsed,
    Immediate,
}

fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
}
