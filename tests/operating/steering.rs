use rehook_tests::*;

fn steer(t: &Test, verb: &str, parent: &Object) -> Run {
    t.rehook(&[verb, &format!("scripts.{}/{}", t.group(), parent.name), "-n", &t.name])
}

#[test]
fn a_suspended_parent_keeps_its_children_as_they_are_and_others_go_on() {
    let t = Test::start();
    let (parent, child) = (t.serving("p"), t.config_map("p"));
    steer(&t, "suspend", &parent).ok();
    assert_mentions(&parent.wait_problem("Suspended"), &["rehook resume Script/p"]);
    assert_eq!(parent.condition("Ready")["status"], "True");

    child.patch(json!({ "data": { "value": "mended by hand" } }));
    t.script("other", json!({ "children": [{ "apply": config_map("other", "1") }] })).wait_ready();
    assert_eq!(t.writes_during(|| t.pass(&parent)), NO_WRITES);
    assert_eq!(child.at("/data/value"), "mended by hand");

    steer(&t, "resume", &parent).ok();
    child.wait_for("/data/value", "1");
    parent.wait_ready();
}

#[test]
fn a_suspended_parent_holds_up_no_swap_and_its_clean_up_waits() {
    let t = Test::start();
    t.install_scripted(json!({ "finalize": true }));
    let script = |value| json!({ "children": [{ "apply": config_map("a", value) }] });
    let parent = t.script("p", json!({ "children": script("1")["children"], "variants": { "next": script("2") } }));
    parent.wait_ready();
    steer(&t, "suspend", &parent).ok();
    parent.wait_problem("Suspended");

    t.install_scripted(json!({ "finalize": true, "variant": "next" }));
    parent.delete();
    assert_mentions(&parent.wait_problem("Suspended"), &["clean-up waits"]);
    assert_eq!(t.config_map("a").at("/data/value"), "1");
    steer(&t, "resume", &parent).ok();
    parent.wait_gone();
    t.config_map("a").wait_gone();
}

#[test]
fn a_suspended_plugin_writes_nothing_even_after_a_restart_until_it_is_resumed() {
    let t = Test::start();
    let parent = t.serving("p");
    t.rehook(&["suspend", &t.name]).ok();
    assert_eq!(t.plugin().condition("Ready")["reason"], "Suspended");

    let writes = t.writes_during(|| {
        parent.set("/spec/children", json!([{ "apply": config_map("p", "2") }]));
        t.host.restart();
        // The host has acted on the Plugin since its restart once it reports this edit.
        let edited = t.plugin().patch(json!({ "spec": { "limits": { "children": 9 } } }));
        t.plugin().wait_for("/status/observedGeneration", edited["metadata"]["generation"].clone());
    });
    assert_eq!(writes, [format!("patch plugins/status {}", t.name)]);
    assert_mentions(&t.scripted(json!({})).fails(), &["is suspended", "rehook resume"]);
    assert_mentions(&t.rehook(&["reconcile", &t.name]).fails(), &["is suspended"]);

    t.rehook(&["resume", &t.name]).ok();
    t.config_map("p").wait_for("/data/value", "2");
}

#[test]
fn a_reconcile_can_be_asked_of_a_parent_or_of_all() {
    let t = Test::start();
    t.install_scripted(json!({}));
    // It fails for good, so nothing else would run it again.
    let broken = json!({ "fail": { "reason": "Broken", "message": "m" }, "permanent": true });
    let parent = t.script("p", broken);
    parent.wait_problem("Broken");
    t.host.wait_passes(&parent, 1);
    for ask in [steer(&t, "reconcile", &parent), t.rehook(&["reconcile", &t.name])] {
        let passes = t.host.passes(&parent);
        ask.ok();
        t.host.wait_passes(&parent, passes + 1);
    }
    assert_mentions(&steer(&t, "reconcile", &t.config_map("none")).fails(), &["there is no Script none"]);
}

#[test]
fn deleting_what_manifest_printed_leaves_the_workloads_and_no_finalizer() {
    let t = Test::start();
    let printed = t.manifest(&modules::path("scripted")).args(t.scripted_flags(json!({ "finalize": true }))).ok();
    t.kubectl(&["apply", "--server-side", "--namespace=", "-f", "-"]).stdin(&printed).ok();
    t.plugin().wait_ready();
    let parent = t.script("p", json!({ "children": [{ "apply": config_map("a", "1") }] }));
    assert_eq!(parent.wait_ready()["metadata"]["finalizers"].as_array().map(Vec::len), Some(1));
    let child = t.config_map("a").content();

    let is_pruned = |object: &Value| object["metadata"]["annotations"]["helm.sh/resource-policy"] != "keep";
    let pruned: Vec<Object> =
        documents(&printed).iter().filter(|it| is_pruned(it)).map(|it| Object::of(it, "")).collect();
    assert!(pruned.len() >= 2, "the Plugin and its module: {pruned:?}");
    pruned.iter().for_each(Object::delete);
    pruned.iter().for_each(Object::wait_gone);

    assert_eq!(parent.at("/metadata/finalizers"), Value::Null);
    assert_eq!(t.config_map("a").content(), child);
    parent.delete();
    parent.wait_gone();
}
