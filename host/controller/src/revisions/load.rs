//! Fetches, compiles and describes a revision.

use std::sync::Arc;

use rehook_api::{Module, Revision};
use rehook_core::{
    Digest, Problem,
    names::HOST_NAMESPACE,
    object::{ApiKind, ObjectId, labels, secret},
    policy::{description::Description, grants::Grants, limits::Limits, preflight::Vetting},
    reason,
};
use rehook_engine::{
    hooks::Hooks,
    module::{Loaded, ModuleRequest, ModuleSource},
};
use serde_json::Value;

use crate::{api::Api, backends::Backends, stored};

pub struct LoadedRevision {
    /// See [`Revision::key`].
    pub key: String,
    pub revision: Revision,
    /// All that it may do, whatever another revision of the same Plugin may.
    pub grants: Arc<Grants>,
    /// See [`Revision::capability_settings`].
    pub settings: Arc<Value>,
    pub module: Loaded,
}

impl LoadedRevision {
    /// Asks the module what it serves under this config, and checks the answer.
    pub async fn new(
        hooks: Arc<dyn Hooks>,
        revision: &Revision,
        limits: Limits,
        vetting: Vetting,
    ) -> Result<Arc<Self>, Problem> {
        let config = revision.config.clone();
        let described = tokio::task::spawn_blocking(move || Loaded::new(hooks, &config, &limits, vetting)).await;
        let module = described.map_err(|error| Problem::new(reason::HOOK_TRAPPED, format!("describe: {error}")))??;
        let (grants, settings) = (revision.all_grants().into(), revision.capability_settings().into());
        Ok(Arc::new(Self { key: revision.key(), revision: revision.clone(), grants, settings, module }))
    }

    pub(crate) fn is(&self, revision: &Revision) -> bool {
        self.revision.is_same(revision) && self.revision.rollout == revision.rollout
    }

    /// The number of its rollout. One that is only previewed comes after all others.
    pub(crate) fn number(&self) -> u32 {
        self.revision.rollout.unwrap_or(u32::MAX)
    }

    /// `api` is the host's own.
    pub(crate) async fn load(
        api: &Api,
        backends: &Backends,
        plugin: &str,
        revision: &Revision,
        limits: Limits,
        vetting: Vetting,
    ) -> Result<Arc<Self>, Problem> {
        let wasm = fetch_module(api, &*backends.modules, plugin, &revision.module).await?;
        Self::new(backends.compiler.load(wasm).await?, revision, limits, vetting).await
    }

    pub fn description(&self) -> &Description {
        &self.module.description
    }
}

/// The bytes of a Plugin's module, from wherever it names.
pub async fn fetch_module(
    api: &Api,
    source: &dyn ModuleSource,
    plugin: &str,
    module: &Module,
) -> Result<Vec<u8>, Problem> {
    let digest: Digest = module.digest.parse()?;
    let Some(url) = module.url.clone() else {
        source.permit_stored()?;
        return stored::read(api, plugin, &digest).await;
    };
    let mut docker_configs = Vec::new();
    if let Some(name) = &module.pull_secret {
        let config = pull_secret(api, name).await;
        docker_configs.push(config.map_err(|problem| Problem::new(reason::MODULE_UNAVAILABLE, problem.message))?);
    }
    source.module(ModuleRequest { url, digest, docker_configs }).await
}

/// The docker config in a pull secret of the host's.
async fn pull_secret(api: &Api, name: &str) -> Result<Vec<u8>, Problem> {
    let subject = format!("the pull secret {HOST_NAMESPACE}/{name}");
    if !labels::is_dns_name(name) {
        return Err(Problem::new(reason::LOGIN_REFUSED, format!("{subject} is not the name of a Secret; correct it")));
    }
    let found = api.get(&ApiKind::secrets(), HOST_NAMESPACE, name).await;
    let found = found.map_err(|error| error.problem(&subject, reason::UNAVAILABLE))?;
    secret::docker_config(&ObjectId::new("", "Secret", HOST_NAMESPACE, name), found.as_ref())
}
