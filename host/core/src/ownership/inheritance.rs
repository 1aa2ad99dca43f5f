//! Frees an adopted child's fields from whoever made it.
//!
//! An apply that repeats a field's value only shares the field, and so can never remove it. Just the fields that the
//! hook stated and now drops are freed. Managers that apply, or that write through a subresource, mean what they own.

use serde_json::{Value, json};

use crate::object::{
    claim::{Claimant, Role},
    fields,
    fields::Path,
    list_at,
    live::{Live, Part},
    text_at,
};

/// The fields that applying `manifest` should remove, but would not.
pub fn stuck(live: &Live, claimant: &Claimant, manifest: &Value) -> Vec<Path> {
    let claim = live.claim_of(claimant);
    let adopted = claim.filter(|claim| claim.role != Role::Contributor && claim.created_at_generation.is_none());
    let Some(owned) = adopted.and_then(|claim| live.field_set(&claim.manager(), Part::Main)) else { return Vec::new() };
    let makers = live.plain_field_sets();
    let mut dropped = fields::dropped(&owned, manifest);
    dropped.retain(|field| makers.iter().any(|set| field.is_unit_of(set)));
    dropped
}

/// The merge patch that takes these fields from the makers of `live`. `object` is it with its `managedFields`.
pub fn release(live: &Live, object: &Value, freed: &[Path]) -> Value {
    let mut entries = list_at(object, "/metadata/managedFields").to_vec();
    for entry in &mut entries {
        if entry["operation"] != "Apply" && text_at(entry, "/subresource").is_empty() {
            freed.iter().for_each(|field| field.remove_from(&mut entry["fieldsV1"]));
        }
    }
    json!({ "metadata": { "resourceVersion": live.resource_version, "managedFields": entries } })
}
