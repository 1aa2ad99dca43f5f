use serde_json::json;

use super::*;

fn version(name: &str, storage: bool, spec: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"spec": spec}});
    json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": schema}})
}

fn crd(versions: &[Value]) -> Value {
    json!({"kind": "CustomResourceDefinition", "metadata": {"name": "apps.a.test"}, "spec": {
        "group": "a.test", "scope": "Namespaced", "names": {"kind": "App", "plural": "apps"}, "versions": versions,
    }})
}

fn with_spec(spec: Value) -> Value {
    crd(&[version("v1", true, spec)])
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn compare(old: &Value, new: &Value) -> Changes {
    compare_all(std::slice::from_ref(old), std::slice::from_ref(new))
}

/// How many changes are additive, destructive and stranding. The additive form must never do harm.
#[track_caller]
fn counts(old: &Value, new: &Value) -> [usize; 3] {
    let Changes { additive: added, destructive, stranding, .. } = compare(old, new);
    if stranding.is_empty() {
        assert_eq!(compare(old, &additive(old, new)).harms(), 0, "{old} to {new}");
    }
    [added.len(), destructive.len(), stranding.len()]
}

#[test]
fn what_is_additive_one_way_is_destructive_the_other_way() {
    let text = |keyword: &str, value: Value| json!({"type": "string", keyword: value});
    let plain = json!({"type": "string"});
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    for (narrow, wide) in [
        (object(json!({})), object(json!({"a": text("default", json!("x"))}))),
        (object(json!({})), open),
        (json!({"type": "object", "properties": {"a": plain}, "required": ["a"]}), object(json!({"a": plain}))),
        (text("enum", json!(["a"])), text("enum", json!(["b", "a"]))),
        (text("enum", json!(["a"])), plain.clone()),
        (text("maxLength", json!(5)), text("maxLength", json!(6))),
        (text("minLength", json!(5)), text("minLength", json!(4))),
        (text("pattern", json!("^a")), plain.clone()),
        (text("x-kubernetes-validations", json!([{"rule": "self != ''"}])), plain.clone()),
        (plain.clone(), text("nullable", json!(true))),
        (json!({"type": "array", "items": text("maxLength", json!(1))}), json!({"type": "array", "items": plain})),
    ] {
        let (narrow, wide) = (with_spec(narrow), with_spec(wide));
        assert_eq!(counts(&narrow, &wide), [1, 0, 0], "{wide}");
        assert_eq!(counts(&wide, &narrow), [0, 1, 0], "{narrow}");
        assert_eq!(additive(&narrow, &wide), wide);
        assert_eq!(additive(&wide, &narrow), wide);
    }
}

#[test]
fn any_change_to_the_default_of_an_existing_field_is_destructive() {
    let forms = [json!(null), json!(1), json!(2)].map(|value| with_spec(json!({"type": "integer", "default": value})));
    for (old, new) in [(0, 1), (1, 2), (1, 0)] {
        assert_eq!(counts(&forms[old], &forms[new]), [0, 1, 0]);
    }
}

#[test]
fn other_spellings_and_descriptions_are_no_change() {
    let old = json!({"type": "number", "minimum": 1, "default": 2, "enum": [2, 3]});
    let new = json!({"type": "number", "minimum": 1.0, "default": 2.0, "enum": [3, 2], "nullable": false, "description": "x"});
    assert_eq!(counts(&with_spec(old), &with_spec(new)), [0, 0, 0]);
}

#[test]
fn the_additive_form_has_the_fields_of_both_and_the_old_defaults() {
    let size = |default| json!({"type": "integer", "default": default});
    let text = json!({"type": "string"});
    let old = with_spec(object(json!({"gone": text, "size": size(1)})));
    let new =
        with_spec(json!({"type": "object", "properties": {"fresh": text, "size": size(2)}, "required": ["fresh"]}));
    assert_eq!(additive(&old, &new), with_spec(object(json!({"fresh": text, "gone": text, "size": size(1)}))));
    assert!(compare(&old, &new).destructive.contains(&"apps.a.test v1: spec.gone is removed".to_owned()));
}

#[test]
fn a_map_that_becomes_a_record_loses_keys() {
    let text = json!({"type": "string"});
    let map = with_spec(json!({"type": "object", "additionalProperties": text}));
    let record = with_spec(object(json!({"a": text})));
    assert_eq!(counts(&map, &record), [0, 1, 0]);
    assert_eq!(additive(&map, &record), map);
}

#[test]
fn versions_are_added_at_once_and_dropped_only_if_nothing_is_stored_in_them() {
    let v = |name, storage| version(name, storage, object(json!({"a": {"type": "string"}})));
    let (first, both) = (crd(&[v("v1", true)]), crd(&[v("v1", false), v("v2", true)]));
    let last = crd(&[v("v2", true)]);
    assert_eq!(counts(&first, &both), [2, 0, 0]);
    assert_eq!(additive(&first, &both), crd(&[v("v1", true), v("v2", false)]));
    assert_eq!(counts(&first, &crd(&[v("v1", false), version("v2", true, object(json!({})))])), [2, 2, 0]);
    assert_eq!(counts(&first, &last)[2], 1);
    assert_eq!(counts(&both, &last), [0, 1, 0]);

    let mut live = both.clone();
    live["status"] = json!({"storedVersions": ["v1", "v2"]});
    assert_eq!(compare(&live, &last).refuse_stranding().unwrap_err().reason, reason::STRANDS_OBJECTS);
    let mut unserved = both;
    unserved["spec"]["versions"][0]["served"] = false.into();
    assert_eq!(counts(&live, &unserved), [0, 1, 0]);
}

#[test]
fn a_version_that_starts_to_be_served_keeps_the_stored_fields_until_the_approval() {
    let with = |name, storage, field: &str| version(name, storage, object(json!({field: {"type": "string"}})));
    let (mut unserved, new) = (with("v2", false, "b"), crd(&[with("v1", true, "a"), with("v2", false, "b")]));
    unserved["served"] = false.into();
    for live in [crd(&[with("v1", true, "a")]), crd(&[with("v1", true, "a"), unserved])] {
        let staged = additive(&live, &new);
        assert_eq!(compare(&crd(&[with("v2", true, "a")]), &staged).pruning, [""; 0]);
        assert_eq!(destructive(&live, &new).len(), 1);
        assert_eq!(destructive(&staged, &new), destructive(&live, &new));
    }
}

#[test]
fn a_version_that_a_failed_swap_left_gains_the_fields_of_later_releases() {
    let with = |name, storage, fields: &[&str]| {
        version(name, storage, object(fields.iter().map(|field| (*field, json!({"type": "string"}))).collect()))
    };
    let live = crd(&[with("v1", true, &["a"]), with("v2", false, &["a", "x"])]);
    let staged = additive(&live, &crd(&[with("v1", true, &["a", "b"])]));
    assert_eq!(staged, crd(&[with("v1", true, &["a", "b"]), with("v2", false, &["a", "b", "x"])]));
}

#[test]
fn a_staged_crd_has_lost_no_field_of_either_module() {
    let with = |name, storage, field: &str| version(name, storage, object(json!({field: {"type": "string"}})));
    let (old, new) = (crd(&[with("v1", true, "a")]), crd(&[with("v1", false, "a"), with("v2", true, "b")]));
    for module in [&old, &new] {
        assert_eq!(compare(module, &additive(&old, &new)).pruning, [""; 0]);
    }
}

#[test]
fn the_default_that_marks_a_status_as_unobserved_is_no_loss() {
    let with = |status: Value| {
        let mut crd = with_spec(object(json!({})));
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = status;
        crd
    };
    let defaulting = |default: Value| with(json!({"type": "object", "default": default}));
    let old = with(json!({"type": "object"}));
    assert_eq!(counts(&old, &defaulting(json!({"observedGeneration": -1}))), [0, 0, 0]);
    assert_eq!(counts(&old, &defaulting(json!({"phase": "New"}))), [0, 1, 0]);
}

#[test]
fn another_scope_kind_plural_or_type_strands_objects() {
    let old = with_spec(json!({"type": "string"}));
    for edits in [
        &[("/spec/scope", "Cluster")][..],
        &[("/spec/names/kind", "Other")],
        &[("/spec/names/plural", "others"), ("/metadata/name", "others.a.test")],
        &[("/spec/versions/0/schema/openAPIV3Schema/properties/spec/type", "integer")],
    ] {
        let mut new = old.clone();
        edits.iter().for_each(|(pointer, value)| *new.pointer_mut(pointer).unwrap() = json!(value));
        assert_eq!(counts(&old, &new), [0, 0, 1], "{edits:?}");
    }
}

#[test]
fn a_malformed_crd_causes_no_panic() {
    let mut good = with_spec(object(json!({})));
    good["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    for pointer in
        ["/spec", "/spec/names", "/spec/versions/0", "/spec/versions/0/subresources", "/spec/versions/0/schema"]
    {
        let mut bad = good.clone();
        *bad.pointer_mut(pointer).unwrap() = json!("text");
        assert_ne!(compare(&good, &bad).harms() + compare(&bad, &good).harms(), 0, "{pointer}");
    }
}
