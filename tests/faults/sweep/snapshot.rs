//! The state of some objects, less what differs between any two runs.

use std::collections::{BTreeMap, BTreeSet};

use rehook_core::{names::CLAIM_PREFIX, object::live::Live};
use rehook_tests::*;

#[derive(Debug, PartialEq)]
pub struct Snapshot(BTreeMap<String, Value>);

impl Snapshot {
    /// `before` tells which objects, and which secret values, have lasted.
    pub fn of(objects: &[Value], before: &[Value]) -> Self {
        let essence = |object: &Value| {
            let earlier = before.iter().find(|earlier| earlier["metadata"]["uid"] == object["metadata"]["uid"]);
            let mut text = essence(object, earlier).to_string();
            // A reference to an object that has gone keeps its UID, and so never compares equal.
            for other in objects {
                text = text.replace(other["metadata"]["uid"].as_str().unwrap(), &name(other));
            }
            (name(object), serde_json::from_str(&text).unwrap())
        };
        Self(objects.iter().map(essence).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn equals(&self, expected: &Self) -> Result<(), String> {
        let names: BTreeSet<&String> = self.0.keys().chain(expected.0.keys()).collect();
        let differences = names.into_iter().filter_map(|name| {
            let [found, expected] = [self, expected].map(|snapshot| snapshot.0.get(name).unwrap_or_default());
            (found != expected).then(|| format!("\n{name}\n  is:        {found}\n  should be: {expected}"))
        });
        let differences: String = differences.collect();
        ensure(differences.is_empty(), differences)
    }
}

fn name(object: &Value) -> String {
    let [kind, name] = [&object["kind"], &object["metadata"]["name"]].map(|text| text.as_str().unwrap());
    format!("{kind}/{name}")
}

fn essence(object: &Value, earlier: Option<&Value>) -> Value {
    let metadata = &object["metadata"];
    let mut annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| {
        // Hashes of UIDs or of random values, the barrier's mark, and another controller's counter.
        let varies = [CLAIM_PREFIX, "rehook.dev/shared", "tests.rehook.dev/touch", "deployment.kubernetes.io/"];
        !varies.iter().any(|prefix| key.starts_with(prefix))
    });
    let live = Live::new(object.clone());
    let claims =
        live.claims.iter().map(|it| format!("{} {} {:?} {:?} {}", it.parent, it.uid, it.role, it.disposal, it.stage));
    let mut owners = metadata["ownerReferences"].as_array().cloned().unwrap_or_default();
    owners.sort_by_key(|owner| owner["name"].to_string());

    let mut essence = object.clone();
    essence["metadata"] = json!({
        "existedBefore": earlier.is_some(),
        "isBeingDeleted": live.deleting,
        "labels": metadata["labels"],
        "annotations": annotations,
        "finalizers": metadata["finalizers"],
        "owners": owners,
        "claims": claims.collect::<BTreeSet<_>>(),
    });
    if object["kind"] == "Secret" {
        for (key, value) in essence["data"].as_object_mut().into_iter().flatten() {
            *value = json!(if earlier.is_some_and(|earlier| earlier["data"][key] == *value) { "kept" } else { "new" });
        }
    }
    let is_parent =
        object["status"]["conditions"].as_array().is_some_and(|all| all.iter().any(|it| it["type"] == "Synced"));
    essence["status"] = if is_parent { object["status"].clone() } else { Value::Null };
    forget(&mut essence, &["lastTransitionTime", "clusterIP", "clusterIPs"]);
    essence
}

fn forget(value: &mut Value, fields: &[&str]) {
    match value {
        Value::Object(map) => {
            map.retain(|key, _| !fields.contains(&key.as_str()));
            map.values_mut().for_each(|value| forget(value, fields));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| forget(item, fields)),
        _ => {}
    }
}
