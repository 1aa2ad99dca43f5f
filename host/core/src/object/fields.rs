//! Reads the field sets in `metadata.managedFields`.
//!
//! When someone edits or removes a field that the host applied, the field leaves the host's set. So drift shows
//! without a request, and without comparing values, which the server rewrites.

use std::{collections::HashMap, fmt};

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

/// The members that lead to a field in a field set, such as `f:spec`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(Vec<String>);

impl Path {
    fn under(mut self, member: &str) -> Self {
        self.0.insert(0, member.to_owned());
        self
    }

    pub fn is_in(&self, set: &Value) -> bool {
        self.0.iter().try_fold(set, |set, member| set.get(member)).is_some()
    }

    /// Whether the set has it as one field or list item. A map with fields in it is no such thing: to have stated it
    /// empty gives no say over what others have put there.
    pub fn is_unit_of(&self, set: &Value) -> bool {
        let is_item = self.0.last().is_some_and(|member| !member.starts_with("f:"));
        self.0.iter().try_fold(set, |set, member| set.get(member)).is_some_and(|found| is_item || is_leaf(found))
    }

    /// Takes the field out of a set, if it is a unit of that.
    pub fn remove_from(&self, set: &mut Value) {
        fn remove(set: &mut Value, path: &[String]) {
            let (Some(members), Some((first, rest))) = (set.as_object_mut(), path.split_first()) else { return };
            let Some(below) = members.get_mut(first).filter(|below| rest.is_empty() || !is_leaf(below)) else { return };
            remove(below, rest);
            // An emptied member would read as a claim on the whole of it.
            if rest.is_empty() || is_leaf(below) {
                members.remove(first);
            }
        }
        if self.is_unit_of(set) {
            remove(set, &self.0);
        }
    }
}

/// Such as `.spec.containers[name=app].image`.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|member| match member.strip_prefix("f:") {
            Some(key) => f.write_str(&step(key)),
            None => {
                let identity = member.get(2..).unwrap_or_default().trim_matches(['{', '}']);
                write!(f, "[{}]", identity.replace("\":", "=").replace('"', ""))
            }
        })
    }
}

/// A key as it reads in a path.
pub fn step(key: &str) -> String {
    if key.chars().all(|c| c.is_ascii_alphanumeric()) { format!(".{key}") } else { format!("[{key:?}]") }
}

/// The first field of `manifest` that `owned` no longer holds. `rivals` are the other managers' sets.
pub fn lost(owned: &Value, rivals: &[&Value], manifest: &Value, live: &Value) -> Option<Path> {
    let mut content = manifest.clone();
    if let Some(top) = content.as_object_mut() {
        top.retain(|key, _| key != "apiVersion" && key != "kind");
    }
    if let Some(metadata) = content.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| !["name", "namespace", "uid", "resourceVersion"].contains(&key.as_str()));
    }
    lost_value(Some(owned).filter(|owned| !is_leaf(owned)), rivals, &content, live)
}

pub(crate) fn is_leaf(set: &Value) -> bool {
    set.as_object().is_none_or(|members| members.keys().all(|key| key == "."))
}

fn below<'a>(sets: &[&'a Value], member: &str) -> Vec<&'a Value> {
    sets.iter().filter_map(|set| set.get(member)).collect()
}

