//! `rehook adopt`, after an orphaning delete and after a restore from backup.

use rehook_tests::*;

pub fn adopt(t: &Test, args: &[&str]) -> Run {
    t.rehook(&["adopt", "-n", &t.name, "--plugin", &t.name]).args(args)
}

fn owner_uids(object: &Object) -> Vec<Value> {
    object.at("/metadata/ownerReferences").as_array().into_iter().flatten().map(|owner| owner["uid"].clone()).collect()
}

fn holding(name: &str, data: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": data })
}

/// What a restore does with `managedFields`.
#[derive(Clone, Copy)]
pub enum Managers {
    /// As `kubectl get -o yaml | kubectl create`: the tool owns every field.
    Rewritten,
    /// Put back after the creation, as Velero does.
    Kept,
    Lost,
}

/// Creates an object from its backup, with a new UID and without owner references.
pub fn restore(t: &Test, saved: &Value, managers: Managers) -> Object {
    let mut manifest = saved.clone();
    let kept = ["name", "namespace", "labels", "annotations", "finalizers"];
    manifest["metadata"].as_object_mut().unwrap().retain(|key, _| kept.contains(&key.as_str()));
    t.kubectl(&["create", "-f", "-"]).stdin(&manifest.to_string()).ok();
    let object = Object::of(&manifest, &t.name);
    match managers {
        Managers::Rewritten => {}
        Managers::Kept => drop(object.set("/metadata/managedFields", saved["metadata"]["managedFields"].clone())),
        Managers::Lost => drop(object.set("/metadata/managedFields", json!([{}]))),
    }
    object
}

/// Backs the objects up, and destroys them while the host is down.
pub fn lose(t: &Test, objects: &[&Object]) -> Vec<Value> {
    t.host.stop();
    let saved = objects.iter().map(|object| object.get()).collect();
    for object in objects {
        let release = json!({ "metadata": { "finalizers": null } });
        cluster().admin.send("PATCH", &object.path(), "application/merge-patch+json", &release);
        cluster().admin.send("DELETE", &object.path(), "application/json", &Value::Null);
        object.wait_gone();
    }
    saved
}

fn workload(containers: &[&str]) -> Value {
    let containers: Vec<_> = containers.iter().map(|name| json!({ "name": name, "image": "app.example/a" })).collect();
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "web" },
        "spec": {
            "replicas": 1, "selector": { "matchLabels": { "app": "web" } },
            "template": { "metadata": { "labels": { "app": "web" } }, "spec": { "containers": containers } },
        },
    })
}

/// Every sort of child. The lesser form drops a field of each that has one to drop, and the child `pruned`.
fn family(whole: bool) -> Value {
    let data = if whole { json!({ "value": "1", "dropped": "1" }) } else { json!({ "value": "1" }) };
    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login" } });
    let mut children = vec![
        json!({ "apply": holding("plain", data.clone()) }),
        json!({ "apply": holding("dependent", data.clone()), "ownedBy": core_ref("ConfigMap", "plain") }),
        json!({ "apply": holding("retained", data), "disposal": "retain" }),
        json!({ "apply": config_map("shared", "1"), "share": true }),
        json!({ "contribute": holding("theirs", json!({ "given": "1" })) }),
        json!({ "apply": secret, "passwords": { "password": 24 } }),
        json!({ "apply": workload(if whole { &["app", "sidecar"] } else { &["app"] }), "readyWhen": "applied" }),
    ];
    children.extend(whole.then(|| json!({ "apply": config_map("pruned", "1") })));
    json!({ "children": children })
}

