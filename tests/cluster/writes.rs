//! What the host costs, counted in the API server's audit log.

use rehook_tests::*;

#[test]
fn a_new_webapp_costs_three_children_and_one_write_for_each_status() {
    let t = WebApps::installed();
    let start = t.plugin().wait_ready()["metadata"]["resourceVersion"].clone();

    let writes = t.writes_during(|| {
        let app = t.webapp("shop", json!({ "image": "shop:1", "config": { "A": "1" } }));
        app.wait_ready();
        t.pass(&app);
    });

    let history = t.object("plugins.rehook.dev/v1alpha1", "WebApp", "shop").history_since(&start);
    let changes = history.windows(2).filter(|pair| pair[0]["status"] != pair[1]["status"]).count();
    let (statuses, mut others): (Vec<_>, Vec<_>) = writes.iter().partition(|w| *w == "patch webapps/status shop");
    others.sort();
    assert_eq!(others, ["patch configmaps shop", "patch deployments shop", "patch services shop"]);
    assert_eq!(statuses.len(), changes, "{writes:?}");
}

#[test]
fn three_children_that_are_ready_at_once_cost_four_writes_and_a_change_to_one_costs_two() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let children = ["a", "b", "c"].map(|name| json!({ "apply": config_map(name, "1") }));
    let parent = t.object(&format!("{}/v1", t.group()), "Script", "p");

    let writes = t.writes_during(|| {
        t.script("p", json!({ "children": children })).wait_ready();
        t.pass(&parent);
    });
    assert_eq!(writes, ["patch configmaps a", "patch configmaps b", "patch configmaps c", "patch scripts/status p"]);

    let writes = t.writes_during(|| {
        parent.set("/spec/children/1/apply", config_map("b", "2"));
        parent.wait_ready();
        t.pass(&parent);
    });
    assert_eq!(writes, ["patch configmaps b", "patch scripts/status p"]);
}

#[test]
fn a_webapp_costs_nothing_at_rest_or_on_a_restart() {
    let t = WebApps::installed();
    let app = t.webapp("shop", json!({ "image": "shop:1" }));
    app.wait_ready();
    assert_silent_at_rest_and_on_restart(&t, &app);
}

#[test]
fn nulls_empty_lists_and_values_that_the_server_rewrites_cost_nothing_at_rest_or_on_a_restart() {
    let t = Test::start();
    let manages = [kind("apps/v1", "Deployment", "deployments"), kind("v1", "Secret", "secrets")];
    t.install_scripted(json!({ "manages": manages }));
    let container = json!({
        "name": "app", "image": "app:1", "env": [], "args": [], "command": null, "securityContext": {},
        "ports": [{ "containerPort": 80 }],
        "resources": { "requests": { "cpu": 0.5, "memory": "1024Mi" }, "limits": { "cpu": "1000m" } },
    });
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": { "name": "app", "creationTimestamp": null, "annotations": {}, "finalizers": [] },
        "spec": {
            "replicas": null, "paused": false, "strategy": {}, "selector": { "matchLabels": { "app": "a" } },
            "template": {
                "metadata": { "labels": { "app": "a" }, "creationTimestamp": null },
                "spec": { "containers": [container], "volumes": [], "nodeSelector": {}, "tolerations": [] },
            },
        },
        "status": {},
    });
    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "app" }, "data": null,
        "stringData": { "key": "value" } });
    // As text, so that the nulls are sure to reach the host.
    let children = [deployment, secret].map(|manifest| json!({ "apply": manifest.to_string() }));
    let parent = t.script("p", json!({ "children": children }));
    parent.wait_ready();
    let requests = t.deployment("app").at("/spec/template/spec/containers/0/resources/requests");
    assert_eq!(requests, json!({ "cpu": "500m", "memory": "1Gi" }));

    assert_silent_at_rest_and_on_restart(&t, &parent);
}

#[test]
fn a_parent_that_keeps_failing_in_the_same_way_costs_nothing() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let parent = t.script("p", json!({ "fail": { "reason": "Broken", "message": "it is broken" } }));
    parent.wait_problem("Broken");
    t.pass(&parent);
    assert_eq!(t.writes_during(|| pass_at_rest(&t, &parent)), NO_WRITES);
}

#[test]
fn a_swap_that_changes_no_result_writes_only_to_the_plugin() {
    let t = Test::start();
    let parent = t.serving("a");
    let twin = modules::padded(modules::bytes("scripted"), b"twin");

    t.pass(&parent);
    let writes = t.writes_during(|| {
        t.install(&t.file("twin.wasm", &twin)).args(t.scripted_flags(json!({}))).ok();
        t.pass(&parent);
    });

    assert_eq!(t.plugin().at("/status/activeDigest"), modules::digest(&twin));
    let is_about_plugin = |write: &&String| write.contains(&t.name);
    let (on_plugin, others): (Vec<_>, Vec<_>) = writes.iter().partition(is_about_plugin);
    assert!(!on_plugin.is_empty() && others.is_empty(), "{writes:?}");
}
