//! Nothing is deleted that is not the parent's, nothing that is the parent's is forgotten, and no deletion is stuck
//! without a word.

use rehook_tests::*;

use super::setting::*;

fn finalizer(t: &Test) -> Value {
    json!([format!("finalizer.rehook.dev/{}", t.name)])
}

/// Runs the command that a message names between backticks.
#[track_caller]
fn take_the_way_out(t: &Test, message: &str) {
    let command = message.split('`').find_map(|part| part.strip_prefix("rehook orphan ")).expect(message);
    t.rehook(&["orphan"]).args(command.split(' ')).ok();
}

#[test]
fn marks_on_an_object_prove_nothing_and_a_child_that_another_controller_took_is_not_deleted() {
    let t = Test::start();
    let manages = [kind("v1", "ConfigMap", "configmaps"), kind("v1", "Secret", "secrets")];
    t.install_scripted(json!({ "manages": manages, "secrets": "use" }));
    let parent = t.script("p", json!({ "children": applying(&["own", "replaced", "taken"]) }));
    parent.wait_ready();
    t.host.kill();

    let with_marks_of = |name: &str, kind: &str| {
        let mut metadata = json!({ "name": name });
        for field in ["labels", "annotations", "ownerReferences"] {
            metadata[field] = t.config_map(name).at(&format!("/metadata/{field}"));
        }
        json!({ "apiVersion": "v1", "kind": kind, "metadata": metadata })
    };
    let (secret, namesake) = (with_marks_of("own", "Secret"), with_marks_of("replaced", "ConfigMap"));
    t.config_map("replaced").delete();
    let copies = [t.apply(secret), t.apply(namesake)];
    let before = copies.each_ref().map(Object::get);
    let rival = t.apply(config_map("rival", "1"));
    let owner =
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "rival", "uid": rival.uid(), "controller": true });
    let taken = t.config_map("taken").set("/metadata/ownerReferences", json!([owner]));
    parent.set("/spec", json!({ "allowEmpty": true }));
    t.host.start();

    parent.wait_ready();
    t.pass(&parent);
    assert!(!t.config_map("own").exists());
    assert_eq!(copies.each_ref().map(Object::get), before);
    assert_eq!(t.config_map("taken").uid(), taken["metadata"]["uid"]);
    assert_eq!(t.config_map("taken").at("/metadata/ownerReferences"), json!([owner]));
}

#[test]
fn a_refused_delete_is_reported_and_is_not_forgotten_even_across_a_crash() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({ "children": applying(&["a", "b"]) }));
    parent.wait_ready();
    let refusal = t.proxy().inject(on("delete", "configmaps"), Fault::Answer(403));

    parent.set("/spec/children", applying(&["a"]));
    assert_mentions(&parent.wait_problem("DeleteFailed"), &["ConfigMap", "/b"]);
    t.host.kill();
    let tries = refusal.hits();
    t.host.start();
    refusal.wait_hits(tries + 2);
    drop(refusal);

    parent.wait_ready();
    assert!(!t.config_map("b").exists());
}

#[test]
fn a_child_made_just_before_a_crash_is_pruned_though_no_later_result_names_it_or_its_kind() {
    let t = Test::behind_proxy(&[]);
    // Granted by a bare rule, so the host first hears of the kind when the hook returns it.
    let verbs = ["get", "list", "watch", "create", "patch", "delete"];
    t.install_scripted(json!({ "rules": [{ "apiGroups": [""], "resources": ["serviceaccounts"], "verbs": verbs }] }));
    let parent = t.script("p", json!({ "children": applying(&["a"]) }));
    parent.wait_ready();
    let held = t.proxy().inject(on("patch", "serviceaccounts"), Fault::Hold);
    parent.set("/spec/children/-", json!({ "apply": service_account("made") }));
    held.wait_hit();
    t.host.kill();
    drop(held);
    let made = t.object("v1", "ServiceAccount", "made");
    made.wait_exists();

    parent.set("/spec/children", applying(&["a"]));
    t.host.start();

    parent.wait_ready();
    assert!(!made.exists());
}

