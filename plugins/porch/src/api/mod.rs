//! The kinds.

mod repository;
mod revision;
mod task;

use rehook_sdk::prelude::*;

pub use self::{repository::*, revision::*, task::*};

pub const CONFIG_API: &str = "config.porch.kpt.dev/v1alpha1";
pub const API: &str = "porch.kpt.dev/v1alpha1";
pub const REPOSITORY: &str = "Repository";
pub const RECORD: &str = "RevisionRecord";
pub const REVISION: &str = "PackageRevision";
pub const RESOURCES: &str = "PackageRevisionResources";
pub const PACKAGE: &str = "Package";
pub const FUNCTION: &str = "Function";

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Named {
    /// Empty stands for none.
    #[serde(default)]
    #[schemars(!default, with = "Option<String>")]
    pub name: String,
}

impl Named {
    pub fn get(&self) -> Option<&str> {
        Some(self.name.as_str()).filter(|name| !name.is_empty())
    }
}

/// All revisions of one package.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PackageSpec {
    pub package_name: String,
    pub repository: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PackageStatus {
    /// The highest published version.
    pub latest_revision: Option<String>,
}

/// An image in a Repository of functions.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FunctionSpec {
    pub image: String,
    pub repository_ref: Named,
    /// `mutator`, `validator` or both.
    pub function_types: Vec<String>,
    pub function_configs: Vec<Value>,
    pub keywords: Vec<String>,
    pub description: String,
    pub documentation_url: String,
}

/// An object of a served kind. Fields that are not set are left out.
pub fn served(kind: &str, metadata: Value, spec: impl Serialize, status: impl Serialize) -> Value {
    let mut object = json!({ "apiVersion": API, "kind": kind, "metadata": metadata, "spec": spec, "status": status });
    for part in ["spec", "status"] {
        object[part].as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    }
    object
}
