//! What is on record afterwards, and what can be seen ahead.

use rehook_tests::*;

use super::ON_A_PORT;

#[test]
fn a_rollout_leaves_its_phases_its_approval_and_its_losses() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let named = |name: &str| json!({ "children": [{ "apply": config_map(name, "1") }] });
    let mut spec = named("old");
    spec["variants"] = json!({ "second": named("new"), "third": named("newer") });
    t.script("p", spec).wait_ready();

    t.scripted(json!({ "variant": "second" })).fails();
    let token = t.plugin().at("/status/held/token");
    let approval = format!("rehook.dev/approve={}", token.as_str().unwrap());
    t.kubectl(&["annotate", "plugin", &t.name, &approval, "--field-manager=night-shift"]).ok();
    let trail = t.plugin().wait_for("/status/history/0/trail/lost/count", 1)["status"]["history"][0]["trail"].take();
    let hold = &trail["holds"][0];
    assert_eq!([&hold["token"], &hold["approvedBy"]], [&token, &json!("night-shift")]);
    assert!(hold["heldAt"].is_string() && hold["approvedAt"].is_string(), "{hold}");
    assert_eq!(trail["lost"]["examples"], json!([format!("Script {0}/p lost ConfigMap {0}/old", t.name)]));
    t.wait_settled();

    t.scripted(json!({ "variant": "third" })).fails();
    t.rehook(&["rollout", "abort", &t.name]).ok();
    let aborted = t.plugin().at("/status/history/0/trail");
    assert_eq!(
        [&aborted["holds"][0]["count"], &aborted["holds"][0]["approvedAt"], &aborted["lost"]],
        [&json!(1), &Value::Null, &Value::Null]
    );
    assert_mentions(
        &t.rehook(&["rollout", "history", &t.name]).ok(),
        &["not approved", "\"night-shift\"", "Lost (1 in all)"],
    );

    eventually("each phase has an Event", || {
        let mut events = cluster().admin.list("v1", "Event", "default");
        events.retain(|it| {
            it["involvedObject"]["uid"] == t.plugin().uid() && it["message"].as_str().unwrap().starts_with("Rollout 2")
        });
        events.sort_by_key(|it| it["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap());
        let reasons: Value = events.iter().map(|it| it["reason"].clone()).collect();
        ensure(reasons == json!(["Loading", "Rehearsing", "Held", "Rehearsing", "Progressing", "Promoted"]), reasons)
    });
    assert_mentions(&t.kubectl(&["describe", "plugin", &t.name]).ok(), &["Warning", "Rollout 3"]);
}

#[test]
fn drift_can_be_previewed_and_its_repair_names_the_field_and_the_manager() {
    let t = Test::start_with(&ON_A_PORT);
    let parent = t.serving("p");
    let target = format!("scripts.{}/p", t.group());
    let run = |command: &str| t.rehook(&[command, &target, "-n", &t.name]);
    assert_mentions(&run("diff").ok(), &["changes no object"]);
    assert_mentions(&run("diff").args(["--set", "a=1"]).fails(), &["describe a swap"]);

    run("suspend").ok();
    parent.wait_problem("Suspended");
    let key = t.config_map("p").at("/data").as_object().unwrap().keys().next().unwrap().clone();
    let edit = json!({ "data": { &key: "by hand" } }).to_string();
    t.kubectl(&["patch", "configmap", "p", "-p", &edit, "--field-manager=hotfix"]).ok();
    let edited = t.config_map("p").get();
    let preview = run("diff").output();
    assert_mentions(&preview.stdout, &[&format!("-  {key}: by hand"), &format!("+  {key}: \"1\"")]);
    assert_eq!((preview.code, t.config_map("p").get()), (Some(1), edited));

    run("resume").ok();
    assert_mentions(&t.wait_event("Repaired"), &[&format!("data.{key}"), "ConfigMap", "\"hotfix\""]);
    t.config_map("p").delete();
    eventually("the deletion is on record too", || {
        let events = json!(t.list("v1", "Event")).to_string();
        ensure(events.contains("which someone had deleted"), events)
    });
    assert_mentions(
        &t.host.http_get("/metrics").1,
        &[&format!("rehook_drift_repairs_total{{plugin=\"{}\"}} 2", t.name)],
    );
    assert_silent_at_rest_and_on_restart(&t, &parent);
}
