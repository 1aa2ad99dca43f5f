//! A module under one config, and where modules come from.

use std::sync::Arc;

use futures::future::BoxFuture;
use rehook_core::{
    Digest, Problem,
    object::ObjectId,
    policy::{
        description::{Description, ParentKind},
        limits::Limits,
        preflight::Vetting,
    },
    reason,
};
use serde_json::{Map, Value};

use crate::hooks::{Hook, Hooks};

/// A module that has described itself under a config, and passed the checks of that.
pub struct Loaded {
    pub hooks: Arc<dyn Hooks>,
    /// JSON text.
    pub config: Arc<str>,
    pub description: Description,
}

impl Loaded {
    /// Calls `describe`, which blocks the thread.
    pub fn new(
        hooks: Arc<dyn Hooks>,
        config: &Map<String, Value>,
        limits: &Limits,
        vetting: Vetting,
    ) -> Result<Self, Problem> {
        let config = Value::Object(config.clone());
        let text: Arc<str> = config.to_string().into();
        let description = hooks.describe(&text, limits)?;
        description.check(&config, vetting)?;
        if let Some(parent) = description.parents.iter().find(|it| it.finalize && !hooks.exports(Hook::Finalize)) {
            let message = format!("the module asks to finalize {}, but exports no finalize hook; add one", parent.kind);
            return Err(Problem::new(reason::INVALID_DESCRIPTION, message));
        }
        let converts = description.converted_crds().next().map(|_| Hook::Convert);
        let mut needed = description.webhooks.iter().map(|webhook| webhook.hook.into()).chain(converts);
        if let Some(hook) = needed.find(|hook| !hooks.exports(*hook)) {
            let hook = format!("{hook:?}").to_lowercase();
            let message = format!("the module describes a webhook, but exports no {hook} hook; add one");
            return Err(Problem::new(reason::INVALID_DESCRIPTION, message));
        }
        if let Some(api) = description.apis.first().filter(|_| !hooks.exports(Hook::Index)) {
            let message = format!("the module serves {}, but does not export `serve`; add its hooks", api.kind);
            return Err(Problem::new(reason::INVALID_DESCRIPTION, message));
        }
        Ok(Self { hooks, config: text, description })
    }

    /// How it serves an object's kind, if it does.
    pub fn parent_kind(&self, parent: &ObjectId) -> Option<&ParentKind> {
        self.description.parent(&parent.group, &parent.kind)
    }
}

/// Fetches modules from outside the cluster, under the host's policy.
pub trait ModuleSource: Send + Sync {
    /// Whether the policy accepts a module that is stored in the cluster.
    fn permit_stored(&self) -> Result<(), Problem>;

    /// The module's bytes, checked against the digest and the policy.
    fn module(&self, request: ModuleRequest) -> BoxFuture<'_, Result<Vec<u8>, Problem>>;
}

#[derive(Clone)]
pub struct ModuleRequest {
    /// `oci://…` or `https://…`.
    pub url: String,
    /// Of the Wasm itself.
    pub digest: Digest,
    /// The contents of pull secrets: `.dockerconfigjson` or `.dockercfg`.
    pub docker_configs: Vec<Vec<u8>>,
}
