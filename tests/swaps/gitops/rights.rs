//! The serving module keeps its rights and its stored bytes until it is replaced, and no longer.

use rehook_tests::*;

use crate::rollout::fleet::holding;

fn with_accounts() -> Value {
    json!({ "manages": [kind("v1", "ConfigMap", "configmaps"), kind("v1", "ServiceAccount", "serviceaccounts")] })
}

/// Under the variant `new` it has no ServiceAccount.
fn parent(t: &Test) -> Object {
    t.wait_settled();
    let mut spec = holding("a", "1");
    spec["variants"] = json!({ "new": spec.clone() });
    let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "account" } });
    spec["children"].as_array_mut().unwrap().push(json!({ "apply": account }));
    let parent = t.script("p", spec);
    parent.wait_ready();
    parent
}

fn wait_one_role(t: &Test) -> String {
    eventually("one set of roles", || ensure(t.roles().len() == 1, t.roles().len()));
    t.role().at("/rules").to_string()
}

#[test]
fn a_right_that_a_release_drops_goes_only_after_the_promotion() {
    let t = Test::start();
    let mut git = t.gitops(Prune::Unmarked);
    git.commit(with_accounts(), &[]);
    let (parent, account) = (parent(&t), t.object("v1", "ServiceAccount", "account"));

    let other = t.file("other.wasm", modules::padded(modules::bytes("scripted"), b"another digest"));
    git.commit_module(&other, json!({ "variant": "new" }), &[]);
    assert_mentions(&t.wait_settled()["status"]["held"].to_string(), &["loses ServiceAccount"]);

    // With its stored module pruned, and a right that the spec no longer has.
    t.host.restart();
    account.delete();
    account.wait_exists();

    // That is another object than the one that was shown.
    for _ in 0..2 {
        let held = t
            .plugin()
            .wait("is held", |it| it["status"]["rollout"]["phase"] == "Held" && it["status"]["held"].is_object());
        let token = held["status"]["held"]["token"].clone();
        assert!(account.exists());
        git.commit_module(&other, json!({ "variant": "new" }), &["--approve", token.as_str().unwrap()]);
        t.plugin().wait("has taken the approval", |it| it["status"]["held"]["token"] != token);
    }
    account.wait_gone();
    parent.wait_ready();
    assert!(!wait_one_role(&t).contains("serviceaccounts"));
}

#[test]
fn the_rights_of_a_failed_release_go_when_the_commit_is_reverted() {
    let t = Test::start();
    let mut git = t.gitops(Prune::Nothing);
    git.commit(json!({}), &[]);
    t.wait_settled();
    let spec = json!({ "variants": { "bad": { "fail": { "reason": "Broken" } } } });
    t.script("p", spec).wait_ready();

    let mut bad = with_accounts();
    bad["variant"] = json!("bad");
    git.commit(bad, &[]);
    assert_eq!((&t.wait_settled()["status"]["rollout"]["phase"], t.roles().len()), (&json!("Rejected"), 2));

    git.commit(json!({}), &[]);
    assert!(!wait_one_role(&t).contains("serviceaccounts"));
}

#[test]
fn the_role_of_release_0_1_0_goes_with_the_first_swap() {
    let t = Test::start();
    let mut git = t.gitops(Prune::Unmarked);
    git.commit(json!({}), &[]);
    t.wait_settled();
    let (api_version, name) = ("rbac.authorization.k8s.io/v1", format!("rehook:plugin:{}", t.name));
    let old =
        t.apply(json!({ "apiVersion": api_version, "kind": "ClusterRole", "metadata": { "name": name }, "rules": [] }));

    git.commit(json!({ "variant": "new" }), &[]);

    old.wait_gone();
}

#[test]
fn an_abort_takes_the_added_rights_back_and_leaves_the_spec_to_the_tool() {
    let t = Test::start();
    let mut git = t.gitops(Prune::Nothing);
    git.commit(json!({}), &[]);
    t.wait_settled();
    let mut spec = holding("a", "1");
    spec["variants"] = json!({ "new": holding("b", "1") });
    t.script("p", spec).wait_ready();
    let mut wider = with_accounts();
    wider["variant"] = json!("new");
    git.commit(wider.clone(), &[]);
    let held = t.wait_settled();

    t.rehook(&["rollout", "abort", &t.name]).ok();

    assert!(!wait_one_role(&t).contains("serviceaccounts"));
    assert_eq!(t.plugin().at("/spec"), held["spec"]);
    git.commit(wider, &[]);
    assert_eq!(t.wait_settled()["status"]["rollout"]["phase"], "Aborted");
}
