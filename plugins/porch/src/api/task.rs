//! The tasks of a PackageRevision.

use std::collections::BTreeMap;

use porch_kpt::PatchType;
use rehook_sdk::prelude::*;

use super::Named;

#[derive(Default, Deserialize, JsonSchema)]
pub struct Task {
    /// `init`, `clone`, `edit`, `patch`, `eval` or `update`. The field of that name has the details.
    pub r#type: String,
    pub init: Option<Init>,
    pub clone: Option<Fetch>,
    pub edit: Option<Edit>,
    pub patch: Option<Patches>,
    pub eval: Option<Eval>,
    pub update: Option<Fetch>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Init {
    pub description: String,
    pub keywords: Vec<String>,
    pub site: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fetch {
    pub upstream_ref: Source,
    /// Updates are always merged as by `resource-merge`.
    pub strategy: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    #[serde(rename = "type")]
    _type: Option<String>,
    /// A published PackageRevision.
    pub upstream_ref: Option<Named>,
    /// A package in any repository.
    pub git: Option<GitSource>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitSource {
    pub repo: String,
    /// A branch, a tag, a commit, or a revision such as `v2` of the package in `directory`.
    pub r#ref: String,
    pub directory: Option<String>,
    pub secret_ref: Option<Named>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    /// Another revision of the same package.
    pub source_ref: Named,
}

#[derive(Deserialize, JsonSchema)]
pub struct Patches {
    pub patches: Option<Vec<Patch>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Patch {
    pub file: String,
    pub contents: Option<String>,
    #[schemars(with = "String", extend("enum" = ["CreateFile", "DeleteFile", "PatchFile"]))]
    pub patch_type: PatchType,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Eval {
    /// `render` runs the package's own pipeline.
    pub image: Option<String>,
    /// A Function, in place of `image`.
    pub function_ref: Option<Named>,
    pub config_map: Option<BTreeMap<String, String>>,
    /// A resource, in place of `configMap`.
    pub config: Option<Value>,
    /// A selector, as in a Kptfile.
    pub r#match: Option<Value>,
}
