//! What becomes of the passwords in Secrets that are taken over.

use rehook_core::object::{ObjectId, secret};
use rehook_engine::changeset::ChangeSet;
use serde_json::Value;

use super::Foreign;
use crate::rehearsal::Change;

fn manifest<'a>(changes: &'a ChangeSet, id: &ObjectId) -> &'a Value {
    changes.children().iter().find(|child| child.id == *id).and_then(|child| child.manifest()).unwrap_or_default()
}

fn data(secret: &Value) -> impl Iterator<Item = (&String, &Value)> {
    secret["data"].as_object().into_iter().flatten()
}

fn decoded(value: &Value) -> String {
    String::from_utf8_lossy(&secret::decode(value).unwrap_or_default()).into_owned()
}

/// Marks as kept each stored value for which the hook draws a random one. `otherwise` is its result under another seed.
/// Gives a refusal for each drawn value that it also puts where nothing can be kept, since the two would then disagree.
pub fn keep_random(objects: &mut [Foreign], changes: &ChangeSet, otherwise: &ChangeSet) -> Vec<String> {
    let mut drawn = Vec::new();
    for Foreign { id, object, kept, .. } in objects.iter_mut().filter(|foreign| foreign.id.is_secret()) {
        for (key, value) in data(manifest(changes, id)) {
            if object["data"][key].is_string() && *value != manifest(otherwise, id)["data"][key] {
                kept.push(key.clone());
                drawn.push((format!("{key:?} of {id}"), decoded(value)));
            }
        }
    }
    let mut refusals = Vec::new();
    for child in changes.children() {
        let kept = objects.iter().find(|foreign| foreign.id == child.id).map_or(&[][..], |foreign| &foreign.kept);
        let wanted = child.manifest().unwrap_or_default();
        let text = match child.id.is_secret() {
            true => data(wanted).filter(|(key, _)| !kept.contains(key)).map(|(_, value)| decoded(value)).collect(),
            false => wanted.to_string(),
        };
        refusals.extend(drawn.iter().filter(|(_, value)| !value.is_empty() && text.contains(value)).map(|(name, _)| {
            format!("{}: the hook puts its own value for {name} there too; add the old one to that Secret first, or have the hook read it", child.id)
        }));
    }
    refusals
}

pub fn replaced<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<String> {
    let mut found = Vec::new();
    for Change { id, before, after } in changes.filter(|change| change.id.is_secret()) {
        let after = after.as_ref().unwrap_or_default();
        let changed = before.iter().flat_map(data).filter(|(key, value)| after["data"][*key] != **value);
        found.extend(changed.map(|(key, _)| format!("{key:?} of {id}")));
    }
    found
}
