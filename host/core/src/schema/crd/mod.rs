//! What a change to a CRD does to the objects that are stored under it.

mod schema;
#[cfg(test)]
mod tests;
mod versions;

use serde::Serialize;
use serde_json::Value;

pub use self::versions::{
    is_converted, served_kind, served_versions, stored_kind, version, version_schema, without_conversion,
};
use crate::{
    Problem,
    object::{list_at, text_at},
    reason,
};

const SCHEMA: &str = "/schema/openAPIV3Schema";

/// Each entry is one line that names the CRD, the version and the field.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Changes {
    /// Every stored object stays as it is, and valid.
    pub additive: Vec<String>,
    /// Stored objects may lose data, gain a default or become invalid.
    pub destructive: Vec<String>,
    /// Those of `destructive` by which stored fields would be pruned.
    #[serde(skip)]
    pub pruning: Vec<String>,
    /// Stored objects could no longer be read.
    pub stranding: Vec<String>,
}

impl Changes {
    pub fn refuse_stranding(&self) -> Result<(), Problem> {
        if self.stranding.is_empty() {
            return Ok(());
        }
        let message = format!(
            "stored objects would be stranded: {}; keep that as it is in the module, or migrate the objects first",
            self.stranding.join("; ")
        );
        Err(Problem::new(reason::STRANDS_OBJECTS, message))
    }

    fn harms(&self) -> usize {
        self.destructive.len() + self.stranding.len()
    }
}

/// Compares the CRDs among two sets of manifests. One that only `old` has stays in the cluster, so it is no change.
pub fn compare_all(old: &[Value], new: &[Value]) -> Changes {
    let mut changes = Changes::default();
    for new in new.iter().filter(is_crd) {
        let same = |old: &Value, pointer| old.pointer(pointer) == new.pointer(pointer);
        let renamed =
            || old.iter().filter(is_crd).find(|old| same(old, "/spec/group") && same(old, "/spec/names/kind"));
        if let Some(old) = namesake(old, new).or_else(renamed) {
            merge(old, new, &mut changes);
        }
    }
    changes
}

/// The CRD to apply while both modules may serve: `live`, with all that `new` adds and nothing that it takes away.
pub fn additive(live: &Value, new: &Value) -> Value {
    let mut merged = widened(live, new);
    if let Some(Value::Array(versions)) = merged.pointer_mut("/spec/versions").filter(|_| is_converted(new)) {
        // Only the new module can convert to them, and it does not serve yet.
        let before = |version: &Value| list_at(live, "/spec/versions").iter().find(|it| it["name"] == version["name"]);
        versions.retain(|version| before(version).is_some());
        for version in versions {
            version["served"] = before(version).is_some_and(|it| it["served"] == true).into();
        }
    }
    merged
}

/// As [`additive`], for when the module of `new` serves, and so converts.
pub fn widened(live: &Value, new: &Value) -> Value {
    merge(live, new, &mut Changes::default())
}

/// The CRD to create before its module serves.
pub fn initial(new: &Value) -> Value {
    let mut initial = new.clone();
    if let Some(Value::Array(versions)) = initial.pointer_mut("/spec/versions").filter(|_| is_converted(new)) {
        versions.retain(|version| version["storage"] == true);
    }
    initial
}

/// What is destructive in going from the [`additive`] form of `live` to `new`. That is the same before and after the
/// additive form is applied, so a preview and the host agree on it.
pub fn destructive(live: &Value, new: &Value) -> Vec<String> {
    let mut changes = Changes::default();
    merge(&with_conversion_of(live, additive(live, new)), new, &mut changes);
    changes.destructive
}

fn with_conversion_of(live: &Value, mut crd: Value) -> Value {
    crd["spec"]["conversion"] = live["spec"]["conversion"].clone();
    crd
}

