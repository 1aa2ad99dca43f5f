//! Generated values, and what is no loss.

use rehook_tests::*;

use super::{diff, swapping, wait_held, with_secrets};
use crate::rollout::fleet::*;

fn generating(options: Value) -> Value {
    let mut child = json!({ "apply": secret("s"), "passwords": { "password": 32 } });
    child.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
    json!({ "children": [child] })
}

#[test]
fn a_generated_value_is_dropped_or_replaced_only_once_that_is_approved() {
    let mut literal = secret("s");
    literal["stringData"] = json!({ "password": "fixed" });
    for new in [
        json!({ "rotateOn": "0" }),
        json!({ "passwords": { "db-password": 32 } }),
        json!({ "apply": literal, "passwords": {} }),
    ] {
        let t = swapping(json!({}), generating(json!({})), generating(new));
        let before = t.secret("s").at("/data");

        t.swap_to("new");
        let held = t.wait_phase(2, "Held");
        assert_mentions(&wait_held(&t), &["the generated value", "password", "Secret"]);
        assert_eq!(t.secret("s").at("/data"), before);

        t.ask("approve", &held);
        t.wait_phase(2, "Promoted");
        assert_ne!(t.secret("s").at("/data/password"), before["password"]);
    }
}

#[test]
fn a_new_key_and_a_stated_value_are_mere_changes() {
    let with = |host: &str, keys: Value| {
        let mut manifest = secret("s");
        manifest["stringData"] = json!({ "host": host });
        generating(json!({ "apply": manifest, "passwords": keys }))
    };
    let t = swapping(json!({}), with("a", json!({ "password": 32 })), with("b", json!({ "password": 8, "more": 8 })));
    let before = t.secret("s").at("/data/password");

    t.swap_to("new");

    assert_eq!(t.wait_phase(2, "Promoted")["rehearsal"]["changed"], 1);
    assert_eq!(t.secret("s").at("/data/password"), before);
}

#[test]
fn a_child_that_would_no_longer_be_retained_is_held() {
    let disposed = |how| json!({ "children": [{ "apply": config_map("a", "1"), "disposal": how }] });
    let t = swapping(json!({}), disposed("retain"), disposed("delete"));

    t.swap_to("new");

    assert_mentions(&wait_held(&t), &["the retention of ConfigMap"]);
    assert_eq!(t.config_map("a").at("/metadata/ownerReferences"), Value::Null);
}

#[test]
fn replacing_a_finished_job_is_no_loss() {
    let job = |name: &str| {
        let pod = json!({ "restartPolicy": "Never", "containers": [{ "name": "job", "image": "job" }] });
        let manifest = json!({
            "apiVersion": "batch/v1", "kind": "Job", "metadata": { "name": name }, "spec": { "template": { "spec": pod } },
        });
        json!([{ "apply": manifest }])
    };
    let spec = json!({ "children": job("old"), "variants": { "new": { "children": job("new") } } });
    let t = Fleet::with_specs(json!({ "manages": [kind("batch/v1", "Job", "jobs")] }), 1, |_| spec.clone());

    t.swap_to("new");

    t.wait_phase(2, "Promoted");
    t.object("batch/v1", "Job", "old").wait_gone();
}

#[test]
fn the_token_from_diff_approves_those_losses_and_no_more() {
    let t = Fleet::start(1, renamed);
    let token = || {
        let shown = diff(&t, json!({ "variant": "new" })).args(["-o", "json"]).output();
        serde_json::from_str::<Value>(&shown.stdout).unwrap()["approve"].as_str().unwrap().to_owned()
    };
    let stale = token();
    let mut spec = holding("later", "old");
    spec["variants"] = json!({ "new": renamed("later") });
    t.script("later", spec).wait_ready();

    assert_mentions(&t.scripted(json!({ "variant": "new" })).args(["--approve", &stale]).fails(), &["is held"]);
    assert!(t.config_map("p0").exists() && t.config_map("later").exists());

    t.scripted(json!({ "variant": "new" })).args(["--approve", &token()]).ok();
    assert!(!t.config_map("p0").exists() && !t.config_map("later").exists());
}

#[test]
fn the_immediate_flag_holds_for_one_swap() {
    let t = swapping(json!({}), holding("a", "old"), holding("b", "new"));
    let shown = t.scripted(with_secrets(json!({ "variant": "new" }))).args(["--immediate"]).ok();
    assert_mentions(&shown, &["immediate"]);
    t.config_map("a").wait_gone();

    assert_mentions(&t.scripted(with_secrets(json!({}))).fails(), &["is held"]);

    // Release 0.1.0 left the flag in the policy.
    t.rehook(&["rollout", "undo", &t.name]).ok();
    t.set_policy(json!({ "mode": "Immediate" }));
    assert_mentions(&t.scripted(with_secrets(json!({}))).fails(), &["is held"]);
    assert!(t.config_map("b").exists());
}
