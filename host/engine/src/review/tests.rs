use std::sync::Arc;

use futures::FutureExt;
use rehook_core::{
    Problem,
    key::HostKey,
    names::KEPT_PREFIX,
    object::ApiKind,
    policy::{
        description::Description,
        webhook::{AdmissionHook, Operation, Webhook},
    },
};
use serde_json::{Value, json};

use super::{Request, Verdict, admit, convert, round_trips};
use crate::{
    hooks::{Answer, Call, Hook, Input},
    module::Loaded,
    testing::{Function, Plugin, returning},
};

const OLD: &str = "a.example/v1alpha1";
const HUB: &str = "a.example/v1";

fn crd() -> Value {
    let (number, text) = (json!({ "type": "integer" }), json!({ "type": "string" }));
    let version = |name: &str, fields: Value, status: Value| {
        let spec = json!({ "type": "object", "required": [if name == "v1" { "replicas" } else { "size" }], "properties": fields });
        let schema = json!({ "type": "object", "properties": { "spec": spec, "status": { "type": "object", "properties": status } } });
        json!({ "name": name, "served": true, "storage": name == "v1", "schema": { "openAPIV3Schema": schema } })
    };
    let colour = json!({ "type": "string", "enum": ["red", "blue"] });
    let versions = [
        version("v1", json!({ "replicas": number, "colour": colour, "note": text }), json!({ "image": text })),
        version("v1alpha1", json!({ "size": number, "legacy": text, "note": text }), json!({})),
    ];
    let spec = json!({ "group": "a.example", "names": { "kind": "App" }, "conversion": { "strategy": "Webhook" }, "versions": versions });
    json!({ "kind": "CustomResourceDefinition", "spec": spec })
}

/// Its converter renames one field, and then has `then` change the spec. `mutate` changes the object.
fn module(then: fn(&mut Value), mutate: fn(&mut Value)) -> Loaded {
    let hook = move |hook, input: &Input, _: &_| {
        let mut object: Value = input.parent.parse().unwrap();
        if hook == Hook::Convert {
            let (from, to) = if object["apiVersion"] == OLD { ("size", "replicas") } else { ("replicas", "size") };
            object["spec"][to] = object["spec"].as_object_mut().unwrap().remove(from).expect("a required field");
            then(&mut object["spec"]);
        } else {
            mutate(&mut object);
        }
        Call {
            answer: Answer { object: Some(object.to_string()), ..Answer::default() },
            ..returning(Default::default())
        }
    };
    let description = Description { manifests: vec![crd()], ..Description::default() };
    Loaded { hooks: Arc::new(Function(hook)), config: "{}".into(), description }
}

fn host() -> Plugin {
    let mut plugin = Plugin::new();
    plugin.key = HostKey::new(&[1; HostKey::BYTES]);
    plugin
}

fn app(api_version: &str, spec: Value) -> Value {
    json!({ "apiVersion": api_version, "kind": "App", "metadata": { "name": "a", "uid": "1" }, "spec": spec })
}

fn converted(object: &Value, to: &str) -> Result<Value, Problem> {
    convert(&host(), &module(|_| {}, |_| {}), object, to).now_or_never().unwrap().map(|it| it.object)
}

fn faults(object: Value, then: fn(&mut Value)) -> Result<Vec<String>, Problem> {
    round_trips(&host(), &module(then, |_| {}), &object).now_or_never().unwrap().map(|mut trips| trips.remove(0).faults)
}

#[test]
fn a_client_of_the_old_version_erases_nothing_that_it_cannot_see() {
    let mut stored = app(HUB, json!({ "replicas": 1, "colour": "red" }));
    stored["status"] = json!({ "image": "a" });
    let mut seen = converted(&stored, OLD).unwrap();
    assert_eq!((&seen["spec"], &seen["status"]), (&json!({ "size": 1 }), &json!({})));
    (seen["spec"]["size"], stored["spec"]["replicas"]) = (2.into(), 2.into());
    assert_eq!(converted(&seen, HUB).unwrap(), stored);
}

