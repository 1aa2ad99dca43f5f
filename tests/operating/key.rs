//! The host's key: what it signs and seeds, the claims from before it, and its loss.

use rehook_core::{
    Digest,
    object::{
        ObjectId,
        claim::{Claim, seal},
        secret::{decode, encode},
    },
    ownership::adoption::written_claims,
};
use rehook_tests::*;

use crate::recovery::{Managers, adopt, lose, restore};

fn config() -> Value {
    json!({ "manages": [kind("v1", "ConfigMap", "configmaps"), kind("v1", "Secret", "secrets")] })
}

/// Draws a password, as ported code does.
fn drawing() -> Value {
    let mut login = secret("login");
    login["stringData"] = json!({ "password": "$drawn" });
    json!({ "reads": { "drawn": { "from": { "random": 16 } } }, "hideAnswers": true, "children": [{ "apply": login }] })
}

fn password(login: &Value) -> String {
    String::from_utf8(decode(&login["data"]["password"]).unwrap()).unwrap()
}

/// What release 0.1.0 drew.
fn public_password(parent: &Object) -> String {
    Digest::of(&[parent.uid().as_str().unwrap().as_bytes(), &1u64.to_le_bytes()].concat()).hex()[..32].to_owned()
}

fn claim_on(child: &Object) -> Claim {
    written_claims(&child.get()).remove(0)
}

/// Applies a manifest with this claim under the host's field manager, as anyone who may patch can.
fn apply_claimed(t: &Test, mut manifest: Value, claim: &Claim) {
    manifest["metadata"]["namespace"] = json!(t.name);
    let claim = Claim { seal: seal(&ObjectId::of(&manifest)), ..claim.clone() };
    manifest["metadata"]["labels"][format!("plugin.rehook.dev/{}", t.name)] = json!("");
    manifest["metadata"]["annotations"][claim.key()] = json!(claim.to_annotation());
    let apply = ["apply", "--server-side", "--field-manager=rehook", "--force-conflicts", "-f", "-"];
    t.kubectl(&apply).stdin(&manifest.to_string()).ok();
}

/// Makes a child as release 0.1.0 wrote it.
fn backdate(t: &Test, child: &Object, mut manifest: Value) {
    manifest["metadata"]["ownerReferences"] = child.at("/metadata/ownerReferences");
    apply_claimed(t, manifest, &Claim { signature: None, seed: None, generated: None, ..claim_on(child) });
}

#[test]
fn a_drawn_password_is_stable_survives_a_restore_and_follows_from_nothing_public() {
    let t = Test::start();
    t.install_scripted(config());
    let (parent, login) = (t.script("p", drawing()), t.secret("login"));
    parent.wait_ready();
    let live = password(&login.get());
    assert_silent_at_rest_and_on_restart(&t, &parent);

    let render = Run::offline(["render", &modules::path("scripted"), &t.file("parent.json", parent.get().to_string())]);
    let rendered = documents(&render.args(t.scripted_flags(config())).ok());
    assert_eq!(password(rendered.iter().find(|it| it["kind"] == "Secret").unwrap()), public_password(&parent));
    assert_ne!(live, public_password(&parent));
    let recording = t.rehook(&["record", &format!("scripts.{}/p", t.group()), "-n", &t.name]).ok();
    let key = Object::new("v1", "Secret", "rehook-system", "rehook-key").at("/data/key");
    assert!(![&live, key.as_str().unwrap(), encode(&live).as_str().unwrap()].iter().any(|it| recording.contains(it)));

    lose(&t, &[&login, &parent]).iter().for_each(|saved| drop(restore(&t, saved, Managers::Rewritten)));
    adopt(&t, &["--yes"]).ok();
    t.host.start();
    t.pass(&parent);
    parent.wait_ready();
    assert_eq!((password(&login.get()), claim_on(&login).uid.into()), (live, parent.uid()));
}

