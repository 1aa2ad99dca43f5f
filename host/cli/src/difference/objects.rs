//! One object, as it is and as it would be.

use rehook_core::{
    names::is_reserved_key,
    object::{ObjectId, fields::is_hollow},
};
use serde_json::{Value, json};
use similar::TextDiff;

use crate::yaml;

const SERVER_METADATA: [&str; 5] = ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

pub struct Edit {
    pub id: ObjectId,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Edit {
    /// Leaves out what the server and the host keep for themselves. Gives nothing if only that differs.
    pub fn of_object(id: ObjectId, before: Option<Value>, after: Option<Value>) -> Option<Self> {
        Self::unless_equal(id, before.map(without_noise), after.map(without_noise))
    }

    /// For what a hook sets on its parent, where the status is the point.
    pub fn of_parent(id: ObjectId, before: Option<Value>, after: Option<Value>) -> Option<Self> {
        Self::unless_equal(id, before.map(without_blanks), after.map(without_blanks))
    }

    fn unless_equal(id: ObjectId, before: Option<Value>, after: Option<Value>) -> Option<Self> {
        (before != after).then_some(Self { id, before, after })
    }

    pub fn unified(&self) -> String {
        let [before, after] =
            [&self.before, &self.after].map(|side| side.as_ref().map(yaml::to_string).unwrap_or_default());
        let label = |side: &Option<Value>, absent| format!("{}{}", self.id, if side.is_some() { "" } else { absent });
        let (old, new) = (label(&self.before, " (absent)"), label(&self.after, " (deleted)"));
        TextDiff::from_lines(&before, &after).unified_diff().header(&old, &new).to_string().trim_end().to_owned()
    }

    pub fn to_json(&self) -> Value {
        json!({"object": self.id.to_string(), "before": self.before, "after": self.after})
    }

    /// Each place that differs, with both of its values.
    pub fn essence(&self) -> Value {
        let mut found = Vec::new();
        let [before, after] = [&self.before, &self.after].map(|side| side.as_ref().unwrap_or_default());
        differences(before, after, "", &mut found);
        json!([self.id.to_string(), found])
    }
}

fn differences(before: &Value, after: &Value, path: &str, found: &mut Vec<Value>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                differences(&before[key], &after[key], &format!("{path}/{key}"), found);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| differences(old, new, &format!("{path}[]"), found));
        }
        _ => found.push(json!([{ path: before }, after])),
    }
}

fn without_noise(mut object: Value) -> Value {
    object.as_object_mut().map(|top| top.remove("status"));
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        for field in ["labels", "annotations"] {
            if let Some(Value::Object(entries)) = metadata.get_mut(field) {
                entries.retain(|key, _| !is_reserved_key(key));
            }
        }
        metadata.retain(|key, value| !SERVER_METADATA.contains(&key.as_str()) && !is_hollow(value));
    }
    object
}

fn without_blanks(mut object: Value) -> Value {
    for pointer in ["/metadata", "/status", ""] {
        if let Some(Value::Object(fields)) = object.pointer_mut(pointer) {
            fields.retain(|_, value| !is_hollow(value));
        }
    }
    object
}
