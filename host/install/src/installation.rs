//! The wanted state: a plugin as it should be once its module serves.

use anyhow::Result;
use jiff::Timestamp;
use kube::api::ObjectMeta;
use rehook_api::{Plugin, PluginSpec, immediate};
use rehook_core::{
    names::{ACCOUNTS_NAMESPACE, APPROVE_ANNOTATION, HOST_NAMESPACE, IMMEDIATE_ANNOTATION, SHARD_LABEL},
    policy::description::Description,
};
use serde_json::Value;

use crate::{
    kinds,
    marks::{marked, never_prune},
    rbac,
    webhooks::{self, Endpoint},
};

pub struct Installation {
    pub name: String,
    pub description: Description,
    pub spec: PluginSpec,
    /// The ConfigMaps that store those of its modules that have no URL.
    pub pieces: Vec<Value>,
    pub shard: Shard,
    /// Where its webhooks lead, if that is not left to the shard's host.
    pub endpoint: Option<Endpoint>,
    /// Whether this one swap goes without a rehearsal and a canary.
    pub is_immediate: bool,
    /// The tokens of the losses that may go ahead.
    pub approvals: Vec<String>,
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
        Ok(Self {
            name,
            description,
            spec,
            pieces: Vec::new(),
            shard: Shard::Unchanged,
            endpoint: None,
            is_immediate: false,
            approvals: Vec::new(),
        })
    }

    /// Sets the Plugin's labels and annotations.
    pub(crate) fn mark(&self, plugin: &mut Plugin) {
        let (status, revision) = (plugin.status.clone().unwrap_or_default(), self.spec.revision());
        let note = immediate::after_rollout(&revision, status.rollout.map_or(0, |last| last.number));
        // With no swap to spend it on, the note would wait for a later one.
        let is_swap = !status.active.is_some_and(|active| active.is_same(&revision));
        let ObjectMeta { labels, annotations, .. } = &mut plugin.metadata;
        if self.is_immediate && is_swap {
            annotations.get_or_insert_default().insert(IMMEDIATE_ANNOTATION.into(), note);
        } else if let Some(annotations) = annotations {
            annotations.remove(IMMEDIATE_ANNOTATION);
        }
        if !self.approvals.is_empty() {
            annotations.get_or_insert_default().insert(APPROVE_ANNOTATION.into(), self.approvals.join(","));
        }
        match &self.shard {
            Shard::Unchanged => {}
            Shard::Unsharded => drop(labels.as_mut().map(|labels| labels.remove(SHARD_LABEL))),
            Shard::Named(shard) => drop(labels.get_or_insert_default().insert(SHARD_LABEL.into(), shard.into())),
        }
    }

    pub fn plugin(&self) -> Result<Value> {
        let mut plugin = Plugin::new(&self.name, self.spec.clone());
        self.mark(&mut plugin);
        Ok(serde_json::to_value(plugin)?)
    }

    /// The module's static manifests, marked as this plugin's.
    pub(crate) fn static_manifests(&self) -> Vec<Value> {
        let mut manifests: Vec<Value> = self.description.manifests.iter().map(|it| marked(it, &self.name)).collect();
        kinds::sort(&mut manifests);
        manifests
    }

    /// The account, its rights, and the host's right to stage the CRDs.
    pub(crate) fn rights(&self, endpoint: &Endpoint) -> Vec<Value> {
        let installer = rbac::installer_objects(&self.name, &self.description.manifests, endpoint);
        [rbac::objects(&self.name, &self.spec.all_grants()), installer].concat()
    }

    pub(crate) fn webhook_configurations(&self, endpoint: &Endpoint) -> Vec<Value> {
        webhooks::configurations(&self.name, &self.description, &self.spec.parents.namespaces, endpoint)
    }

    /// The shard that is to serve it. `live` is the Plugin's present one.
    pub(crate) fn shard<'a>(&'a self, live: Option<&'a str>) -> Option<&'a str> {
        match &self.shard {
            Shard::Unchanged => live,
            Shard::Unsharded => None,
            Shard::Named(shard) => Some(shard),
        }
    }

    /// What a GitOps tool applies, in an order in which that can be done. The CRDs are left to the host, since their
    /// final form must wait for the rollout.
    pub fn objects(&self) -> Result<Vec<Value>> {
        let endpoint = &self.endpoint.clone().unwrap_or_else(|| Endpoint::of_shard(self.shard(None)));
        let mut objects = host_namespaces().to_vec();
        objects.extend(self.static_manifests().into_iter().filter(|manifest| !kinds::CRD.matches(manifest)));
        objects.extend(self.rights(endpoint));
        objects.extend(self.webhook_configurations(endpoint));
        objects.extend(self.pieces.iter().cloned());
        let mut plugin = self.plugin()?;
        if self.is_immediate {
            let note = immediate::printed_at(&self.spec.revision(), Timestamp::now());
            plugin["metadata"]["annotations"][IMMEDIATE_ANNOTATION] = note.into();
        }
        objects.push(plugin);
        kinds::sort(&mut objects);
        Ok(objects)
    }
}

pub fn host_namespaces() -> [Value; 2] {
    [HOST_NAMESPACE, ACCOUNTS_NAMESPACE].map(|name| never_prune(kinds::NAMESPACE.object("", name)))
}
