//! Only a complete, valid result deletes.

use rehook_tests::*;

fn applying(names: &[&str]) -> Value {
    names.iter().map(|name| json!({ "apply": config_map(name, "1") })).collect()
}

fn parent_of_a_and_b(t: &Test) -> Object {
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({ "children": applying(&["a", "b"]) }));
    parent.wait_ready();
    parent
}

#[test]
fn a_child_that_is_left_out_is_deleted() {
    let t = Test::start();
    let parent = parent_of_a_and_b(&t);

    let writes = t.writes_during(|| {
        parent.set("/spec/children", applying(&["a"]));
        parent.wait_ready();
        t.config_map("b").wait_gone();
        t.pass(&parent);
    });

    let on_children: Vec<_> = writes.iter().filter(|write| write.contains("configmaps")).collect();
    assert_eq!(on_children, ["delete configmaps b"]);
}

#[test]
fn a_child_that_was_left_out_while_the_host_was_down_is_deleted() {
    let t = Test::start();
    let parent = parent_of_a_and_b(&t);
    t.host.kill();
    parent.set("/spec/children", applying(&["a"]));
    t.host.start();
    t.config_map("b").wait_gone();
    assert!(t.config_map("a").exists());
}

#[test]
fn a_trap_a_failure_a_wait_or_an_invalid_result_prunes_nothing() {
    let t = Test::start();
    let parent = parent_of_a_and_b(&t);
    let uid = t.config_map("b").uid();
    let problem = |reason| json!({ "reason": reason, "message": "as scripted" });
    let nameless = json!({ "apply": { "apiVersion": "v1", "kind": "ConfigMap" } });
    let refused = json!({ "apply": { "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "c" },
        "data": { "not a key": "1" } } });
    let only_a = applying(&["a"]);

    for (spec, reason) in [
        (json!({ "children": only_a, "misbehave": "panic" }), "HookTrapped"),
        (json!({ "children": only_a, "fail": problem("TryLater") }), "TryLater"),
        (json!({ "children": only_a, "fail": problem("GiveUp"), "permanent": true }), "GiveUp"),
        (json!({ "children": only_a, "wait": problem("NotYet") }), "NotYet"),
        (json!({ "children": [only_a[0], nameless] }), "InvalidResult"),
        (json!({ "children": [only_a[0], refused] }), "ChildRejected"),
    ] {
        parent.set("/spec", spec);
        parent.wait_problem(reason);
        t.pass(&parent);
        assert_eq!(t.config_map("b").uid(), uid, "after {reason}");
    }

    parent.set("/spec", json!({ "children": only_a }));
    t.config_map("b").wait_gone();
}

#[test]
fn a_result_with_no_children_prunes_only_if_it_says_so() {
    let t = Test::start();
    let parent = t.serving("a");

    parent.set("/spec", json!({}));
    assert_mentions(&parent.wait_problem("InvalidResult"), &["empty"]);
    t.pass(&parent);
    assert!(t.config_map("a").exists());

    parent.set("/spec", json!({ "allowEmpty": true }));
    parent.wait_ready();
    t.config_map("a").wait_gone();
}
