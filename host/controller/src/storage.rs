//! What has to happen to a CRD's objects before one of its versions can go. The host and `uninstall` both do it.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use rehook_api::PluginStatus;
use rehook_core::{
    Problem, names,
    object::{ApiKind, ObjectId, group_of, list_at, text_at},
    reason,
    schema::crd,
};
use serde_json::{Value, json};

use crate::api::{Api, ApiError, crds};

/// API servers learn of a new storage version through a watch, and give requests 5 s to end under the old one.
const SETTLING: Duration = Duration::from_secs(6);
const WRITES_AT_ONCE: usize = 8;
/// Rounds over objects that others keep writing.
const ROUNDS: usize = 10;

fn failed(doing: &str, crd: &Value) -> impl Fn(ApiError) -> Problem {
    move |error| error.problem(format_args!("{doing} {}", text_at(crd, "/metadata/name")), reason::UNAVAILABLE)
}

async fn reread(api: &Api, crd: &Value) -> Result<Option<Value>, Problem> {
    api.get(&crds(), "", text_at(crd, "/metadata/name")).await.map_err(failed("reading", crd))
}

/// Sends each merge patch. Gives whether any met a newer object.
async fn patch_all(api: &Api, kind: &ApiKind, patches: Vec<(ObjectId, Value)>) -> Result<bool, ApiError> {
    let send = |(id, patch): (ObjectId, Value)| async move {
        match api.merge(kind, &id, names::NOTES_MANAGER, &patch).await {
            Err(error) if error.is_conflict() => Ok(true),
            Err(error) if !error.is_missing() => Err(ApiError { message: format!("{id}: {error}"), ..error }),
            _ => Ok(false),
        }
    };
    let sent = stream::iter(patches).map(send).buffer_unordered(WRITES_AT_ONCE);
    sent.try_fold(false, |any, is_stale| async move { Ok(any || is_stale) }).await
}

/// Patches every object that `patch_for` gives a patch for, and again those that changed meanwhile.
async fn patch_each(
    api: &Api,
    (kind, namespace, selector): (&ApiKind, &str, &str),
    patch_for: impl Fn(Value) -> Option<Value>,
) -> Result<(), ApiError> {
    for _ in 0..ROUNDS {
        let due = |object: Value| Some((ObjectId::of(&object), patch_for(object)?));
        let (patches, _) = api.list_metadata(kind, namespace, &[("labelSelector", selector)], due).await?;
        if !patch_all(api, kind, patches.into_iter().flatten().collect()).await? {
            return Ok(());
        }
    }
    Err(ApiError { code: 409, message: format!("the objects of {kind} keep changing"), fields: Vec::new() })
}

/// Rewrites every object in the storage version, and then takes the others out of `status.storedVersions`.
pub async fn migrate(api: &Api, crd: &Value) -> Result<(), Problem> {
    let is_due = |live: &Value| list_at(live, "/status/storedVersions").len() > 1;
    let Some(before) = reread(api, crd).await?.filter(is_due) else { return Ok(()) };
    let (name, stored, failed) = (text_at(crd, "/metadata/name"), crd::stored_kind(&before), failed("migrating", crd));
    tracing::info!(crd = name, version = stored.api_version, "migrating the stored objects");
    tokio::time::sleep(SETTLING).await;
    // A patch that changes nothing still stores the object afresh, if its version was another.
    patch_each(api, (&crd::served_kind(&before), "", ""), |_| Some(json!({}))).await.map_err(&failed)?;

    let Some(live) = reread(api, crd).await?.filter(|live| crd::stored_kind(live) == stored) else {
        return Err(Problem::new(reason::UNAVAILABLE, format!("{name} changed while its objects were migrated")));
    };
    let metadata = json!({ "resourceVersion": live["metadata"]["resourceVersion"] });
    let patch =
        json!({ "metadata": metadata, "status": { "storedVersions": [stored.api_version.rsplit('/').next()] } });
    api.merge_status(&crds(), name, &patch).await.map(drop).map_err(failed)
}

/// A plugin's children, and who may write them.
pub struct Children<'a> {
    pub api: &'a Api,
    pub plugin: &'a str,
    pub status: &'a PluginStatus,
}

/// Takes the versions that `wanted` does not serve, and the live CRD does, out of the server's records. Otherwise an
/// apply would fail on a field manager's entry, and the garbage collector on a child's owner reference.
pub async fn leave_versions(api: &Api, wanted: &Value, children: &Children<'_>) -> Result<(), Problem> {
    let Some(live) = reread(api, wanted).await? else { return Ok(()) };
    let (kept, successor) = (Vec::from_iter(crd::served_versions(wanted)), crd::served_kind(wanted));
    if crd::served_versions(&live).all(|version| kept.contains(&version)) {
        return Ok(());
    }
    let repointed = |mut object: Value, list: &str, is_ours: fn(&Value, &ApiKind) -> bool| {
        let (mut entries, mut has_changed) = (object["metadata"][list].take(), false);
        for entry in entries.as_array_mut()?.iter_mut().filter(|entry| is_ours(entry, &successor)) {
            if !kept.iter().any(|version| entry["apiVersion"] == *version) {
                (entry["apiVersion"], has_changed) = (successor.api_version.as_str().into(), true);
            }
        }
        let metadata = json!({ "resourceVersion": object["metadata"]["resourceVersion"], list: entries });
        has_changed.then(|| json!({ "metadata": metadata }))
    };
    let failed = failed("leaving the old versions of", wanted);
    let managers = |object| repointed(object, "managedFields", |_, _| true);
    patch_each(api, (&crd::served_kind(&live), "", ""), managers).await.map_err(&failed)?;

    let (label, selected) = (names::child_label(children.plugin), children.status.parents.check()?);
    let is_owner = |owner: &Value, kind: &ApiKind| {
        owner["kind"] == kind.kind && group_of(text_at(owner, "/apiVersion")) == kind.group()
    };
    for kind in &children.status.child_kinds {
        for place in selected.places() {
            let owners = |child| repointed(child, "ownerReferences", is_owner);
            match patch_each(children.api, (kind, place, &label), owners).await {
                // The kind, or the plugin's right to it, has gone since.
                Err(error) if error.is_missing() || error.is_denied() => {}
                patched => patched.map_err(&failed)?,
            }
        }
    }
    Ok(())
}

/// Leaves the CRD with no webhook, serving only the versions of `kept`.
pub async fn stop_converting(api: &Api, kept: &Value) -> Result<(), Problem> {
    let Some(mut live) = reread(api, kept).await?.filter(crd::is_converted) else { return Ok(()) };
    let is_kept =
        |name: &Value| list_at(kept, "/spec/versions").iter().any(|it| it["name"] == *name && it["served"] == true);
    let mut versions = live["spec"]["versions"].take();
    for version in versions.as_array_mut().into_iter().flatten() {
        version["served"] = is_kept(&version["name"]).into();
    }
    let patch = json!([
        { "op": "test", "path": "/metadata/generation", "value": live["metadata"]["generation"] },
        { "op": "add", "path": "/spec/versions", "value": versions },
        { "op": "add", "path": "/spec/conversion", "value": { "strategy": "None" } },
    ]);
    let patched = api.edit(&crds(), &ObjectId::of(&live), names::WEBHOOKS_MANAGER, &patch).await;
    patched.map(drop).map_err(failed("ending the conversion of", kept))
}
