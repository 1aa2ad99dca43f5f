//! Rolling groups.

use super::*;

fn members(image: &str, version: &str) -> Value {
    let member = |name: &str| {
        let mut manifest = pod(name, image);
        manifest["spec"]["containers"][0]["env"] = json!([{ "name": "VERSION", "value": version }]);
        json!({ "apply": manifest, "recreate": true, "rollWith": ["members", 1] })
    };
    json!(["c", "b", "a"].map(member))
}

#[test]
fn members_change_one_by_one_stop_at_a_failure_and_come_back_as_they_were() {
    let t = Test::start();
    t.install_scripted(json!({ "manages": [kind("v1", "Pod", "pods")] }));
    let (parent, pods) = (
        t.script("p", json!({ "children": members("good", "one") })),
        ["c", "b", "a"].map(|name| t.object("v1", "Pod", name)),
    );
    let version = |pod: &Object| pod.wait_exists()["spec"]["containers"][0]["env"][0]["value"].take();
    parent.wait_ready();

    parent.set("/spec/children", members("never-ready", "two"));
    pods[0].wait_for("/spec/containers/0/env/0/value", "two");
    assert_mentions(&wait_says(&parent, "in the rolling group members"), &["/b waits for Pod"]);
    pass_at_rest(&t, &parent);
    assert_eq!(pods.each_ref().map(version), ["two", "one", "one"]);

    let uid = pods[2].uid();
    t.host.kill();
    pods[2].delete();
    t.host.start();
    pods[2].wait("is back", |it| it["metadata"]["uid"] != uid && it["status"]["phase"] == "Running");
    pass_at_rest(&t, &parent);
    assert_eq!(pods.each_ref().map(version), ["two", "one", "one"]);

    let writes = t.writes_during(|| {
        parent.set("/spec/children", members("good", "three"));
        parent.wait_ready();
    });
    let deleted =
        Vec::from_iter(writes.iter().filter(|it| it.starts_with("delete")).map(|it| it.chars().last().unwrap()));
    assert_eq!(
        (deleted, pods.each_ref().map(version)),
        (vec!['c', 'b', 'a'], ["three"; 3].map(Value::from)),
        "{writes:?}"
    );
    assert_eq!(parent.at("/metadata/annotations/rehook.dev~1rolling"), Value::Null);
    assert_silent_at_rest_and_on_restart(&t, &parent);
}

#[test]
fn members_that_are_ready_at_once_all_change_with_no_outside_event() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let group = |value: &str| {
        json!(["a", "b", "c"].map(|name| json!({ "apply": config_map(name, value), "rollWith": ["all", 1] })))
    };
    let parent = t.script("p", json!({ "children": group("1") }));
    parent.wait_ready();
    parent.set("/spec/children", group("2"));
    parent.wait_ready();
    assert_eq!(t.config_map("c").at("/data"), config_map("c", "2")["data"]);
}

#[test]
fn a_group_is_held_behind_an_earlier_stage_a_refusal_or_an_owner() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let children = |gate: Value, first: Value, value: &str| {
        let member = |it: Value| json!({ "apply": it, "rollWith": ["all", 1], "stage": 1, "ownedBy": core_ref("ConfigMap", "owner") });
        json!([gate, { "apply": config_map("owner", "1"), "stage": 1 }, member(first), member(config_map("last", value))])
    };
    let (open, last) = (json!({ "apply": config_map("gate", "1") }), t.config_map("last"));
    let parent = t.script("p", json!({ "children": children(open.clone(), config_map("first", "1"), "1") }));
    parent.wait_ready();
    let uid = last.uid();

    let shut = json!({ "apply": config_map("gate", "1"), "readyWhen": { "pending": "shut" } });
    parent.set("/spec/children", children(shut, config_map("first", "2"), "2"));
    wait_says(&parent, "stage 1 waits");
    last.delete();
    assert_eq!(last.wait("is back", |it| it["metadata"]["uid"] != uid)["data"], config_map("last", "1")["data"]);

    let mut invalid = config_map("first", "2");
    invalid["data"]["no spaces"] = json!("");
    parent.set("/spec/children", children(open, invalid, "2"));
    parent.wait_problem("ChildRejected");
    let (began, passes) = (std::time::Instant::now(), t.host.passes(&parent));
    t.host.wait_passes(&parent, passes + 4);
    assert!(began.elapsed().as_millis() > 500, "it does not back off");
    assert_eq!(last.at("/data"), config_map("last", "1")["data"]);
}