/// The losses that hold a rollout. `live` are the plugin's own CRDs in the cluster, as far as they can be read, and
/// `serving` are the manifests of the serving module.
///
/// A candidate that takes nothing from the serving module's CRDs is not held for what only the live ones have, such as a
/// field that a failed swap added. That stays.
pub fn losses(serving: Option<&[Value]>, live: &[Value], candidate: &[Value]) -> Vec<String> {
    let against = |sets: &[&[Value]]| -> Vec<String> {
        let lost = |new: &Value| Some(destructive(sets.iter().find_map(|set| namesake(set, new))?, new));
        candidate.iter().filter(is_crd).filter_map(lost).flatten().collect()
    };
    match serving {
        Some(serving) if against(&[serving]).is_empty() => Vec::new(),
        _ => against(&[live, serving.unwrap_or_default()]),
    }
}

pub fn is_crd(manifest: &&Value) -> bool {
    manifest["kind"] == "CustomResourceDefinition"
}

fn namesake<'a>(manifests: &'a [Value], crd: &Value) -> Option<&'a Value> {
    manifests.iter().filter(is_crd).find(|other| other["metadata"]["name"] == crd["metadata"]["name"])
}

/// Gives the additive form, and notes each change on the way.
fn merge(old: &Value, new: &Value, changes: &mut Changes) -> Value {
    let name = text_at(old, "/metadata/name");
    for (what, pointer) in [("scope", "/spec/scope"), ("kind", "/spec/names/kind"), ("plural", "/spec/names/plural")] {
        let (before, after) = (text_at(old, pointer), text_at(new, pointer));
        if before != after {
            changes.stranding.push(format!("{name}: the {what} changes from {before} to {after}"));
        }
    }

    let (old_versions, new_versions) = (list_at(old, "/spec/versions"), list_at(new, "/spec/versions"));
    // With a hook between them, the versions' schemas need not be alike. Round trips show what would be lost.
    let are_alike = !is_converted(new) && !is_converted(old);
    let mut versions = Vec::new();
    for version in new_versions {
        let subject = format!("{name} {}", text_at(version, "/name"));
        if !version.is_object() {
            continue;
        }
        let before = old_versions.iter().find(|old| old["name"] == version["name"]);
        let mut merged = match before {
            Some(before) => merge_version(before, version, &subject, changes),
            None => {
                changes.additive.push(format!("{subject}: the version is new"));
                let mut added = version.clone();
                added["storage"] = false.into();
                added
            }
        };
        let storage = old_versions.iter().find(|old| old["storage"] == true).filter(|_| !is_converted(new));
        if let Some(storage) =
            storage.filter(|_| version["served"] == true && before.is_none_or(|it| it["served"] != true))
        {
            keep_stored_fields(storage, &mut merged, &subject, changes);
        }
        versions.push(merged);
    }
    for dropped in old_versions.iter().filter(|old| new_versions.iter().all(|new| new["name"] != old["name"])) {
        let subject = format!("{name} {}", text_at(dropped, "/name"));
        if dropped["storage"] == true || list_at(old, "/status/storedVersions").contains(&dropped["name"]) {
            changes.stranding.push(format!("{subject}: the version is dropped, but is in status.storedVersions"));
        } else if dropped["served"] == true {
            changes.destructive.push(format!("{subject}: the version is no longer served"));
        }
        // It may be the preferred one, as after a failed swap, and must not prune what the module goes on to store.
        let mut kept = dropped.clone();
        let storage = new_versions.iter().find(|version| version["storage"] == true).filter(|_| are_alike);
        if let (Some(storage), Some(slot)) = (storage.filter(|_| dropped["served"] == true), kept.pointer_mut(SCHEMA)) {
            *slot = schema::merge(schema_of(dropped), schema_of(storage), &subject, &mut Changes::default());
        }
        versions.push(kept);
    }
    compare_storage(name, old_versions, new_versions, is_converted(new), changes);
    if is_converted(old) && !is_converted(new) {
        if list_at(old, "/status/storedVersions").len() > 1 {
            changes.stranding.push(format!("{name}: `convert` is dropped, but objects are stored in several versions"));
        } else if served_versions(new).count() > 1 {
            changes.destructive.push(format!("{name}: its versions are no longer converted"));
        }
    }

    let mut merged = new.clone();
    if let Some(slot) = merged.pointer_mut("/spec/versions") {
        *slot = versions.into();
    }
    if let (Some(before), Some(names)) = (old.pointer("/spec/names"), merged.pointer_mut("/spec/names")) {
        keep_entries(before, names, "shortNames", "");
        keep_entries(before, names, "categories", "");
    }
    merged
}

