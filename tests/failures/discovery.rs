//! Kinds come, go and fail. Only what depends on them waits, and what is unknown is never taken for absent.

use rehook_tests::*;

use super::setting::*;

fn discovery_of(group: String) -> impl Fn(&Request) -> bool {
    move |request| request.resource.is_empty() && request.uri.starts_with(&format!("/apis/{group}"))
}

fn config_maps() -> Value {
    kind("v1", "ConfigMap", "configmaps")
}

#[test]
fn a_broken_api_group_that_no_plugin_needs_is_never_asked() {
    let t = Test::behind_proxy(&[]);
    let parent = t.serving("a");
    t.host.kill();
    // The lists of all groups fail along with any one of them.
    let needed = ["/version".to_owned(), "/api/v1".to_owned(), format!("/apis/{}/v1", t.group())];
    let is_unrelated = move |request: &Request| request.resource.is_empty() && !needed.contains(&request.uri);
    let broken = t.proxy().inject(is_unrelated, Fault::Answer(503));

    t.host.start();
    parent.set("/spec/children", applying(&["b"]));

    parent.wait_ready();
    assert_eq!(broken.hits(), 0);
}

#[test]
fn a_group_that_fails_or_hangs_is_unknown_and_not_gone() {
    let t = Test::behind_proxy(&["--request-timeout", "5"]);
    let group = format!("other.{}", t.group());
    let api_version = format!("{group}/v1");
    let manages = [config_maps(), kind(&api_version, "Widget", "widgets")];
    t.install_scripted(json!({ "manifests": [widget_crd(&group)], "manages": manages, "finalize": true }));
    let manifest = json!({ "apiVersion": api_version, "kind": "Widget", "metadata": { "name": "w" } });
    let owner = t.script("owner", json!({ "reads": child_names(), "children": [{ "apply": manifest }] }));
    let target = json!({ "apiVersion": api_version, "kind": "Widget", "name": "w" });
    let reader = t.script(
        "reader",
        json!({ "reads": { "it": { "from": { "get": target }, "required": true, "pick": "/kind" } } }),
    );
    owner.wait_ready();
    reader.wait_for("/status/answers/it", "Widget");
    let since = [&owner, &reader].map(Object::version);

    for (fault, cause) in [(Fault::Answer(503), "503"), (Fault::Hold, "--request-timeout is 5 s")] {
        t.host.kill();
        let broken = t.proxy().inject(discovery_of(group.clone()), fault);
        t.host.start();
        for parent in [&owner, &reader] {
            assert_mentions(&parent.wait_problem("Unavailable"), &["discovering", &group, cause]);
        }
        drop(broken);
        owner.wait_ready();
        reader.wait_ready();
    }

    for (parent, since, answers) in
        [(&owner, &since[0], json!({ "children": ["w"] })), (&reader, &since[1], json!({ "it": "Widget" }))]
    {
        parent.history_since(since).iter().for_each(|state| assert_eq!(state["status"]["answers"], answers));
    }
    assert_eq!(sent(&t, |request| request.is_write() && request.resource == "widgets").len(), 1);
}

#[test]
fn a_child_kind_is_followed_as_it_comes_goes_and_returns_and_only_its_parent_waits() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "manages": [widgets(&t)] }));
    let (other, group) = (format!("{}-other", t.name), format!("other.{}", t.group()));
    t.install_as(&other, &modules::path("scripted")).args(t.scripted_flags(json!({ "group": group }))).ok();
    let bystander = t.apply(json!({
        "apiVersion": format!("{group}/v1"), "kind": "Script", "metadata": { "name": "bystander" }, "spec": {},
    }));
    let parent = t.script("p", json!({ "children": [{ "apply": widget(&t, "w") }] }));

    for round in ["first", "second"] {
        assert_mentions(&parent.wait_problem("Waiting"), &["Widget", "serve"]);
        wait_watching(&t, "widgets", 0);
        bystander.set("/spec/children", applying(&[round]));
        bystander.wait_ready();

        let crd = t.apply(widget_crd(&t.group()));
        parent.wait_ready();
        assert!(Object::of(&widget(&t, "w"), &t.name).exists());
        wait_watching(&t, "widgets", 1);
        crd.delete();
        crd.wait_gone();
    }
}

