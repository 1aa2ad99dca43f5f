//! Decides whether a child that cannot be changed is to be made again.

use rehook_core::{
    object::{
        ApiKind,
        claim::{Claimant, Disposal},
        live::Live,
    },
    ownership::removal,
    result::validate::Wanted,
};
use serde_json::Value;

use crate::api::{Api, ApiError};

/// Only if the hook asked, a field is truly immutable, no one else needs the child, and its replacement is valid.
/// Otherwise gives the refusal to report.
pub async fn check(
    api: &Api,
    kind: &ApiKind,
    child: &Wanted,
    live: &Live,
    claimant: &Claimant,
    manifest: &Value,
    refusal: ApiError,
) -> Result<(), ApiError> {
    if !child.options.recreate || !refusal.is_immutable() || !removal::deletes(live, claimant, Disposal::Delete) {
        return Err(refusal);
    }
    // The server validates a new object before it finds that the name is taken.
    match api.dry_run().create(kind, manifest).await {
        Err(error) if error.code != 409 => Err(error),
        _ => Ok(()),
    }
}
