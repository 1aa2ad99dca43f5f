//! The stored objects of CRDs that served kinds replace. An APIService hides them, so first the hook keeps what it needs.

use std::sync::Arc;

use rehook_core::{
    Problem, names,
    object::{ApiKind, ObjectId, list_at, live::Live, text_at},
    policy::{description::Description, served::crd_name},
    reason,
    schema::crd,
};
use rehook_engine::hooks::Failure;
use rehook_install::is_own;
use serde_json::{Value, json};

use super::{Served, write::store};
use crate::api::{Api, crds};

/// The CRDs that serve a version in which the module has kinds. Fails if an APIService would hide another kind's.
pub async fn replaced_crds(
    host_api: &Api,
    plugin: &str,
    module: &Description,
    api_version: &str,
) -> Result<Vec<Value>, Problem> {
    let failed = |error: crate::api::ApiError| error.problem("reading the CRDs", reason::UNAVAILABLE);
    let (all, _) = host_api
        .list_metadata(&crds(), "", &[], |crd| text_at(&crd, "/metadata/name").to_owned())
        .await
        .map_err(failed)?;
    let (group, mut found) = (rehook_core::object::group_of(api_version), Vec::new());
    for name in all.iter().filter(|name| name.split_once('.').is_some_and(|(_, own)| own == group)) {
        let live = host_api.get(&crds(), "", name).await.map_err(failed)?;
        let Some(live) = live.filter(|live| crd::served_versions(live).any(|version| version == api_version)) else {
            continue;
        };
        if !is_own(&live, plugin) || !module.apis.iter().any(|api| crd_name(&api.kind) == *name) {
            let message = format!(
                "serving {api_version} would hide the objects of the CRD {name}; delete it, or if the plugin is to take \
                 them over, give it the label {}",
                rehook_install::owned_by(plugin),
            );
            return Err(Problem::new(reason::KIND_TAKEN, message));
        }
        found.push(live);
    }
    Ok(found)
}

pub async fn stored_objects(served: &Served, crds: &[Value]) -> Result<Vec<Arc<Live>>, Problem> {
    let mut objects = Vec::new();
    let is_replaced = |kind: &&ApiKind| crds.iter().any(|crd| crd["metadata"]["name"] == crd_name(kind));
    for kind in served.revision.description().apis.iter().map(|api| &api.kind).filter(is_replaced) {
        let listed = served.runtime.api.list(kind, "", &[], Arc::new).await;
        objects.extend(listed.map_err(|error| error.problem(format_args!("listing {kind}"), reason::UNAVAILABLE))?.0);
    }
    Ok(objects)
}

/// What the hook would store for an object, or why it cannot carry over. The outer error may pass.
pub async fn plan(served: &Served, object: &Arc<Live>) -> Result<Result<Vec<(ApiKind, Value)>, Problem>, Problem> {
    match served.once(object).hooks().carry_over().await {
        Err(Failure::Retryable(problem)) => Err(problem.about(&object.id)),
        Err(Failure::Permanent(problem)) => Ok(Err(problem)),
        Ok(stored) => Ok(Ok(stored)),
    }
}

/// Goes on until no object has changed meanwhile. One that cannot carry over stays in its CRD.
pub async fn run(served: &Served, crds: &[Value]) -> Result<(), Problem> {
    let mut done = std::collections::HashSet::new();
    loop {
        let mut objects = stored_objects(served, crds).await?;
        objects.retain(|object| done.insert((object.uid.clone(), object.resource_version.clone())));
        if objects.is_empty() {
            return Ok(());
        }
        for object in &objects {
            let stored = plan(served, object).await?.inspect_err(|problem| {
                tracing::warn!(plugin = served.runtime.plugin, object = %object.id, %problem, "it does not carry over");
            });
            let Ok(stored) = stored else { continue };
            for (kind, record) in stored {
                let failed = |error: crate::api::ApiError| {
                    error.problem(format_args!("writing {}", ObjectId::of(&record)), reason::CHILD_REJECTED)
                };
                store(served, &kind, &record).await.map_err(failed)?;
            }
            release(served, object).await?;
        }
    }
}

/// Once it is hidden, nobody could take its finalizers off, and its CRD could never be deleted.
async fn release(served: &Served, object: &Live) -> Result<(), Problem> {
    let api = served.revision.description().api(&object.id);
    let Some(api) = api.filter(|_| !list_at(&object.value(), "/metadata/finalizers").is_empty()) else { return Ok(()) };
    let patch = json!({ "metadata": { "resourceVersion": object.resource_version, "finalizers": null } });
    match served.runtime.api.merge(&api.kind, &object.id, names::NOTES_MANAGER, &patch).await {
        // It has changed, so the next round has it again.
        Err(error) if error.is_conflict() || error.is_missing() => Ok(()),
        released => {
            released.map(drop).map_err(|it| it.problem(format_args!("releasing {}", object.id), reason::UNAVAILABLE))
        }
    }
}

/// The objects stay stored until someone deletes the CRD, but no longer come back into view.
pub async fn stop_serving(api: &Api, crd: &Value, api_version: &str) -> Result<(), Problem> {
    let (id, mut versions) = (ObjectId::of(crd), crd["spec"]["versions"].as_array().into_iter().flatten());
    let place = versions.position(|version| api_version.ends_with(&format!("/{}", text_at(version, "/name"))));
    let edit =
        json!([{ "op": "replace", "path": format!("/spec/versions/{}/served", place.unwrap_or(0)), "value": false }]);
    let edited = api.edit(&crds(), &id, names::INSTALL_MANAGER, &edit).await;
    edited.map(drop).map_err(|error| error.problem(format_args!("retiring {id}"), reason::UNAVAILABLE))
}
