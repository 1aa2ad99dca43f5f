//! The Secret that holds the host's key. The first host makes it, and none replaces it.

use std::sync::Arc;

use rehook_core::{
    Problem,
    key::HostKey,
    names::{self, HOST_NAMESPACE, KEY_SECRET},
    object::{ApiKind, live::Live, secret},
    ownership::target::MUST_NOT_EXIST,
    reason,
};
use serde_json::{Value, json};

use crate::api::{Api, ApiError, plugins};

const FIELD: &str = "key";

fn unavailable(why: impl std::fmt::Display) -> Problem {
    Problem::new(reason::KEY_UNAVAILABLE, format!("the host's key, Secret {HOST_NAMESPACE}/{KEY_SECRET}, {why}"))
}

fn failed(error: ApiError) -> Problem {
    match error.is_transient() {
        true => error.problem("getting the host's key", reason::UNAVAILABLE),
        false => unavailable(format_args!("cannot be had: {error}; see that the host's role is of this release")),
    }
}

fn key_in(secret: &Value) -> Result<Arc<HostKey>, Problem> {
    let key = secret::decode(&secret["data"][FIELD]).and_then(|bytes| HostKey::new(&bytes));
    let faulty = || {
        unavailable(format_args!(
            "needs {} or more random bytes under `{FIELD}`; restore it from a backup",
            HostKey::BYTES
        ))
    };
    key.map(Arc::new).ok_or_else(faulty)
}

/// For a command. Gives nothing if there is no key yet, or if the user may not read it.
pub async fn read(api: &Api) -> Result<Option<Arc<HostKey>>, Problem> {
    match api.get(&ApiKind::secrets(), HOST_NAMESPACE, KEY_SECRET).await {
        Err(error) if error.is_denied() => Ok(None),
        found => found.map_err(failed)?.as_ref().map(key_in).transpose(),
    }
}

pub async fn read_or_create(api: &Api) -> Result<Arc<HostKey>, Problem> {
    let get = async || api.get(&ApiKind::secrets(), HOST_NAMESPACE, KEY_SECRET).await.map_err(failed);
    if let Some(secret) = get().await? {
        return key_in(&secret);
    }
    let has_used_one = |plugin: Live| plugin.value()["status"]["key"].is_object();
    if !api.list(&plugins(), "", &[], has_used_one).await.map_err(failed)?.0.contains(&true) {
        let bytes = rehook_engine::random::<{ HostKey::BYTES }>().map_err(unavailable)?;
        let body = json!({
            "apiVersion": "v1", "kind": "Secret", "immutable": true, "data": { FIELD: secret::encode(bytes) },
            "metadata": { "namespace": HOST_NAMESPACE, "name": KEY_SECRET, "resourceVersion": MUST_NOT_EXIST },
        });
        match api.apply(&ApiKind::secrets(), names::FIELD_MANAGER, &body).await {
            Err(error) if !error.is_conflict() => return Err(failed(error)),
            // Another plugin's task, or another shard, may have been first.
            _ => {}
        }
    }
    key_in(&get().await?.ok_or_else(|| {
        unavailable(format_args!(
            "has gone, so nothing is served; restore it from a backup, or make a new one with `kubectl -n \
             {HOST_NAMESPACE} create secret generic {KEY_SECRET} --from-literal={FIELD}=$(openssl rand -hex 32)`"
        ))
    })?)
}
