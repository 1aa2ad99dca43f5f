//! What a hook may do to a request, and what happens when it fails.

use rehook_tests::*;

use super::*;

#[test]
fn a_failing_hook_refuses_its_own_kind_and_stores_nothing() {
    let t = Test::with_webhooks(&[]);
    t.install_scripted(reviewing_scripts(&t));
    assert_mentions(&t.wait_refused(&refused_script(&t)), &["the script says no"]);
    t.plugin().patch(json!({ "spec": { "limits": { "timeMillis": 1000 } } }));
    t.wait_settled();
    for (review, words) in [
        (json!({ "spin": true }), "LimitExceeded"),
        (json!({ "countChildren": true }), "look them up instead"),
        (json!({ "set": [["metadata", "finalizers"], ["a.example/b"]] }), "changed metadata.finalizers"),
        (json!({ "unknown": 1 }), "InvalidScript"),
    ] {
        let reply = t.try_apply(&script(&t, "a", review));
        assert_mentions(&reply.text, &["denied the request", "could not review this", words]);
    }
    assert!(t.list(&format!("{}/v1", t.group()), "Script").is_empty());
}

#[test]
fn another_kind_is_a_flagged_grant_that_is_selected_and_fails_open() {
    let t = Test::with_webhooks(&[]);
    let config = |selector: &str| {
        let mut secrets = kind("v1", "Secret", "secrets");
        secrets["selector"] = selector.into();
        json!({ "mutates": [secrets] })
    };
    assert_mentions(&t.scripted(config("")).fails(), &["needs a selector"]);
    let shown = t.scripted(config(&t.name)).ok();
    assert_mentions(
        &shown,
        &[&format!("WARNING: this amounts to admin: mutate Secret (v1) on create,update with {}", t.name)],
    );

    let labelled = |name: &str, review: Value| {
        let mut manifest = reviewed(secret(name), review);
        (manifest["metadata"]["labels"][&t.name], manifest["stringData"]) = ("".into(), json!({ "key": "hunter2" }));
        manifest
    };
    let refused = labelled(&t.name, json!({ "refuse": true }));
    t.wait_refused(&refused);
    t.apply(reviewed(secret("unlabelled"), json!({ "refuse": true })));
    for namespace in ["kube-system", "rehook-system", "rehook-plugins"] {
        let mut exempt = refused.clone();
        exempt["metadata"]["namespace"] = namespace.into();
        t.apply(exempt).delete();
    }

    let apply =
        |manifest: Value| t.kubectl(&["apply", "--server-side", "-f", "-"]).stdin(&manifest.to_string()).output();
    let stamped = apply(labelled("stamped", json!({ "echo": true, "set": [["immutable"], true] })));
    let hidden = rehook_core::object::secret::encode("<hidden: needs secrets: read> ");
    assert_mentions(&stamped.stderr, &[hidden.as_str().unwrap()]);
    assert_eq!(t.secret("stamped").at("/immutable"), true);
    assert_eq!(t.secret("stamped").at("/data/key"), rehook_core::object::secret::encode("hunter2"));
    assert_mentions(&apply(labelled("broken", json!({ "unknown": 1 }))).stderr, &["Warning", "could not review this"]);
    assert!(t.secret("broken").exists());

    t.host.stop();
    t.apply(refused);
    t.host.start();
    t.plugin().patch(json!({ "spec": { "grants": { "webhooks": null } } }));
    t.webhook_configuration("Mutating").wait("has nothing in force", |it| in_force(it).is_empty());
}

#[test]
fn stored_objects_that_would_newly_be_refused_or_changed_hold_the_swap() {
    let t = Test::with_webhooks(&[]);
    t.install_scripted(json!({ "finalize": true }));
    let refused = t.apply(refused_script(&t));
    t.apply(script(&t, "changed", json!({ "set": [["spec", "allowEmpty"], true] })));
    t.apply(script(&t, "fine", json!({}))).wait_ready();

    let diff = t
        .rehook(&["diff", &modules::path("scripted"), "--name", &t.name])
        .args(t.scripted_flags(reviewing_scripts(&t)));
    let shown = diff.output().stdout;
    let findings = ["/refused would be refused: the script says no", "/changed would be changed at spec"];
    assert_mentions(&shown, &findings);
    assert!(!shown.contains("/fine would"), "{shown}");
    assert_mentions(
        &t.scripted(reviewing_scripts(&t)).fails(),
        &[&findings[..], &["2 of the stored objects"]].concat(),
    );
    assert!(in_force(&t.webhook_configuration("Validating").get()).is_empty());

    let token = shown.split_once("--approve ").unwrap().1.split('`').next().unwrap();
    t.scripted(reviewing_scripts(&t)).args(["--approve", token]).ok();
    t.wait_refused(&script(&t, "another", json!({ "refuse": true })));
    let mut next = reviewing_scripts(&t);
    next["version"] = "2".into();
    t.scripted(next).ok();

    // It can no longer be edited, but can still be suspended and finalized.
    assert!(t.try_apply(&script(&t, "refused", json!({ "refuse": true, "echo": true }))).code == 403);
    for suspend in ["true", "false"] {
        refused.patch(json!({ "metadata": { "annotations": { "rehook.dev/suspend": suspend } } }));
    }
    refused.delete();
    refused.wait_gone();
}
