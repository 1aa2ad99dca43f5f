//! DeploymentRuntimeConfig. Only the fields that a runtime reads are typed; the rest pass through.

use std::collections::BTreeMap;

use rehook_sdk::prelude::*;
use serde_json::Map;

use crate::api::Named;

pub const DEFAULT: &str = "default";

pub fn kind() -> ApiKind {
    ApiKind::new("pkg.crossplane.io/v1beta1", "DeploymentRuntimeConfig", "deploymentruntimeconfigs")
}

// The spec fields of a kind that has a runtime.
#[expect(missing_docs, reason = "a doc comment would become the description in each CRD")]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RuntimeSpec {
    /// The DeploymentRuntimeConfig to run with. The one named `default` need not exist.
    #[serde(default = "default_reference")]
    runtime_config_ref: ConfigReference,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ConfigReference {
    /// Its name.
    name: String,
    /// Ignored.
    api_version: Option<String>,
    /// Ignored.
    kind: Option<String>,
}

fn default_reference() -> ConfigReference {
    ConfigReference { name: DEFAULT.into(), api_version: None, kind: None }
}

impl RuntimeSpec {
    pub(super) fn load(&self, seen: &Observed) -> Result<Config> {
        let (ApiKind { api_version, kind, .. }, name) = (kind(), &self.runtime_config_ref.name);
        match seen.get_object::<Object<Config>>(&ObjectRef::new(api_version, &kind, name))? {
            Some(config) => Ok(config.spec),
            None if name == DEFAULT => Ok(Config::default()),
            None => {
                let message = format!("{kind} {name} does not exist; create it, or change spec.runtimeConfigRef");
                Err(Failure::permanent("RuntimeConfigNotFound", message))
            }
        }
    }
}

/// How the packages that name it are run.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// The Deployment to start from.
    pub deployment_template: DeploymentTemplate,
    /// The Service's metadata.
    pub service_template: Template,
    /// The ServiceAccount's metadata.
    pub service_account_template: Template,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Template {
    pub metadata: Metadata,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeploymentTemplate {
    pub metadata: Metadata,
    /// A Deployment's spec. Its selector is replaced.
    pub spec: DeploymentSpec,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Metadata {
    /// In place of the usual name.
    pub name: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct DeploymentSpec {
    pub template: PodTemplate,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct PodTemplate {
    pub metadata: Metadata,
    pub spec: PodSpec,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    /// The one named `package-runtime` runs the package.
    pub containers: Vec<Container>,
    pub volumes: Vec<Value>,
    /// Replaced by the package's.
    pub image_pull_secrets: Vec<Named>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    pub ports: Vec<Value>,
    pub env: Vec<Value>,
    pub volume_mounts: Vec<Value>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// The server is to store a config as it was written, so what serde would fill in is taken out of the schema.
pub fn describe(plugin: &mut Descriptor) {
    plugin.add_crd(Crd::cluster_scoped::<Config>(kind()).category("crossplane"));
    plugin.manifests.last_mut().into_iter().for_each(drop_defaults);
    plugin.reads(kind());
}

fn drop_defaults(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            fields.remove("default");
            fields.values_mut().for_each(drop_defaults);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_defaults),
        _ => {}
    }
}
