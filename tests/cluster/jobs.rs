//! A Job that its TTL removes has still run.

use rehook_tests::*;

use crate::workloads::*;

fn short_lived(image: &str) -> Value {
    let mut manifest = job("once", image);
    manifest["spec"]["ttlSecondsAfterFinished"] = json!(0);
    json!({ "children": [{ "apply": manifest }, { "apply": config_map("after", "1"), "stage": 1 }] })
}

#[test]
fn it_runs_once_even_if_it_finishes_while_no_host_runs_and_again_for_a_new_template() {
    let t = Test::start();
    t.install_scripted(managing_common_kinds());
    let (parent, job) = (t.script("p", short_lived("manual")), t.object("batch/v1", "Job", "once"));
    let uid = job.wait_exists()["metadata"]["uid"].take();
    t.host.kill();
    let pod = eventually("it has a Pod", || t.list("v1", "Pod").pop().ok_or("none".into()));
    let path = format!("{}/status", t.object("v1", "Pod", pod["metadata"]["name"].as_str().unwrap()).path());
    cluster()
        .admin
        .send("PATCH", &path, "application/merge-patch+json", &json!({ "status": { "phase": "Succeeded" } }))
        .ok();
    job.wait("is complete", |it| it["status"]["completionTime"].is_string() && it["metadata"]["uid"] == uid);

    t.host.start();

    job.wait_gone();
    parent.wait_ready();
    assert_silent_at_rest_and_on_restart(&t, &parent);
    assert!(!job.exists() && t.config_map("after").exists());

    parent.patch(json!({ "metadata": { "annotations": null } }));
    parent.wait("has its record back", |it| it["metadata"]["annotations"]["rehook.dev/finished-jobs"].is_string());
    parent.set("/spec/children/0/apply/spec/ttlSecondsAfterFinished", Value::Null);
    parent.wait_ready();
    assert!(!job.exists());

    parent.set("/spec", short_lived("manual:2"));
    job.wait_exists();
}

#[test]
fn one_that_failed_still_holds_up_its_stage() {
    let t = Test::start();
    t.install_scripted(managing_common_kinds());
    let parent = t.script("p", short_lived("fails"));

    parent.wait("knows that it has gone", |it| it["status"].to_string().contains("its TTL has removed it"));

    t.object("batch/v1", "Job", "once").wait_gone();
    t.pass(&parent);
    assert_eq!(parent.condition("Synced")["reason"], "ChildFailed");
    assert!(!t.config_map("after").exists() && !t.object("batch/v1", "Job", "once").exists());
}

#[test]
fn a_new_template_does_not_wait_for_the_ttl_of_the_last_run() {
    let t = Test::start();
    t.install_scripted(managing_common_kinds());
    let lasting = |image| {
        let mut spec = short_lived(image);
        spec["children"][0]["apply"]["spec"]["ttlSecondsAfterFinished"] = json!(3600);
        spec
    };
    let (parent, job) = (t.script("p", lasting("job:1")), t.object("batch/v1", "Job", "once"));
    job.wait_for("/spec/ttlSecondsAfterFinished", 3600);

    parent.set("/spec", lasting("job:2"));

    job.wait_for("/spec/template/spec/containers/0/image", "job:2");
    parent.wait_ready();
}
