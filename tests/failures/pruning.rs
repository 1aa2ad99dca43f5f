//! Results, names and owners that have cost other controllers their users' objects.

use rehook_tests::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn named(api_version: &str, kind: &str, name: &str) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name } })
}

/// Returns once the garbage collector has dealt with an object that was made after this call began.
fn await_the_collector(t: &Test) {
    let mut bait = config_map("bait", "1");
    bait["metadata"]["ownerReferences"] =
        json!([{ "apiVersion": "v1", "kind": "ConfigMap", "name": "none", "uid": "0" }]);
    t.apply(bait).wait_gone();
}

#[test]
fn children_outlive_a_trap_an_empty_result_a_wait_and_an_echo_and_only_a_complete_result_prunes() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let children = ["a", "b", "c"].map(|name| json!({ "apply": config_map(name, "1") }));
    let parent = t.script("p", json!({ "children": children }));
    parent.wait_ready();
    let keep = |name| json!({ "keep": core_ref("ConfigMap", name) });
    let observed = json!({ "it": { "from": { "child": core_ref("ConfigMap", "a") }, "pick": "/object" } });

    let writes = t.writes_during(|| {
        for (spec, reason, word) in [
            (json!({ "misbehave": "panic" }), "HookTrapped", "panic"),
            (json!({}), "InvalidResult", "allow-empty"),
            (json!({ "wait": { "reason": "NotYet", "message": "soon" } }), "NotYet", "soon"),
            (
                json!({ "reads": observed, "hideAnswers": true, "children": [{ "apply": "$it" }] }),
                "InvalidResult",
                "`keep`",
            ),
        ] {
            parent.set("/spec", spec);
            assert_mentions(&parent.wait_problem(reason), &[word]);
        }
        parent.set("/spec", json!({ "children": [keep("a"), keep("b"), keep("c")] }));
        parent.wait_ready();
        parent.set("/spec", json!({ "children": [keep("a"), keep("b")] }));
        parent.wait_ready();
    });

    assert_eq!(writes.iter().filter(|write| write.contains("configmaps")).collect::<Vec<_>>(), ["delete configmaps c"]);
}

#[test]
fn an_echoed_child_is_stripped_of_what_the_server_set_and_so_costs_no_write() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({ "children": [{ "apply": config_map("a", "1"), "disposal": "retain" }] }));
    parent.wait_ready();
    let before = t.config_map("a").get();

    let observed = json!({ "it": { "from": { "child": core_ref("ConfigMap", "a") }, "pick": "/object" } });
    parent.set("/spec", json!({ "reads": observed, "children": [{ "apply": "$it", "disposal": "retain" }] }));

    assert_eq!(parent.wait_ready()["status"]["answers"]["it"]["metadata"]["uid"], before["metadata"]["uid"]);
    t.pass(&parent);
    assert_eq!(t.config_map("a").get(), before);
}

/// Moves a child from one manifest to another that names the same stored object.
fn assert_survives_the_move(t: &Test, from: &Value, to: &Value) {
    let parent = t.script("p", json!({ "children": [{ "apply": from }] }));
    parent.wait_ready();
    let child = Object::of(to, &t.name);
    let uid = child.uid();

    let writes = t.writes_during(|| {
        parent.set("/spec/children/0/apply", to.clone());
        parent.wait_ready();
        t.pass(&parent);
    });
    assert!(writes.iter().all(|write| write.starts_with("patch")), "{writes:?}");
    let writes = t.writes_during(|| {
        t.host.restart();
        t.pass(&parent);
    });
    assert_eq!((child.uid(), writes), (uid, Vec::new()));

    parent.set("/spec", json!({ "allowEmpty": true }));
    child.wait_gone();
}

#[test]
fn a_child_that_moves_to_another_version_is_the_same_child() {
    let t = Test::start();
    let (group, mut crd) = (t.group(), widget_crd(&t.group()));
    let mut beta = crd["spec"]["versions"][0].clone();
    (beta["name"], beta["storage"]) = (json!("v1beta1"), json!(false));
    crd["spec"]["versions"].as_array_mut().unwrap().push(beta);
    let [old, new] = ["v1beta1", "v1"].map(|version| format!("{group}/{version}"));
    t.install_scripted(json!({ "manifests": [crd], "manages": [kind(&old, "Widget", "widgets")] }));
    assert_survives_the_move(&t, &named(&old, "Widget", "w"), &named(&new, "Widget", "w"));
}

#[test]
fn a_child_that_moves_to_another_group_that_serves_the_same_object_is_not_pruned() {
    let t = Test::start();
    t.install_scripted(
        json!({ "manages": [kind("v1", "Event", "events"), kind("events.k8s.io/v1", "Event", "events")] }),
    );
    let event = |api_version, [subject, reporter]: [&str; 2]| {
        json!({
            "apiVersion": api_version, "kind": "Event", "metadata": { "name": "e" },
            "eventTime": "2020-01-01T00:00:00.000000Z", "action": "Test", "reason": "Test", "type": "Normal",
            "reportingInstance": "test", reporter: "rehook.dev/test",
            subject: { "kind": "Pod", "namespace": t.name, "name": "none" },
        })
    };
    let old = event("v1", ["involvedObject", "reportingComponent"]);
    assert_survives_the_move(&t, &old, &event("events.k8s.io/v1", ["regarding", "reportingController"]));
}

