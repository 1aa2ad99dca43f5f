//! Statuses that loop, mislead or cannot be stored, and names that do not fit.

use rehook_tests::*;

use super::setting::{on, strip_finalizers};

fn widgets(t: &Test) -> Value {
    kind(&format!("{}/v1", t.group()), "Widget", "widgets")
}

/// Serves a `Widget` whose status has this schema.
fn serve_widgets(t: &Test, status: Value) -> Object {
    let mut crd = widget_crd(&t.group());
    crd["spec"]["versions"][0]["subresources"] = json!({ "status": {} });
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({ "type": "object", "properties": { "status": status } });
    t.install_scripted(json!({ "serves": widgets(t), "manifests": [crd] }));
    t.apply(json!({ "apiVersion": widgets(t)["apiVersion"], "kind": "Widget", "metadata": { "name": "w" } }))
}

fn run(parent: &Object, script: &Value) {
    parent.patch(json!({ "metadata": { "annotations": { "tests.rehook.dev/script": script.to_string() } } }));
}

fn status_schema(longest_message: u32) -> Value {
    let message = json!({ "type": "string", "maxLength": longest_message });
    let condition =
        json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": { "message": message } });
    json!({ "type": "object", "properties": {
        "conditions": { "type": "array", "items": condition },
        "observedGeneration": { "type": "integer" },
        "known": { "type": "string" },
    } })
}

#[test]
fn a_kind_with_no_status_subresource_is_refused_before_any_parent_is_written() {
    let t = Test::start();
    let crd = t.apply(widget_crd(&t.group()));
    let parent =
        t.apply(json!({ "apiVersion": widgets(&t)["apiVersion"], "kind": "Widget", "metadata": { "name": "w" } }));
    let before = parent.get();
    let manifests = t.manifest(&modules::path("scripted")).args(t.scripted_flags(json!({ "serves": widgets(&t) })));
    let manifests = t.file("plugin.yaml", manifests.ok());
    Run::kubectl(["apply", "--server-side", "-f", &manifests]).ok();

    assert_mentions(&t.plugin().wait_problem("MissingKinds"), &["Widget", "no status subresource"]);
    assert_eq!(parent.get(), before);

    crd.set("/spec/versions/0/subresources", json!({ "status": {} }));
    assert_eq!(parent.wait_ready()["metadata"]["generation"], 1);
}

#[test]
fn a_status_field_that_the_schema_lacks_is_named_once_and_changes_nothing_after() {
    let t = Test::start();
    let parent = serve_widgets(&t, status_schema(32_768));
    run(&parent, &json!({ "status": { "known": "1" } }));
    parent.wait_for("/status/known", "1");

    run(&parent, &json!({ "status": { "known": "2", "unheardOf": "1" } }));
    assert_mentions(&parent.wait_problem("StatusRejected"), &["unheardOf"]);
    let reported = parent.get();
    let requests = t.requests_during(|| t.host.wait_passes(&parent, t.host.passes(&parent) + 2));

    assert!(requests.iter().all(|request| !request.is_write() || request.code >= 400), "{requests:?}");
    assert_eq!((parent.get(), parent.at("/status/known")), (reported, json!("1")));
}

#[test]
fn a_status_that_differs_on_every_call_starts_no_pass_and_moves_no_transition_time() {
    let t = Test::start();
    let barrier = t.serving("barrier");
    let reads = json!({ "at": { "from": "now" }, "n": { "from": "parent", "pick": "/status/answers/n", "plus": 1 } });
    let parent = t
        .script("p", json!({ "reads": reads, "conditions": [{ "type": "Fine", "status": "True", "reason": "Fine" }] }));
    let first = parent.wait_ready()["status"].take();

    // Its changes come down the same watch, after the echo. Two seconds later, a loop would show.
    let is_later = |at: &Value| at.as_u64() > first["answers"]["at"].as_u64().map(|at| at + 1);
    barrier.set("/spec/reads", json!({ "at": { "from": "now" } }));
    barrier.set("/spec/runAgainSeconds", json!(1));
    barrier.wait("has run later", |it| is_later(&it["status"]["answers"]["at"]));
    assert_eq!(parent.at("/status"), first);

    t.pass(&parent);
    assert!(is_later(&parent.at("/status/answers/at")));
    assert_eq!(parent.at("/status/conditions"), first["conditions"]);
}

#[test]
fn a_status_names_the_generation_that_it_was_derived_from() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({ "reads": { "from": { "from": "parent", "pick": "/metadata/generation" } } }));
    let start = parent.wait_ready()["metadata"]["resourceVersion"].clone();

    for n in 0..40 {
        parent.set("/spec/labels", json!({ "n": n.to_string() }));
    }
    parent.wait_ready();

    for status in parent.history_since(&start).iter().map(|state| &state["status"]) {
        assert_eq!(status["observedGeneration"], status["answers"]["from"]);
        assert_eq!(status["conditions"][0]["observedGeneration"], status["answers"]["from"]);
    }
}

#[test]
fn a_status_for_a_deleted_parent_never_lands_on_its_namesake() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({}));
    let held = t.proxy().inject_once(on("patch", "scripts/status"), Fault::Hold);
    let old = t.script("p", json!({ "fail": { "reason": "Bygone" } }));
    held.wait_hit();
    old.delete();
    let new = t.script("p", json!({}));
    let start = new.version();

    drop(held);

    new.wait_ready();
    let history = json!(new.history_since(&start)).to_string();
    assert!(!history.contains("Bygone"), "{history}");
}

