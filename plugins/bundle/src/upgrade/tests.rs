//! The server's verdict on upgraded CRDs is tested in `tests/bundled/bundle`.

use super::{keywords::PRESERVE_UNKNOWN, *};

fn upgraded(spec: Value) -> Value {
    to_v1(&json!({ "metadata": { "name": "old" }, "spec": spec }))
}

fn field(source: Value) -> Value {
    schema::structural(&json!({ "properties": { "f": source } }), true, false)["properties"]["f"].take()
}

#[test]
fn only_old_fields_make_a_v1_manifest_old() {
    let is_old = |spec| is_v1beta1(&json!({ "apiVersion": definition::API_VERSION, "spec": spec }));
    assert!(is_old(json!({ "version": "v1", "validation": {} })));
    assert!(is_old(json!({ "versions": [{ "additionalPrinterColumns": [{ "JSONPath": ".a" }] }] })));
    assert!(!is_old(json!({ "versions": [{ "name": "v1", "subresources": {} }], "preserveUnknownFields": false })));
}

#[test]
fn a_list_of_versions_wins_over_the_lone_one() {
    let crd = upgraded(json!({ "version": "v0", "versions": [{ "name": "v1", "served": true }] }));
    assert_eq!(definition::served_versions(&crd), ["v1"]);
}

#[test]
fn conversion_keeps_what_was_given() {
    let client = json!({ "url": "https://convert.example", "caBundle": "UEVN" });
    let old = json!({ "strategy": "Webhook", "webhookClientConfig": client, "conversionReviewVersions": ["v1"] });
    assert_eq!(conversion(&old)["webhook"], json!({ "clientConfig": client, "conversionReviewVersions": ["v1"] }));
}

#[test]
fn only_protected_groups_are_marked_unapproved() {
    let is_marked = |group| upgraded(json!({ "group": group }))["metadata"]["annotations"][APPROVAL].is_string();
    assert_eq!(["k8s.io", "a.kubernetes.io", "cluster.x-k8s.io"].map(is_marked), [true, true, false]);
}

#[test]
fn a_loosened_one_of_may_match_twice() {
    let branches = json!([{ "type": "string", "minLength": 1 }, { "type": "array", "minItems": 1 }]);
    let node = field(json!({ "oneOf": branches }));
    assert_eq!((&node["oneOf"], &node["anyOf"]), (&Value::Null, &json!([{ "minLength": 1 }, { "minItems": 1 }])));
}

#[test]
fn only_foreign_patterns_are_dropped() {
    let is_kept = |pattern| field(json!({ "type": "string", "pattern": pattern }))["pattern"] == pattern;
    assert_eq!([r"^(?:a|\d)\(?=\\1$", "(?i)a", "(?<!a)b", r"(a)\1"].map(is_kept), [true, true, false, false]);
}

#[test]
fn references_that_multiply_are_cut_short() {
    let level = |at: usize| {
        let next = json!({ "$ref": format!("#/definitions/{}", at + 1) });
        (at.to_string(), json!({ "properties": { "a": next, "b": next, "c": next, "d": next } }))
    };
    let source = json!({ "$ref": "#/definitions/0", "definitions": (0..40).map(level).collect::<Value>() });
    let text = schema::structural(&source, true, false).to_string();
    assert!(text.len() < 500_000 && !text.contains("$ref"), "{} bytes", text.len());
}

#[test]
fn keywords_of_the_wrong_shape_are_survived() {
    let keywords = "type properties items additionalProperties allOf anyOf oneOf not $ref required enum";
    for junk in [json!(1), json!("#"), json!(true), json!([1, [], { "properties": 1 }]), json!({ "a": [] })] {
        let all: Value = keywords.split(' ').map(|keyword| (keyword, junk.clone())).collect();
        for source in [json!({ "allOf": [all, { "properties": { "a": junk } }], "properties": junk }), all] {
            let node = field(source);
            assert!(node["type"].is_string() || node[PRESERVE_UNKNOWN] == true, "{node}");
        }
        let spec =
            json!({ "versions": junk, "names": junk, "subresources": junk, "conversion": junk, "version": "v1" });
        assert_eq!(upgraded(spec)["apiVersion"], definition::API_VERSION);
    }
}
