//! A module that is loaded and configured, and which parents it serves.

use std::sync::Arc;

use jiff::Timestamp;
use rehook_api::{Module, Revision};
use rehook_core::{
    Digest, Problem,
    names::HOST_NAMESPACE,
    object::{ApiKind, labels, secret},
    policy::{canary, description::Description, limits::Limits, preflight::Vetting},
    ports::{Hook, Hooks, ModuleRequest, Sources},
    reason,
};
use serde_json::Value;

use crate::{Api, stored};

pub struct Loaded {
    /// See [`Revision::key`].
    pub key: String,
    pub hooks: Arc<dyn Hooks>,
    pub config: Arc<str>,
    pub description: Description,
}

impl Loaded {
    /// Asks the module what it serves under this config, and checks the answer.
    pub async fn new(hooks: Arc<dyn Hooks>, revision: &Revision, limits: Limits) -> Result<Arc<Self>, Problem> {
        let config: Arc<str> = revision.config_json().into();
        let (module, text) = (hooks.clone(), config.clone());
        let description = tokio::task::spawn_blocking(move || module.describe(&text, &limits)).await;
        let description =
            description.map_err(|error| Problem::new(reason::HOOK_TRAPPED, format!("describe: {error}")))??;
        description.check(&Value::Object(revision.config.clone()), Vetting::Candidate)?;
        if let Some(parent) =
            description.parents.iter().find(|parent| parent.finalize && !hooks.exports(Hook::Finalize))
        {
            let message = format!("the module asks to finalize {}, but exports no finalize hook; add one", parent.kind);
            return Err(Problem::new(reason::INVALID_DESCRIPTION, message));
        }
        Ok(Arc::new(Self { key: revision.key(), hooks, config, description }))
    }
}

/// The bytes of a Plugin's module, from wherever it names.
pub async fn fetch_module(api: &Api, sources: &dyn Sources, plugin: &str, module: &Module) -> Result<Vec<u8>, Problem> {
    let digest: Digest = module.digest.parse()?;
    let Some(url) = module.url.clone() else {
        sources.admit_stored()?;
        return stored::read(api, plugin, &digest).await;
    };
    let mut docker_configs = Vec::new();
    if let Some(name) = &module.pull_secret {
        let config = pull_secret(api, HOST_NAMESPACE, name).await;
        docker_configs.push(config.map_err(|problem| Problem::new(reason::MODULE_UNAVAILABLE, problem.message))?);
    }
    sources.module(ModuleRequest { url, digest, docker_configs }).await
}

pub(crate) fn secrets() -> ApiKind {
    ApiKind::new("v1", "Secret", "secrets")
}

/// The docker config in a pull secret.
pub(crate) async fn pull_secret(api: &Api, namespace: &str, name: &str) -> Result<Vec<u8>, Problem> {
    let subject = format!("the pull secret {namespace}/{name}");
    let refused = |why: &str| Problem::new(reason::LOGIN_REFUSED, format!("{subject} {why}"));
    if !labels::is_dns_name(name) {
        return Err(refused("is not the name of a Secret; correct it"));
    }
    let found =
        api.get(&secrets(), namespace, name).await.map_err(|error| error.problem(&subject, reason::UNAVAILABLE))?;
    let found =
        found.ok_or_else(|| refused("does not exist; create it with `kubectl create secret docker-registry`"))?;
    let config = [".dockerconfigjson", ".dockercfg"].iter().find_map(|key| secret::decode(&found["data"][key]));
    config.ok_or_else(|| refused("has no .dockerconfigjson; create it with `kubectl create secret docker-registry`"))
}

/// Which revision each parent runs on. A pass takes one copy, and keeps to it.
#[derive(Clone, Default)]
pub(crate) struct Routing {
    /// Absent if the serving module cannot be loaded.
    pub active: Option<Arc<Loaded>>,
    pub trial: Option<Trial>,
    pub limits: Limits,
}

/// A candidate that some parents have moved to.
#[derive(Clone)]
pub(crate) struct Trial {
    pub rollout_id: String,
    pub candidate: Arc<Loaded>,
    /// The cut-off and the start of each step that has begun.
    pub steps: Vec<(String, Timestamp)>,
    pub approved: bool,
    /// No parent is judged.
    pub immediate: bool,
}

impl Trial {
    /// When this parent moved, if it has.
    pub fn moved_at(&self, parent_uid: &str) -> Option<Timestamp> {
        let rank = canary::rank(parent_uid, &self.candidate.key);
        self.steps.iter().find(|(cutoff, _)| rank <= *cutoff).map(|(_, start)| *start)
    }
}

impl Routing {
    /// Whether a parent could fare differently under the other.
    pub fn differs_from(&self, other: &Self) -> bool {
        let summary = |routing: &Self| {
            let trial =
                routing.trial.as_ref().map(|trial| (trial.rollout_id.clone(), trial.steps.len(), trial.approved));
            (routing.active.as_ref().map(|active| active.key.clone()), trial, routing.limits)
        };
        summary(self) != summary(other)
    }
}