#[test]
fn a_status_for_a_deleted_plugin_never_lands_on_its_namesake() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({}));
    let (plugin, mut manifest) = (t.plugin(), t.plugin().get());
    let held = t.proxy().inject_once(|it| it.is_write() && it.resource == "plugins/status", Fault::Hold);
    plugin.set("/spec/suspend", json!(true));
    held.wait_hit();
    t.host.kill();
    plugin.delete();
    strip_finalizers(&plugin);
    manifest["metadata"] = json!({ "name": plugin.name, "labels": manifest["metadata"]["labels"] });
    let before = t.apply(manifest).get();

    drop(held);

    t.proxy().wait_writes_done();
    assert_eq!(plugin.get(), before);
}

#[test]
fn a_status_is_still_written_when_an_edit_overtakes_it() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({}));
    let held = t.proxy().inject_once(on("patch", "scripts/status"), Fault::Hold);
    let parent = t.script("p", json!({ "fail": { "reason": "Overtaken" } }));
    held.wait_hit();
    let start = parent.set("/spec", json!({}))["metadata"]["resourceVersion"].take();

    drop(held);

    parent.wait_ready();
    let first = parent.history_since(&start).remove(0)["status"].take();
    assert_eq!(first["observedGeneration"], 1);
    assert_mentions(&first.to_string(), &["Overtaken"]);
}

#[test]
fn a_huge_error_status_or_set_of_children_is_still_reported_and_writes_no_child() {
    let t = Test::start();
    let parent = t.serving("a");
    let changed = json!([{ "apply": config_map("a", "2") }]);

    let writes = t.writes_during(|| {
        parent.set("/spec", json!({ "fail": { "reason": "Wordy", "message": "€".repeat(35_000) } }));
        let message = parent.wait_problem("Wordy");
        assert!(message.len() <= 4096 && message.ends_with("€€…"), "{} bytes", message.len());

        parent.set(
            "/spec",
            json!({ "children": changed, "reads": { "bulk": { "from": { "repeat": ["x", 2 << 20] } } } }),
        );
        assert_mentions(&parent.wait_problem("LimitExceeded"), &["status", "512 KiB"]);

        parent.set("/spec", json!({ "children": changed, "copies": [[20_000, { "apply": config_map("c", "1") }]] }));
        assert_mentions(&parent.wait_problem("LimitExceeded"), &["spec.limits.children is 5000"]);
    });

    assert!(writes.iter().all(|write| write == "patch scripts/status a"), "{writes:?}");
}

#[test]
fn a_status_or_a_child_that_is_too_large_to_store_is_reported_as_refused() {
    let t = Test::start();
    let crd = widget_crd(&t.group());
    t.install_scripted(json!({ "manifests": [crd], "manages": [widgets(&t)] }));
    let bulk = |bytes: usize| json!({ "bulk": { "from": { "repeat": ["x", bytes] } } });
    let widget = json!({ "apiVersion": widgets(&t)["apiVersion"], "kind": "Widget", "metadata": { "name": "w" }, "bulk": "$bulk" });
    let parent =
        t.script("p", json!({ "reads": bulk(1_700_000), "hideAnswers": true, "children": [{ "apply": widget }] }));
    assert_mentions(&parent.wait_problem("ChildRejected"), &["Widget", "too large"]);

    // Each half fits, but not both.
    let ballast = json!({ "unused": { "status": "x".repeat(1_200_000) } });
    parent.set("/spec", json!({ "reads": bulk(500_000), "variants": ballast }));
    assert_mentions(&parent.wait_problem("StatusRejected"), &["too large"]);
}

#[test]
fn a_message_that_the_schema_refuses_gives_way_to_a_short_condition() {
    let t = Test::start();
    let parent = serve_widgets(&t, status_schema(300));
    parent.wait_ready();

    // The server's refusal quotes the field's name, so it is too long as well.
    run(&parent, &json!({ "status": { "x".repeat(400): 1 } }));

    assert_mentions(&parent.wait_problem("StatusRejected"), &["refused the status"]);
}

#[test]
fn a_plugin_and_a_parent_with_the_longest_names_work_from_install_to_deletion() {
    let t = Test::start();
    // With a dot at each place where the name could be cut.
    let longest = |start: &str| format!("{}z", &format!("{start}{}", ".a".repeat(130))[..252]);
    let plugin = longest(&format!("{:x<41}", t.name));
    t.install_as(&plugin, &modules::path("scripted")).args(t.scripted_flags(json!({ "finalize": true }))).ok();
    let (host_object, mut part) = (t.apply(config_map("theirs", "1")), config_map("theirs", "1"));
    part["data"] = json!({ "ours": "1" });
    let children = json!([{ "apply": config_map("a", "1") }, { "contribute": part }]);

    let parent = t.script(
        &longest("p"),
        json!({ "children": children, "labels": { "a": "1" }, "events": [{ "reason": "Hello" }] }),
    );

    assert_eq!(parent.wait_ready()["metadata"]["labels"]["a"], "1");
    assert_mentions(&t.config_map("a").at("/metadata/annotations").to_string(), &[&plugin, &parent.name]);
    eventually("the event is recorded", || {
        ensure(t.list("v1", "Event").iter().any(|it| it["reason"] == "Hello"), "none")
    });
    parent.delete();
    parent.wait_gone();
    assert!(!t.config_map("a").exists());
    assert_eq!(host_object.at("/data"), json!({ "value": "1" }));
    t.rehook(&["uninstall", &plugin, "--yes"]).ok();
}
