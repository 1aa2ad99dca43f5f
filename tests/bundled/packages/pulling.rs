//! Logins and pull policies.

use rehook_test_registry::PASSWORD;

use super::*;

pub fn a_pull_secret_logs_in(s: &Setting) {
    for (name, password) in [("right", PASSWORD), ("wrong", "guess")] {
        s.t.apply(json!({
            "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/dockerconfigjson",
            "metadata": { "name": name, "namespace": NAMESPACE },
            "stringData": { ".dockerconfigjson": String::from_utf8(s.private.docker_config(password)).unwrap() },
        }));
    }
    for tag in ["v1", "v2"] {
        push_to(&s.private, "locked", tag, &[meta("Function", tag, json!({}))]);
    }
    let function = s.package("Function", "locked", json!({ "package": "private.example/acme/locked:v1" }));
    function.wait_problem("LoginRefused");
    assert_eq!(function.condition("Healthy")["status"], "False");

    let right = json!([{ "name": "right" }]);
    function.set("/spec/packagePullSecrets", right.clone());
    let revision = s.wait_healthy(&function);
    assert_eq!(runtime("Deployment", &revision.name).at("/spec/template/spec/imagePullSecrets"), right);
    assert_eq!(runtime("ServiceAccount", &revision.name).at("/imagePullSecrets"), right);

    let refused = json!({ "package": "private.example/acme/locked:v2", "packagePullSecrets": [{ "name": "wrong" }] });
    bad_input::assert_refused(s, &function, &revision, refused, "LoginRefused", "acme/locked");
    function.delete();
    revision.wait_gone();
}

pub fn each_pull_policy_holds(s: &Setting) {
    // The host's cache outlives the test run.
    let tag = format!("run-{}", s.t.object("v1", "Namespace", &s.t.name).uid().as_str().unwrap());
    let push =
        |version: &str| s.push("moving", &tag, &[meta("Configuration", version, json!({}))]).hex()[..12].to_owned();
    let spec = |policy: &str| json!({ "package": format!("acme/moving:{tag}"), "packagePullPolicy": policy });
    let first = push("first");

    let offline = s.package("Configuration", "offline", spec("Never"));
    assert_mentions(&offline.wait_problem("NotFound"), &["cache"]);
    let moving = s.package("Configuration", "moving", spec("IfNotPresent"));
    assert_eq!(s.wait_healthy(&moving).name, format!("moving-{first}"));
    assert_eq!(s.wait_healthy(&offline).name, "offline-acme-moving");

    let second = push("second");
    let witness = s.package("Configuration", "witness", spec("Always"));
    witness.wait_for("/status/currentRevision", format!("witness-{second}"));
    s.t.pass(&moving);
    assert_eq!(s.revisions("Configuration", "moving"), [format!("moving-{first}")]);

    moving.set("/spec/packagePullPolicy", json!("Always"));
    assert_eq!(s.wait_healthy(&moving).name, format!("moving-{second}"));
    for package in [offline, moving, witness] {
        let revision = s.current_revision(&package);
        package.delete();
        revision.wait_gone();
    }
}
