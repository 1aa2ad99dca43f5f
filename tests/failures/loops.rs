//! Writes that would go on for ever, with nothing failing.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use rehook_tests::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn edit_as(manager: &str, object: &Object, patch: &Value) {
    let path = format!("{}?fieldManager={manager}", object.path());
    cluster().admin.send("PATCH", &path, "application/merge-patch+json", patch);
}

/// Has a rival do the same over and over, for as long as `meanwhile` runs.
fn with_rival<T>(undo: impl Fn() + Sync, meanwhile: impl FnOnce() -> T) -> T {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let stopped = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !stopped.load(Ordering::Relaxed) {
                undo();
                thread::sleep(std::time::Duration::from_millis(20));
            }
        });
        let _stop = Stop(&stopped);
        meanwhile()
    })
}

fn reasons_since(parent: &Object, version: &Value) -> Vec<String> {
    let reason = |state: &Value| {
        let synced = state["status"]["conditions"].as_array()?.iter().find(|it| it["type"] == "Synced")?;
        synced["reason"].as_str().map(str::to_owned)
    };
    let mut reasons: Vec<String> = parent.history_since(version).iter().filter_map(reason).collect();
    reasons.dedup();
    reasons
}

#[test]
fn a_pod_that_the_server_rewrites_is_created_once_and_never_replaced() {
    let t = Test::start();
    t.install_scripted(json!({ "manages": [kind("v1", "Pod", "pods")] }));
    let container =
        json!({ "name": "c", "image": "manual", "args": null, "resources": { "limits": { "cpu": "1000m" } } });
    let spec = json!({ "containers": [container], "tolerations": [{ "key": "ours", "operator": "Exists" }] });
    let manifest = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "a" }, "spec": spec });
    let pod = Object::of(&manifest, &t.name);

    let writes = t.writes_during(|| {
        let child = json!({ "apply": manifest.to_string(), "recreate": true, "readyWhen": "applied" });
        let parent = t.script("p", json!({ "children": [child] }));
        parent.wait_ready();
        let uid = pod.uid();
        (0..5).for_each(|_| t.pass(&parent));
        t.host.restart();
        t.pass(&parent);
        assert_eq!(pod.uid(), uid);
    });

    assert_eq!(writes, ["patch pods a", "patch scripts/status p"]);
    assert_eq!(pod.at("/spec/containers/0/resources/limits/cpu"), "1");
    assert!(pod.at("/spec/tolerations/1").is_object(), "the server added tolerations");
}

#[test]
fn an_empty_list_that_is_not_stored_is_applied_once_and_the_echo_starts_no_pass() {
    let t = Test::start();
    let bind = json!({ "apiGroups": ["rbac.authorization.k8s.io"], "resources": ["clusterroles"], "verbs": ["bind"],
        "names": [t.name] });
    let manages = [kind(RBAC, "ClusterRoleBinding", "clusterrolebindings")];
    t.install_scripted(json!({ "clusterScoped": true, "manages": manages, "rules": [bind] }));
    let manifest = json!({
        "apiVersion": RBAC, "kind": "ClusterRoleBinding", "metadata": { "name": t.name }, "subjects": [],
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": t.name },
    });
    let binding = Object::of(&manifest, "");
    let parent = t.script("p", json!({ "children": [{ "apply": manifest }] }));
    parent.wait_ready();
    assert_eq!((binding.at("/subjects"), binding.at("/metadata/ownerReferences/0/uid")), (Value::Null, parent.uid()));
    assert_silent_at_rest_and_on_restart(&t, &parent);

    // This parent's changes come down the same two watches, after any echo of the other's.
    let mut manifest = manifest.clone();
    manifest["metadata"] = json!({ "name": format!("{}-2", t.name), "labels": { "a": "1" } });
    let second = t.script("second", json!({ "children": [{ "apply": manifest }] }));
    second.wait_ready();
    t.host.wait_passes(&second, 1);
    let passes = t.host.passes(&parent);
    binding.patch(json!({ "metadata": { "labels": { "seen": "1" } } }));
    t.host.wait_passes(&parent, passes + 1);
    t.pass(&parent);
    assert_eq!(t.host.passes(&second), 1);
}

