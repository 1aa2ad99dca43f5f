//! `spec.atomic`.

use super::*;

/// Waits until the attempt has been undone, and returns the message that gives the cause.
#[track_caller]
fn rolled_back(bundle: &Object, reason: &str) -> String {
    bundle.wait("is rolled back", |bundle| {
        let conditions = bundle["status"]["conditions"].as_array().into_iter().flatten();
        let mut current = conditions.filter(|it| it["observedGeneration"] == bundle["metadata"]["generation"]);
        current.any(|condition| condition["reason"] == "RolledBack")
    });
    assert_eq!(bundle.condition("Ready")["status"], "False");
    bundle.wait_problem(reason)
}

fn count(writes: &[String], write: &str) -> usize {
    writes.iter().filter(|made| *made == write).count()
}

#[test]
fn an_unserved_version_undoes_creations_but_not_updates() {
    let t = Model::new();
    let bundle = t.bundle("app", json!({ "atomic": true, "resources": [t.crd("Apple"), config_map("old", "1")] }));
    bundle.wait_ready();
    t.assert_at_rest(&[&bundle]);

    let apple = with(t.crd("Apple"), &["spec", "names", "shortNames"], json!(["ap"]));
    let spec =
        |version| json!({ "atomic": true, "resources": [apple, t.crd("Berry"), t.resource(version, "Berry", "b")] });
    let writes = t.writes_during(|| {
        t.bundle("app", spec("v9"));
        assert_mentions(&rolled_back(&bundle, "UnservedVersion"), &["Berry b", "v9"]);
        t.live_crd("Berry").wait_gone();
    });
    let berry = format!("customresourcedefinitions {}", t.live_crd("Berry").name);
    assert_eq!([count(&writes, &format!("patch {berry}")), count(&writes, &format!("delete {berry}"))], [1, 1]);
    assert_eq!(t.live_crd("Apple").at("/spec/names/shortNames"), json!(["ap"]));
    assert!(t.config_map("old").exists());
    t.assert_silent_restart(&bundle);

    t.bundle("app", spec("v1")).wait_ready();
    assert!(t.live("Berry", "b").exists());
    assert!(!t.config_map("old").exists());
}

#[test]
fn a_refusal_removes_only_what_the_attempt_created() {
    let t = Model::new();
    let adopted = t.apply(config_map("adopted", "before"));
    let (uid, extra) = (adopted.uid(), namespace(&t.named("extra")));
    let resources = json!([
        extra,
        t.crd("Widget"),
        t.resource("v1", "Widget", "w"),
        config_map("adopted", "after"),
        with_lifecycle(config_map("new", "1"), "persistent"),
        with(config_map("bad", "1"), &["data"], json!({ "not a key": "1" })),
    ]);
    let mut bundle = None;
    let writes = t.writes_during(|| {
        let bundle = bundle.insert(t.bundle("app", json!({ "atomic": true, "adopt": true, "resources": resources })));
        assert_mentions(&rolled_back(bundle, "ChildRejected"), &["ConfigMap", "bad", "not a key"]);
        t.live_crd("Widget").wait_gone();
    });
    for write in ["patch configmaps new", "delete configmaps new", "delete widgets w"] {
        assert_eq!(count(&writes, write), 1, "{write} in {writes:?}");
    }
    assert_eq!(count(&writes, &format!("delete namespaces {}", t.named("extra"))), 1, "{writes:?}");
    assert_eq!((adopted.uid(), adopted.at("/data/value")), (uid, json!("after")));
    t.assert_at_rest(&[&bundle.expect("a Bundle")]);
}

#[test]
fn a_crd_or_a_kind_that_never_comes_ends_the_attempt() {
    let t = Model::new();
    t.bundle("first", json!({ "resources": [t.crd("Widget")] })).wait_ready();
    let clash = with(t.crd("Rival"), &["spec", "names", "shortNames"], json!(["widgets"]));
    let clashing = t.bundle("clash", json!({ "atomic": true, "resources": [clash] }));
    let resources = json!([config_map("a", "1"), t.resource("v1", "Never", "n")]);
    let waiting = t.bundle("wait", json!({ "atomic": true, "timeoutSeconds": 1, "resources": resources }));

    assert_mentions(&rolled_back(&clashing, "CrdNotEstablished"), &["rivals.", "already in use"]);
    t.live_crd("Rival").wait_gone();
    assert_mentions(&rolled_back(&waiting, "KindNotServed"), &["Never n", "after 1 s"]);
    assert!(!t.config_map("a").exists());
}

#[test]
fn a_failed_repair_after_a_success_undoes_nothing() {
    let t = Model::new();
    let bundle = t.bundle("app", json!({ "atomic": true, "resources": [config_map("a", "1"), config_map("b", "1")] }));
    bundle.wait_ready();
    let uid = t.config_map("a").uid();
    t.config_map("b").patch(json!({ "data": { "value": "edited" }, "immutable": true }));
    assert_mentions(&bundle.wait_problem("ChildRejected"), &["ConfigMap", "immutable"]);

    // An open attempt would answer the refusal in the very next pass, by a change of status.
    let status = bundle.at("/status");
    {
        let _running = HOST_PROCESS.read();
        INSTALLATION.test.pass(&bundle);
    }
    assert_eq!((bundle.at("/status"), bundle.condition("Attempting")), (status, Value::Null));
    t.config_map("b").delete();
    bundle.wait_ready();
    assert_eq!(t.config_map("a").uid(), uid);
}
