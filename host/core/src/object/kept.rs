//! The annotations in which a converted object carries what its other versions would not get back from the hook.
//!
//! Each field of the spec has its own. A server-side apply tells by the keys alone what a manifest has dropped.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Name,
    patch::{Difference, Step},
    text_at,
};
use crate::{digest::fingerprint, json, key::HostKey, names::KEPT_PREFIX};

#[derive(Default)]
pub struct KeptFields(Vec<Kept>);

/// What lies in one top-level field of the spec or the status.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    api_version: String,
    fields: Vec<Field>,
    /// Whoever writes the object can write the annotation too, but may not write its status, or past its schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    signature: Option<Name>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Field {
    path: Vec<Place>,
    /// Absent if the hook adds a field that was not there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    /// A hash of what the hook gives there, if anything. Any other value is someone's edit, which wins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instead_of: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Place {
    Field(String),
    /// The list may be edited meanwhile, so an item is known by its name, or else by its content.
    Item {
        at: usize,
        of: usize,
        id: String,
    },
}

fn hash(value: &Value) -> String {
    fingerprint(json::text(value))
}

fn id_of(item: &Value) -> String {
    item["name"].as_str().map_or_else(|| hash(item), |name| format!("name={name}"))
}

impl KeptFields {
    /// Takes the annotations off an object.
    pub fn take(object: &mut Value) -> Self {
        let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") else {
            return Self::default();
        };
        let (kept, others): (Map<_, _>, _) =
            std::mem::take(annotations).into_iter().partition(|(key, _)| key.starts_with(KEPT_PREFIX));
        *annotations = others;
        if annotations.is_empty() && !kept.is_empty() {
            object["metadata"].as_object_mut().map(|metadata| metadata.remove("annotations"));
        }
        Self(kept.values().filter_map(|text| serde_json::from_str(text.as_str()?).ok()).collect())
    }

    pub fn put_on(self, object: &mut Value) {
        for kept in self.0 {
            let Some(first) = kept.fields.first() else { continue };
            let key = format!("{KEPT_PREFIX}{}", fingerprint(format!("{}/{}", kept.api_version, first.name(2))));
            object["metadata"]["annotations"][key] = json!(kept).to_string().into();
        }
    }

    pub fn remove(&mut self, api_version: &str) -> Vec<Kept> {
        self.0.extract_if(.., |kept| kept.api_version == api_version).collect()
    }

    /// Each field that has a value in this version alone.
    pub fn only_in(&self, api_version: &str) -> BTreeSet<String> {
        let fields = self.0.iter().filter(|kept| kept.api_version == api_version).flat_map(|kept| &kept.fields);
        fields.filter(|it| it.value.is_some() && it.instead_of.is_none()).map(|it| it.name(usize::MAX)).collect()
    }

    /// Notes how `back`, which is what the hook makes of an object on a round trip, differs from that object.
    pub fn note(&mut self, back: &Value, differences: &[Difference<'_>], key: Option<&HostKey>) {
        let field = |difference: &Difference<'_>| {
            let mut at = back;
            let place = |step: &Step<'_>| match *step {
                Step::Field(name) => {
                    at = &at[name];
                    Place::Field(name.into())
                }
                Step::Item(index) => {
                    let of = at.as_array().map_or(0, Vec::len);
                    at = &at[index];
                    Place::Item { at: index, of, id: id_of(at) }
                }
            };
            let (path, value) = (difference.path.iter().map(place).collect(), difference.before);
            Field { path, value: value.filter(|it| !it.is_null()).cloned(), instead_of: difference.after.map(hash) }
        };
        let (api_version, mut by_name) = (text_at(back, "/apiVersion"), BTreeMap::<_, Vec<Field>>::new());
        for field in differences.iter().filter(|it| !it.is_in("metadata")).map(field) {
            by_name.entry(field.name(2)).or_default().push(field);
        }
        self.remove(api_version);
        for fields in by_name.into_values() {
            let signature = key.map(|key| key.sign(&subject(back, &fields)));
            self.0.push(Kept { api_version: api_version.into(), fields, signature });
        }
    }
}

fn subject<'a>(object: &'a Value, fields: &'a [Field]) -> impl Serialize {
    ("kept fields", text_at(object, "/apiVersion"), text_at(object, "/metadata/uid"), fields)
}

impl Kept {
    /// `object` has the version that the fields belong to.
    pub fn is_signed(&self, key: &HostKey, object: &Value) -> bool {
        self.signature.as_ref().is_some_and(|signature| key.has_signed(&subject(object, &self.fields), signature))
    }

