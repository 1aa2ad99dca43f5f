//! Adds and removes one finalizer, without disturbing anyone else's.

use rehook_core::{
    Problem, names,
    object::{
        ApiKind, ObjectId,
        live::{Live, OwnerReference},
    },
    problem::truncate,
    reason,
    result::report::MAX_MESSAGE_BYTES,
};
use serde_json::{Value, json};

use crate::api::{Api, ApiError};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finalizer {
    Present,
    Absent,
}

impl Finalizer {
    pub fn on(object: &Live, finalizer: &str) -> Self {
        if holds(object, finalizer) { Self::Present } else { Self::Absent }
    }
}

/// Gives the object as it now is, or nothing if it has gone.
pub(crate) async fn set(
    api: &Api,
    kind: &ApiKind,
    object: &Live,
    finalizer: &str,
    wanted: Finalizer,
) -> Result<Option<Live>, ApiError> {
    let mut finalizers: Vec<&str> =
        object.finalizers.iter().map(String::as_str).filter(|name| *name != finalizer).collect();
    if wanted == Finalizer::Present {
        finalizers.push(finalizer);
    }
    match api.set_finalizers(kind, object, &finalizers).await {
        Ok(_) if object.deleting && finalizers.is_empty() => Ok(None),
        Ok(updated) => Ok(Some(updated)),
        Err(error) if error.is_missing() => Ok(None),
        Err(error) => Err(error),
    }
}

/// Takes a plugin's finalizer off every object of these kinds. Their children are left as they are.
pub async fn release_parents(api: &Api, plugin: &str, kinds: &[ApiKind]) -> Result<(), Problem> {
    release_in(api, plugin, kinds, "", |_| true).await
}

/// As [`release_parents`], in one namespace unless that is empty, and only where `is_left` says so of the namespace.
pub(crate) async fn release_in(
    api: &Api,
    plugin: &str,
    kinds: &[ApiKind],
    namespace: &str,
    is_left: impl Fn(&str) -> bool,
) -> Result<(), Problem> {
    let finalizer = names::parent_finalizer(plugin);
    let held = |object: Live| (holds(&object, &finalizer) && is_left(&object.id.namespace)).then_some(object);
    for kind in kinds {
        let failed =
            |error: ApiError| error.problem(format_args!("releasing the finalizers on {kind}"), reason::UNAVAILABLE);
        let objects = match api.list(kind, namespace, &[], &held).await {
            Err(error) if error.is_missing() => continue,
            listed => listed.map_err(failed)?.0,
        };
        for object in objects.into_iter().flatten() {
            release(api, kind, object, &finalizer).await.map_err(failed)?;
        }
    }
    Ok(())
}

/// Leaves children to the garbage collector again, if `is_left` says so of their parent. It looks in one namespace unless
/// that is empty.
pub async fn release_anchors(
    api: &Api,
    plugin: &str,
    kinds: &[ApiKind],
    namespace: &str,
    is_left: impl Fn(&ObjectId) -> bool,
) -> Result<(), Problem> {
    let label = names::child_label(plugin);
    let has_left = |child: &Live| {
        let claims = child.claims.iter().filter(|claim| claim.plugin == plugin);
        claims.filter_map(|claim| ObjectId::from_path(&claim.parent)).all(|parent| is_left(&parent))
    };
    let anchored = |object: Value| {
        Some(Live::new(object)).filter(|it| has_left(it) && it.owners().iter().any(OwnerReference::is_anchor))
    };
    for kind in kinds {
        let failed =
            |error: ApiError| error.problem(format_args!("releasing the children of {kind}"), reason::UNAVAILABLE);
        let children = match api.list_metadata(kind, namespace, &[("labelSelector", &label)], &anchored).await {
            Err(error) if error.is_missing() => continue,
            listed => listed.map_err(failed)?.0,
        };
        for child in children.into_iter().flatten() {
            release_anchor(api, kind, &child).await.map_err(failed)?;
        }
    }
    Ok(())
}

pub(crate) async fn release_anchor(api: &Api, kind: &ApiKind, child: &Live) -> Result<(), ApiError> {
    let mut owners = child.owners();
    while let Some(index) = owners.iter().position(OwnerReference::is_anchor) {
        let path = format!("/metadata/ownerReferences/{index}");
        let is_still_there = json!({ "op": "test", "path": format!("{path}/uid"), "value": owners[index].uid });
        let patch = json!([is_still_there, { "op": "remove", "path": path }]);
        let Err(error) = api.edit(kind, &child.id, names::NOTES_MANAGER, &patch).await else { break };
        // The garbage collector may be at work on the same list.
        let now = api.get_live(kind, &child.id).await?.map(|it| it.owners()).unwrap_or_default();
        if now == owners {
            return Err(error);
        }
        owners = now;
    }
    Ok(())
}

fn holds(object: &Live, finalizer: &str) -> bool {
    object.finalizers.iter().any(|name| name == finalizer)
}

async fn release(api: &Api, kind: &ApiKind, mut object: Live, finalizer: &str) -> Result<(), ApiError> {
    while holds(&object, finalizer) {
        match set(api, kind, &object, finalizer, Finalizer::Absent).await {
            Err(error) if error.is_conflict() => match api.get_live(kind, &object.id).await? {
                Some(newer) if newer.uid == object.uid => object = newer,
                _ => break,
            },
            other => return other.map(drop),
        }
    }
    Ok(())
}

/// Lets a parent that is being deleted go with no clean-up. Its children stay.
pub async fn orphan_parent(api: &Api, plugin: &str, kind: &ApiKind, id: &ObjectId) -> Result<(), Problem> {
    let failed = |error: ApiError| Problem::new(reason::UNAVAILABLE, format!("orphaning {id}: {error}"));
    let Some(parent) = api.get_live(kind, id).await.map_err(failed)? else {
        return Err(Problem::new(reason::NOT_FOUND, format!("there is no {id}; check its name, and -n")));
    };
    if !parent.deleting {
        let message = format!("{id} is not being deleted; `kubectl delete --cascade=orphan` leaves its children");
        return Err(Problem::new(reason::INVALID_REQUEST, message));
    }
    // First, or the garbage collector would take the children as the parent went.
    match api.delete_orphaning(kind, &parent).await {
        Err(error) if error.is_missing() => Ok(()),
        Err(error) => Err(failed(error)),
        Ok(_) => release(api, kind, parent, &names::parent_finalizer(plugin)).await.map_err(failed),
    }
}

/// Adds to a problem that holds up a parent's deletion what an operator can do about it.
pub(crate) fn with_way_out(problem: Problem, plugin: &str, parent: Option<&ObjectId>) -> Problem {
    let target = match parent {
        None => "KIND/NAME -n NAMESPACE".to_owned(),
        Some(id) if id.namespace.is_empty() => format!("{}/{}", id.kind, id.name),
        Some(id) => format!("{}/{} -n {}", id.kind, id.name, id.namespace),
    };
    let whose = if parent.is_some() { "this parent" } else { "a parent that waits to be deleted" };
    let way_out = format!(". To let {whose} go and leave its children, run `rehook orphan {plugin} {target}`");
    let cause = truncate(&problem.message, MAX_MESSAGE_BYTES.saturating_sub(way_out.len()));
    Problem { message: format!("{}{way_out}", cause.trim_end_matches('.')), ..problem }
}
