//! Many releases on the real control plane, through a takeover and three new versions of the chart.

use super::*;

const RELEASES: usize = 50;

/// Each edit is a file of the chart, a text in it, and what replaces that.
fn version(t: &Test, number: &str, edits: &[(&str, &str, &str)]) -> String {
    let folder = Folder::new();
    Run::program("cp").args(["-r", &MADE.path("shop"), &folder.path("shop")]).ok();
    for (file, old, new) in edits.iter().chain(&[("Chart.yaml", "1.0.0", number)]) {
        let file = format!("shop/chart/{file}");
        folder.write(&file, folder.read(&file).replacen(old, new, 1));
    }
    Run::offline(["build"]).in_project(folder.path("shop")).ok();
    t.file(&format!("{number}.wasm"), fs::read(folder.path("shop/plugin.wasm")).unwrap())
}

fn secrets(t: &Test) -> Vec<Value> {
    let own = t.list("v1", "Secret").into_iter().filter(|it| it["type"] == "Opaque");
    own.map(|it| json!(["password", "url", "tls.crt", "tls.key"].map(|key| &it["data"][key]))).collect()
}

fn jobs_made_during(t: &Test, action: impl FnOnce()) -> usize {
    let since =
        cluster().admin.get(&format!("/apis/batch/v1/namespaces/{}/jobs", t.name)).ok()["metadata"]["resourceVersion"]
            .take();
    action();
    let path = format!(
        "/apis/batch/v1/namespaces/{}/jobs?watch=1&timeoutSeconds=1&resourceVersion={}",
        t.name,
        since.as_str().unwrap()
    );
    t.kubectl(&["get", "--raw", &path]).ok().matches(r#"{"type":"ADDED""#).count()
}

fn wait_all(t: &Test, chart: &str) {
    eventually("all releases are ready, and their hooks have gone", || {
        let is_ready = |it: &Value| it["status"]["conditions"].to_string().matches("True").count() == 2;
        let lagging = t.list(API, "Shop").into_iter().find(|it| !is_ready(it) || it["status"]["chart"] != chart);
        ensure(lagging.is_none() && t.list("batch/v1", "Job").is_empty(), json!(lagging))
    });
}

#[test]
fn fifty_releases_converge_rest_and_are_upgraded_with_care() {
    let t = Test::start();
    t.apply(json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": { "name": "on-demand" },
        "provisioner": "tests.rehook.dev/none", "volumeBindingMode": "WaitForFirstConsumer",
    }));
    let first = MADE.path("shop/plugin.wasm");
    assert_mentions(&t.install(&first).ok(), &["chooses its Pods' privileges"]);
    let values =
        |number| json!({ "tls": number == 1, "watchPods": number == 2, "labels": { "team": null, "new": { "a": 1 } } });
    let mut parents = Vec::new();
    let migrations = jobs_made_during(&t, || {
        parents.extend((1..RELEASES).map(|number| t.apply(release(&format!("r{number}"), values(number)))));
        wait_all(&t, "shop-1.0.0");
    });
    assert_eq!(migrations, RELEASES - 1);
    assert_eq!(t.config_map("r1-shop").at("/data/labels"), "new:\n  a: 1");
    assert_eq!(jobs_made_during(&t, || parents.push(a_helm_release_is_taken_over(&t))), 1);
    let passwords = secrets(&t);
    assert_eq!(passwords.iter().map(|it| it[0].as_str()).collect::<std::collections::BTreeSet<_>>().len(), RELEASES);
    let writes = t.writes_during(|| {
        t.host.restart();
        parents.iter().for_each(|parent| t.host.wait_passes(parent, 1));
        pass_at_rest(&t, &parents[0]);
    });
    assert_eq!(writes, NO_WRITES);

    let renamed = version(&t, "1.1.0", &[("templates/web.yaml", "%s-data", "%s-disk")]);
    let writes =
        t.writes_during(|| assert_mentions(&t.install(&renamed).fails(), &["is held", "loses PersistentVolumeClaim"]));
    assert!(writes.iter().all(|it| !it.contains("shop ") && !it.contains("-shop")), "{writes:?}");
    t.rehook(&["rollout", "abort", &t.name]).ok();

    let failing = version(&t, "1.2.0", &[("values.yaml", "web:1", "web:crash-loop")]);
    assert_mentions(&t.install(&failing).args(["--step-timeout=20"]).fails(), &["rolled back", "step 1 of 3"]);
    wait_all(&t, "shop-1.0.0");
    let touched = t.list("apps/v1", "ReplicaSet").iter().filter(|it| it.to_string().contains("crash-loop")).count();
    assert!((1..=RELEASES / 10).contains(&touched), "{touched}");

    let another = ("templates/login.yaml", "{{- $password", "{{- $token := randAlphaNum 20 }}{{- $password");
    let drawing =
        version(&t, "2.0.0", &[another, ("templates/login.yaml", "  url:", "  token: {{ b64enc $token }}\n  url:")]);
    let migrations = jobs_made_during(&t, || {
        t.install(&drawing).args(["--step-timeout=300"]).ok();
        wait_all(&t, "shop-2.0.0");
    });
    assert_eq!((migrations, secrets(&t)), (RELEASES, passwords));
    assert!(t.secret("r1-shop").at("/data/token").is_string());

    a_restored_release_keeps_its_values_and_runs_no_hook(&t, &parents[0]);
    bad_values_prune_nothing(&t, &parents[2]);
    assert_eq!(
        jobs_made_during(&t, || {
            parents[1].delete();
            parents[1].wait_gone()
        }),
        1
    );
    assert!(!t.deployment("r2-shop").exists() && t.object("shop.tests.rehook.dev/v1", "Coupon", "r2-shop").exists());
}

