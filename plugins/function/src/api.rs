//! The `Function` kind.

use std::collections::BTreeMap;

use rehook_sdk::prelude::*;

pub const API_VERSION: &str = "serverless.kyma-project.io/v1alpha2";

pub type Function = Object<Spec, Status>;
pub type Strings = BTreeMap<String, String>;

pub fn kind() -> ApiKind {
    ApiKind::new(API_VERSION, "Function", "functions")
}

pub fn crd() -> Crd {
    Crd::namespaced::<Spec>(kind())
        .status::<Status>()
        .short_name("fn")
        .condition_column("ConfigurationReady")
        .condition_column("BuildReady")
        .condition_column("Running")
        .column("Runtime", "string", ".spec.runtime")
        .scale(".spec.replicas", ".status.replicas", ".status.podSelector")
        .preserve_unknown_fields()
}

/// Source code that is built into an image, and served over HTTP.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The language and its version, such as nodejs18 or python39.
    pub runtime: String,
    /// A base image to build on, in place of the runtime's.
    pub runtime_image_override: Option<String>,
    /// Where the code is. Give exactly one of the two.
    pub source: Source,
    /// Environment variables, as in a container.
    pub env: Option<Vec<Variable>>,
    /// CPU and memory.
    pub resource_configuration: Option<ResourceConfiguration>,
    /// Bounds for an autoscaler. There is none if they are equal.
    pub scale_config: Option<ScaleConfig>,
    /// The number of pods. The autoscaler and `kubectl scale` set it.
    #[serde(default = "one")]
    pub replicas: u32,
    /// Secrets that the pods get as files.
    pub secret_mounts: Option<Vec<SecretMount>>,
    /// More labels for the pods.
    pub labels: Option<Strings>,
    /// Annotations for the pods.
    pub annotations: Option<Strings>,
    /// The older place of `labels` and `annotations`.
    pub template: Option<Template>,
}

fn one() -> u32 {
    1
}

impl Spec {
    pub fn image_override(&self) -> Option<&str> {
        self.runtime_image_override.as_deref().filter(|image| !image.is_empty())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// Code that is written here.
    pub inline: Option<Inline>,
    /// Code in a git repository.
    pub git_repository: Option<Git>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Inline {
    /// The content of handler.js or handler.py.
    pub source: String,
    /// The content of package.json or requirements.txt.
    pub dependencies: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Git {
    /// An HTTPS or SSH address.
    pub url: String,
    /// A branch, a tag or a full commit id.
    pub reference: Option<String>,
    /// The folder that holds the handler. The default is the root.
    pub base_dir: Option<String>,
    /// How to log in.
    pub auth: Option<Auth>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Auth {
    /// `basic` or `key`. What the Secret holds decides how it is used.
    #[serde(rename = "type")]
    pub type_: Option<String>,
    /// A Secret in the Function's namespace.
    pub secret_name: String,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Variable {
    /// The variable's name.
    pub name: String,
    /// Its value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Where its value comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_from: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ResourceConfiguration {
    /// For the build Job.
    pub build: Option<Resources>,
    /// For the function's pods.
    pub function: Option<Resources>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Resources {
    /// The name of a preset.
    pub profile: Option<String>,
    /// Requests and limits, as in a container. They win over a preset.
    pub resources: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScaleConfig {
    /// The fewest pods. The default is 1.
    pub min_replicas: Option<u32>,
    /// The most pods. The default is the minimum.
    pub max_replicas: Option<u32>,
}

impl ScaleConfig {
    pub fn bounds(&self) -> Result<(u32, u32), String> {
        let min = self.min_replicas.unwrap_or(1);
        match self.max_replicas.unwrap_or(min) {
            max if 0 < min && min <= max => Ok((min, max)),
            max => Err(format!("spec.scaleConfig goes from {min} to {max}; make 1 <= minReplicas <= maxReplicas")),
        }
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretMount {
    /// A Secret in the Function's namespace.
    pub secret_name: String,
    /// The folder at which its keys appear.
    pub mount_path: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Template {
    /// More labels for the pods.
    pub labels: Option<Strings>,
    /// Annotations for the pods.
    pub annotations: Option<Strings>,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The runtime of the latest source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<String>,
    /// The base image of the latest source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_image: Option<String>,
    /// The same, if the spec has overridden it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_image_override: Option<String>,
    /// The commit that `reference` was last found at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The branch, tag or commit that was looked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The folder in that commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_dir: Option<String>,
    /// How many pods there are.
    pub replicas: u64,
    /// The label selector of those pods.
    pub pod_selector: String,
    /// What the pods run. It stays until the next image is built.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serving: Option<Release>,
}

/// A built image, with the settings that its code was written for.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Release {
    /// The image, as nodes pull it.
    pub image: String,
    /// The Secret that they pull it with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_secret: Option<String>,
    /// The whole environment.
    pub env: Vec<Variable>,
    /// Secrets that the pods get as files.
    pub secret_mounts: Vec<SecretMount>,
    /// Requests and limits.
    pub resources: Value,
}
