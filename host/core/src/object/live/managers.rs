//! What a [`Live`]'s `managedFields` say of who owns which field.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    sync::atomic::Ordering::Relaxed,
};

use serde_json::Value;

use super::Live;
use crate::{
    names,
    object::{fields, list_at, text_at},
};

/// A field that someone else changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drift {
    pub field: fields::Path,
    /// The field manager that has it now. A removal leaves none on record.
    pub rival: Option<String>,
}

/// Which of an object's two write paths a field set belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Main,
    Status,
}

/// Who wrote an entry: the manager's name, whether by an apply, and the subresource.
type Identity<'a> = (&'a str, bool, &'a str);

pub(super) fn applier(name: &str, part: Part) -> Identity<'_> {
    (name, true, if part == Part::Status { "status" } else { "" })
}

pub(super) fn mark(what: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(what)
}

fn identity(entry: &Value) -> Identity<'_> {
    (text_at(entry, "/manager"), entry["operation"] == "Apply", text_at(entry, "/subresource"))
}

fn is_foreign((manager, _, subresource): Identity<'_>) -> bool {
    !manager.starts_with(names::FIELD_MANAGER) && subresource != "status"
}

impl Live {
    /// The object, and the set of fields that `writer` owns in it.
    fn owned_by(&self, writer: Identity<'_>) -> Option<(Value, Value)> {
        if !self.managers.contains(&mark(writer)) {
            return None;
        }
        let (object, mut entries) = self.value_and_entries();
        let entry = entries.as_array_mut()?.iter_mut().find(|entry| identity(entry) == writer)?;
        Some((object, entry.get_mut("fieldsV1")?.take()))
    }

    /// The set of fields that `manager` applied.
    pub fn field_set(&self, manager: &str, part: Part) -> Option<Value> {
        self.owned_by(applier(manager, part)).map(|(_, set)| set)
    }

    /// The sets of fields that `manager` wrote on the object itself, other than by an apply.
    pub fn updated_by(&self, manager: &str) -> Vec<Value> {
        let writer = (manager, false, "");
        if self.managers.contains(&mark(writer)) { self.field_sets(|other| other == writer) } else { Vec::new() }
    }

    /// The field sets that come of creating or editing the object itself, and not of an apply or a subresource.
    pub fn plain_field_sets(&self) -> Vec<Value> {
        self.field_sets(|(_, applied, subresource)| !applied && subresource.is_empty())
    }

    fn field_sets(&self, is_wanted: impl Fn(Identity<'_>) -> bool) -> Vec<Value> {
        let (_, entries) = self.value_and_entries();
        let wanted = list_at(&entries, "").iter().filter(|entry| is_wanted(identity(entry)));
        wanted.map(|entry| entry["fieldsV1"].clone()).collect()
    }

    /// The object, and the fields that `manager` applied, and those that anyone has. Absent if it is too deep to read.
    pub(crate) fn with_field_sets(&self, manager: &str) -> Option<(Value, Value, Vec<Value>)> {
        let object = serde_json::from_str(&self.text.read()).ok()?;
        Some((object, self.field_set(manager, Part::Main).unwrap_or_default(), self.field_sets(|_| true)))
    }

    /// Whether anyone but the host has set a field, other than in the status.
    pub fn has_foreign_fields(&self) -> bool {
        !self.field_sets(is_foreign).is_empty()
    }

    /// The values that someone else had set, and that a write by `manager` replaced. A forced apply takes a field from
    /// its owners only if it changes the value. `after` is the server's reply.
    pub fn overwritten_in(&self, after: &Live, manager: &str) -> Vec<fields::Path> {
        let (kept, own) = (after.field_sets(is_foreign), self.field_set(manager, Part::Main).unwrap_or_default());
        let mut taken: Vec<_> = self.field_sets(is_foreign).iter().flat_map(|set| fields::missing(set, &own)).collect();
        taken.retain(|path| !kept.iter().any(|set| path.is_in(set)));
        taken
    }

    /// The first field of `manifest` that `manager` no longer owns.
    pub fn drift(&self, manager: &str, manifest: &Value) -> Option<Drift> {
        // Never 0, which stands for none.
        let question = mark((manager, manifest)) | 1;
        if self.found_intact.load(Relaxed) == question {
            return None;
        }
        let (object, entries) = self.value_and_entries();
        let (ours, mut others): (Vec<&Value>, _) =
            list_at(&entries, "").iter().partition(|entry| identity(entry) == applier(manager, Part::Main));
        others.retain(|entry| entry["subresource"] != "status");
        let owned = ours.first().map_or(&Value::Null, |entry| &entry["fieldsV1"]);
        let sets: Vec<&Value> = others.iter().map(|entry| &entry["fieldsV1"]).collect();
        let Some(field) = fields::lost(owned, &sets, manifest, &object) else {
            self.found_intact.store(question, Relaxed);
            return None;
        };
        let rival = others.iter().find(|entry| field.is_in(&entry["fieldsV1"]));
        Some(Drift { rival: rival.map(|entry| text_at(entry, "/manager").to_owned()), field })
    }

    /// The field manager that last wrote an annotation.
    pub fn annotator(&self, key: &str) -> Option<String> {
        let (_, entries) = self.value_and_entries();
        let has_it =
            |entry: &&Value| entry["fieldsV1"]["f:metadata"]["f:annotations"].get(format!("f:{key}")).is_some();
        list_at(&entries, "").iter().rfind(has_it).map(|entry| text_at(entry, "/manager").to_owned())
    }

    /// The fields that `manager` applied and still owns, with their live values, on top of [`Self::bare_manifest`].
    pub fn applied_by(&self, manager: &str, part: Part) -> Value {
        let mut manifest = self.bare_manifest();
        let found = self.owned_by(applier(manager, part));
        let Some((object, owned)) = found.filter(|(_, set)| set.as_object().is_some_and(|set| !set.is_empty())) else {
            return manifest;
        };
        let Value::Object(applied) = fields::extract(&owned, &object) else { return manifest };
        for (key, value) in applied {
            match (&mut manifest[key], value) {
                (Value::Object(metadata), Value::Object(more)) => metadata.extend(more),
                (field, value) => *field = value,
            }
        }
        manifest
    }
}