#[test]
fn a_field_that_is_dropped_by_oversight_or_changed_is_a_fault() {
    fn drop_all_but_the_count(spec: &mut Value) {
        spec.as_object_mut().unwrap().retain(|name, _| name == "size" || name == "replicas");
    }
    let (old, hub) = (json!({ "size": 5, "legacy": "x" }), json!({ "replicas": 5, "colour": "red", "note": "x" }));
    assert!(faults(app(OLD, old.clone()), |_| {}).unwrap().is_empty(), "the hook passes `legacy` on");
    assert_eq!(faults(app(OLD, old.clone()), drop_all_but_the_count).unwrap(), ["spec.legacy is dropped"]);
    assert_eq!(faults(app(HUB, hub), drop_all_but_the_count).unwrap(), ["spec.note is dropped"]);
    let clamp = |spec: &mut Value| spec.get_mut("replicas").into_iter().for_each(|it| *it = 3.into());
    assert_eq!(faults(app(OLD, old.clone()), clamp).unwrap(), ["spec.size comes back changed"]);
    assert!(faults(app(OLD, old.clone()), |spec| spec["colour"] = "pink".into()).unwrap()[0].contains("is invalid"));
    let refusal = faults(app(OLD, old), |spec| spec["note"] = 1.into()).unwrap_err().message;
    assert!(refusal.contains("App a from") && refusal.contains("spec.note must be of type string"), "{refusal}");
}

#[test]
fn a_partial_object_converts_and_stays_partial() {
    let partial = app(OLD, json!({ "note": "x" }));
    assert_eq!(converted(&partial, HUB).unwrap(), app(HUB, json!({ "note": "x" })));
    assert_eq!(converted(&converted(&partial, HUB).unwrap(), OLD).unwrap(), partial);
}

#[test]
fn a_written_annotation_reaches_neither_the_status_nor_past_the_schema() {
    for (colour, expected) in [("blue", json!("blue")), ("pink", Value::Null)] {
        let fields = json!([
            { "path": ["spec", "colour"], "value": colour },
            { "path": ["status"], "value": { "image": "forged" } },
            { "path": ["metadata", "finalizers"], "value": ["forged"] },
        ]);
        let mut forged = app(OLD, json!({ "size": 1 }));
        forged["metadata"]["annotations"][KEPT_PREFIX] =
            json!({ "apiVersion": HUB, "fields": fields }).to_string().into();
        let stored = converted(&forged, HUB).unwrap();
        assert!(stored["spec"]["colour"] == expected && !stored.to_string().contains("forged"), "{stored}");
    }
}

#[test]
fn an_unknown_version_is_refused() {
    for (from, to) in [(HUB, "a.example/v9"), ("a.example/v9", HUB), (HUB, "b.example/v1alpha1")] {
        assert!(converted(&app(from, json!({})), to).unwrap_err().message.contains("no such version"));
    }
}

fn mutated(object: Value, mutate: fn(&mut Value)) -> Result<Verdict, Problem> {
    let webhook = Webhook::new(AdmissionHook::Mutate, ApiKind::new(HUB, "App", "apps"));
    let request = Request { operation: Operation::Create, object, old_object: None, user: json!({}) };
    admit(&host(), &module(|_| {}, mutate), &webhook, request).now_or_never().unwrap()
}

#[test]
fn a_patch_is_in_the_version_of_the_request() {
    let verdict =
        mutated(app(OLD, json!({ "size": 1, "legacy": "x" })), |app| app["spec"]["replicas"] = 2.into()).unwrap();
    let patch: Vec<Value> = verdict.differences().iter().map(|difference| difference.operation()).collect();
    assert_eq!(patch, [json!({ "op": "replace", "path": "/spec/size", "value": 2 })]);
}

#[test]
fn of_the_metadata_a_hook_changes_only_its_own_labels_and_annotations() {
    let object = || app(HUB, json!({ "replicas": 1 }));
    assert!(mutated(object(), |app| app["metadata"]["labels"]["a"] = "b".into()).is_ok());
    let changes: [fn(&mut Value); 4] = [
        |app| app["metadata"]["name"] = "b".into(),
        |app| app["metadata"]["finalizers"] = json!([]),
        |app| app["metadata"]["annotations"]["rehook.dev/suspend"] = "true".into(),
        |app| *app = json!({ "spec": {} }),
    ];
    for change in changes {
        assert_eq!(mutated(object(), change).unwrap_err().reason, "InvalidResult");
    }
}