#[test]
fn a_forged_claim_deletes_nothing_and_holds_up_nothing_even_once_it_is_adopted() {
    let t = Test::start();
    let parent = t.serving("real");
    let real = Claim { bound: false, ..claim_on(&t.config_map("real")) };
    apply_claimed(&t, config_map("unsigned", "1"), &Claim { signature: None, ..real.clone() });
    let mut held = config_map("held", "1");
    held["metadata"]["finalizers"] = json!(["tenant.example/hold"]);
    apply_claimed(&t, held, &Claim { stage: 9, ..real });

    parent.set("/spec/children/0/apply", config_map("next", "1"));
    t.config_map("real").wait_gone();
    adopt(&t, &["--yes"]).ok();
    for forged in ["unsigned", "held"].map(|name| t.config_map(name)) {
        let released = forged.wait("has no claim", |it| written_claims(it).is_empty());
        assert_eq!(released["metadata"]["deletionTimestamp"], Value::Null);
    }
    assert_mentions(&t.wait_event("NotPruned"), &["no signed claim"]);
}

#[test]
fn earlier_claims_carry_over_once_with_no_password_changed_and_no_forgery_blessed() {
    let t = Test::start();
    t.install_scripted(config());
    let holding = |name| json!({ "children": [{ "apply": config_map(name, "1") }] });
    let [drawer, plain, asleep] = [("drawer", drawing()), ("plain", holding("plain")), ("asleep", holding("asleep"))]
        .map(|(name, spec)| t.script(name, spec));
    [&drawer, &plain, &asleep].iter().for_each(|parent| drop(parent.wait_ready()));
    t.host.stop();
    let (login, mut old_login) = (t.secret("login"), secret("login"));
    old_login["data"] = json!({ "password": encode(public_password(&drawer)) });
    backdate(&t, &login, old_login);
    ["plain", "asleep"].iter().for_each(|name| backdate(&t, &t.config_map(name), config_map(name, "1")));
    let forged = Claim { bound: false, ..claim_on(&t.config_map("plain")) };
    apply_claimed(&t, config_map("forged-before", "1"), &forged);
    asleep.patch(json!({ "metadata": { "annotations": { "rehook.dev/suspend": "true" } } }));
    t.kubectl(&[
        "patch",
        "plugin",
        &t.name,
        "--subresource=status",
        "--type=merge",
        "-p",
        r#"{"status":{"key":null}}"#,
    ])
    .ok();

    t.host.start();
    t.plugin().wait_for("/status/key/migrated", true);
    assert_eq!(password(&login.get()), public_password(&drawer));
    assert_mentions(&t.wait_event("PublicSeed"), &["rehook.dev/reseed"]);
    // Whether each is signed, is confirmed, and has a keyed seed.
    let state =
        |child| Some(claim_on(child)).map(|it| [it.signature.is_some(), !it.unconfirmed, it.seed.is_some()]).unwrap();
    let children = [login.clone(), t.config_map("plain"), t.config_map("asleep")];
    assert_eq!(children.each_ref().map(state), [[true, true, false], [true; 3], [true, false, false]]);
    assert!(written_claims(&t.config_map("forged-before").get()).is_empty());

    apply_claimed(&t, config_map("forged-after", "1"), &forged);
    assert_silent_at_rest_and_on_restart(&t, &plain);
    asleep.patch(json!({ "metadata": { "annotations": { "rehook.dev/suspend": null } } }));
    t.pass(&asleep);
    asleep.set("/spec", holding("awake"));
    children[2].wait_gone();

    drawer.patch(json!({ "metadata": { "annotations": { "rehook.dev/reseed": "true" } } }));
    login.wait("has a new password", |it| password(it) != public_password(&drawer));
}

#[test]
fn a_secret_whose_claim_the_migration_never_saw_keeps_its_password() {
    let t = Test::start();
    t.install_scripted(config());
    let (parent, login, mut old_login) = (t.script("p", drawing()), t.secret("login"), secret("login"));
    parent.wait_ready();
    t.host.stop();
    old_login["data"] = json!({ "password": encode(public_password(&parent)) });
    backdate(&t, &login, old_login);
    t.host.start();
    assert_mentions(&parent.wait_problem("NeedsApproval"), &["rehook.dev/reseed"]);
    adopt(&t, &["--yes"]).ok();
    parent.wait_ready();
    assert_eq!(password(&login.get()), public_password(&parent));
}

