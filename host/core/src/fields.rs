//! Reads the field sets in `metadata.managedFields`.
//!
//! When someone edits or removes a field that the host applied, the field leaves the host's set. So drift shows
//! without a request, and without comparing values, which the server rewrites.

use serde_json::{Map, Value};

/// Whether a value holds nothing that a field set could record.
pub fn is_hollow(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_hollow),
        _ => false,
    }
}

/// Whether `owned` still holds every field of `manifest`. `rivals` are the other managers' sets.
pub fn covers(owned: &Value, rivals: &[&Value], manifest: &Value, live: &Value) -> bool {
    let mut content = manifest.clone();
    if let Some(top) = content.as_object_mut() {
        top.retain(|key, _| key != "apiVersion" && key != "kind");
    }
    if let Some(metadata) = content.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| !["name", "namespace", "uid", "resourceVersion"].contains(&key.as_str()));
    }
    is_hollow(&content) || (!is_leaf(owned) && covers_value(owned, rivals, &content, live))
}

fn is_leaf(set: &Value) -> bool {
    set.as_object().is_none_or(|members| members.keys().all(|key| key == "."))
}

fn covers_value(owned: &Value, rivals: &[&Value], wanted: &Value, live: &Value) -> bool {
    if is_leaf(owned) {
        // A leaf is either atomic, and intact, or a collection whose every member was taken or removed.
        return rivals.iter().all(|rival| is_leaf(rival)) && is_present(wanted, live);
    }
    let descend = |member: &str, wanted: &Value, live: &Value| {
        let rivals: Vec<&Value> = rivals.iter().filter_map(|rival| rival.get(member)).collect();
        owned.get(member).is_some_and(|owned| covers_value(owned, &rivals, wanted, live))
    };
    match wanted {
        Value::Object(fields) => {
            fields.iter().all(|(key, value)| is_hollow(value) || descend(&format!("f:{key}"), value, &live[key]))
        }
        Value::Array(items) => {
            let members = list_members(owned);
            let live_items = live.as_array().map_or(&[][..], Vec::as_slice);
            items.iter().all(|item| {
                members.iter().filter(|member| member.may_be(item)).any(|member| {
                    let live_item = live_items.iter().find(|live| member.is(live));
                    live_item.is_some_and(|live| descend(member.name, item, live))
                })
            })
        }
        _ => true,
    }
}

/// Zero values are excused, since the server does not store most of them.
fn is_present(wanted: &Value, live: &Value) -> bool {
    let is_zero = |value: &Value| is_hollow(value) || *value == false || *value == 0 || *value == "";
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, value)| is_zero(value) || is_present(value, &live[key])),
        Value::Array(items) => items.is_empty() || !is_hollow(live),
        _ => is_zero(wanted) || !live.is_null(),
    }
}

/// A list item in a field set: `k:` and its key fields, or `v:` and its value.
struct Member<'a> {
    name: &'a str,
    identity: Value,
}

impl Member<'_> {
    fn keys(&self) -> Option<&Map<String, Value>> {
        self.identity.as_object().filter(|_| self.name.starts_with("k:"))
    }

    fn is(&self, item: &Value) -> bool {
        self.keys().map_or(self.identity == *item, |keys| keys.iter().all(|(key, value)| item[key] == *value))
    }

    /// As [`Self::is`], for an item in which the server has yet to default some keys, such as a port's protocol.
    fn may_be(&self, item: &Value) -> bool {
        let fits = |(key, value): (&String, &Value)| item.get(key).is_none_or(|given| given == value);
        self.keys().map_or(self.identity == *item, |keys| keys.iter().all(fits))
    }
}

fn list_members(set: &Value) -> Vec<Member<'_>> {
    let names = set.as_object().into_iter().flat_map(Map::keys);
    names.filter_map(|name| Some(Member { name, identity: serde_json::from_str(name.get(2..)?).ok()? })).collect()
}

/// The part of `live` that `owned` names. Applying it under the same manager changes nothing.
pub fn extract(owned: &Value, live: &Value) -> Value {
    if is_leaf(owned) {
        return live.clone();
    }
    match live {
        Value::Object(fields) => fields
            .iter()
            .filter_map(|(key, value)| Some((key.clone(), extract(owned.get(format!("f:{key}"))?, value))))
            .collect(),
        Value::Array(items) => {
            let members = list_members(owned);
            let owned_part = |item: &Value| {
                let member = members.iter().find(|member| member.is(item))?;
                let mut part = extract(&owned[member.name], item);
                if let (Some(keys), Some(part)) = (member.keys(), part.as_object_mut()) {
                    part.extend(keys.clone());
                }
                Some(part)
            };
            items.iter().filter_map(owned_part).collect()
        }
        _ => live.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn service() -> (Value, Value, Value) {
        let manifest = json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": "a", "labels": {}},
            "spec": {"ports": [{"port": 80, "name": "http"}], "selector": {"app": "a"}, "externalIPs": []},
        });
        let live = json!({"spec": {
            "ports": [{"port": 80, "name": "http", "protocol": "TCP", "targetPort": 80}, {"port": 9, "protocol": "UDP"}],
            "selector": {"app": "a"}, "clusterIP": "10.96.0.9",
        }});
        let owned = json!({"f:spec": {
            "f:ports": {r#"k:{"port":80,"protocol":"TCP"}"#: {".": {}, "f:name": {}, "f:port": {}}},
            "f:selector": {},
        }});
        (manifest, live, owned)
    }

    #[test]
    fn defaults_additions_and_empty_collections_are_not_drift() {
        let (manifest, live, owned) = service();
        assert!(covers(&owned, &[], &manifest, &live));
    }

    #[test]
    fn a_field_that_left_the_set_is_drift() {
        let (manifest, live, mut owned) = service();
        owned["f:spec"]["f:ports"][r#"k:{"port":80,"protocol":"TCP"}"#] = json!({".": {}, "f:port": {}});
        assert!(!covers(&owned, &[], &manifest, &live));
        assert!(!covers(&json!({}), &[], &manifest, &manifest));
    }

    #[test]
    fn a_map_that_lost_its_only_key_is_not_mistaken_for_an_atomic_one() {
        let (manifest, owned) = (json!({"spec": {"size": 1}}), json!({"f:spec": {}}));
        let rival = json!({"f:spec": {"f:size": {}}});
        assert!(!covers(&owned, &[&rival], &manifest, &json!({"spec": {"size": 2}})));
        assert!(!covers(&owned, &[], &manifest, &json!({"spec": {}})));
        assert!(covers(&owned, &[], &manifest, &manifest));
    }

    #[test]
    fn extraction_keeps_what_is_owned_and_the_keys_of_list_items() {
        let (_, live, owned) = service();
        let expected =
            json!({"spec": {"ports": [{"port": 80, "name": "http", "protocol": "TCP"}], "selector": {"app": "a"}}});
        assert_eq!(extract(&owned, &live), expected);
    }
}
