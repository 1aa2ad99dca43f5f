//! What the host has cached is behind the server, or a request arrives after the world has moved on.

use rehook_tests::*;

use super::setting::*;

#[test]
fn a_hook_sees_the_hosts_own_writes_and_deletes_while_the_watch_lags() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({}));
    let frozen = t.proxy().inject(on("watch", "configmaps"), Fault::FreezeWatch);
    let parent = t.script("p", json!({ "reads": child_names(), "children": applying(&["a", "b"]) }));

    for names in [&["a", "b"][..], &["a"], &["a", "b"]] {
        parent.set("/spec/children", applying(names));
        parent.wait_ready();
        t.pass(&parent);
        assert_eq!(parent.at("/status/answers/children"), json!(names));
    }
    frozen.wait_hit();
    drop(frozen);
    // Once this drift is repaired, all the old news has come through too.
    t.config_map("a").set("/data/value", json!("drifted"));
    t.config_map("a").wait_for("/data/value", "1");
    t.pass(&parent);

    let writes =
        sent(&t, |request| request.is_write() && request.resource == "configmaps" && request.namespace == t.name);
    let writes: Vec<_> = writes.iter().map(|write| format!("{} {}", write.verb, write.name)).collect();
    assert_eq!(writes, ["patch a", "patch b", "delete b", "patch b", "patch a"]);
}

#[test]
fn a_crash_after_the_first_creation_duplicates_nothing_since_names_must_be_fixed() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({}));
    let crash = t.proxy().inject_with(|request| {
        on("patch", "configmaps")(request).then_some(if request.name == "a" { Fault::LoseReply } else { Fault::Drop })
    });
    let parent = t.script("p", json!({ "children": applying(&["a", "b"]) }));
    let first = t.config_map("a").wait_exists();
    t.host.kill();
    drop(crash);

    let _frozen = t.proxy().inject(on("watch", "configmaps"), Fault::FreezeWatch);
    t.host.start();
    parent.wait_ready();
    assert_eq!(t.config_map("a").get(), first);

    let unnamed = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "generateName": "c-" } });
    parent.set("/spec/children/-", json!({ "apply": unnamed }));
    assert_mentions(&parent.wait_problem("InvalidResult"), &["generateName"]);
    assert_eq!(t.list("v1", "ConfigMap").len(), 2);
}

#[test]
fn a_child_whose_creation_got_no_reply_is_cleaned_up_before_the_watch_tells_of_it() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "crossNamespace": true }));
    let (child, object) = abroad(&t);
    let _frozen = t.proxy().inject(on("watch", "configmaps"), Fault::FreezeWatch);
    let _lost = t.proxy().inject(on("patch", "configmaps"), Fault::LoseReply);
    let parent = t.script("p", json!({ "children": [child] }));
    object.wait_exists();

    parent.delete();

    parent.wait_gone();
    assert!(!object.exists());
}

#[test]
fn a_delete_that_arrives_late_spares_a_new_object_of_the_same_name() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({ "children": applying(&["a", "b"]) }));
    parent.wait_ready();
    let old = t.config_map("b").at("/metadata");
    let held = t.proxy().inject(on("delete", "configmaps"), Fault::Hold);
    parent.set("/spec/children", applying(&["a"]));
    held.wait_hit();

    t.config_map("b").delete();
    let successor = t.apply(config_map("b", "theirs")).get();
    drop(held);

    parent.wait_ready();
    t.pass(&parent);
    assert_eq!(t.config_map("b").get(), successor);
    let [delete] = &sent(&t, on("delete", "configmaps"))[..] else { panic!("not exactly one delete") };
    let options: Value = serde_json::from_str(&delete.body).unwrap();
    assert_eq!(options["preconditions"], json!({ "uid": old["uid"], "resourceVersion": old["resourceVersion"] }));
    assert_eq!(delete.code, 409);
}