#[test]
fn a_kind_that_a_newer_module_no_longer_declares_is_still_pruned() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "manages": [service_accounts()] }));
    let variants = json!({ "newer": { "children": applying(&["a"]) } });
    let children = ["slow", "stuck"].map(|name| json!({ "apply": service_account(name) }));
    let parent = t.script("p", json!({ "children": children, "variants": variants }));
    parent.wait_ready();
    let deleting = |name| move |request: &Request| request.verb == "delete" && request.name == name;
    let _hiccup = t.proxy().inject_once(deleting("slow"), Fault::Answer(500));
    let refusal = t.proxy().inject(deleting("stuck"), Fault::Answer(403));
    let install = || t.scripted(json!({ "variant": "newer" })).args(["--immediate"]);

    let warning = install().output().stderr;
    assert_mentions(&warning, &["1 of its children", "stuck", "--grant manage:serviceaccounts`"]);
    assert!(!t.object("v1", "ServiceAccount", "slow").exists());
    t.host.kill();
    drop(refusal);
    t.host.start();
    install().args(["--grant", "manage:serviceaccounts"]).ok();

    t.object("v1", "ServiceAccount", "stuck").wait_gone();
    parent.wait_ready();
}

#[test]
fn a_finalizer_is_added_only_when_needed_and_still_comes_off_after_a_swap_to_a_module_with_no_finalize_hook() {
    let t = Test::start();
    let install = |config| t.scripted(config).args(["--immediate"]).ok();
    install(json!({}));
    let parent = t.script("p", json!({ "children": applying(&["a"]), "finalize": { "wait": { "reason": "Never" } } }));
    assert_eq!(parent.wait_ready()["metadata"]["finalizers"], Value::Null);
    install(json!({ "finalize": true, "version": "2.0.0" }));
    parent.wait_for("/metadata/finalizers", finalizer(&t));

    install(json!({ "version": "3.0.0" }));
    parent.delete();

    parent.wait_gone();
    t.config_map("a").wait_gone();
}

#[test]
fn a_deleted_plugin_stays_until_its_parents_are_released_even_across_a_crash() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "finalize": true }));
    let parent = t.script("p", json!({ "children": applying(&["a"]) }));
    parent.wait_ready();
    let outage = t.proxy().inject(on("patch", "scripts"), Fault::Answer(500));

    t.plugin().delete();
    outage.wait_hits(2);
    t.host.kill();
    assert!(t.plugin().exists());
    assert_eq!(parent.at("/metadata/finalizers"), finalizer(&t));
    drop(outage);
    t.host.start();

    t.plugin().wait_gone();
    assert!(t.config_map("a").exists());
    parent.delete();
    assert!(!parent.exists());
}

#[test]
fn a_namespace_goes_with_its_parent_and_the_hooks_input_and_clean_up_needs_no_hook() {
    let t = Test::start();
    t.install_scripted(json!({ "crossNamespace": true }));
    let (child, object) = abroad(&t);
    let input = t.apply(config_map("input", "1"));
    // With its input gone, the hook returns a child that has no name.
    let reads = json!({ "name": { "from": { "get": core_ref("ConfigMap", "input") }, "pick": "/data/value" } });
    let parent = t.script("p", json!({ "reads": reads, "children": [child, { "apply": config_map("$name", "1") }] }));
    parent.wait_ready();
    input.delete();
    parent.wait_problem("InvalidResult");

    let namespace = t.object("v1", "Namespace", &t.name);
    namespace.delete();

    parent.wait_gone();
    assert!(!object.exists());
    namespace.wait_gone();
}

#[test]
fn a_child_that_finalize_makes_is_removed_even_if_the_wait_for_it_ends_at_once() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "finalize": true, "crossNamespace": true }));
    // It has no owner reference, so the garbage collector would never remove it.
    let (child, object) = abroad(&t);
    let reads = json!({ "made": { "from": { "child": {
        "apiVersion": "v1", "kind": "ConfigMap", "namespace": child["apply"]["metadata"]["namespace"], "name": "abroad",
    } }, "pick": "/name" } });
    let finalize = json!({ "reads": reads, "children": [child], "wait": { "reason": "Making" }, "until": "made" });
    let parent = t.script("p", json!({ "finalize": finalize }));
    parent.wait_ready();

    parent.delete();

    parent.wait_gone();
    assert!(!object.exists());
    let requests = t.proxy().requests().into_iter().filter(|request| request.resource == "configmaps");
    let writes: Vec<_> =
        requests.map(|request| request.verb).filter(|verb| verb == "patch" || verb == "delete").collect();
    assert_eq!(writes, ["patch", "delete"]);
}

#[test]
fn a_request_to_orphan_stops_a_clean_up_that_the_host_has_decided_on() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "finalize": true }));
    let parent = t.script("p", json!({ "children": applying(&["a", "b"]) }));
    parent.wait_ready();
    let last_look = t.proxy().inject(|request| request.verb == "get" && request.resource == "scripts", Fault::Hold);
    parent.delete();
    last_look.wait_hit();

    t.rehook(&["orphan", &t.name, "Script/p", "-n", &t.name]).ok();
    drop(last_look);
    parent.wait_gone();
    assert!(t.proxy().requests().iter().all(|request| request.verb != "delete"));
    assert!(t.config_map("a").exists() && t.config_map("b").exists());
}

