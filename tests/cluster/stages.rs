//! Children go in by stage, and come out in reverse.

use rehook_tests::*;

const HOLD: &str = "tests.rehook.dev/hold";

fn staged(name: &str, stage: u32) -> Value {
    json!({ "apply": config_map(name, "1"), "stage": stage })
}

#[test]
fn a_stage_waits_for_the_one_before_it_and_prunes_nothing_meanwhile() {
    let t = Test::start();
    let group = t.group();
    let widget = json!({ "apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": { "name": "w" } });
    t.install_scripted(json!({
        "manifests": [widget_crd(&group)],
        "manages": [kind("v1", "ConfigMap", "configmaps"), kind(&format!("{group}/v1"), "Widget", "widgets")],
    }));
    let parent = t.script("p", json!({ "children": [staged("old", 0)] }));
    parent.wait_ready();

    parent.set("/spec/children", json!([staged("late", 7), { "apply": widget, "readyWhen": { "condition": "Warm" } }]));
    assert_mentions(&parent.wait_problem("Waiting"), &["stage 7", "Widget", "Warm"]);
    t.pass(&parent);
    assert!(!t.config_map("late").exists() && t.config_map("old").exists());

    Object::of(&widget, &t.name).patch(json!({ "status": { "conditions": [{ "type": "Warm", "status": "True" }] } }));
    parent.wait_ready();
    assert!(t.config_map("late").exists() && !t.config_map("old").exists());

    let failed = json!({ "apply": widget, "readyWhen": { "failed": "it melted" } });
    parent.set("/spec/children", json!([failed, { "keep": core_ref("ConfigMap", "late"), "stage": 7 }]));
    assert_mentions(&parent.wait_problem("ChildFailed"), &["it melted"]);
}

#[test]
fn a_deleted_parent_is_finalized_and_its_stages_are_removed_in_reverse() {
    let t = Test::start();
    let other = format!("{}-other", t.name);
    t.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": other } }));
    t.install_scripted(json!({ "finalize": true, "crossNamespace": true }));
    let mut abroad = staged("abroad", 0);
    abroad["apply"]["metadata"]["namespace"] = json!(other);
    let retained = json!({ "apply": config_map("retained", "1"), "disposal": "retain" });
    let draining = json!({ "wait": { "reason": "Draining" }, "children": [staged("farewell", 0)] });
    let parent = t.script("p", json!({ "children": [abroad, retained, staged("last", 1)], "finalize": draining }));
    parent.wait_ready();
    let abroad = Object::new("v1", "ConfigMap", &other, "abroad");
    assert_eq!(abroad.at("/metadata/ownerReferences"), Value::Null);
    t.config_map("last").patch(json!({ "metadata": { "finalizers": [HOLD] } }));

    parent.delete();
    parent.wait_problem("Draining");
    assert!(t.config_map("farewell").exists());
    assert_eq!(t.config_map("last").at("/metadata/deletionTimestamp"), Value::Null);

    parent.set("/spec/finalize", json!({}));
    assert_mentions(&parent.wait_problem("Waiting"), &["last", HOLD]);
    assert!(abroad.exists());

    t.config_map("last").patch(json!({ "metadata": { "finalizers": null } }));
    parent.wait_gone();
    assert!(!abroad.exists() && !t.config_map("farewell").exists());
    let left = t.config_map("retained").get();
    assert_eq!((&left["data"]["value"], &left["metadata"]["labels"]), (&json!("1"), &Value::Null));

    t.script("p", json!({ "children": [retained] })).wait_ready();
    assert_eq!(t.config_map("retained").uid(), left["metadata"]["uid"]);
}

#[test]
fn an_orphaning_delete_leaves_the_children() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({ "children": [staged("a", 0), staged("b", 1)] }));
    parent.wait_ready();
    // The garbage collector can orphan only the children that it knows, and it learns of a new kind late.
    let probe = t.script("probe", json!({ "children": [staged("probe", 0)] }));
    probe.wait_ready();
    probe.delete();
    t.config_map("probe").wait_gone();

    t.kubectl(&["delete", &format!("scripts.{}", t.group()), "p", "--cascade=orphan", "--wait=false"]).ok();
    parent.wait_gone();
    for name in ["a", "b"] {
        assert_eq!(t.config_map(name).at("/metadata/ownerReferences"), Value::Null);
    }
}

#[test]
fn a_kind_that_the_same_result_defines_is_waited_for_and_watched_on_first_use() {
    let t = Test::start();
    let (group, verbs) = (t.group(), ["get", "list", "watch", "create", "patch", "delete"]);
    t.install_scripted(json!({
        "clusterScoped": true,
        "rules": [{ "apiGroups": [group, "apiextensions.k8s.io"], "resources": ["*"], "verbs": verbs }],
    }));
    let widget = json!({
        "apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": { "name": "w", "namespace": t.name }, "size": 1,
    });
    let parent = t.script("p", json!({ "children": [{ "apply": widget, "stage": 1 }] }));
    assert_mentions(&parent.wait_problem("Waiting"), &["Widget", "serve"]);

    parent.set("/spec/children", json!([{ "apply": widget_crd(&group) }, { "apply": widget, "stage": 1 }]));
    parent.wait_ready();
    let widget = Object::of(&widget, &t.name);
    widget.patch(json!({ "size": 2 }));
    widget.wait_for("/size", 1);

    t.host.kill();
    parent.set("/spec", json!({ "allowEmpty": true }));
    t.host.start();
    parent.wait_ready();
    assert!(!widget.exists());
    assert!(Object::of(&widget_crd(&group), "").exists(), "a CRD is retained");
}

#[test]
fn children_are_still_found_when_their_version_is_no_longer_served() {
    let t = Test::start();
    let (group, verbs) = (t.group(), ["get", "list", "watch", "create", "patch", "delete"]);
    let crd = t.apply(widget_crd(&group));
    t.install_scripted(
        json!({ "finalize": true, "rules": [{ "apiGroups": [group], "resources": ["*"], "verbs": verbs }] }),
    );
    let widget = json!({ "apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": { "name": "w" } });
    let parent = t.script("p", json!({ "children": [{ "apply": widget, "disposal": "retain" }] }));
    parent.wait_ready();

    t.host.stop();
    let [mut old, mut new] = [(); 2].map(|()| crd.at("/spec/versions/0"));
    (old["served"], old["storage"], new["name"]) = (json!(false), json!(false), json!("v2"));
    crd.set("/spec/versions", json!([old, new]));
    let moved = t.object(&format!("{group}/v2"), "Widget", "w");
    eventually("v1 is withdrawn", || {
        ensure(!cluster().admin.get(&format!("/apis/{group}/v1")).text.contains("Widget"), "it is served")
    });
    parent.delete();
    t.host.start();
    parent.wait_gone();
    assert_eq!(moved.at("/metadata/labels"), Value::Null, "it was released");
}