#[test]
fn a_namespace_on_a_cluster_scoped_child_makes_no_other_child_of_it() {
    let t = Test::start();
    t.install_scripted(json!({ "crossNamespace": true, "manages": [kind(RBAC, "ClusterRole", "clusterroles")] }));
    let plain = named(RBAC, "ClusterRole", &t.name);
    let mut placed = plain.clone();
    placed["metadata"]["namespace"] = json!("anywhere");
    assert_survives_the_move(&t, &plain, &placed);
}

#[test]
fn of_parents_that_race_for_a_name_one_wins_and_deleting_the_losers_takes_nothing() {
    let t = Test::start();
    t.install_scripted(json!({}));
    t.host.stop();
    let wanting = |parent, name| t.script(parent, json!({ "children": [{ "apply": config_map(name, parent) }] }));
    let by_hand = t.apply(config_map("by-hand", "theirs"));
    let (mut rivals, third) = (vec![wanting("one", "wanted"), wanting("two", "wanted")], wanting("three", "by-hand"));
    let untouched = by_hand.get();
    t.host.start();

    let won = t.config_map("wanted").wait_exists();
    let winner = rivals.remove(usize::from(won["data"]["value"] == "two"));
    winner.wait_ready();
    assert_mentions(&rivals[0].wait_problem("OwnedByOther"), &[&winner.to_string()]);
    assert_mentions(&third.wait_problem("OwnedByOther"), &["by-hand", "did not make it"]);
    for loser in [&rivals[0], &third] {
        loser.delete();
        loser.wait_gone();
    }
    await_the_collector(&t);
    t.pass(&winner);

    assert_eq!((t.config_map("wanted").get(), by_hand.get()), (won, untouched));
}

#[test]
fn namespaces_crds_and_volume_claims_have_no_owner_and_outlive_pruning_and_their_parent() {
    let t = Test::start();
    let manages = [
        kind("v1", "Namespace", "namespaces"),
        kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"),
        kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
    ];
    t.install_scripted(json!({ "clusterScoped": true, "manages": manages }));
    let mut claim = named("v1", "PersistentVolumeClaim", "data");
    claim["metadata"]["namespace"] = json!(t.name);
    claim["spec"] = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
    let manifests = [named("v1", "Namespace", &format!("{}-kept", t.name)), widget_crd(&t.group()), claim];
    let objects = manifests.each_ref().map(|manifest| Object::of(manifest, ""));
    let wanting = json!({ "children": manifests.map(|it| json!({ "apply": it, "readyWhen": "applied" })) });
    let parent = t.script("p", wanting.clone());
    parent.wait_ready();
    let expected = objects.each_ref().map(|object| json!([object.uid(), null, null]));
    let state = || {
        let of = |metadata: Value| json!([metadata["uid"], metadata["ownerReferences"], metadata["deletionTimestamp"]]);
        objects.each_ref().map(|object| of(object.at("/metadata")))
    };
    assert_eq!(state(), expected);

    for spec in [json!({ "allowEmpty": true }), wanting] {
        parent.set("/spec", spec);
        parent.wait_ready();
        assert_eq!(state(), expected);
    }
    parent.delete();
    parent.wait_gone();
    await_the_collector(&t);
    assert_eq!(state(), expected);
}

#[test]
fn children_that_a_parent_cannot_own_are_refused_or_else_tracked_with_no_owner_reference() {
    let t = Test::start();
    let elsewhere = t.apply(named("v1", "Namespace", &format!("{}-other", t.name)));
    let manages = [kind("v1", "ConfigMap", "configmaps"), kind(RBAC, "ClusterRole", "clusterroles")];
    t.install_scripted(json!({ "manages": manages }));
    let mut far = config_map("far", "1");
    far["metadata"]["namespace"] = json!(elsewhere.name);
    let manifests = [far, named(RBAC, "ClusterRole", &t.name)];
    let objects = manifests.each_ref().map(|manifest| Object::of(manifest, ""));
    let parent = t.script("p", json!({}));
    for (manifest, object) in manifests.iter().zip(&objects) {
        parent.set("/spec", json!({ "children": [{ "apply": manifest }] }));
        assert_mentions(&parent.wait_problem("NotGranted"), &[&object.to_string()]);
        assert!(!object.exists());
    }

    t.install_scripted(json!({ "manages": manages, "crossNamespace": true }));
    parent.set("/spec", json!({ "children": manifests.map(|manifest| json!({ "apply": manifest })) }));
    assert!(parent.wait_ready()["metadata"]["finalizers"].is_array());
    let made = objects.each_ref().map(Object::get);
    assert!(made.iter().all(|child| child["metadata"]["ownerReferences"].is_null()), "{made:?}");
    await_the_collector(&t);
    assert_eq!(objects.each_ref().map(Object::get), made);

    t.host.kill();
    parent.delete();
    t.host.start();
    parent.wait_gone();
    assert!(!objects.iter().any(Object::exists));
}