    /// Puts the fields back where nobody has edited or removed their place, unless they are under one of `barred`.
    pub fn restore(&self, object: &mut Value, barred: &[&str]) {
        let is_allowed = |field: &&Field| match field.path.first() {
            Some(Place::Field(top)) => !["apiVersion", "kind", "metadata"].iter().chain(barred).any(|it| it == top),
            _ => false,
        };
        // All places are found first, since an item's content changes with each field that it gets back.
        let mut ids = HashMap::new();
        let due = self.fields.iter().filter(is_allowed).filter_map(|it| Some((it.locate(object, &mut ids)?, it)));
        for (path, field) in Vec::from_iter(due) {
            let Some((last, above)) = path.split_last() else { continue };
            let holder = above.iter().try_fold(&mut *object, |at, step| match *step {
                Step::Field(name) => at.get_mut(name),
                Step::Item(index) => at.get_mut(index),
            });
            match (holder, last, field.value.clone()) {
                (Some(Value::Object(fields)), Step::Field(name), Some(value)) => {
                    drop(fields.insert((*name).into(), value))
                }
                (Some(Value::Object(fields)), Step::Field(name), None) => drop(fields.remove(*name)),
                (Some(Value::Array(items)), Step::Item(index), Some(value)) if *index < items.len() => {
                    items[*index] = value
                }
                _ => {}
            }
        }
    }
}

impl Field {
    /// Such as `spec.ports[].name`, of its first steps.
    fn name(&self, steps: usize) -> String {
        let step = |place: &Place| if let Place::Field(name) = place { format!(".{name}") } else { "[]".into() };
        self.path.iter().take(steps).map(step).collect::<String>().trim_start_matches('.').into()
    }

    /// `ids` remembers those of each list's items.
    fn locate(&self, object: &Value, ids: &mut HashMap<*const Value, Vec<String>>) -> Option<Vec<Step<'_>>> {
        let (mut value, mut path) = (Some(object), Vec::new());
        for place in &self.path {
            let holder = value?;
            match place {
                Place::Field(name) => {
                    value = holder.as_object()?.get(name);
                    path.push(Step::Field(name));
                }
                Place::Item { at, of, id } => {
                    let items = holder.as_array()?;
                    let ids = ids.entry(holder).or_insert_with(|| items.iter().map(id_of).collect());
                    let is_edited_in_place = items.len() == *of && !id.starts_with("name=");
                    let index = (ids.get(*at) == Some(id)).then_some(*at);
                    let index = index.or_else(|| ids.iter().position(|other| other == id));
                    let index = index.or(is_edited_in_place.then_some(*at))?;
                    value = Some(items.get(index)?);
                    path.push(Step::Item(index));
                }
            }
        }
        (value.map(hash) == self.instead_of).then_some(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::patch::differences;

    fn kept(original: &Value, back: &Value, key: Option<&HostKey>) -> Vec<Kept> {
        let (mut all, mut carrier) = (KeptFields::default(), json!({ "metadata": {} }));
        all.note(back, &differences(original, back), key);
        all.put_on(&mut carrier);
        let kept = KeptFields::take(&mut carrier).remove("");
        assert_eq!(carrier, json!({ "metadata": {} }));
        kept
    }

    fn restored(original: Value, back: Value, edited: Value) -> Value {
        let [original, back, mut edited] = [original, back, edited].map(|spec| json!({ "spec": spec }));
        kept(&original, &back, None).iter().for_each(|kept| kept.restore(&mut edited, &[]));
        edited["spec"].take()
    }

    #[test]
    fn an_edit_wins_over_what_was_kept() {
        let original = json!({ "colour": "red", "mode": "Fancy", "tls": { "on": true, "ciphers": "a" } });
        let back = json!({ "mode": "Basic", "tls": { "on": true }, "added": 0 });
        assert_eq!(restored(original.clone(), back.clone(), back.clone()), original);
        let edited = json!({ "mode": "Off", "added": 1 });
        assert_eq!(restored(original, back, edited), json!({ "colour": "red", "mode": "Off", "added": 1 }));
    }

    #[test]
    fn a_field_follows_its_item_through_edits_to_the_list() {
        let (named, bare) = (json!([{ "name": "a" }, { "name": "b" }]), json!([{ "port": 1 }, { "port": 2 }]));
        for (back, edited, bearer) in [
            (&named, json!([{ "name": "c" }, { "name": "b" }, { "name": "a", "x": 1 }]), Some(2)),
            (&named, json!([{ "name": "c" }, { "name": "b" }]), None),
            (&bare, json!([{ "port": 2 }, { "port": 1 }]), Some(1)),
            (&bare, json!([{ "port": 9 }, { "port": 2 }]), Some(0)),
            (&bare, json!([{ "port": 2 }]), None),
        ] {
            let [mut original, mut expected] = [back.clone(), edited.clone()];
            for item in [original.get_mut(0), bearer.and_then(|index| expected.get_mut(index))].into_iter().flatten() {
                (item["first"], item["second"]) = (1.into(), 2.into());
            }
            assert_eq!(restored(original, back.clone(), edited), expected);
        }
    }

    #[test]
    fn a_signature_holds_for_one_object_and_one_key() {
        let [key, other_key] = [1, 2].map(|byte| HostKey::new(&[byte; HostKey::BYTES]).unwrap());
        let [back, namesake] = ["1", "2"].map(|uid| json!({ "metadata": { "uid": uid } }));
        let kept =
            kept(&json!({ "metadata": { "uid": "1" }, "status": { "ready": true } }), &back, Some(&key)).remove(0);
        assert!(kept.is_signed(&key, &back) && !kept.is_signed(&other_key, &back) && !kept.is_signed(&key, &namesake));
    }
}
