//! What only the server can tell about a planned write. A real pass and a rehearsal both ask here.

use rehook_api::PluginStatus;
use rehook_core::{
    Problem,
    object::{
        ObjectId,
        claim::{Claimant, Disposal},
        live::Live,
    },
    ownership::removal,
    reason,
    result::validate::Wanted,
};
use rehook_engine::changeset::{Title, Write};
use serde::Deserialize;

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

/// Succeeds if a child that cannot be changed is to be made again: the hook asked for that, a field is truly immutable,
/// no one else needs the child, and its replacement is valid. Otherwise gives the refusal to report.
pub async fn check_recreation(
    api: &Api,
    child: &Wanted,
    write: &Write<'_>,
    live: &Live,
    claimant: &Claimant,
    refusal: ApiError,
) -> Result<(), ApiError> {
    if !child.options.recreate || !refusal.is_immutable() || !removal::deletes(live, claimant, Disposal::Delete) {
        return Err(refusal);
    }
    // The server validates a new object before it finds that the name is taken.
    match api.dry_run().create(write.kind, &write.target.manifest).await {
        Err(error) if error.code != 409 => Err(error),
        _ => Ok(()),
    }
}