#[test]
fn a_lost_key_is_reported_and_a_new_one_changes_a_password_only_once_approved() {
    const KEY: [&str; 4] = ["-n", "rehook-system", "secret", "rehook-key"];
    let c = OwnCluster::start();
    let apply = |text: &str| c.kubectl(&["apply", "--server-side", "-f", "-"]).stdin(text).ok();
    c.add_crds();
    apply(&std::fs::read_to_string(workspace().join("deploy/rbac.yaml")).unwrap());
    let kubeconfig = block_on(c.local.service_account_kubeconfig("rehook-system", "rehook")).unwrap();
    let start = || c.run_container(&json!({ "args": ["run", "--identity=host", "--cache-dir=shared"] }), &kubeconfig);
    let host = start();
    let manages = format!("manages={}", config()["manages"]);
    c.rehook(&["install", &modules::path("scripted"), "--yes", "--set", &manages]).ok();
    for (name, spec) in [("drawer", drawing()), ("plain", json!({ "children": [{ "apply": config_map("a", "1") }] }))] {
        let metadata = json!({ "name": name });
        apply(
            &json!({ "apiVersion": "tests.rehook.dev/v1", "kind": "Script", "metadata": metadata, "spec": spec })
                .to_string(),
        );
    }
    let (login, plugin) = ("/api/v1/namespaces/default/secrets/login", "/apis/rehook.dev/v1alpha1/plugins/scripted");
    let before = password(&c.wait(login, "exists", |_| true));
    let says =
        |path: &str, words: &str| c.wait(path, words, |it| it["status"]["conditions"].to_string().contains(words));
    let parent = |name: &str| format!("/apis/tests.rehook.dev/v1/namespaces/default/scripts/{name}");
    says(&parent("plain"), "Applied");

    c.kubectl(&["create", "namespace", "restored"]).ok();
    let metadata = json!({ "namespace": "restored", "name": "drawer" });
    apply(
        &json!({ "apiVersion": "tests.rehook.dev/v1", "kind": "Script", "metadata": metadata, "spec": drawing() })
            .to_string(),
    );
    let restored = [login.to_owned(), parent("drawer")].map(|path| path.replace("/default/", "/restored/"));
    let backup = restored.each_ref().map(|path| c.wait(path, "exists", |_| true));
    let saved_password = password(&backup[0]);

    drop(host);
    c.kubectl(&["delete", "-n", "restored", "secret/login", "script/drawer"]).ok();
    c.kubectl(&["delete"]).args(KEY).ok();
    let _host = start();
    assert_mentions(&says(plugin, "KeyUnavailable").to_string(), &["restore it"]);
    c.kubectl(&["get"]).args(KEY).fails();

    c.kubectl(&[
        "create",
        "-n",
        KEY[1],
        "secret",
        "generic",
        KEY[3],
        &format!("--from-literal=key={}", "k".repeat(32)),
    ])
    .ok();
    says(&parent("drawer"), "its seed is lost");
    let status = c.wait(plugin, "holds the loss", |it| {
        it["status"]["held"]["count"] == 1 && it["status"]["key"]["migrated"] == true
    });
    assert_mentions(&status["status"]["held"].to_string(), &["password"]);
    assert_eq!(password(&c.admin.get(login).ok()), before);
    c.kubectl(&["patch", "script", "plain", "--type=merge", "-p"])
        .args([json!({ "spec": { "children": [], "allowEmpty": true } }).to_string()])
        .ok();
    eventually("the other parent prunes", || {
        ensure(c.admin.get("/api/v1/namespaces/default/configmaps/a").code == 404, "it stays")
    });

    c.rehook(&["rollout", "approve", "scripted"]).ok();
    c.wait(login, "has a new password", |it| password(it) != before);

    // A backup from under the first key. Its fields have another manager, which must not hide the loss.
    for mut saved in backup {
        let (name, annotations) = (saved["metadata"]["name"].take(), saved["metadata"]["annotations"].take());
        saved["metadata"] = json!({ "name": name, "annotations": annotations, "labels": saved["metadata"]["labels"] });
        c.kubectl(&["create", "-n", "restored", "-f", "-"]).stdin(&saved.to_string()).ok();
    }
    c.rehook(&["adopt", "-n", "restored", "--yes"]).ok();
    says(&restored[1], "its seed is lost");
    assert_eq!(password(&c.admin.get(&restored[0]).ok()), saved_password);
}