#[test]
fn a_clean_up_that_lacks_its_hook_its_rights_or_its_module_says_so_and_the_way_out_keeps_the_children() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "finalize": true }));
    let parent_of = |name: &str, finalize: Value| {
        let parent = t.script(name, json!({ "children": applying(&[name]), "finalize": finalize }));
        parent.wait_ready();
        parent
    };
    let trapping = parent_of("trapping", json!({ "misbehave": "panic" }));
    let [forbidden, unwatched, unloaded] =
        ["forbidden", "unwatched", "unloaded"].map(|name| parent_of(name, json!({})));
    t.wait_for_the_garbage_collector();
    let refusal = t.rehook(&["orphan", &t.name, "Script/trapping", "-n", &t.name]).fails();
    assert_mentions(&refusal, &["not being deleted", "--cascade=orphan"]);
    assert_mentions(&t.rehook(&["orphan", &t.name, "Pod/trapping"]).fails(), &["does not serve", "Script"]);
    assert_mentions(&t.rehook(&["orphan", &t.name, "scripts/typo", "-n", &t.name]).fails(), &["there is no", "typo"]);
    let orphans = |parent: &Object, message: &str| {
        take_the_way_out(
            &t,
            &message.replace("KIND/NAME -n NAMESPACE", &format!("Script/{} -n {}", parent.name, t.name)),
        );
        parent.wait_gone();
        assert_eq!(t.config_map(&parent.name).at("/metadata/ownerReferences"), Value::Null);
    };
    let plugin_problem = |reason: &str| {
        eventually(&format!("the Plugin reports {reason}"), || {
            let ready = t.plugin().condition("Ready");
            ensure(ready["reason"] == reason, &ready).map(|()| ready["message"].as_str().unwrap().to_owned())
        })
    };

    trapping.delete();
    orphans(&trapping, &trapping.wait_problem("HookTrapped"));

    let role = t.role();
    let mut rules: Vec<Value> = serde_json::from_value(role.at("/rules")).unwrap();
    rules.retain(|rule| rule["resources"] != json!(["configmaps"]));
    role.set("/rules", json!(rules));
    let account = format!("--as={}", rehook_core::names::account_user(&t.name));
    let wait_denied = |verb: &str, resource: &str| {
        let is_denied = || t.kubectl(&["auth", "can-i", verb, resource, &account]).output().stdout.starts_with("no");
        eventually("the right is gone", || ensure(is_denied(), "it is not"));
    };
    wait_denied("delete", "configmaps");
    forbidden.delete();
    orphans(&forbidden, &forbidden.wait_problem("NotGranted"));

    // With no right to the parent either, only the Plugin can tell.
    role.delete();
    wait_denied("watch", &format!("scripts.{}", t.group()));
    t.proxy().cut_watches(on("watch", "scripts"));
    unwatched.delete();
    orphans(&unwatched, &plugin_problem("NotGranted"));

    t.host.kill();
    let digest = t.plugin().at("/status/activeDigest");
    let module = std::fs::read(modules::path("scripted")).unwrap();
    assert_eq!(digest, modules::digest(&module));
    for piece in rehook_controller::stored::pieces(&t.name, &module).unwrap() {
        Object::of(&piece, "").delete();
    }
    t.host.start();
    unloaded.delete();
    orphans(&unloaded, &plugin_problem("ModuleUnavailable"));
}

#[test]
fn an_orphaning_delete_is_honoured_even_if_the_garbage_collector_is_done_before_the_host_looks() {
    let t = Test::behind_proxy(&[]);
    t.install_scripted(json!({ "crossNamespace": true }));
    let (child, object) = abroad(&t);
    let parent = t.script("p", json!({ "children": [child] }));
    parent.wait_ready();
    t.wait_for_the_garbage_collector();
    // Its pass is held up, so the host next looks at the parent when the collector's mark has come and gone.
    let held = t.proxy().inject(on("patch", "configmaps"), Fault::Hold);
    parent.set("/spec/children/0/apply/data/value", json!("2"));
    held.wait_hit();

    t.kubectl(&["delete", &format!("scripts.{}", t.group()), "p", "--cascade=orphan", "--wait=false"]).ok();
    parent.wait_for("/metadata/finalizers", finalizer(&t));
    t.script("later", json!({})).wait_ready();
    drop(held);

    parent.wait_gone();
    assert!(object.exists());
}