fn a_restored_namespace_works_as_before(managers: Managers) {
    let t = Test::start();
    let kinds =
        [("v1", "ConfigMap", "configmaps"), ("v1", "Secret", "secrets"), ("apps/v1", "Deployment", "deployments")];
    t.install_scripted(json!({ "manages": kinds.map(|(api, name, plural)| kind(api, name, plural)) }));
    t.apply(config_map("theirs", "0"));
    let parent = t.script("p", family(true));
    let sharer = t.script("q", json!({ "children": [{ "apply": config_map("shared", "1"), "share": true }] }));
    parent.wait_ready();
    sharer.wait_ready();
    let [plain, dependent, retained, shared, theirs, pruned] =
        ["plain", "dependent", "retained", "shared", "theirs", "pruned"].map(|name| t.config_map(name));
    let (login, web) = (t.object("v1", "Secret", "login"), t.deployment("web"));
    plain.patch(json!({ "data": { "added": "by someone else" } }));
    let (password, template) = (login.at("/data"), web.at("/spec/template"));

    let children = [&plain, &dependent, &retained, &shared, &theirs, &pruned, &login, &web];
    for saved in lose(&t, &[&children[..], &[&parent, &sharer]].concat()) {
        restore(&t, &saved, managers);
    }
    let uids = children.map(Object::uid);
    t.host.start();
    assert_mentions(&parent.wait_problem("OwnedByOther"), &[&format!("`rehook adopt script/p -n {}`", t.name)]);

    adopt(&t, &["--yes"]).ok();
    parent.wait_ready();
    sharer.wait_ready();
    t.pass(&parent);
    assert_eq!(children.map(Object::uid), uids);
    assert_eq!((login.at("/data"), web.at("/spec/template")), (password, template));
    assert_eq!([&plain, &dependent, &retained].map(owner_uids), [vec![parent.uid()], vec![plain.uid()], vec![]]);
    assert_eq!(owner_uids(&shared).len(), 2);
    assert_mentions(&adopt(&t, &["--yes"]).ok(), &["Nothing to adopt"]);
    assert_eq!(t.writes_during(|| t.pass(&parent)), NO_WRITES);

    plain.patch(json!({ "data": { "value": "drifted" } }));
    plain.wait_for("/data/value", "1");
    parent.set("/spec", family(false));
    parent.wait_ready();
    assert_eq!(plain.at("/data"), json!({ "value": "1", "added": "by someone else" }));
    assert_eq!([dependent.at("/data"), retained.at("/data")], [json!({ "value": "1" }), json!({ "value": "1" })]);
    assert_eq!(web.at("/spec/template/spec/containers/1"), Value::Null);
    pruned.wait_gone();

    parent.delete();
    parent.wait_gone();
    assert_eq!([&plain, &dependent, &login, &web].map(Object::exists), [false; 4]);
    assert_eq!((retained.uid(), owner_uids(&shared)), (uids[2].clone(), vec![sharer.uid()]));
    assert_eq!((theirs.at("/data"), theirs.at("/metadata/annotations")), (json!({ "value": "0" }), Value::Null));
}

#[test]
fn a_namespace_restored_by_kubectl_works_as_before() {
    a_restored_namespace_works_as_before(Managers::Rewritten);
}

#[test]
fn a_namespace_restored_with_its_field_managers_works_as_before() {
    a_restored_namespace_works_as_before(Managers::Kept);
}

#[test]
fn a_namespace_restored_without_field_managers_works_as_before() {
    a_restored_namespace_works_as_before(Managers::Lost);
}

#[test]
fn an_orphaned_workload_is_taken_back_with_its_pods_and_the_collector_then_deletes_it() {
    let t = Test::start();
    t.install_scripted(
        json!({ "manages": [kind("apps/v1", "Deployment", "deployments"), kind("v1", "ConfigMap", "configmaps")] }),
    );
    let spec = json!({ "children": [{ "apply": workload(&["app"]) }, { "apply": config_map("settings", "1") }] });
    let parent = t.script("p", spec.clone());
    parent.wait_ready();
    let (web, settings) = (t.deployment("web"), t.config_map("settings"));

    // A backup that keeps its owner references is collected. That also shows that the collector knows the new kind.
    let mut stale = config_map("stale", "1");
    stale["metadata"]["ownerReferences"] = settings.at("/metadata/ownerReferences");
    stale["metadata"]["ownerReferences"][0]["uid"] = json!("00000000-0000-0000-0000-000000000000");
    t.apply(stale).wait_gone();
    let probe = t.script("probe", json!({ "children": [{ "apply": config_map("probe", "1") }] }));
    probe.wait_ready();
    probe.delete();
    t.config_map("probe").wait_gone();

    let uids = || {
        let all =
            [("apps/v1", "Deployment"), ("apps/v1", "ReplicaSet"), ("v1", "Pod")].map(|(api, kind)| t.list(api, kind));
        all.concat().iter().map(|object| object["metadata"]["uid"].clone()).collect::<Vec<_>>()
    };
    let before = uids();
    assert_eq!(before.len(), 3);
    t.kubectl(&["delete", &format!("scripts.{}", t.group()), "p", "--cascade=orphan", "--wait=false"]).ok();
    parent.wait_gone();
    t.script("p", spec);
    assert_mentions(&parent.wait_problem("OwnedByOther"), &["rehook adopt script/p"]);

    let (target, orphaned) = (format!("scripts.{}/p", t.group()), settings.get());
    assert_mentions(&adopt(&t, &[&target, "--dry-run"]).ok(), &["adopt Deployment", "adopt ConfigMap"]);
    assert_mentions(&adopt(&t, &[&target]).fails(), &["--yes"]);
    assert_eq!(settings.get(), orphaned);
    assert_mentions(&adopt(&t, &[&target, "--yes"]).ok(), &["Adopted 2 of 2"]);
    parent.wait_ready();
    assert_eq!((uids(), settings.uid()), (before, orphaned["metadata"]["uid"].clone()));

    parent.delete();
    web.wait_gone();
    settings.wait_gone();
}

