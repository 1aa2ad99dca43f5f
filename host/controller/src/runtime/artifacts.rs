//! Answers hooks' registry reads from memory, and fetches in the background what is not there.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{FutureExt, future::Shared};
use parking_lot::Mutex;
use rehook_core::{
    Problem,
    ports::{ArtifactQuery, ArtifactRequest, BoxFuture, Sources},
};
use tokio::time::Instant;

use crate::{Api, revision::pull_secret};

/// How long an answer serves other parents, unless the hook sets an interval.
const TAG_LIFE: Duration = Duration::from_secs(2);
const DIGEST_LIFE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Answer {
    pub content: Result<Option<Arc<[u8]>>, Problem>,
    at: Instant,
}

type Fetch = Shared<BoxFuture<'static, Answer>>;

/// The answers that one parent has waited for. They hold until its call gets through, however long later reads take.
#[derive(Clone, Default)]
pub struct Pinned(Arc<Mutex<HashMap<ArtifactQuery, Fetch>>>);

pub struct Artifacts {
    api: Api,
    sources: Arc<dyn Sources>,
    registries: Vec<String>,
    shared: Mutex<HashMap<ArtifactQuery, Fetch>>,
}

impl Answer {
    /// How much longer it may be used.
    pub fn life_left(&self, query: &ArtifactQuery) -> Duration {
        let life = match query.refresh_seconds {
            _ if self.content.is_err() => TAG_LIFE,
            Some(seconds) => Duration::from_secs(seconds.max(1).into()),
            None if query.reference.contains('@') => DIGEST_LIFE,
            None => TAG_LIFE,
        };
        life.saturating_sub(self.at.elapsed())
    }
}

fn is_usable(query: &ArtifactQuery, fetch: &Fetch) -> bool {
    fetch.peek().is_none_or(|answer| !answer.life_left(query).is_zero())
}

impl Artifacts {
    pub fn new(api: Api, sources: Arc<dyn Sources>, registries: Vec<String>) -> Self {
        Self { api, sources, registries, shared: Mutex::default() }
    }

    /// The answer, or else a future that ends when it is in. Every pull secret in `query` has its namespace.
    pub fn read(
        &self,
        query: &ArtifactQuery,
        limit_mib: u32,
        pinned: &Pinned,
    ) -> Result<Answer, BoxFuture<'static, ()>> {
        let fetch = pinned.0.lock().entry(query.clone()).or_insert_with(|| self.fetch(query, limit_mib)).clone();
        fetch.peek().cloned().ok_or_else(|| fetch.map(drop).boxed())
    }

    fn fetch(&self, query: &ArtifactQuery, limit_mib: u32) -> Fetch {
        let mut shared = self.shared.lock();
        if let Some(fetch) = shared.get(query).filter(|fetch| is_usable(query, fetch)) {
            return fetch.clone();
        }
        let (api, sources, registries) = (self.api.clone(), self.sources.clone(), self.registries.clone());
        let ArtifactQuery { reference, pull_secrets, cached_only, part, .. } = query.clone();
        let content = async move {
            let mut docker_configs = Vec::new();
            for (namespace, name) in pull_secrets {
                docker_configs.push(pull_secret(&api, &namespace.unwrap_or_default(), &name).await?);
            }
            let request = ArtifactRequest { reference, part, cached_only, docker_configs, registries, limit_mib };
            Ok(sources.artifact(request).await?.map(Arc::from))
        };
        let fetch = content.map(|content| Answer { content, at: Instant::now() }).boxed().shared();
        // It goes on even if the parent that asked loses interest.
        tokio::spawn(fetch.clone());
        shared.insert(query.clone(), fetch.clone());
        fetch
    }

    pub fn forget_stale(&self) {
        self.shared.lock().retain(|query, fetch| is_usable(query, fetch));
    }
}