/// Clients prefer the newest version, and any write through it prunes what its schema lacks. So a version that starts to
/// be served keeps all that the storage version has.
fn keep_stored_fields(storage: &Value, version: &mut Value, subject: &str, changes: &mut Changes) {
    let mut found = Changes::default();
    let schema = schema::merge(schema_of(storage), schema_of(version), subject, &mut found);
    changes.destructive.extend(found.destructive.into_iter().chain(found.stranding));
    changes.pruning.extend(found.pruning);
    if let Some(slot) = version.pointer_mut(SCHEMA) {
        *slot = schema;
    }
}

/// With no conversion webhook, each write is pruned and defaulted by the schema of the storage version.
fn compare_storage(name: &str, old: &[Value], new: &[Value], converts: bool, changes: &mut Changes) {
    let [Some(old), Some(new)] = [old, new].map(|versions| versions.iter().find(|it| it["storage"] == true)) else {
        return;
    };
    if old["name"] != new["name"] {
        let subject = format!("{name} {} to {}", text_at(old, "/name"), text_at(new, "/name"));
        let mut found = Changes::default();
        if !converts {
            schema::merge(schema_of(old), schema_of(new), &subject, &mut found);
        }
        changes.additive.push(format!("{subject}: the storage version moves"));
        changes.destructive.extend(found.destructive);
        changes.stranding.extend(found.stranding);
    }
}

fn schema_of(version: &Value) -> &Value {
    version.pointer(SCHEMA).unwrap_or(&Value::Null)
}

fn merge_version(old: &Value, new: &Value, subject: &str, changes: &mut Changes) -> Value {
    let mut merged = new.clone();
    merged["storage"] = (old["storage"] == true).into();
    match (old["served"] == true, new["served"] == true) {
        (true, false) => {
            changes.destructive.push(format!("{subject}: the version is no longer served"));
            merged["served"] = true.into();
        }
        (false, true) => changes.additive.push(format!("{subject}: the version is served")),
        _ => {}
    }
    for subresource in ["status", "scale"] {
        let (before, after) = (&old["subresources"][subresource], &new["subresources"][subresource]);
        if before.is_null() && !after.is_null() {
            changes.additive.push(format!("{subject}: the {subresource} subresource is new"));
        } else if before != after {
            changes.destructive.push(format!("{subject}: the {subresource} subresource is removed or changed"));
            let mut kept = merged["subresources"].as_object().cloned().unwrap_or_default();
            kept.insert(subresource.into(), before.clone());
            merged["subresources"] = kept.into();
        }
    }
    if keep_entries(old, &mut merged, "selectableFields", "/jsonPath") {
        changes.destructive.push(format!("{subject}: a selectable field is removed"));
    }
    keep_entries(old, &mut merged, "additionalPrinterColumns", "/name");
    let schema = schema::merge(schema_of(old), schema_of(new), subject, changes);
    if let Some(slot) = merged.pointer_mut(SCHEMA) {
        *slot = schema;
    }
    merged
}

/// Adds the entries of the list `old[field]` that `new[field]` lacks, and says whether there were any.
fn keep_entries(old: &Value, new: &mut Value, field: &str, identity: &str) -> bool {
    let mut entries = list_at(&new[field], "").to_vec();
    let is_lost = |old: &&Value| entries.iter().all(|new| new.pointer(identity) != old.pointer(identity));
    let lost: Vec<Value> = list_at(&old[field], "").iter().filter(is_lost).cloned().collect();
    let Some(new) = new.as_object_mut().filter(|_| !lost.is_empty()) else { return false };
    entries.extend(lost);
    new.insert(field.into(), entries.into());
    true
}