fn lost_value(owned: Option<&Value>, rivals: &[&Value], wanted: &Value, live: &Value) -> Option<Path> {
    let descend = |member: &str, wanted: &Value, live: &Value| {
        let (above, owned) = (owned, owned.and_then(|owned| owned.get(member)));
        // An empty map can be one of several choices, as `emptyDir` is, and someone has made another.
        let is_replaced = above.is_some() && owned.is_none() && !rivals.is_empty() && live.is_null();
        if (is_replaced && wanted.as_object().is_some_and(Map::is_empty)) || is_reordered(member, wanted, live) {
            return Some(Path::default().under(member));
        }
        lost_value(owned, &below(rivals, member), wanted, live).map(|path| path.under(member))
    };
    let in_fields =
        || wanted.as_object()?.iter().find_map(|(key, value)| descend(&format!("f:{key}"), value, &live[key]));
    if is_hollow(wanted) {
        // Others may add to an empty collection, but an atomic one, such as a selector, they can only replace.
        let is_replaced = owned.is_none() && !is_hollow(live) && rivals.iter().any(|rival| is_leaf(rival));
        return if is_replaced { Some(Path::default()) } else { in_fields() };
    }
    let Some(owned) = owned.filter(|owned| !is_leaf(owned)) else {
        // A leaf is either atomic, and intact, or a collection whose every member was taken or removed.
        let is_intact = owned.is_some() && rivals.iter().all(|rival| is_leaf(rival)) && is_present(wanted, live);
        return (!is_intact).then(|| pinpoint(rivals, wanted, live));
    };
    let Value::Array(items) = wanted else { return in_fields() };
    let members = list_members(owned);
    items.iter().find_map(|item| {
        let mut first_loss = None;
        for member in members.iter().filter(|member| member.may_be(item)) {
            let Some(live) = member.find(live) else { continue };
            first_loss = first_loss.or(Some(descend(member.name, item, live)?));
        }
        Some(first_loss.unwrap_or_else(|| pinpoint_item(rivals, item, live)))
    })
}

/// Whether a list whose order matters has the wanted items in another. No field set shows that.
fn is_reordered(member: &str, wanted: &Value, live: &Value) -> bool {
    let (Value::Array(wanted), Value::Array(live), "f:initContainers" | "f:containers" | "f:env") =
        (wanted, live, member)
    else {
        return false;
    };
    let places: HashMap<&str, usize> =
        live.iter().enumerate().filter_map(|(at, it)| Some((it["name"].as_str()?, at))).collect();
    !wanted.iter().filter_map(|item| places.get(item["name"].as_str()?)).is_sorted()
}

/// Narrows a loss down to one field. Values are compared only to choose which to name.
fn pinpoint(rivals: &[&Value], wanted: &Value, live: &Value) -> Path {
    let found = match wanted {
        _ if rivals.iter().any(|rival| is_leaf(rival)) => None,
        Value::Object(fields) => fields.iter().find_map(|(key, value)| {
            let member = format!("f:{key}");
            let rivals = below(rivals, &member);
            let is_lost = *value != live[key] && !(rivals.is_empty() && is_present(value, &live[key]));
            is_lost.then(|| pinpoint(&rivals, value, &live[key]).under(&member))
        }),
        Value::Array(items) => items.first().map(|item| pinpoint_item(rivals, item, live)),
        _ => None,
    };
    found.unwrap_or_default()
}

fn pinpoint_item(rivals: &[&Value], item: &Value, live: &Value) -> Path {
    let taken = rivals.iter().flat_map(|rival| list_members(rival)).find(|member| member.may_be(item));
    let within =
        |member: Member<'_>| Some(pinpoint(&below(rivals, member.name), item, member.find(live)?).under(member.name));
    taken.and_then(within).unwrap_or_default()
}

/// The fields of the set `before` that the set `after` lacks.
pub fn missing(before: &Value, after: &Value) -> Vec<Path> {
    let members = before.as_object().into_iter().flatten().filter(|(name, _)| *name != ".");
    let within = |(name, set): (&String, &Value)| {
        let paths =
            if is_leaf(set) && after.get(name).is_none() { vec![Path::default()] } else { missing(set, &after[name]) };
        paths.into_iter().map(|path| path.under(name)).collect::<Vec<_>>()
    };
    members.flat_map(within).collect()
}

