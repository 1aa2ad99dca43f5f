//! Changes that a plain server-side apply gets wrong, or that the server refuses.

use rehook_tests::*;

fn deployment(spec: &Value) -> Value {
    let labels = json!({ "app": "d" });
    let pod =
        json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "c", "image": "manual" }] } });
    let mut manifest =
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "d" }, "spec": spec });
    manifest["spec"]["selector"] = json!({ "matchLabels": labels });
    manifest["spec"]["template"] = pod;
    manifest
}

fn managing_deployments(t: &Test) {
    t.install_scripted(
        json!({ "manages": [kind("apps/v1", "Deployment", "deployments"), kind("v1", "ConfigMap", "configmaps")] }),
    );
}

fn holding(name: &str, data: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": data })
}

#[test]
fn a_key_that_leaves_string_data_leaves_the_secret() {
    let t = Test::start();
    t.install_scripted(json!({ "manages": [kind("v1", "Secret", "secrets")] }));
    let manifest = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "s" },
        "data": { "a": "eA==" }, "stringData": { "a": "1", "b": "2" } });
    let (parent, secret) =
        (t.script("p", json!({ "children": [{ "apply": manifest }] })), t.object("v1", "Secret", "s"));
    parent.wait_ready();
    assert_eq!(secret.at("/data"), json!({ "a": "MQ==", "b": "Mg==" }));

    parent.set("/spec/children/0/apply/stringData", json!({ "a": "1" }));
    parent.wait_ready();
    assert_eq!(secret.at("/data"), json!({ "a": "MQ==" }));
}

#[test]
fn dropping_an_empty_map_from_an_adopted_child_leaves_what_its_maker_put_there() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let by_hand = holding("a", json!({ "theirs": "1" }));
    cluster().admin.post(&format!("/api/v1/namespaces/{}/configmaps?fieldManager=maker", t.name), &by_hand).ok();
    let mut manifest = holding("a", json!({}));
    let parent = t.script("p", json!({ "children": [{ "apply": manifest, "adopt": true }] }));
    parent.wait_ready();

    manifest.as_object_mut().unwrap().remove("data");
    parent.set("/spec/children/0/apply", manifest);
    parent.wait_ready();
    assert_eq!(t.config_map("a").at("/data"), json!({ "theirs": "1" }));
}

#[test]
fn a_dropped_field_goes_from_a_made_or_an_adopted_child_across_a_swap_and_others_fields_stay() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let (made, adopted) = (t.config_map("made"), t.config_map("adopted"));
    let by_hand = holding("adopted", json!({ "a": "1", "b": "1", "c": "1", "applied": "1", "unstated": "1" }));
    cluster().admin.post(&format!("/api/v1/namespaces/{}/configmaps?fieldManager=maker", t.name), &by_hand).ok();
    t.apply(holding("adopted", json!({ "applied": "1" })));
    let with = |keys: &[&str]| {
        let data: Value = keys.iter().map(|key| (*key, "1")).collect();
        json!({ "children": [{ "apply": holding("made", data.clone()) }, { "apply": holding("adopted", data), "adopt": true }] })
    };
    let parent = t.script("p", with(&["a", "b", "c", "applied"]));
    parent.wait_ready();
    let uid = adopted.uid();

    parent.set("/spec", with(&["a", "b"]));
    parent.wait_ready();
    assert_eq!(adopted.at("/data"), json!({ "a": "1", "b": "1", "applied": "1", "unstated": "1" }));

    let twin = modules::padded(modules::bytes("scripted"), b"twin");
    t.install(&t.file("twin.wasm", &twin)).args(t.scripted_flags(json!({}))).ok();
    parent.set("/spec", with(&["a"]));
    parent.wait_ready();
    assert_eq!(made.at("/data"), json!({ "a": "1" }));
    assert_eq!((adopted.at("/data"), adopted.uid()), (json!({ "a": "1", "applied": "1", "unstated": "1" }), uid));
    let managers = made.at("/metadata/managedFields");
    let managers: Vec<_> =
        managers.as_array().unwrap().iter().map(|it| json!([it["manager"], it["operation"]])).collect();
    assert_eq!(managers, [json!(["rehook", "Apply"])]);
    assert_eq!(t.writes_during(|| t.pass(&parent)), NO_WRITES);
}

