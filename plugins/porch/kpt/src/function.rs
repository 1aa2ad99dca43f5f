//! What a call of a KRM function takes and gives.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::yaml::Node;

pub(crate) const CATALOG_PREFIX: &str = "gcr.io/kpt-fn/";

#[derive(Clone, Debug)]
pub struct Options {
    /// Goes before an image name that has no `/`.
    pub default_image_prefix: String,
}

impl Default for Options {
    fn default() -> Self {
        Self { default_image_prefix: CATALOG_PREFIX.to_owned() }
    }
}

impl Options {
    pub(crate) fn full_image(&self, image: &str) -> String {
        match self.default_image_prefix.trim_end_matches('/') {
            prefix if prefix.is_empty() || image.contains('/') => image.to_owned(),
            prefix => format!("{prefix}/{image}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub image: String,
    pub config: Config,
    /// A resource must match one of these, if there are any.
    pub selectors: Vec<Selector>,
    pub exclude: Vec<Selector>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Config {
    #[default]
    None,
    /// The `data` of a ConfigMap.
    Map(BTreeMap<String, String>),
    /// A file of the package that holds one resource.
    Path(String),
    /// One resource, as YAML or JSON.
    Resource(String),
}

/// Matches a resource that has every field which is not empty here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl Selector {
    fn matches(&self, resource: &Node) -> bool {
        let is = |wanted: &str, path: &[&str]| wanted.is_empty() || resource.text_at(path) == wanted;
        let has = |wanted: &BTreeMap<String, String>, field: &str| {
            wanted.iter().all(|(key, value)| resource.at(&["metadata", field, key]).and_then(Node::text) == Some(value))
        };
        is(&self.api_version, &["apiVersion"])
            && is(&self.kind, &["kind"])
            && is(&self.name, &["metadata", "name"])
            && is(&self.namespace, &["metadata", "namespace"])
            && has(&self.labels, "labels")
            && has(&self.annotations, "annotations")
    }
}

impl Function {
    pub(crate) fn selects(&self, resource: &Node) -> bool {
        (self.selectors.is_empty() || self.selectors.iter().any(|selector| selector.matches(resource)))
            && !self.exclude.iter().any(|selector| *selector != Selector::default() && selector.matches(resource))
    }
}

/// Runs a function that is not built in. It takes the full image name and a ResourceList in YAML.
pub type Runner<'a> = dyn FnMut(&str, &str) -> Result<External, ExternalError> + 'a;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct External {
    pub resource_list: String,
    pub log: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExternalError {
    UnknownImage,
    Failed(String),
    /// The function did not run, and a later try may work.
    Unavailable(String),
}

/// The outcome of one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FunctionResult {
    pub image: String,
    /// The subpackage's directory; empty for the root.
    pub package: String,
    /// 0, or 1 if the call failed.
    pub exit_code: i32,
    pub log: String,
    pub results: Vec<ResultItem>,
}

/// One entry of a ResourceList's `results`. What the function left out is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResultItem {
    pub message: String,
    pub severity: Severity,
    /// `Kind/name`.
    pub resource: String,
    pub field: String,
    pub file: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    #[default]
    Info,
}