#[test]
fn removing_a_rejected_duplicate_of_a_plugin_does_not_stop_the_valid_one() {
    let t = Test::behind_proxy(&[]);
    let parent = t.serving("a");
    let name = format!("{}-twin", t.name);
    let scripts = kind(&format!("{}/v1", t.group()), "Script", "scripts");
    let twin = t.rehook(&["manifest", &modules::path("scripted"), "--name", &name, "--shard", &t.name]);
    let twin = twin.args(t.scripted_flags(json!({ "serves": scripts }))).ok();
    Run::kubectl(["apply", "--server-side", "-f", "-"]).stdin(&twin).ok();
    assert_mentions(&t.object("rehook.dev/v1alpha1", "Plugin", &name).wait_problem("KindTaken"), &["already serves"]);

    t.rehook(&["uninstall", &name, "--yes"]).ok();

    t.config_map("a").delete();
    t.config_map("a").wait_exists();
    parent.set("/spec/children", applying(&["b"]));
    parent.wait_ready();
    wait_watching(&t, "scripts", 1);

    t.plugin().delete();
    wait_watching(&t, "scripts", 0);
    wait_watching(&t, "configmaps", 0);
}

/// Parents with a ConfigMap and a ServiceAccount, and with only a ConfigMap.
fn mixed_and_plain(t: &Test) -> [Object; 2] {
    t.install_scripted(json!({ "manages": [config_maps(), service_accounts()], "finalize": true }));
    let children = json!([{ "apply": config_map("mixed", "1") }, { "apply": service_account("mixed") }]);
    let mixed = t.script("mixed", json!({ "reads": child_names(), "children": children }));
    let plain = t.script("plain", json!({ "reads": child_names(), "children": applying(&["a", "b"]) }));
    [mixed, plain].map(|parent| {
        parent.wait_ready();
        parent
    })
}

#[test]
fn a_watch_that_fails_holds_up_only_the_parents_with_children_of_its_kind() {
    let t = Test::behind_proxy(&[]);
    let [mixed, plain] = mixed_and_plain(&t);
    wait_watching(&t, "serviceaccounts", 1);
    // As when a conversion webhook is down.
    let broken = t.proxy().inject(on("list", "serviceaccounts"), Fault::Answer(500));
    t.proxy().expire_watches(on("watch", "serviceaccounts"));
    broken.wait_hits(2);

    plain.set("/spec/children", applying(&["a", "c"]));
    assert_eq!(plain.wait_ready()["status"]["answers"]["children"], json!(["a", "c"]));
    mixed.set("/spec/children", applying(&["other"]));
    assert_mentions(&mixed.wait_problem("Unavailable"), &["watching", "ServiceAccount"]);
    assert!(t.config_map("mixed").exists());

    drop(broken);
    assert_eq!(mixed.wait_ready()["status"]["answers"]["children"], json!(["other"]));
}

#[test]
fn a_watch_that_never_synced_lets_other_kinds_be_applied_but_nothing_is_pruned_finalized_or_seen_as_absent() {
    let t = Test::behind_proxy(&[]);
    let [mixed, plain] = mixed_and_plain(&t);
    let doomed = t.script("doomed", json!({ "children": [{ "apply": service_account("doomed") }] }));
    doomed.wait_ready();
    t.host.kill();
    let broken = t.proxy().inject(on("list", "serviceaccounts"), Fault::Answer(500));
    plain.set("/spec", json!({ "children": applying(&["a", "c"]) }));
    doomed.delete();
    t.host.start();

    assert_mentions(&plain.wait_problem("Unavailable"), &["nothing is pruned", "ServiceAccount"]);
    assert!(t.config_map("c").exists() && t.config_map("b").exists());
    mixed.wait_problem("Unavailable");
    assert_eq!(mixed.at("/status/answers/children"), json!(["mixed", "mixed"]));
    assert_mentions(&doomed.wait_problem("Unavailable"), &["ServiceAccount", "rehook orphan"]);

    drop(broken);
    plain.wait_ready();
    mixed.wait_ready();
    doomed.wait_gone();
    assert!(!t.config_map("b").exists() && !t.object("v1", "ServiceAccount", "doomed").exists());
}
