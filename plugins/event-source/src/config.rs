//! The Plugin's `spec.config`.

use std::collections::BTreeMap;

use rehook_sdk::prelude::*;

use crate::kinds::{KINDS, Kind};

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Where the adapters' images are, less their names.
    image_repository: String,
    /// The tag of the adapters' images.
    image_tag: String,
    /// Whole image references, by lower-case kind. They win over imageRepository and imageTag.
    images: BTreeMap<String, String>,
    /// The DNS suffix of the cluster's Services.
    pub cluster_domain: String,
    /// Whether a sink may refer to an object in another namespace.
    pub cross_namespace_sinks: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            image_repository: "gcr.io/triggermesh".into(),
            image_tag: "latest".into(),
            images: BTreeMap::new(),
            cluster_domain: "cluster.local".into(),
            cross_namespace_sinks: true,
        }
    }
}

impl Config {
    pub fn check(&self) -> Result {
        let refuse = |message| Err(Failure::permanent("InvalidConfig", message));
        let known: Vec<String> = KINDS.iter().map(Kind::lower_case).collect();
        if let Some(key) = self.images.keys().find(|key| !known.contains(key)) {
            return refuse(format!("images.{key} names no kind; use one of {}", known.join(", ")));
        }
        let settings = [
            ("imageRepository".to_owned(), &self.image_repository),
            ("imageTag".to_owned(), &self.image_tag),
            ("clusterDomain".to_owned(), &self.cluster_domain),
        ];
        for (key, value) in self.images.iter().map(|(kind, image)| (format!("images.{kind}"), image)).chain(settings) {
            if value.is_empty() || value.contains(char::is_whitespace) {
                return refuse(format!("{key} is {value:?}; give a value with no spaces, or leave it out"));
            }
        }
        Ok(())
    }

    pub fn image(&self, kind: &Kind) -> String {
        let program = kind.adapter.program().map_or_else(|| kind.lower_case(), str::to_owned);
        let chosen = self.images.get(&kind.lower_case()).or_else(|| self.images.get(&program));
        let repository = self.image_repository.trim_end_matches('/');
        chosen.cloned().unwrap_or_else(|| format!("{repository}/{program}:{}", self.image_tag))
    }
}