#[test]
fn an_echo_that_outruns_the_reply_starts_no_pass_but_a_change_right_behind_it_does() {
    let t = Test::behind_proxy(&[]);
    let barrier = t.serving("barrier");
    // Its news comes down the same two watches, after all that went before.
    let catch_up = || {
        t.config_map("barrier").set("/data/value", json!("drifted"));
        t.config_map("barrier").wait_for("/data/value", "1");
        t.pass(&barrier);
    };
    let hold = |name: &'static str, resource: &'static str| {
        t.proxy().inject_once(move |it| it.is_write() && it.name == name && it.resource == resource, Fault::HoldReply)
    };
    let wanting = |name| t.script(name, json!({ "children": [{ "apply": config_map(name, "1") }] }));

    let (child_reply, status_reply) = (hold("a", "configmaps"), hold("a", "scripts/status"));
    let parent = wanting("a");
    t.config_map("a").wait_exists();
    catch_up();
    drop(child_reply);
    parent.wait_ready();
    catch_up();
    drop(status_reply);
    t.host.wait_passes(&parent, 1);
    catch_up();
    assert_eq!(t.host.passes(&parent), 1);

    let (edit, delete) = (|it: &Object| drop(it.set("/data/value", json!("drifted"))), |it: &Object| it.delete());
    for (name, undo) in [("edited", edit as fn(&Object)), ("deleted", delete)] {
        let (reply, child) = (hold(name, "configmaps"), t.config_map(name));
        wanting(name);
        child.wait_exists();
        undo(&child);
        catch_up();
        drop(reply);
        child.wait_for("/data/value", "1");
    }
}

fn managing_cluster_roles(t: &Test) {
    let escalate =
        json!({ "apiGroups": ["rbac.authorization.k8s.io"], "resources": ["clusterroles"], "verbs": ["escalate"] });
    let manages = [kind(RBAC, "ClusterRole", "clusterroles")];
    t.install_scripted(json!({ "clusterScoped": true, "manages": manages, "rules": [escalate] }));
}

fn reading_pods() -> Value {
    json!([{ "apiGroups": [""], "resources": ["pods"], "verbs": ["get"] }])
}

#[test]
fn the_rules_of_an_aggregated_role_are_never_erased() {
    let t = Test::start();
    managing_cluster_roles(&t);
    let labels = json!({ "tests.rehook.dev/into": t.name });
    let part = json!({ "name": format!("{}-part", t.name), "labels": labels });
    t.apply(json!({ "apiVersion": RBAC, "kind": "ClusterRole", "metadata": part, "rules": reading_pods() }));
    let manifest = json!({
        "apiVersion": RBAC, "kind": "ClusterRole", "metadata": { "name": t.name }, "rules": [],
        "aggregationRule": { "clusterRoleSelectors": [{ "matchLabels": labels }] },
    });
    let (parent, role) = (t.script("p", json!({ "children": [{ "apply": manifest }] })), Object::of(&manifest, ""));
    let filled = role.wait_for("/rules", reading_pods())["metadata"]["resourceVersion"].take();

    parent.set("/spec/children/0/apply/metadata/labels", json!({ "edited": "yes" }));
    parent.wait_ready();
    t.pass(&parent);

    assert_eq!(role.at("/metadata/labels/edited"), "yes");
    assert!(role.history_since(&filled).iter().all(|state| state["rules"] == reading_pods()));
}

#[test]
fn an_empty_value_is_a_claim_and_a_rival_who_fills_it_is_named() {
    let t = Test::start();
    managing_cluster_roles(&t);
    let manifest = json!({ "apiVersion": RBAC, "kind": "ClusterRole", "metadata": { "name": t.name }, "rules": [] });
    let (parent, role) = (t.script("p", json!({ "children": [{ "apply": manifest }] })), Object::of(&manifest, ""));
    parent.wait_ready();

    let fill = || edit_as("filler", &role, &json!({ "rules": reading_pods() }));
    let message = with_rival(fill, || parent.wait_problem("Contested"));

    assert_mentions(&message, &["\"filler\"", ".rules", "ClusterRole", "leave the field out"]);
    role.wait_for("/rules", Value::Null);
    parent.wait_ready();
}