/// Helm runs the migration, and the plugin must not.
fn a_helm_release_is_taken_over(t: &Test) -> Object {
    let run_helm = |args: &[&str]| helm(args).args(["-n", &t.name]).env("KUBECONFIG", cluster().local.kubeconfig());
    run_helm(&["install", "old", &source(), "--set=tls=true"]).ok();
    let (secret, deployment) = (t.secret("old-shop"), t.deployment("old-shop"));
    let state = || (secret.uid(), secret.at("/data"), deployment.uid(), deployment.at("/spec"));
    let before = state();
    let parent = t.apply(release("old", json!({ "tls": true })));
    parent.wait_problem("OwnedByOther");
    t.rehook(&["adopt", "shop/old", "-n", &t.name, "--yes"]).ok();
    parent.wait_ready();
    run_helm(&["uninstall", "old"]).ok();
    assert_eq!((state(), secret.at("/metadata/annotations/rehook.dev~1keep-values")), (before, Value::Null));
    parent
}

fn a_restored_release_keeps_its_values_and_runs_no_hook(t: &Test, parent: &Object) {
    let (before, mut backup) = (secrets(t), parent.get());
    backup["metadata"] = json!({ "name": parent.name, "annotations": backup["metadata"]["annotations"] });
    backup["status"].take();
    let jobs = jobs_made_during(t, || {
        t.kubectl(&["delete", "shop", &parent.name, "--cascade=orphan"]).ok();
        t.host.stop();
        t.kubectl(&["create", "-f", "-"]).stdin(&backup.to_string()).ok();
        t.rehook(&["adopt", "-n", &t.name, "--plugin", &t.name, "--yes"]).ok();
        t.host.start();
        parent.wait_ready();
    });
    assert_eq!((jobs, secrets(t)), (0, before));
}

fn bad_values_prune_nothing(t: &Test, parent: &Object) {
    let mut elsewhere = config_map("x", "1");
    elsewhere["metadata"]["namespace"] = "default".into();
    let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "x" } });
    for (values, reason, cause) in [
        (json!({ "extraDeploy": [account] }), "NotGranted", "config.extraKinds"),
        (
            json!({ "extraDeploy": [], "greeting": "" }),
            "RenderFailed",
            "shop/templates/settings.yaml:8: give a greeting",
        ),
        (json!({ "extraDeploy": [elsewhere], "greeting": "a" }), "NotGranted", "config.otherNamespaces"),
        (json!({ "greeting": "{{ range 2000000000 }}{{ end }}" }), "RenderFailed", "does not end"),
    ] {
        parent.set("/spec", values);
        assert_mentions(&parent.wait_problem(reason), &[cause]);
    }
    assert!(t.deployment("r3-shop").exists() && t.config_map("r3-shop").exists());
}
