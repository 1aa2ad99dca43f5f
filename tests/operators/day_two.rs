//! Composed keys, a recreation that keeps dependents, and contributions to a status.

use super::*;

fn piece(secret: &str, key: &str) -> Value {
    json!({ "secret": secret, "key": key, "encoding": "url" })
}

#[test]
fn a_composed_key_follows_its_values_and_the_hook_cannot_get_to_see_them() {
    let t = Test::start();
    t.install_scripted(json!({ "manages": [kind("v1", "Secret", "secrets")] }));
    let (own, other) = (t.secret("login"), t.secret("client"));
    let uri = json!({ "uri": ["db://app:", piece("login", "password"), "@db"] });
    let children = json!([{ "apply": secret("login"), "passwords": { "password": 24 }, "compose": uri }, { "apply": secret("client"), "compose": uri }]);
    let parent = t.script("p", json!({ "children": children }));
    parent.wait_ready();
    let follows = || {
        let expected = format!("db://app:{}@db", value_of(&own, "password"));
        ensure([&own, &other].iter().all(|it| value_of(it, "uri") == expected), "it differs")
    };
    let first = value_of(&own, "password");
    assert_eq!((first.len(), follows()), (24, Ok(())));
    assert_silent_at_rest_and_on_restart(&t, &parent);
    own.patch(json!({ "metadata": { "annotations": { "rehook.dev/rotate": "1" } } }));
    eventually("it is rotated", || ensure(value_of(&own, "password") != first, "it is not").and(follows()));

    t.apply(login("theirs", "*", json!({ "password": "hunter2" })));
    let disguised =
        json!(["-----BEGIN CERTIFICATE-----\n", piece("disguise", "password"), "\n-----END CERTIFICATE-----"]);
    for (name, pieces, words) in [
        ("disguise", disguised, "off as a certificate"),
        ("thief", json!([piece("theirs", "password")]), "not an earlier child"),
    ] {
        let child = json!({ "apply": secret(name), "passwords": { "password": 24 }, "compose": { "key": pieces } });
        assert_mentions(&t.script(name, json!({ "children": [child] })).wait_problem("InvalidResult"), &[words]);
        assert!(!t.secret(name).exists());
    }
}

#[test]
fn a_stateful_set_is_made_again_around_its_running_pod() {
    let t = Test::start();
    t.install_scripted(json!({ "manages": [kind("apps/v1", "StatefulSet", "statefulsets")] }));
    let children = |size: &str| {
        let (mut set, spec) = (
            workload("StatefulSet", "db"),
            json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": size } } }),
        );
        set["spec"]["volumeClaimTemplates"] = json!([{ "metadata": { "name": "data" }, "spec": spec }]);
        json!([{ "apply": set, "recreateKeepingDependents": true }])
    };
    let (parent, set, pod) = (
        t.script("p", json!({ "children": children("1Gi") })),
        t.object("apps/v1", "StatefulSet", "db"),
        t.object("v1", "Pod", "db-0"),
    );
    parent.wait_ready();
    let uid = pod.uid();
    parent.set("/spec/children", children("2Gi"));
    set.wait_for("/spec/volumeClaimTemplates/0/spec/resources/requests/storage", "2Gi");
    parent.wait_ready();
    assert_eq!((pod.uid(), pod.at("/metadata/ownerReferences/0/uid")), (uid, set.uid()));
}

#[test]
fn a_status_is_contributed_repaired_and_withdrawn_and_needs_its_own_right() {
    let t = Test::start();
    let config = json!({ "manages": [kind("v1", "Service", "services")] });
    t.install_scripted(config.clone());
    let bare = json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": "web" } });
    let (mut whole, mut part) = (bare.clone(), bare);
    whole["spec"] = json!({ "type": "LoadBalancer", "ports": [{ "port": 80 }] });
    part["status"] = json!({ "loadBalancer": { "ingress": [{ "hostname": "lb.example" }] } });
    let (service, parent) =
        (t.apply(whole), t.script("p", json!({ "children": [{ "contribute": part, "withStatus": true }] })));
    assert_mentions(&parent.wait_problem("NotGranted"), &["services/status"]);

    t.scripted(config).args(["--grant", "patch:services/status"]).ok();
    let address = "/status/loadBalancer/ingress/0/hostname";
    service.wait_for(address, "lb.example");
    assert_silent_at_rest_and_on_restart(&t, &parent);
    t.kubectl(&[
        "patch",
        "service/web",
        "--subresource=status",
        "--type=merge",
        "-p",
        r#"{"status":{"loadBalancer":null}}"#,
    ])
    .ok();
    service.wait_for(address, "lb.example");
    parent.set("/spec", json!({ "children": [], "allowEmpty": true }));
    service.wait("has no address", |it| it.pointer(address).is_none() && it["metadata"]["annotations"].is_null());
}
