//! Puts a planned write to the server, and finds what lifts a refusal. A real pass and a rehearsal both come here.

use rehook_api::PluginStatus;
use rehook_core::{
    Problem,
    object::{
        ObjectId,
        claim::{Claimant, Disposal, Role},
        live::Live,
        manifest,
    },
    ownership::{
        adoption::RESTORED_MANAGER,
        jobs,
        obstacles::{Extra, Overlay, content},
        removal, sticky,
    },
    reason,
    result::validate::Wanted,
};
use rehook_engine::changeset::{Title, Write};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{Api, ApiError, plugins},
    runtime::Runtime,
};

/// Fails unless the parent may write the object.
pub async fn check_title(runtime: &Runtime, parent: &ObjectId, title: &Title) -> Result<(), Problem> {
    let (plugin, refusal) = match title {
        Title::Clear => return Ok(()),
        Title::Refused(refusal) => return Err(refusal.clone()),
        Title::Inherited { plugin, refusal } => (plugin, refusal),
    };
    let former = runtime.host_api.get(&plugins(), "", plugin).await;
    let former =
        former.map_err(|error| error.problem(format_args!("reading the Plugin {plugin}"), reason::UNAVAILABLE))?;
    let status = PluginStatus::deserialize(&former.unwrap_or_default()["status"]).unwrap_or_default();
    // One that is only attached to the kind shares the parent with this one, and keeps its own children.
    let served_it = status.own_kinds().any(|kind| parent.is(kind.group(), &kind.kind));
    if served_it { Ok(()) } else { Err(refusal.clone()) }
}

/// Sends a child's apply, and gives the text of the reply. A null that the schema refuses can only have meant "not set",
/// so it is taken out of `request`.
pub async fn apply(api: &Api, write: &Write<'_>, live: Option<&Live>, request: &mut Value) -> Result<String, ApiError> {
    let manager = write.target.claim.manager();
    if live.is_some_and(|live| sticky::drops_headlessness(request, live, &manager)) {
        let message = "spec.clusterIP is immutable, so a headless Service cannot get an address".into();
        return Err(ApiError { code: 422, message, fields: vec!["spec.clusterIP".into()] });
    }
    match api.apply_for_text(write.kind, &manager, request).await {
        Err(error) if error.is_invalid() && manifest::drop_nulls_at(request, "", &error.fields) => {
            api.apply_for_text(write.kind, &manager, request).await
        }
        reply => reply,
    }
}

/// A patch that gets a refused manifest through, as dry runs have shown.
pub struct Clearance {
    pub patch: Value,
    /// What it takes away.
    pub extras: Vec<Extra>,
    pub after: Live,
}

/// Looks for the fewest extras whose removal lifts a refusal. A contribution removes nothing of its object.
pub async fn find_clearance(
    api: &Api,
    write: &Write<'_>,
    live: &Live,
    request: &Value,
    refusal: &ApiError,
) -> Option<Clearance> {
    /// Each costs a dry run.
    const MOST_SUSPECTS: usize = 48;
    let claim = &write.target.claim;
    let is_about_metadata = refusal.fields.iter().any(|field| field.starts_with("metadata"));
    if !refusal.is_invalid() || refusal.is_immutable() || is_about_metadata || claim.role == Role::Contributor {
        return None;
    }
    let (api, overlay) = (api.dry_run(), Overlay::new(live, request, &claim.manager())?);
    let (api, overlay) = (&api, &overlay);
    let try_without = |extras: Vec<Extra>| async move {
        let patch = overlay.patch(&extras);
        let after = api.edit(write.kind, &live.id, RESTORED_MANAGER, &patch).await;
        after.map(|after| Clearance { patch, extras, after })
    };
    for suspects in overlay.suspects(&refusal.fields).into_iter().take_while(|it| it.len() <= MOST_SUSPECTS) {
        let mut found = match try_without(suspects.clone()).await {
            Err(error) if error.is_invalid() => continue,
            found => found.ok()?,
        };
        for spared in &suspects {
            match try_without(found.extras.iter().filter(|it| *it != spared).cloned().collect()).await {
                Err(error) if error.is_invalid() => {}
                fewer => found = fewer.ok()?,
            }
        }
        // One that changes nothing would be followed by the same refusal.
        return (content(&found.after.value()) != content(&live.value())).then_some(found);
    }
    None
}

/// Succeeds if a child that cannot be changed is to be made again: the hook asked for that or it is a Job that has run, a field is truly immutable,
/// no one else needs the child, and its replacement is valid. Otherwise gives the refusal to report.
pub async fn check_recreation(
    api: &Api,
    child: &Wanted,
    write: &Write<'_>,
    live: &Live,
    claimant: &Claimant,
    refusal: ApiError,
) -> Result<(), ApiError> {
    let may_recreate = child.options.recreate || jobs::is_expiring(live);
    if !may_recreate || !refusal.is_immutable() || !removal::deletes(live, claimant, Disposal::Delete) {
        return Err(refusal);
    }
    // The server validates a new object before it finds that the name is taken.
    match api.dry_run().create(write.kind, &write.target.manifest).await {
        Err(error) if error.code != 409 => Err(error),
        _ => Ok(()),
    }
}
