//! Parents of kinds that were not made for rehook.

use rehook_tests::*;

use crate::workloads::*;

/// Serves a `Widget` whose status has only these properties.
fn serving(status: Value, more: Value) -> Test {
    let t = Test::start();
    let mut crd = widget_crd(&t.group());
    let schema = json!({ "type": "object", "properties": { "status": { "type": "object", "properties": status } } });
    (crd["spec"]["versions"][0]["schema"], crd["spec"]["versions"][0]["subresources"]) =
        (json!({ "openAPIV3Schema": schema }), json!({ "status": {} }));
    t.apply(crd);
    let mut config = more;
    config["serves"] = kind(&format!("{}/v1", t.group()), "Widget", "widgets");
    t.install_scripted(config);
    t
}

fn scripted(script: Value) -> Value {
    json!({ "annotations": { "tests.rehook.dev/script": script.to_string() } })
}

fn widget(t: &Test, name: &str, script: Value) -> Object {
    let mut metadata = scripted(script);
    metadata["name"] = json!(name);
    t.apply(json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Widget", "metadata": metadata }))
}

fn conditions(type_: Value) -> Value {
    let text = json!({ "type": "string" });
    let fields = json!({ "type": type_, "status": text, "reason": text, "lastTransitionTime": text });
    json!({ "type": "array", "items": { "type": "object", "properties": fields } })
}

#[test]
fn the_status_has_what_the_schema_allows_and_events_tell_the_rest() {
    let (number, text) = (json!({ "type": "integer" }), json!({ "type": "string" }));
    for (schema, types) in [
        (json!({ "size": number }), json!([])),
        (json!({ "size": number, "conditions": conditions(text) }), json!(["Healthy", "Ready", "Synced"])),
        (
            json!({ "size": number, "conditions": conditions(json!({ "type": "string", "enum": ["Healthy"] })) }),
            json!(["Healthy"]),
        ),
    ] {
        let t = serving(schema, json!({}));
        let status = json!({ "size": 3, "conditions": [{ "type": "Healthy", "status": "True", "reason": "Fine" }] });
        let parent = widget(&t, "w", json!({ "status": status }));

        let written = parent.wait_for("/status/size", 3);
        let listed = written["status"]["conditions"].as_array().into_iter().flatten();
        assert_eq!(listed.map(|it| it["type"].clone()).collect::<Value>(), types);
        t.pass(&parent);
        assert_eq!(t.writes_during(|| pass_at_rest(&t, &parent)), NO_WRITES);

        parent.patch(json!({ "metadata": scripted(json!({ "fail": { "reason": "Broken" } })) }));
        if types.to_string().contains("Synced") {
            parent.wait("says why", |it| it["status"].to_string().contains("Broken"));
        } else {
            t.wait_event("ChildrenReady");
            t.wait_event("Broken");
        }
    }
}

#[test]
fn a_hook_that_builds_on_its_parents_status_does_not_freeze_the_hosts_conditions() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let listed = json!([
        { "type": "Synced", "status": "False", "reason": "Waiting", "message": "m" },
        { "type": "Ready", "status": "False", "reason": "Waiting", "message": "m" },
        { "type": "Healthy", "status": "False", "reason": "Sick" },
    ]);
    let parent = t.script("p", json!({ "status": { "conditions": listed } }));

    parent.wait_ready();
    assert_eq!(parent.condition("Healthy")["reason"], "Sick");
}

#[test]
fn an_object_that_the_parent_controls_already_needs_no_adopt() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({}));
    let owner = json!({ "apiVersion": parent.at("/apiVersion"), "kind": "Script", "name": "p", "uid": parent.uid(), "controller": true });
    let mut made = config_map("a", "by the old operator");
    made["metadata"]["ownerReferences"] = json!([owner]);
    let uid = t.apply(made).uid();

    parent.set("/spec", applying([config_map("a", "1")]));

    parent.wait_ready();
    assert_eq!((t.config_map("a").uid(), t.config_map("a").at("/data/value")), (uid, json!("1")));
}

#[test]
fn an_attached_kind_touches_only_the_objects_that_its_selector_matches() {
    let t = serving(json!({}), json!({ "attach": true, "finalize": true, "selector": "backup=yes" }));
    let [chosen, unrelated] = ["chosen", "unrelated"].map(|name| widget(&t, name, applying([config_map(name, "1")])));
    let version = unrelated.version();

    chosen.patch(json!({ "metadata": { "labels": { "backup": "yes" } } }));
    t.config_map("chosen").wait_exists();
    assert!(chosen.at("/metadata/finalizers").is_array());
    assert_eq!((unrelated.version(), t.config_map("unrelated").exists()), (version, false));

    chosen.patch(json!({ "metadata": { "labels": null } }));
    chosen.wait_for("/metadata/finalizers", Value::Null);
    assert!(!t.config_map("chosen").exists());
}

#[test]
fn a_status_that_keeps_nothing_is_told_by_events_and_holds_up_no_swap() {
    let t = serving(json!({}), json!({}));
    let mut script = applying([config_map("a", "old")]);
    script["variants"] = json!({ "new": applying([config_map("a", "new")]) });
    let parent = widget(&t, "w", script);
    t.wait_event("ChildrenReady");
    assert_eq!(t.writes_during(|| pass_at_rest(&t, &parent)), NO_WRITES);

    t.install_scripted(json!({ "serves": kind(&format!("{}/v1", t.group()), "Widget", "widgets"), "variant": "new" }));

    assert_eq!(t.config_map("a").at("/data/value"), "new");
}
