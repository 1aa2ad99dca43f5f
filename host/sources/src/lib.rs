//! The host's way out of the cluster: HTTP that checks each address, OCI registries, and modules with their signatures.
//! `docs/registries.md` gives the rules.

mod auth;
pub mod cache;
mod credentials;
pub mod http;
pub mod images;
pub mod keyed_semaphore;
mod keys;
mod layer;
mod module;
pub mod network;
mod options;
mod policy;
mod push;
pub mod registry;
mod signature;
mod versions;

use futures::future::BoxFuture;
use rehook_core::Problem;
use rehook_engine::module::{ModuleRequest, ModuleSource};
use rehook_formats::reference;

use crate::{auth::Authorizations, cache::Cache, http::Transport, keys::Keys, policy::AllowedSources};
pub use crate::{
    credentials::user_docker_configs,
    module::Pinned,
    options::{Mirror, Options},
    versions::Standing,
};

const MODULE_CACHE_BYTES: u64 = 1 << 30;

/// Reaches registries and downloads, under the operator's settings.
pub struct Remote {
    transport: Transport,
    authorizations: Authorizations,
    mirrors: Vec<Mirror>,
    allowed: AllowedSources,
    keys: Keys,
    modules: Cache,
}

impl Remote {
    /// Checks the options and reads the files that they name. It opens no connection and writes nothing.
    pub fn new(options: Options) -> anyhow::Result<Self> {
        Ok(Self {
            transport: Transport::new(&options)?,
            authorizations: Authorizations::default(),
            allowed: AllowedSources::new(&options.allowed_sources)?,
            keys: Keys::load(&options.cosign_keys)?,
            modules: Cache::new(options.cache_dir.join("downloads"), MODULE_CACHE_BYTES),
            mirrors: options.mirrors,
        })
    }
}

impl ModuleSource for Remote {
    fn permit_stored(&self) -> Result<(), Problem> {
        self.allowed.permit_stored()?;
        self.permit_unsigned()
    }

    fn module(&self, request: ModuleRequest) -> BoxFuture<'_, Result<Vec<u8>, Problem>> {
        Box::pin(self.fetch_module(request))
    }
}

/// Keeps disk work, hashing and unpacking off the threads that serve everyone else.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this task next.
        Err(Err(_)) => std::future::pending().await,
    }
}
