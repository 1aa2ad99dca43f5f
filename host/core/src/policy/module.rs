//! How a Plugin names a Wasm module.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A module, always pinned by digest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Module {
    /// The SHA-256 of the Wasm file, as `sha256:<hex>`.
    #[schemars(regex(pattern = r"^sha256:[0-9a-f]{64}$"))]
    pub digest: String,
    /// `oci://…` or `https://…`. Without it, the module is the one that `rehook install` stored in the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = r"^(oci|https)://"))]
    pub url: Option<String>,
    /// The name of a pull secret in `rehook-system`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_secret: Option<String>,
}
