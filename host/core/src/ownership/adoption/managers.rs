//! Edits `managedFields`, in which the tool that restored a child owns all of it.
//!
//! While that tool owns a field too, the server keeps the field when the hook drops it. Only the hook knows which fields
//! are its own. So adoption renames the tool's entry, and the host takes each field out of that entry as it applies it.

use serde_json::{Map, Value, json};

use crate::{
    names,
    object::{
        claim::{Claim, Role},
        list_at,
        live::{Live, Part},
        text_at,
    },
};

/// Owns what a restored child holds besides the host's fields.
pub const RESTORED_MANAGER: &str = "rehook-restored";

fn is_applied_by(entry: &Value, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply" && text_at(entry, "/subresource").is_empty()
}

/// Nobody else has cause to write the host's marks.
fn is_restorer(entry: &Value) -> bool {
    let manager = text_at(entry, "/manager");
    let is_host = entry["operation"] == "Apply" && manager.split('/').next() == Some(names::FIELD_MANAGER);
    let is_mark = |key: &str| key.starts_with(names::CLAIM_PREFIX) || key == names::RELEASED_BY_ANNOTATION;
    let mut annotations = entry["fieldsV1"]["f:metadata"]["f:annotations"].as_object().into_iter().flatten();
    !is_host
        && manager != RESTORED_MANAGER
        && text_at(entry, "/subresource").is_empty()
        && annotations.any(|(member, _)| member.strip_prefix("f:").is_some_and(is_mark))
}

/// Whether someone other than the host wrote its marks.
pub fn has_restorer(child: &Value) -> bool {
    list_at(child, "/metadata/managedFields").iter().any(is_restorer)
}

pub(super) fn with_restorers_renamed(child: &Value) -> Vec<Value> {
    let mut entries: Vec<Value> = Vec::new();
    for mut entry in list_at(child, "/metadata/managedFields").iter().cloned() {
        if is_restorer(&entry) {
            (entry["manager"], entry["operation"]) = (json!(RESTORED_MANAGER), json!("Update"));
        }
        // Of two entries with one identity, the server would keep only the last.
        let identity = ["manager", "operation", "apiVersion", "subresource"];
        match entries.iter_mut().find(|known| identity.iter().all(|key| known[key] == entry[key])) {
            Some(known) => unite(&mut known["fieldsV1"], &entry["fieldsV1"]),
            None => entries.push(entry),
        }
    }
    entries
}

/// Makes the host the manager of a claim's labels, annotation and owner reference, which proves the claim.
pub(super) fn give_marks(entries: &mut Vec<Value>, api_version: &str, claim: &Claim, marks: &Value) {
    let mut owned = json!({});
    for field in ["annotations", "labels"] {
        for key in marks[field].as_object().into_iter().flat_map(Map::keys) {
            owned["f:metadata"][format!("f:{field}")][format!("f:{key}")] = json!({});
        }
    }
    if claim.bound {
        owned["f:metadata"]["f:ownerReferences"][format!("k:{}", json!({ "uid": claim.uid }))] = json!({});
    }
    let manager = claim.manager();
    match entries.iter_mut().find(|entry| is_applied_by(entry, &manager)) {
        Some(entry) => unite(&mut entry["fieldsV1"], &owned),
        None => entries.push(json!({
            "manager": manager, "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1", "fieldsV1": owned,
        })),
    }
    take_from_restored(entries, claim);
}

/// Whether the host has applied fields that [`RESTORED_MANAGER`] still owns too.
pub fn is_hand_over_due(child: &Live, claim: &Claim) -> bool {
    child.updated_by(RESTORED_MANAGER).into_iter().any(|theirs| {
        let mut rest = theirs.clone();
        subtract(&mut rest, &child.field_set(&claim.manager(), Part::Main).unwrap_or_default(), claim.role);
        rest != theirs
    })
}

/// The merge patch that leaves those fields to the host alone.
pub fn hand_over(child: &Value, claim: &Claim) -> Value {
    let mut entries = list_at(child, "/metadata/managedFields").to_vec();
    take_from_restored(&mut entries, claim);
    json!({ "metadata": { "resourceVersion": child["metadata"]["resourceVersion"], "managedFields": entries } })
}

fn take_from_restored(entries: &mut Vec<Value>, claim: &Claim) {
    let manager = claim.manager();
    let Some(ours) = entries.iter().find(|entry| is_applied_by(entry, &manager)).cloned() else { return };
    entries.retain_mut(|entry| {
        entry["manager"] != RESTORED_MANAGER || {
            subtract(&mut entry["fieldsV1"], &ours["fieldsV1"], claim.role);
            has_members_besides(&entry["fieldsV1"], &[])
        }
    });
}

fn unite(set: &mut Value, more: &Value) {
    if !set.is_object() {
        *set = json!({});
    }
    for (member, below) in more.as_object().into_iter().flatten() {
        unite(&mut set[member], below);
    }
}

fn subtract(set: &mut Value, ours: &Value, role: Role) {
    let Some(members) = set.as_object_mut() else { return };
    members.retain(|member, below| {
        let Some(ours) = ours.get(member).filter(|_| member != ".") else { return true };
        let Some(identity) = member.strip_prefix("k:") else {
            subtract(below, ours, role);
            return has_members_besides(below, &[]);
        };
        // The rest of the host's own list item is defaults, which would keep a husk of it when the hook drops it.
        if role != Role::Contributor {
            return false;
        }
        // A contributor may have added to someone else's item, which must keep its keys.
        let identity: Map<String, Value> = serde_json::from_str(identity).unwrap_or_default();
        let keys: Vec<String> = identity.keys().map(|key| format!("f:{key}")).collect();
        let mut added = ours.as_object().cloned().unwrap_or_default();
        added.retain(|member, _| !keys.contains(member));
        subtract(below, &added.into(), role);
        has_members_besides(below, &keys)
    });
}

fn has_members_besides(set: &Value, keys: &[String]) -> bool {
    set.as_object().is_some_and(|members| members.keys().any(|member| member != "." && !keys.contains(member)))
}
