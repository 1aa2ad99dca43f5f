//! A handle on one object, which need not exist. It acts as admin.

use std::fmt;

use serde_json::{Value, json};

use crate::{cluster, ensure, eventually};

#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    kind: String,
    namespace: Option<String>,
    collection: String,
}

/// As the host's log names it.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

impl Object {
    /// The namespace is ignored for a cluster-scoped kind.
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let (collection, namespaced) = cluster().admin.collection(api_version, kind, namespace);
        Self { name: name.into(), kind: kind.into(), namespace: namespaced.then(|| namespace.into()), collection }
    }

    /// The object that a manifest names, in `namespace` unless it has its own.
    pub fn of(manifest: &Value, namespace: &str) -> Self {
        let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str);
        let required = |pointer| text(pointer).unwrap_or_else(|| panic!("no {pointer} in {manifest}"));
        let namespace = text("/metadata/namespace").unwrap_or(namespace);
        Self::new(required("/apiVersion"), required("/kind"), namespace, required("/metadata/name"))
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection, self.name)
    }

    #[track_caller]
    pub fn try_get(&self) -> Option<Value> {
        let reply = cluster().admin.get(&self.path());
        if reply.code == 404 { None } else { Some(reply.ok()) }
    }

    #[track_caller]
    pub fn get(&self) -> Value {
        cluster().admin.get(&self.path()).ok()
    }

    #[track_caller]
    pub fn exists(&self) -> bool {
        self.try_get().is_some()
    }

    /// The value at a JSON pointer, or null.
    #[track_caller]
    pub fn at(&self, pointer: &str) -> Value {
        self.get().pointer(pointer).cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn uid(&self) -> Value {
        self.at("/metadata/uid")
    }

    /// All of it but the host's anchor, and the server's records that taking that off would change.
    #[track_caller]
    pub fn content(&self) -> Value {
        let mut object = self.get();
        let metadata = object["metadata"].as_object_mut().expect("metadata");
        metadata.retain(|key, _| key != "resourceVersion" && key != "managedFields");
        if let Some(Value::Array(owners)) = metadata.get_mut("ownerReferences") {
            owners.retain(|owner| owner["kind"] != "Namespace" || owner["name"] != "kube-system");
        }
        object
    }

    /// Changes with every write that has an effect.
    #[track_caller]
    pub fn version(&self) -> Value {
        self.at("/metadata/resourceVersion")
    }

    /// Null if it has none of this type.
    #[track_caller]
    pub fn condition(&self, type_: &str) -> Value {
        condition(&self.get(), type_).clone()
    }

    /// A JSON merge patch.
    #[track_caller]
    pub fn patch(&self, patch: Value) -> Value {
        cluster().admin.send("PATCH", &self.path(), "application/merge-patch+json", &patch).ok()
    }

    /// Puts a value at a JSON pointer, in place of all that was there.
    #[track_caller]
    pub fn set(&self, pointer: &str, value: Value) -> Value {
        let patch = json!([{ "op": "add", "path": pointer, "value": value }]);
        cluster().admin.send("PATCH", &self.path(), "application/json-patch+json", &patch).ok()
    }

    /// Asks for its deletion, and does not wait.
    #[track_caller]
    pub fn delete(&self) {
        cluster().admin.send("DELETE", &self.path(), "application/json", &Value::Null).ok();
    }

    /// Waits until it exists and `holds`, and returns it.
    #[track_caller]
    pub fn wait(&self, expected: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{self} {expected}"), || {
            let object = self.try_get().ok_or("it does not exist")?;
            if holds(&object) { Ok(object) } else { Err(readable(object)) }
        })
    }

    #[track_caller]
    pub fn wait_exists(&self) -> Value {
        self.wait("exists", |_| true)
    }

    #[track_caller]
    pub fn wait_for(&self, pointer: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        self.wait(&format!("has {value} at {pointer}"), |object| object.pointer(pointer).unwrap_or_default() == &value)
    }

    #[track_caller]
    pub fn wait_gone(&self) {
        eventually(&format!("{self} is gone"), || self.try_get().map_or(Ok(()), |object| Err(readable(object))));
    }

    /// Waits until it is synced and ready at its current generation.
    #[track_caller]
    pub fn wait_ready(&self) -> Value {
        let is_true = |object: &Value, type_| condition(object, type_)["status"] == "True";
        self.wait("is ready", |object| is_current(object) && is_true(object, "Synced") && is_true(object, "Ready"))
    }

    /// Waits until `Synced` is false for this reason at its current generation, and returns the message.
    #[track_caller]
    pub fn wait_problem(&self, reason: &str) -> String {
        let object = self.wait(&format!("reports {reason}"), |object| {
            let synced = condition(object, "Synced");
            is_current(object) && synced["status"] == "False" && synced["reason"] == reason
        });
        condition(&object, "Synced")["message"].as_str().unwrap_or_default().to_owned()
    }

    /// Every state that it has had after `version`, up to the present one.
    #[track_caller]
    pub fn history_since(&self, version: &Value) -> Vec<Value> {
        let (name, since, present) = (&self.name, version.as_str().expect("a resourceVersion"), self.version());
        let query = format!("watch=1&timeoutSeconds=1&resourceVersion={since}&fieldSelector=metadata.name%3D{name}");
        eventually(&format!("a watch has shown all changes of {self}"), || {
            let text = cluster().admin.get(&format!("{}?{query}", self.collection)).text;
            let events = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let states: Vec<Value> = events.map(|mut event| event["object"].take()).collect();
            let is_present = |state: &Value| state["metadata"]["resourceVersion"] == present;
            ensure(present == *version || states.iter().any(is_present), text).map(|()| states)
        })
    }
}

fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or_default()
}

fn is_current(object: &Value) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"]
}

fn readable(mut object: Value) -> String {
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.remove("managedFields");
    }
    object.to_string()
}