#[test]
fn a_copy_and_a_child_that_has_found_another_holder_are_left_alone() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let names = ["taken", "controlled", "free"];
    let parent = t.script("p", json!({ "children": names.map(|name| json!({ "apply": config_map(name, "1") })) }));
    parent.wait_ready();
    let [taken, controlled, free] = names.map(|name| t.config_map(name));
    let mut saved = lose(&t, &[&free, &taken, &controlled, &parent]);
    saved.push(saved[0].clone());
    saved[4]["metadata"]["name"] = json!("copy");
    saved.iter().for_each(|saved| drop(restore(&t, saved, Managers::Rewritten)));
    let boss = t.apply(config_map("boss", "0"));
    let owner =
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "boss", "uid": boss.uid(), "controller": true });
    controlled.set("/metadata/ownerReferences", json!([owner]));
    t.host.start();
    t.script("other", json!({ "children": [{ "apply": config_map("taken", "2"), "adopt": true }] })).wait_ready();
    let left = [taken, controlled, t.config_map("copy")];
    let before = left.each_ref().map(Object::get);

    let said = t.rehook(&["adopt", &format!("script.{}/p", t.group()), "-n", &t.name, "--yes"]).ok();
    assert_mentions(&said, &["other has a claim", "owned by ConfigMap boss", "a copy of a child", "Adopted 1 of 1"]);
    assert_eq!((left.each_ref().map(Object::get), owner_uids(&free)), (before, vec![parent.uid()]));

    assert_mentions(&adopt(&t, &["widgets.nowhere.example/p"]).fails(), &["no plugin serves"]);
    assert_mentions(&adopt(&t, &[&format!("scripts.{}/absent", t.group())]).fails(), &["there is no", "absent"]);
    assert_mentions(&adopt(&t, &["p"]).fails(), &["KIND/NAME"]);
}

#[test]
fn a_cluster_scoped_parent_adopts_with_no_host_running_and_prunes_what_it_no_longer_wants() {
    let t = Test::start();
    t.install_scripted(json!({ "clusterScoped": true }));
    let wanting = |names: &[&str]| {
        let child = |name: &&str| {
            let mut manifest = config_map(name, "1");
            manifest["metadata"]["namespace"] = json!(t.name);
            json!({ "apply": manifest })
        };
        json!({ "children": names.iter().map(child).collect::<Value>() })
    };
    let parent = t.script("p", wanting(&["kept", "unwanted"]));
    parent.wait_ready();
    let (kept, unwanted) = (t.config_map("kept"), t.config_map("unwanted"));
    for saved in &lose(&t, &[&kept, &unwanted, &parent])[..2] {
        restore(&t, saved, Managers::Rewritten);
    }
    t.script("p", wanting(&["kept"]));
    let uid = kept.uid();

    assert_mentions(&adopt(&t, &["--yes"]).fails(), &["there is no parent in the namespace"]);
    let plan: Value = serde_json::from_str(&adopt(&t, &["-A", "--yes", "-o", "json"]).ok()).unwrap();
    assert_eq!(plan["plan"][0]["child"], format!("/ConfigMap/{}/kept", t.name));
    t.host.start();
    parent.wait_ready();
    assert_eq!((kept.uid(), owner_uids(&kept), unwanted.exists()), (uid, vec![parent.uid()], false));
}
