//! The wanted state: a plugin as it should be once its module serves.

use std::collections::BTreeMap;

use anyhow::Result;
use rehook_api::{Plugin, PluginSpec};
use rehook_core::{
    names::{ACCOUNTS_NAMESPACE, HOST_NAMESPACE, SHARD_LABEL},
    policy::description::Description,
};
use serde_json::Value;

use crate::{
    kinds,
    marks::{mark_owner, never_prune},
    rbac,
};

pub struct Installation {
    pub name: String,
    pub description: Description,
    pub spec: PluginSpec,
    /// The ConfigMaps that store those of its modules that have no URL.
    pub pieces: Vec<Value>,
    pub shard: Shard,
}

/// Which host is to serve the Plugin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shard {
    Unchanged,
    /// The host that has no shard.
    Unsharded,
    Named(String),
}

impl Installation {
    /// Replaces `spec.grants` with what the module asks for, confined to the namespaces that it serves.
    pub fn new(name: String, mut spec: PluginSpec, description: Description) -> Result<Self> {
        spec.grants = description.grants().confined_to(&spec.parents.check()?.namespaces);
        Ok(Self { name, description, spec, pieces: Vec::new(), shard: Shard::Unchanged })
    }

    /// Sets the Plugin's labels.
    pub(crate) fn label(&self, labels: &mut Option<BTreeMap<String, String>>) {
        match &self.shard {
            Shard::Unchanged => {}
            Shard::Unsharded => drop(labels.as_mut().map(|labels| labels.remove(SHARD_LABEL))),
            Shard::Named(shard) => drop(labels.get_or_insert_default().insert(SHARD_LABEL.into(), shard.into())),
        }
    }

    pub fn plugin(&self) -> Result<Value> {
        let mut plugin = Plugin::new(&self.name, self.spec.clone());
        self.label(&mut plugin.metadata.labels);
        Ok(serde_json::to_value(plugin)?)
    }

    /// The module's static manifests, marked as this plugin's.
    pub(crate) fn static_manifests(&self) -> Vec<Value> {
        let mark = |manifest: &Value| {
            let manifest = mark_owner(manifest.clone(), &self.name);
            let is_policy = kinds::POLICY.matches(&manifest) || kinds::POLICY_BINDING.matches(&manifest);
            if is_policy { manifest } else { never_prune(manifest) }
        };
        let mut manifests: Vec<Value> = self.description.manifests.iter().map(mark).collect();
        kinds::sort(&mut manifests);
        manifests
    }

    /// Everything, in an order in which it can be applied.
    pub fn objects(&self) -> Result<Vec<Value>> {
        let mut objects = host_namespaces().to_vec();
        objects.extend(self.static_manifests());
        objects.extend(rbac::objects(&self.name, &self.spec.all_grants()));
        objects.extend(self.pieces.iter().cloned());
        objects.push(self.plugin()?);
        kinds::sort(&mut objects);
        Ok(objects)
    }
}

pub fn host_namespaces() -> [Value; 2] {
    [HOST_NAMESPACE, ACCOUNTS_NAMESPACE].map(|name| never_prune(kinds::NAMESPACE.object("", name)))
}
