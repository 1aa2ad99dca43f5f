//! The Plugin's config.

use rehook_sdk::{SecretAccess, prelude::*};

use crate::{
    api::Options,
    reference::{qualified, split},
    version,
};

/// Where packages come from, and where they run.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// The namespace of runtimes and pull secrets.
    #[schemars(pattern(r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"))]
    pub namespace: String,
    /// The registry of an image that names none.
    #[schemars(length(min = 1))]
    pub default_registry: String,
    /// Registries to read besides the public ones, as `host` or `host:port`.
    pub registries: Vec<String>,
    /// Pull secrets for every package, tried after its own.
    pub pull_secrets: Vec<String>,
    /// The version that packages' Crossplane constraints are checked against.
    pub crossplane_version: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            namespace: "crossplane-system".into(),
            default_registry: "xpkg.upbound.io".into(),
            registries: Vec::new(),
            pull_secrets: Vec::new(),
            crossplane_version: "v1.16.0".into(),
        }
    }
}

impl Settings {
    pub(crate) fn describe(&self, plugin: &mut Descriptor) -> Result {
        version::parse(&self.crossplane_version)
            .map_err(|cause| Failure::permanent("InvalidConfig", format!("correct crossplaneVersion: {cause}")))?;
        plugin.add_manifest(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": self.namespace } }));
        plugin.request_rule(&[""], &["secrets"], &["get"]).in_namespaces([&self.namespace]);
        plugin.request_secrets(SecretAccess::UseOnly);
        plugin.request_registry("*");
        for host in &self.registries {
            plugin.request_registry(host);
        }
        Ok(())
    }

    /// An image's name with its registry, and with no tag or digest.
    pub fn repository_of(&self, image: &str) -> String {
        split(&qualified(image, &self.default_registry)).0.to_owned()
    }

    pub(crate) fn pull_secrets_for<'a>(&'a self, options: &'a Options) -> impl Iterator<Item = &'a String> {
        options.package_pull_secrets.iter().map(|secret| &secret.name).chain(&self.pull_secrets)
    }
}
