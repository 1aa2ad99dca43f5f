//! Names what differs between two results of a hook. No value is quoted, since it could be a Secret's.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{
    names,
    object::{
        ObjectId,
        fields::step,
        live::{Live, Part},
    },
    result::{
        report::Report,
        status,
        validate::{Action, Valid, Wanted},
    },
};

/// The first thing that acting on `next` would change, after acting on `last`.
pub fn difference(last: (&Valid, &Report), next: (&Valid, &Report)) -> Option<String> {
    let on_parent = || Some(format!("{} of the parent", first_path(&on_parent(last), &on_parent(next))?));
    among_children(&last.0.children, &next.0.children).or_else(on_parent)
}

fn among_children(last: &[Wanted], next: &[Wanted]) -> Option<String> {
    let mut unmatched: HashMap<&ObjectId, &Wanted> = last.iter().map(|child| (&child.id, child)).collect();
    let mut has_news = false;
    for child in next {
        let Some(before) = unmatched.remove(&child.id) else {
            has_news = true;
            continue;
        };
        if let (Action::Apply(a), Action::Apply(b)) | (Action::Contribute(a), Action::Contribute(b)) =
            (&before.action, &child.action)
            && let Some(path) = first_path(a, b)
        {
            return Some(format!("{path} of {}", child.id));
        }
        if before.options.rotate_on != child.options.rotate_on {
            return Some(format!("the rotation token of {}", child.id));
        }
    }
    (has_news || !unmatched.is_empty()).then(|| "the names of its children".to_owned())
}

fn on_parent((result, report): (&Valid, &Report)) -> Value {
    let mut status = report.fields.clone().unwrap_or_default();
    let own = report
        .conditions
        .iter()
        .map(|it| (it.type_.clone(), json!({ "status": it.status, "reason": it.reason, "message": it.message })));
    status.insert("conditions".into(), own.chain([("Synced".to_owned(), json!(result.wait))]).collect());
    json!({ "metadata": { "labels": result.labels, "annotations": result.annotations }, "status": status })
}

fn first_path(a: &Value, b: &Value) -> Option<String> {
    match (a, b) {
        (Value::Object(left), Value::Object(right)) => {
            left.keys().chain(right.keys()).find_map(|key| first_path(&a[key], &b[key]).map(|rest| step(key) + &rest))
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            let mut pairs = left.iter().zip(right).enumerate();
            pairs.find_map(|(index, (a, b))| first_path(a, b).map(|rest| format!("[{index}]{rest}")))
        }
        _ => (a != b).then(String::new),
    }
}

/// A parent without what the host writes on it for this plugin. If this changes, someone else was at work.
pub fn foreign_part(parent: &Live, plugin: &str) -> Value {
    let (mut object, labelled) = (parent.value(), parent.applied_by(&names::parent_manager(plugin), Part::Main));
    let ours = [
        ("/status", &status::applied(parent)),
        ("/metadata/labels", &labelled["metadata"]["labels"]),
        ("/metadata/annotations", &labelled["metadata"]["annotations"]),
    ];
    let theirs = ours.map(|(pointer, ours)| {
        let mut entries = object.pointer_mut(pointer).and_then(Value::as_object_mut).map(std::mem::take);
        entries.iter_mut().for_each(|entries| entries.retain(|key, _| ours.get(key).is_none()));
        entries.unwrap_or_default()
    });
    json!([parent.generation, theirs])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_named_by_its_path() {
        let with = |at| json!({"items": [{"a": 1}, {"example.com/at": at}]});
        assert_eq!(first_path(&with(1), &with(2)).as_deref(), Some(r#".items[1]["example.com/at"]"#));
        assert_eq!(first_path(&with(1), &json!({"items": []})).as_deref(), Some(".items"));
        assert_eq!(first_path(&with(1), &with(1)), None);
    }
}
