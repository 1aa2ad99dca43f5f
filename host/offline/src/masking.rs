//! Keeps Secrets' values out of recordings.

use std::cmp::Reverse;

use rehook_core::{
    names::is_reserved_key,
    object::{ObjectId, mask::rename_keys, secret},
};
use serde_json::Value;

use crate::Scene;

/// Shorter values are masked only in their Secrets. Elsewhere they would match by chance.
const SHORTEST_SOUGHT: usize = 6;
const MASKED: &str = "(masked)";

/// Gives each secret value a stand-in, in its Secret and wherever a hook has copied it, so that equal values stay equal.
pub fn mask_scene(mut scene: Scene) -> anyhow::Result<Scene> {
    let mut values: Vec<Value> = Vec::new();
    let asked_for = scene.reads.iter().flat_map(|read| ["name", "namespace"].map(|argument| read.of.get(argument)));
    let mut names: Vec<String> = asked_for.filter_map(|name| Some(name?.as_str()?.to_owned())).collect();
    let answers = scene.reads.iter_mut().flat_map(|read| match &mut read.answer {
        Value::Array(objects) => objects.as_mut_slice(),
        object => std::slice::from_mut(object),
    });
    let children = scene.children.iter_mut().map(|child| &mut child.object);
    for object in answers.chain(children).chain([&mut scene.parent]) {
        let ObjectId { namespace, name, .. } = ObjectId::of(object);
        names.extend([namespace, name].map(String::from));
        mask_secret(object, |value| {
            let known = values.iter().position(|other| other == value);
            secret::encode(stand_in(known.unwrap_or_else(|| {
                values.push(value.clone());
                values.len() - 1
            })))
        });
    }

    let mut copies: Vec<(String, String)> = Vec::new();
    for (index, value) in values.iter().enumerate() {
        let Some(bytes) = secret::decode(value).filter(|bytes| bytes.len() >= SHORTEST_SOUGHT) else { continue };
        let encoded = [value, &secret::encode(stand_in(index))].map(|it| it.as_str().unwrap_or_default().to_owned());
        copies.push(encoded.into());
        let text = String::from_utf8(bytes).ok().map(|text| text.trim().to_owned());
        // What is part of an object's name is no secret, and a hook may well spell that name out.
        let is_sought = |text: &String| text.len() >= SHORTEST_SOUGHT && names.iter().all(|name| !name.contains(text));
        copies.extend(text.filter(is_sought).map(|text| (text, stand_in(index))));
    }
    copies.sort_by_key(|(value, _)| Reverse(value.len()));
    // The rest is the operator's own text, or has a fixed vocabulary.
    let mut written = scene.to_recording();
    for field in ["parent", "children", "config"] {
        replace_copies(&mut written[field], &copies);
    }
    for read in written["reads"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        read.iter_mut().filter(|(field, _)| *field != "read").for_each(|(_, value)| replace_copies(value, &copies));
    }
    Scene::from_recording(written)
}

/// Hides the values of the Secrets that a written result holds. They are the hook's own, so they have no stand-ins.
pub fn mask_result(mut result: Value) -> Value {
    for child in result.get_mut("children").and_then(Value::as_array_mut).into_iter().flatten() {
        let manifests = child.as_object_mut().into_iter().flatten().map(|(_, manifest)| manifest);
        manifests.for_each(|manifest| mask_secret(manifest, |_| MASKED.into()));
    }
    result
}

fn stand_in(index: usize) -> String {
    format!("masked-{}", index + 1)
}

fn mask_secret(object: &mut Value, mut mask: impl FnMut(&Value) -> Value) {
    if !ObjectId::of(object).is_secret() || object.get("metadata").is_none() {
        return;
    }
    let data = object.get("data").and_then(Value::as_object).cloned().unwrap_or_default();
    secret::redact(object);
    // Any annotation may hold a copy of the data, in any encoding.
    let annotations = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut).into_iter().flatten();
    annotations.filter(|(key, _)| !is_reserved_key(key)).for_each(|(_, value)| *value = MASKED.into());
    for (key, value) in data {
        if secret::has_hidden(&object["data"][&key]) && !secret::has_hidden(&value) {
            object["data"][key] = mask(&value);
        }
    }
}

fn replace_copies(value: &mut Value, copies: &[(String, String)]) {
    let replaced = |text: &str| copies.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
    match value {
        Value::String(text) => *text = replaced(text),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_copies(item, copies)),
        Value::Object(fields) => {
            rename_keys(fields, replaced);
            let free_text = fields.iter_mut().filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind"));
            free_text.for_each(|(_, field)| replace_copies(field, copies));
        }
        _ => {}
    }
}