#[test]
fn an_empty_selector_and_an_empty_dir_reach_the_server() {
    let t = Test::start();
    let manages = [kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"), kind("v1", "Pod", "pods")];
    t.install_scripted(json!({ "manages": manages }));
    let budget = json!({ "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": { "name": "all" },
        "spec": { "selector": {}, "minAvailable": 1 } });
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "a" },
        "spec": { "containers": [{ "name": "c", "image": "manual" }], "volumes": [{ "name": "v", "emptyDir": {} }] } });
    let children = [&budget, &pod].map(|manifest| json!({ "apply": manifest, "readyWhen": "applied" }));
    let parent = t.script("p", json!({ "children": children }));
    parent.wait_ready();
    let budget = Object::of(&budget, &t.name);
    assert_eq!(budget.at("/spec/selector"), json!({}));
    assert_eq!(Object::of(&pod, &t.name).at("/spec/volumes/0/emptyDir"), json!({}));

    budget.set("/spec/selector", json!({ "matchLabels": { "only": "some" } }));
    budget.wait_for("/spec/selector", json!({}));
}

#[test]
fn a_fight_is_slowed_names_the_field_and_the_rival_holds_up_no_other_work_and_ends_right() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let fought = json!({ "apply": config_map("a", "1") });
    let parent = t.script("p", json!({ "children": [fought, { "apply": config_map("old", "1") }] }));
    parent.wait_ready();
    let child = t.config_map("a");

    let undo = || edit_as("rival-operator", &child, &json!({ "data": { "value": "theirs" } }));
    with_rival(undo, || {
        assert_mentions(&parent.wait_problem("Contested"), &["\"rival-operator\"", ".data.value", &child.to_string()]);
        let passes = t.host.passes(&parent);
        let writes = t.writes_during(|| (0..10).for_each(|_| t.pass(&parent)));
        let repairs = writes.iter().filter(|write| *write == "patch configmaps a").count();
        assert!(repairs < 10, "{repairs} repairs in {} passes", t.host.passes(&parent) - passes);

        parent.set("/spec/children", json!([fought, { "apply": config_map("new", "1"), "stage": 1 }]));
        t.config_map("new").wait_exists();
        t.config_map("old").wait_gone();
    });

    child.wait_for("/data/value", "1");
    parent.wait_ready();
}

#[test]
fn a_rival_who_keeps_removing_a_field_or_deleting_a_child_is_slowed_too() {
    let t = Test::start();
    let (thinned, deleted) =
        (t.serving("a"), t.script("b", json!({ "children": [{ "apply": config_map("b", "1") }] })));
    deleted.wait_ready();

    let undo = || {
        edit_as("remover", &t.config_map("a"), &json!({ "data": { "value": null } }));
        cluster().admin.send("DELETE", &t.config_map("b").path(), "application/json", &Value::Null);
    };
    with_rival(undo, || {
        assert_mentions(&thinned.wait_problem("Contested"), &["removing .data.value", "ConfigMap"]);
        assert_mentions(&deleted.wait_problem("Contested"), &["deleting ConfigMap"]);
    });

    for parent in [thinned, deleted] {
        t.config_map(&parent.name).wait_for("/data/value", "1");
        parent.wait_ready();
    }
}

#[test]
fn a_repair_that_is_refused_time_and_again_is_no_fight() {
    let t = Test::behind_proxy(&[]);
    let parent = t.serving("a");
    let refusing = t.proxy().inject(|it| it.is_write() && it.resource == "configmaps", Fault::Answer(400));
    t.config_map("a").delete();
    while refusing.hits() < 12 {
        t.pass(&parent);
        assert_ne!(parent.condition("Synced")["reason"], "Contested");
    }
    parent.wait_problem("ChildRejected");
}

#[test]
fn a_healthy_parent_with_200_children_is_not_slowed() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let start = t.plugin().wait_ready()["metadata"]["resourceVersion"].clone();
    let parent = t.object(&format!("{}/v1", t.group()), "Script", "p");

    let writes = t.writes_during(|| {
        t.script("p", json!({ "copies": [[200, { "apply": config_map("c", "1") }]] })).wait_ready();
        // Far more repairs than one child may have at once.
        let drifted: Vec<Object> = (0..30).map(|n| t.config_map(&format!("c-{n}"))).collect();
        drifted.iter().for_each(|child| drop(child.set("/data/value", json!("drifted"))));
        drifted.iter().for_each(|child| drop(child.wait_for("/data/value", "1")));
        t.pass(&parent);
    });

    assert_eq!(writes.iter().filter(|write| write.contains("configmaps")).count(), 230);
    assert_eq!(reasons_since(&parent, &start), ["Applied"]);
}

fn counting(from: Value, pick: &str) -> Value {
    json!({ "n": { "from": from, "pick": pick, "plus": 1, "quoted": true } })
}

