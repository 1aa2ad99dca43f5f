//! Objects from Helm, kubectl and another operator.

use std::{fs, path::Path};

use rehook_tests::*;

fn install(t: &Test) {
    let kinds =
        [("v1", "ConfigMap", "configmaps"), ("v1", "Secret", "secrets"), ("apps/v1", "Deployment", "deployments")];
    t.install_scripted(json!({ "manages": kinds.map(|(version, name, plural)| kind(version, name, plural)) }));
}

fn adopt(t: &Test, name: &str, flags: &[&str]) -> Run {
    t.rehook(&["adopt", &format!("scripts.{}/{name}", t.group()), "-n", &t.name]).args(flags)
}

fn deployment(app: &str, image: &str) -> Value {
    let pod = json!({ "metadata": { "labels": { "app": app } }, "spec": { "containers": [{ "name": "web", "image": image }] } });
    let spec = json!({ "selector": { "matchLabels": { "app": app } }, "template": pod });
    json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "web" }, "spec": spec })
}

fn login(data: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login" }, "stringData": data })
}

/// Gives the chart's folder.
fn chart(t: &Test) -> String {
    let about = t.file("Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    let folder = Path::new(&about).with_file_name("shop");
    fs::create_dir_all(folder.join("templates")).unwrap();
    fs::rename(about, folder.join("Chart.yaml")).unwrap();
    let mut farewell = config_map("farewell", "1");
    farewell["metadata"]["annotations"] = json!({ "helm.sh/hook": "pre-delete" });
    let random = "{{ randAlphaNum 16 }}";
    let mut objects = [
        deployment("web", "web:1"),
        login(json!({ "drawn": random, "made": random })),
        config_map("settings", "old"),
        farewell,
    ];
    objects[2]["data"]["later"] = "dropped".into();
    let mut text: String = objects.iter().map(|object| format!("---\n{object}\n")).collect();
    text += "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: twice\n  name: unwanted\n";
    fs::write(folder.join("templates/all.yaml"), text).unwrap();
    folder.display().to_string()
}

#[test]
fn a_helm_release_is_taken_over_and_uninstalled_with_no_uid_password_or_pod_changed() {
    let t = Test::start();
    install(&t);
    let run_helm = |args: &[&str]| helm(args).args(["-n", &t.name]).env("KUBECONFIG", cluster().local.kubeconfig());
    let chart = chart(&t);
    run_helm(&["install", "shop", &chart, "--wait"]).ok();
    let objects = [t.deployment("web"), t.secret("login"), t.config_map("settings"), t.config_map("unwanted")];
    let state = || {
        let pods: Vec<Value> = t.list("v1", "Pod").iter().map(|pod| pod["metadata"]["uid"].clone()).collect();
        (objects.each_ref().map(Object::uid), t.secret("login").at("/data"), pods, t.deployment("web").at("/spec"))
    };
    let before = state();
    assert_eq!(before.2.len(), 1);

    let mut settings = config_map("settings", "new");
    settings["data"]["later"] = "dropped".into();
    let spec = |settings: &Value| {
        let secret = json!({ "apply": login(json!({ "drawn": "$drawn" })), "passwords": { "made": 24 } });
        let children = json!([secret, { "apply": settings }, { "apply": deployment("web", "web:1"), "stage": 1 }]);
        json!({ "reads": { "drawn": { "from": { "random": 8 } } }, "hideAnswers": true, "children": children })
    };
    let parent = t.script("shop", spec(&settings));
    assert_mentions(&parent.wait_problem("OwnedByOther"), &["rehook adopt script/shop"]);
    assert_mentions(&t.rehook(&["adopt", "--plugin", &t.name, "-n", &t.name, "--yes"]).fails(), &["--take-over"]);

    let versions = objects.each_ref().map(Object::version);
    let explained = t.rehook(&["explain", &format!("scripts.{}/shop", t.group()), "-n", &t.name]).ok();
    assert_mentions(&explained, &["something else has made one"]);
    let plan = adopt(&t, "shop", &["--dry-run"]).ok();
    assert_mentions(
        &plan,
        &[
            "take over Deployment",
            ": old\n",
            ": new\n",
            "keeps its value \"drawn\"",
            "farewell",
            "ConfigMap unwanted is not taken",
        ],
    );
    assert!(!plan.contains("Pods of"), "{plan}");
    assert_mentions(&adopt(&t, "shop", &[]).fails(), &["no terminal"]);
    assert_eq!(objects.each_ref().map(Object::version), versions);

    adopt(&t, "shop", &["--yes"]).ok();
    parent.wait_ready();
    run_helm(&["uninstall", "shop", "--wait"]).ok();
    assert_eq!(state(), before);
    assert!(!t.config_map("farewell").exists());
    assert_eq!(t.config_map("settings").at("/data"), settings["data"]);
    assert_mentions(&adopt(&t, "shop", &["--yes"]).ok(), &["Nothing to adopt"]);
    assert_silent_at_rest_and_on_restart(&t, &parent);

    // Helm applied this field too, and the hook can drop it all the same.
    parent.set("/spec/children", spec(&config_map("settings", "new"))["children"].take());
    t.config_map("settings").wait_for("/data", config_map("settings", "new")["data"].take());
    assert_eq!(state(), before);

    // The way back.
    t.wait_for_the_garbage_collector();
    t.kubectl(&["delete", &format!("scripts.{}/shop", t.group()), "--cascade=orphan"]).ok();
    run_helm(&["install", "shop", &chart, "--take-ownership", "--force-conflicts", "--wait"]).ok();
    let after = state();
    assert_eq!((&after.0, &after.2), (&before.0, &before.2));

    // The objects have the marks of a former child, and yet Helm would delete them.
    let mut stating = spec(&settings);
    stating["children"][0]["apply"]["stringData"]["drawn"] = "another".into();
    let parent = t.script("shop", stating);
    assert_mentions(&adopt(&t, "shop", &["--yes"]).output().stdout, &["refused", "--replace-values"]);
    parent.set("/spec", spec(&settings));
    assert_mentions(&t.rehook(&["adopt", "--plugin", &t.name, "-n", &t.name, "--yes"]).fails(), &["--take-over"]);
    adopt(&t, "shop", &["--yes"]).ok();
    parent.wait_ready();
    run_helm(&["uninstall", "shop", "--wait"]).ok();
    assert_eq!(state(), after);
}

#[test]
fn a_kept_value_lasts_until_it_is_taken_off_the_list() {
    let t = Test::start();
    install(&t);
    let old = t.apply(login(json!({ "drawn": "hunter2" })));
    let (data, reads) = (old.at("/data"), json!({ "drawn": { "from": { "random": 8 } } }));
    let mut spec = json!({ "reads": reads, "hideAnswers": true, "children": [{ "apply": login(json!({ "drawn": "$drawn", "copy": "$drawn" })) }] });
    let parent = t.script("p", spec.clone());
    assert_mentions(&adopt(&t, "p", &["--yes"]).output().stdout, &["refused", "puts its own value"]);

    spec["children"][0]["apply"] = login(json!({ "drawn": "$drawn" }));
    parent.set("/spec", spec);
    adopt(&t, "p", &["--yes"]).ok();
    parent.wait_ready();
    assert_eq!(old.at("/data"), data);
    t.kubectl(&["annotate", "secret", "login", "rehook.dev/keep-values-"]).ok();
    old.wait("has the hook's value", |secret| secret["data"] != data);
}

#[test]
fn another_operators_objects_outlive_its_resource() {
    let t = Test::start();
    install(&t);
    t.wait_for_the_garbage_collector();
    let former = t.script("former", json!({}));
    let owner = json!({ "apiVersion": former.at("/apiVersion"), "kind": "Script", "name": "former", "uid": former.uid(), "controller": true });
    let owned = |mut manifest: Value| {
        manifest["metadata"]["ownerReferences"] = json!([owner]);
        t.kubectl(&["apply", "-f", "-"]).stdin(&manifest.to_string()).ok();
        Object::of(&manifest, &t.name)
    };
    let [web, secret, witness] =
        [deployment("web", "web:1"), login(json!({ "user": "old" })), config_map("witness", "1")].map(owned);
    let children = |app| json!([{ "apply": deployment(app, "web:2") }, { "apply": login(json!({ "user": "new" })) }]);
    let parent = t.script("p", json!({ "children": children("other") }));
    let (uids, version) = ([web.uid(), secret.uid()], secret.version());

    let refused = adopt(&t, "p", &["--yes"]).output();
    assert_mentions(&refused.stdout, &["immutable", "the value \"user\" of Secret", "--replace-values"]);
    assert_mentions(&refused.fails(), &["nothing is taken"]);
    assert_eq!(secret.version(), version);

    parent.set("/spec/children", children("web"));
    assert_mentions(
        &adopt(&t, "p", &["--yes", "--replace-values"]).ok(),
        &["Script former no longer owns", "Pods of Deployment", "kubectl delete -f"],
    );
    parent.wait_ready();
    former.delete();
    witness.wait_gone();
    assert_eq!([web.uid(), secret.uid()], uids);
    assert_eq!(web.at("/metadata/ownerReferences/0/uid"), parent.uid());

    // What another parent holds is not the operator's to give.
    t.script("q", json!({ "children": children("web") }));
    assert_mentions(&adopt(&t, "q", &["--yes"]).output().stdout, &["refused", "has a claim of Script"]);
}

#[test]
fn what_a_hook_adopted_by_itself_is_protected_afterwards() {
    let t = Test::start();
    install(&t);
    let run_helm = |args: &[&str]| helm(args).args(["-n", &t.name]).env("KUBECONFIG", cluster().local.kubeconfig());
    run_helm(&["install", "shop", &chart(&t)]).env("HELM_DRIVER", "configmap").ok();
    let uid = t.deployment("web").uid();
    t.script("p", json!({ "children": [{ "apply": deployment("web", "web:1"), "adopt": true }] })).wait_ready();
    assert_mentions(&t.wait_event("TakenOver"), &["rehook adopt script/p"]);
    adopt(&t, "p", &["--yes"]).ok();
    run_helm(&["uninstall", "shop", "--wait"]).env("HELM_DRIVER", "configmap").ok();
    assert_eq!(t.deployment("web").uid(), uid);
}