/// The fields of `owned` that `manifest` leaves out. A list item counts as one, since half of one is of no use.
pub fn dropped(owned: &Value, manifest: &Value) -> Vec<Path> {
    let mut paths = Vec::new();
    for (name, set) in owned.as_object().into_iter().flatten() {
        let Some(key) = name.strip_prefix("f:") else { continue };
        let within = match manifest.get(key) {
            None if is_leaf(set) => vec![Path::default()],
            kept => dropped(set, kept.unwrap_or_default()),
        };
        paths.extend(within.into_iter().map(|path| path.under(name)));
    }
    for member in list_members(owned).iter().filter(|member| !member.name.starts_with("f:")) {
        let kept = manifest.as_array().into_iter().flatten().find(|item| member.may_be(item));
        let within = kept.map_or_else(|| vec![Path::default()], |item| dropped(&owned[member.name], item));
        paths.extend(within.into_iter().map(|path| path.under(member.name)));
    }
    paths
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

/// The member of a list's field set that stands for a live item, and the item of `wanted` that is the same one.
pub(crate) fn match_item<'a>(set: &'a Value, item: &Value, wanted: &[Value]) -> Option<(&'a str, Option<usize>)> {
    let member = list_members(set).into_iter().find(|member| !member.name.starts_with("f:") && member.is(item))?;
    Some((member.name, wanted.iter().position(|other| member.may_be(other))))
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

    fn find<'a>(&self, list: &'a Value) -> Option<&'a Value> {
        list.as_array()?.iter().find(|item| self.is(item))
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

    fn named(owned: &Value, rivals: &[&Value], manifest: &Value, live: &Value) -> String {
        lost(owned, rivals, manifest, live).expect("a loss").to_string()
    }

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
        assert_eq!(lost(&owned, &[], &manifest, &live), None);
    }

    #[test]
    fn a_field_that_left_the_set_is_drift() {
        let (manifest, live, mut owned) = service();
        owned["f:spec"]["f:ports"][r#"k:{"port":80,"protocol":"TCP"}"#] = json!({".": {}, "f:port": {}});
        assert_eq!(named(&owned, &[], &manifest, &live), ".spec.ports[port=80,protocol=TCP].name");
        assert!(lost(&json!({}), &[], &manifest, &manifest).is_some());
    }

    #[test]
    fn a_map_that_lost_its_only_key_is_not_mistaken_for_an_atomic_one() {
        let (manifest, owned) = (json!({"spec": {"size": 1}}), json!({"f:spec": {}}));
        let rival = json!({"f:spec": {"f:size": {}}});
        assert_eq!(named(&owned, &[&rival], &manifest, &json!({"spec": {"size": 2}})), ".spec.size");
        assert_eq!(named(&owned, &[], &manifest, &json!({"spec": {}})), ".spec.size");
        assert_eq!(lost(&owned, &[], &manifest, &manifest), None);
    }

    #[test]
    fn an_empty_value_is_lost_when_it_is_replaced_but_not_when_it_is_added_to() {
        let (manifest, owned) = (json!({"a": 1, "spec": {"rules": []}}), json!({"f:a": {}}));
        let live = json!({"a": 1, "spec": {"rules": [{"name": "x"}]}});
        assert_eq!(named(&owned, &[&json!({"f:spec": {"f:rules": {}}})], &manifest, &live), ".spec.rules");
        let adder = json!({"f:spec": {"f:rules": {".": {}, r#"k:{"name":"x"}"#: {}}}});
        assert_eq!(lost(&owned, &[&adder], &manifest, &live), None);
    }

    #[test]
    fn dropped_fields_leave_another_set_and_the_rest_of_it_stays() {
        let (mut manifest, _, owned) = service();
        assert_eq!(dropped(&owned, &manifest), []);
        manifest["spec"] = json!({"ports": [{"port": 81}]});
        let mut theirs = owned.clone();
        theirs["f:spec"]["f:type"] = json!({});
        dropped(&owned, &manifest).iter().for_each(|path| path.remove_from(&mut theirs));
        assert_eq!(theirs, json!({"f:spec": {"f:type": {}}}));
    }

    #[test]
    fn extraction_keeps_what_is_owned_and_the_keys_of_list_items() {
        let (_, live, owned) = service();
        let expected =
            json!({"spec": {"ports": [{"port": 80, "name": "http", "protocol": "TCP"}], "selector": {"app": "a"}}});
        assert_eq!(extract(&owned, &live), expected);
    }
}
