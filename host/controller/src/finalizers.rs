//! Adds and removes one finalizer, without disturbing anyone else's.

use rehook_core::{Problem, live::Live, names, object::ApiKind, reason};

use crate::api::{Api, ApiError};

/// Gives the object as it now is, or nothing if it has gone.
pub(crate) async fn set(
    api: &Api,
    kind: &ApiKind,
    object: &Live,
    finalizer: &str,
    present: bool,
) -> Result<Option<Live>, ApiError> {
    let mut finalizers: Vec<&str> =
        object.finalizers.iter().map(String::as_str).filter(|name| *name != finalizer).collect();
    if present {
        finalizers.push(finalizer);
    }
    match api.set_finalizers(kind, object, &finalizers).await {
        Ok(_) if object.deleting && finalizers.is_empty() => Ok(None),
        Ok(updated) => Ok(Some(Live::new(updated))),
        Err(error) if error.is_missing() => Ok(None),
        Err(error) => Err(error),
    }
}

/// Takes a plugin's finalizer off every object of these kinds. Their children are left as they are.
pub async fn release_parents(api: &Api, plugin: &str, kinds: &[ApiKind]) -> Result<(), Problem> {
    let finalizer = names::parent_finalizer(plugin);
    for kind in kinds {
        let released = release_kind(api, kind, &finalizer).await;
        released
            .map_err(|error| error.problem(format_args!("releasing the finalizers on {kind}"), reason::UNAVAILABLE))?;
    }
    Ok(())
}

async fn release_kind(api: &Api, kind: &ApiKind, finalizer: &str) -> Result<(), ApiError> {
    let holds = |object: &Live| object.finalizers.iter().any(|name| name == finalizer);
    let objects = match api.list(kind, "", &[], |object| Some(Live::new(object)).filter(holds)).await {
        Err(error) if error.is_missing() => return Ok(()),
        listed => listed?.0,
    };
    for mut held in objects {
        while let Some(object) = held {
            held = match set(api, kind, &object, finalizer, false).await {
                Err(error) if error.is_conflict() => api.get_live(kind, &object.id).await?.filter(holds),
                other => other.map(|_| None)?,
            };
        }
    }
    Ok(())
}