#[test]
fn a_delete_that_conflicts_is_decided_again_and_spares_a_child_that_is_wanted_once_more() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({ "children": applying(&["a", "b"]) }));
    parent.wait_ready();
    let held = t.proxy().inject(on("delete", "configmaps"), Fault::Hold);
    parent.set("/spec/children", applying(&["a"]));
    held.wait_hit();

    parent.set("/spec/children", applying(&["a", "b"]));
    let touched = t.config_map("b").patch(json!({ "data": { "added": "meanwhile" } }));
    drop(held);

    parent.wait_ready();
    t.pass(&parent);
    assert_eq!(t.config_map("b").get(), touched);
}

#[test]
fn a_cached_parent_that_is_being_deleted_does_not_cost_its_successor_a_child() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "finalize": true, "crossNamespace": true }));
    let (mut child, object) = abroad(&t);
    child["adopt"] = json!(true);
    // The hook fails for as long as its look-up does.
    let finalize =
        json!({ "reads": { "it": { "from": { "get": core_ref("ConfigMap", "input") }, "required": true } } });
    let old = t.script("p", json!({ "children": [child], "finalize": finalize }));
    old.wait_ready();
    let uid = object.uid();
    let outage = t.proxy().inject(on("list", "configmaps"), Fault::Answer(500));
    old.delete();
    old.wait_problem("Unavailable");

    let frozen = t.proxy().inject(on("watch", "scripts"), Fault::FreezeWatch);
    strip_finalizers(&old);
    let successor = t.script("p", json!({ "children": [child] }));
    let checks = sent(&t, on("get", "scripts")).len();
    drop(outage);
    // Its hook now succeeds, so it asks the server about the parent before each try at deleting.
    eventually("the host has tried twice", || ensure(sent(&t, on("get", "scripts")).len() >= checks + 2, "not yet"));
    drop(frozen);

    successor.wait_ready();
    assert_eq!(object.uid(), uid);
    assert_eq!(sent(&t, on("delete", "configmaps")).len(), 0);
}

#[test]
fn late_writes_to_a_parent_that_has_gone_do_not_bring_it_back() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "finalize": true }));
    let cases =
        [("finalizer", "scripts", json!({})), ("status", "scripts/status", json!({ "wait": { "reason": "Busy" } }))];
    for (name, resource, finalize) in cases {
        let parent = t.script(name, json!({ "finalize": finalize }));
        parent.wait_ready();
        let is_late = move |request: &Request| on("patch", resource)(request) && request.name == name;
        let before = sent(&t, is_late).len();
        let held = t.proxy().inject(is_late, Fault::Hold);
        parent.delete();
        held.wait_hit();
        let frozen = t.proxy().inject(on("watch", "scripts"), Fault::FreezeWatch);
        strip_finalizers(&parent);

        drop(held);

        let code = eventually("the late write is answered", || {
            Some(sent(&t, is_late)[before].code).filter(|code| *code != 0).ok_or("no answer".into())
        });
        assert!(matches!(code, 404 | 409), "{name}: {code}");
        drop(frozen);
        t.script(&format!("after-{name}"), json!({})).wait_ready();
        assert!(!parent.exists(), "{name}");
    }
}

#[test]
fn finalizers_that_others_edit_at_the_same_moment_are_neither_lost_nor_revived_nor_doubled() {
    const OTHER: &str = "tests.rehook.dev/other";
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "finalize": true }));
    let ours = format!("finalizer.rehook.dev/{}", t.name);
    let held = t.proxy().inject_once(on("patch", "scripts"), Fault::Hold);
    let parent = t.script("p", json!({}));
    held.wait_hit();
    parent.set("/metadata/finalizers", json!([HOLD, OTHER]));
    let lost = t.proxy().inject_once(on("patch", "scripts"), Fault::LoseReply);
    drop(held);
    parent.wait_ready();
    assert_eq!((lost.hits(), parent.at("/metadata/finalizers")), (1, json!([HOLD, OTHER, ours])));

    let held = t.proxy().inject(on("patch", "scripts"), Fault::Hold);
    parent.delete();
    held.wait_hit();
    parent.set("/metadata/finalizers", json!([HOLD, ours]));
    drop(held);

    parent.wait_for("/metadata/finalizers", json!([HOLD]));
}