#[test]
fn output_that_never_settles_is_named_by_its_field_until_the_hook_is_mended() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let now = json!({ "n": { "from": "now", "quoted": true } });
    let polling = |reads: &Value, field: &str, value: Value| json!({ "reads": reads, "hideAnswers": true, "runAgainSeconds": 1, field: value });
    let own_child = json!({ "child": core_ref("ConfigMap", "fed") });
    let cases = [
        (json!({ "reads": now, "runAgainSeconds": 1 }), ".status.answers.n of the parent"),
        (json!({ "reads": counting(json!("parent"), "/status/answers/n"), "runAgainSeconds": 1 }), ".status.answers.n"),
        (
            polling(&counting(json!("parent"), "/metadata/labels/n"), "labels", json!({ "n": "$n" })),
            ".metadata.labels.n",
        ),
        (polling(&now, "annotations", json!({ "at": "$n" })), ".metadata.annotations.at"),
        (polling(&now, "children", json!([{ "apply": config_map("timed", "$n") }])), ".data.value of ConfigMap"),
        (
            json!({ "reads": counting(own_child, "/object/data/value"), "children": [{ "apply": config_map("fed", "$n") }] }),
            ".data.value of ConfigMap",
        ),
    ];
    let parents: Vec<_> =
        cases.into_iter().enumerate().map(|(n, (spec, field))| (t.script(&format!("p{n}"), spec), field)).collect();

    for (parent, field) in &parents {
        assert_mentions(&parent.wait_problem("NeverSettles"), &[field]);
        parent.set("/spec", json!({ "allowEmpty": true }));
        parent.wait_ready();
    }
}

#[test]
fn a_hook_that_wakes_itself_through_a_look_up_is_slowed_and_not_stopped() {
    let t = Test::start();
    t.install_scripted(json!({ "reads": [kind("v1", "ConfigMap", "configmaps")] }));
    let reads = counting(json!({ "get": core_ref("ConfigMap", "a") }), "/data/value");
    let parent = t.script("p", json!({ "reads": reads, "children": [{ "apply": config_map("a", "$n") }] }));
    let count = || t.config_map("a").at("/data/value").as_str().unwrap().parse::<u32>().unwrap();

    assert_mentions(&parent.wait_problem("NeverSettles"), &[".data.value of ConfigMap"]);
    let named_at = count();
    for touch in 0..50 {
        parent.patch(json!({ "metadata": { "annotations": { "touch": touch.to_string() } } }));
    }
    eventually("the hook has run again", || ensure(count() > named_at, named_at));

    // Each pause is twice the last, so this many would take minutes.
    assert!(count() < named_at + 12, "from {named_at} to {}", count());
}

#[test]
fn a_hook_that_only_follows_rapid_changes_is_never_called_restless() {
    let t = Test::start();
    t.install_scripted(json!({ "reads": [kind("v1", "ConfigMap", "configmaps")] }));
    let input = t.apply(config_map("input", "0"));
    let reads = json!({
        "input": { "from": { "get": core_ref("ConfigMap", "input") }, "pick": "/data/value" },
        "label": { "from": "parent", "pick": "/metadata/labels/n", "quoted": true },
        "noted": { "from": "children", "pick": "/object/data/noted" },
    });
    let children = json!([{ "apply": config_map("a", "$input") }, { "apply": config_map("b", "$label") }]);
    let parent = t.script("p", json!({ "reads": reads, "children": children }));
    let start = parent.wait_ready()["metadata"]["resourceVersion"].clone();

    type Edit<'a> = &'a dyn Fn(&str) -> Value;
    let edits: [(Edit<'_>, &str); 4] = [
        (&|n| input.set("/data/value", json!(n)), "/status/answers/input"),
        (&|n| parent.set("/metadata/labels", json!({ "n": n })), "/status/answers/label"),
        (&|n| t.config_map("a").set("/data/noted", json!(n)), "/status/answers/noted/0"),
        (&|n| parent.set("/spec/status", json!({ "n": n })), "/status/n"),
    ];
    for (edit, shown_at) in edits {
        // First in step with the host, and then as fast as they go, so that they race its passes.
        for n in (0..60).map(|n| (n, n.to_string())) {
            edit(&n.1);
            if n.0 < 15 || n.0 == 59 {
                parent.wait_for(shown_at, n.1);
            }
        }
    }

    assert_eq!(reasons_since(&parent, &start), ["Applied"]);
}
