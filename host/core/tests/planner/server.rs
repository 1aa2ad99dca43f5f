//! A small model of server-side apply, of preconditions and of the garbage collector, for ConfigMaps in one namespace.

use std::collections::{BTreeMap, BTreeSet};

use rehook_core::object::{list_at, live::Live, text_at};
use serde_json::{Value, json};

const OWNERS: &str = "ownerReferences";

/// Each leaf, with its value and its managers. An owner reference is one leaf, named by its UID.
pub type Fields = BTreeMap<Vec<String>, (Value, BTreeSet<String>)>;

#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub uid: String,
    pub fields: Fields,
    version: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Server {
    pub objects: BTreeMap<String, Stored>,
    /// Every request that was not a read, whether or not it changed anything.
    pub writes: Vec<String>,
    /// How often each name has been created. UIDs follow from it, so two runs can be compared.
    creations: BTreeMap<String, u32>,
}

fn leaves(value: &Value, path: &[String], found: &mut BTreeMap<Vec<String>, Value>) {
    let below = |key: &str| [path, &[key.to_owned()]].concat();
    match (value, path.iter().map(String::as_str).collect::<Vec<_>>().as_slice()) {
        (_, ["apiVersion" | "kind"] | ["metadata", "name" | "namespace" | "uid" | "resourceVersion"]) => {}
        (Value::Array(owners), ["metadata", OWNERS]) => {
            found.extend(owners.iter().map(|owner| (below(text_at(owner, "/uid")), owner.clone())))
        }
        (Value::Object(fields), _) => fields.iter().for_each(|(key, value)| leaves(value, &below(key), found)),
        _ => drop(found.insert(path.to_vec(), value.clone())),
    }
}

impl Server {
    /// A forced apply. Nothing else writes in these tests, so a precondition that fails is the planner's fault.
    pub fn apply(&mut self, manager: &str, body: &Value) {
        let (name, metadata) = (text_at(body, "/metadata/name"), &body["metadata"]);
        self.writes.push(format!("apply {name}"));
        match self.objects.get(name) {
            Some(stored) => {
                assert!(metadata.get("uid").is_none_or(|uid| *uid == stored.uid), "another object: {body}");
                let version = stored.version.to_string();
                assert!(metadata.get("resourceVersion").is_none_or(|it| *it == version), "a conflict: {body}");
            }
            None => {
                assert!(metadata.get("uid").is_none(), "an update of what is absent: {body}");
                let count = self.creations.entry(name.to_owned()).or_default();
                *count += 1;
                let uid = format!("{name}#{count}");
                self.objects.insert(name.to_owned(), Stored { uid, fields: Fields::new(), version: 1 });
            }
        }
        let (stored, mut applied) = (self.objects.get_mut(name).unwrap(), BTreeMap::new());
        leaves(body, &[], &mut applied);
        stored.version += 1;
        stored.fields.retain(|_, (_, managers)| {
            managers.remove(manager);
            !managers.is_empty()
        });
        for (path, value) in applied {
            let field = stored.fields.entry(path).or_default();
            if field.0 != value {
                *field = (value, BTreeSet::new());
            }
            field.1.insert(manager.to_owned());
        }
        let owners = self.get(name).unwrap().owners();
        assert!(owners.iter().filter(|owner| owner.controller).count() <= 1, "two controllers: {body}");
    }

    /// Also deletes the objects that have no other owner.
    pub fn delete(&mut self, name: &str) {
        self.writes.push(format!("delete {name}"));
        if let Some(stored) = self.objects.remove(name) {
            self.collect(&stored.uid);
        }
    }

    /// What the garbage collector does once an owner has gone.
    pub fn collect(&mut self, uid: &str) {
        let reference = ["metadata", OWNERS, uid].map(str::to_owned).to_vec();
        for name in self.objects.keys().cloned().collect::<Vec<_>>() {
            let was_owned = self.objects.get_mut(&name).is_some_and(|it| it.fields.remove(&reference).is_some());
            if was_owned && self.get(&name).unwrap().owners().is_empty() {
                let stored = self.objects.remove(&name).unwrap();
                self.collect(&stored.uid);
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<Live> {
        let Stored { uid, fields, version } = self.objects.get(name)?;
        let metadata = json!({ "name": name, "namespace": "n", "uid": uid, "resourceVersion": version.to_string() });
        let mut object = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata });
        let mut sets: BTreeMap<&str, Value> = BTreeMap::new();
        for (path, (value, managers)) in fields {
            let mut members: Vec<String> = path.iter().map(|key| format!("f:{key}")).collect();
            if path.get(1).is_some_and(|key| key == OWNERS) {
                members[2] = format!("k:{}", json!({ "uid": path[2] }));
                let owners = list_at(&object["metadata"][OWNERS], "").iter().chain([value]).cloned().collect();
                object["metadata"][OWNERS] = owners;
            } else {
                *path.iter().fold(&mut object, |above, key| &mut above[key]) = value.clone();
            }
            for manager in managers {
                *members.iter().fold(sets.entry(manager).or_default(), |above, member| &mut above[member]) = json!({});
            }
        }
        let entry = |(manager, set)| json!({ "manager": manager, "operation": "Apply", "fieldsV1": set });
        object["metadata"]["managedFields"] = sets.into_iter().map(entry).collect();
        Some(Live::new(object))
    }

    /// All but the resource versions.
    pub fn state(&self) -> BTreeMap<String, (String, Fields)> {
        self.objects.iter().map(|(name, it)| (name.clone(), (it.uid.clone(), it.fields.clone()))).collect()
    }
}