#[test]
fn replicas_are_yielded_with_no_dip_before_an_autoscaler_writes_them_and_no_fight_after() {
    let t = Test::start();
    managing_deployments(&t);
    // Paused, so that no pods are made.
    let stated = deployment(&json!({ "replicas": 5, "paused": true }));
    let parent = t.script("p", json!({ "children": [{ "apply": stated, "readyWhen": "applied" }] }));
    parent.wait_ready();
    let (child, start) = (t.deployment("d"), t.deployment("d").version());
    let yielding = |seconds: u32| {
        let manifest = deployment(&json!({ "paused": true, "minReadySeconds": seconds }));
        parent.set(
            "/spec/children",
            json!([{ "apply": manifest, "readyWhen": "applied", "initialOnly": ["/spec/replicas"] }]),
        );
        parent.wait_ready();
    };

    yielding(1);
    t.kubectl(&["scale", "deployment/d", "--replicas=8"]).ok();
    t.pass(&parent);
    yielding(2);

    let mut replicas: Vec<Value> =
        child.history_since(&start).iter().map(|it| it["spec"]["replicas"].clone()).collect();
    replicas.dedup();
    assert_eq!((replicas, child.at("/spec/minReadySeconds")), (vec![json!(5), json!(8)], json!(2)));
}

#[test]
fn a_repeated_list_key_or_child_is_the_hooks_error_and_prunes_nothing() {
    let t = Test::start();
    managing_deployments(&t);
    let parent = t.script("p", json!({ "children": [{ "apply": config_map("old", "1") }] }));
    parent.wait_ready();
    let mut manifest = deployment(&json!({}));
    manifest["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{ "name": "TWICE", "value": "1" }, { "name": "TWICE", "value": "2" }]);

    let requests = t.requests_during(|| {
        let passes = t.host.passes(&parent);
        parent.set("/spec/children", json!([{ "apply": manifest }]));
        let words = [&*t.deployment("d").to_string(), "containers[name=\"c\"].env", "duplicate", "TWICE"];
        assert_mentions(&parent.wait_problem("ChildRejected"), &words);
        t.host.wait_passes(&parent, passes + 4);
    });
    let tries: Vec<_> = requests.iter().filter(|it| it.is_write() && it.resource == "deployments").collect();
    assert!(tries.iter().all(|it| it.code == 500), "{tries:?}");
    // The pauses double, so a dozen tries would take minutes.
    assert!((3..12).contains(&tries.len()), "{} tries", tries.len());

    parent.set("/spec/children", json!([{ "apply": config_map("new", "1") }, { "apply": config_map("new", "2") }]));
    assert_mentions(&parent.wait_problem("InvalidResult"), &[&t.config_map("new").to_string(), "twice"]);
    assert!(t.config_map("old").exists() && !t.config_map("new").exists() && !t.deployment("d").exists());
}

#[test]
fn an_invalid_service_or_a_shrunk_volume_claim_is_reported_and_never_recreated() {
    let t = Test::start();
    let manages = [kind("v1", "Service", "services"), kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")];
    t.install_scripted(json!({ "manages": manages }));
    let service = |spec| json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": "s" }, "spec": spec });
    let claim = |size| {
        let spec = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": size } } });
        json!({ "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "name": "v" }, "spec": spec })
    };
    let good = [service(json!({ "ports": [{ "port": 80 }] })), claim("2Gi")];
    let objects = good.each_ref().map(|manifest| Object::of(manifest, &t.name));
    let parent = t.script("p", json!({ "children": good.map(|it| json!({ "apply": it, "readyWhen": "applied" })) }));
    parent.wait_ready();
    let state = || objects.each_ref().map(|it| (it.uid(), it.at("/spec"), it.at("/metadata/deletionTimestamp")));
    let before = state();

    for (child, reason, word) in [
        (json!({ "apply": service(json!({ "ports": [] })) }), "ChildRejected", "spec.ports"),
        (json!({ "apply": service(json!({ "ports": [] })), "recreate": true }), "ChildRejected", "spec.ports"),
        // This field is immutable, but the replacement is no good either.
        (
            json!({ "apply": service(json!({ "clusterIP": "10.96.200.1" })), "recreate": true }),
            "ChildRejected",
            "spec.ports",
        ),
        (json!({ "apply": claim("1Gi") }), "ChildRejected", "spec"),
        (json!({ "apply": claim("1Gi"), "recreate": true, "disposal": "delete" }), "InvalidResult", "holds data"),
    ] {
        parent.set("/spec/children", json!([child]));
        assert_mentions(&parent.wait_problem(reason), &[child["apply"]["kind"].as_str().unwrap(), word]);
        assert_eq!(state(), before, "after {child}");
    }
}

#[test]
fn a_default_that_blocks_a_change_is_removed_and_the_child_is_not_recreated() {
    let t = Test::start();
    managing_deployments(&t);
    let child = json!({ "apply": deployment(&json!({ "replicas": 0 })), "recreate": true });
    let parent = t.script("p", json!({ "children": [child] }));
    parent.wait_ready();
    let uid = t.deployment("d").uid();

    parent.set("/spec/children/0/apply/spec/strategy", json!({ "type": "Recreate" }));

    parent.wait_ready();
    assert_mentions(&t.wait_event("ObstacleRemoved"), &["removed .spec.strategy.rollingUpdate from"]);
    assert_eq!((t.deployment("d").uid(), t.deployment("d").at("/spec/strategy")), (uid, json!({ "type": "Recreate" })));
}
