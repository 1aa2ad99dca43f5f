//! What a hook says of its parent: labels, annotations and events.

use rehook_tests::*;

fn events(t: &Test) -> Vec<String> {
    let line = |event: &Value| {
        format!("{} {}", event["involvedObject"]["kind"].as_str().unwrap(), event["reason"].as_str().unwrap())
    };
    let mut lines: Vec<String> = t.list("v1", "Event").iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn labels_and_annotations_follow_the_result_and_leave_the_users_alone() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({ "labels": { "a": "1", "b": "1" }, "annotations": { "note": "n" } }));
    parent.patch(json!({ "metadata": { "labels": { "mine": "1" } } }));
    parent.wait_for("/metadata/labels", json!({ "a": "1", "b": "1", "mine": "1" }));
    assert_eq!(parent.wait_ready()["metadata"]["annotations"]["note"], "n");
    t.pass(&parent);
    assert_eq!(t.writes_during(|| t.pass(&parent)), NO_WRITES);

    parent.set("/spec", json!({ "labels": { "a": "2" } }));
    parent.wait_for("/metadata/labels", json!({ "a": "2", "mine": "1" }));
    assert_eq!(parent.at("/metadata/annotations/note"), Value::Null);
}

#[test]
fn an_event_is_emitted_once_however_often_it_is_returned() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let child = json!({ "apply": config_map("a", "1"), "emitOn": [["created", { "reason": "Made" }], ["updated", { "reason": "Mended" }]] });
    let standing = json!([{ "reason": "Hello" }, { "reason": "Here", "about": core_ref("Namespace", &t.name) }]);
    let parent = t.script("p", json!({ "children": [child], "events": standing }));
    parent.wait_ready();
    t.pass(&parent);
    t.host.restart();
    t.pass(&parent);
    assert_eq!(events(&t), ["Namespace Here", "Script Hello", "Script Made"]);

    t.config_map("a").patch(json!({ "data": { "value": "drifted" } }));
    t.config_map("a").wait_for("/data/value", "1");
    t.pass(&parent);
    assert_eq!(events(&t), ["Namespace Here", "Script Hello", "Script Made", "Script Mended", "Script Repaired"]);
}

#[test]
fn a_permanent_failure_waits_for_a_change_while_a_retryable_one_is_retried() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let reads = json!({ "it": { "from": { "get": core_ref("ConfigMap", "input") }, "pick": "/data/value" } });
    let failing = |permanent| json!({ "reads": reads, "fail": { "reason": "No" }, "permanent": permanent });
    let (permanent, retryable) = (t.script("permanent", failing(true)), t.script("retryable", failing(false)));
    permanent.wait_problem("No");
    t.host.restart();
    t.host.wait_passes(&permanent, 1);
    t.host.wait_passes(&retryable, t.host.passes(&retryable) + 3);
    assert_eq!(t.host.passes(&permanent), 1);

    t.apply(config_map("input", "1"));
    permanent.wait_for("/status/answers/it", "1");
}

#[test]
fn an_attached_kind_keeps_its_status_and_hears_of_failures_by_event() {
    let t = Test::start();
    let api_version = format!("{}/v1", t.group());
    let widgets = kind(&api_version, "Widget", "widgets");
    t.install_scripted(json!({ "serves": widgets, "attach": true, "manifests": [widget_crd(&t.group())] }));
    let running =
        |script: Value| json!({ "metadata": { "annotations": { "tests.rehook.dev/script": script.to_string() } } });
    let parent = t.apply(json!({ "apiVersion": api_version, "kind": "Widget", "metadata": { "name": "w" } }));
    parent.patch(running(json!({ "children": [{ "apply": config_map("a", "1") }] })));
    t.config_map("a").wait_exists();

    parent.patch(running(json!({ "fail": { "reason": "Broken" } })));
    eventually("the failure is an event", || ensure(events(&t) == ["Widget Broken"], events(&t).join(", ")));
    assert_eq!(parent.at("/status"), Value::Null);
}
