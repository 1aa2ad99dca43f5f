//! Children are applied and removed in the order that they depend on one another.

use rehook_tests::*;

use crate::workloads::*;

fn start() -> Test {
    let t = Test::start();
    t.install_scripted(managing_widgets(&t, widget_crd(&t.group())));
    t
}

#[test]
fn a_webhook_that_is_down_holds_up_only_the_children_that_it_is_for() {
    let t = start();
    let webhook = t.apply(json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": { "name": t.name },
        "webhooks": [{
            "name": "down.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": { "url": "https://127.0.0.1:1/" },
            "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": t.name } },
            "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["CREATE"] }],
        }],
    }));
    let trial = format!("/api/v1/namespaces/{}/secrets?dryRun=All", t.name);
    eventually("the server heeds it", || ensure(cluster().admin.post(&trial, &secret("trial")).code == 500, "not yet"));

    let parent = t.script("p", applying([secret("guarded"), config_map("its-server", "1")]));

    assert_mentions(&parent.wait_problem("WebhookFailed"), &["guarded"]);
    assert!(t.config_map("its-server").exists());
    webhook.delete();
    parent.wait_ready();
}

#[test]
fn what_old_pods_may_need_stays_until_they_have_gone() {
    let t = start();
    let release = |settings, image| applying([config_map(settings, "1"), deployment("d", image)]);
    let parent = t.script("p", release("a", "app:1"));
    parent.wait_ready();

    parent.set("/spec", release("b", "never-ready"));
    wait_synced(&parent);
    t.deployment("d").wait_for("/status/replicas", 2);
    t.pass(&parent);
    assert!(t.config_map("a").exists());
    assert_mentions(&t.wait_event("NotPruned"), &["ConfigMap"]);

    parent.set("/spec", release("b", "app:2"));
    t.config_map("a").wait_gone();
}

#[test]
fn a_renamed_child_gets_the_port_or_the_quota_that_its_old_self_holds() {
    let t = start();
    let service = |name, port: Value| {
        applying([object(
            "v1",
            "Service",
            name,
            json!({ "type": "NodePort", "ports": [{ "port": 80, "nodePort": port }] }),
        )])
    };
    let parent = t.script("port", service("old", json!(0)));
    parent.wait_ready();
    let port = t.service("old").at("/spec/ports/0/nodePort");
    parent.set("/spec", service("new", port.clone()));
    parent.wait_ready();
    assert_eq!(t.service("new").at("/spec/ports/0/nodePort"), port);

    let quota = t.apply(object("v1", "ResourceQuota", "q", json!({ "hard": { "services": "1" } })));
    quota.wait_for("/status/used/services", "1");
    parent.set("/spec", service("newer", json!(0)));
    parent.wait_ready();
}

#[test]
fn an_old_workload_gives_way_to_an_earlier_stage_that_needs_its_volume() {
    let t = start();
    let release = |name, image| {
        let mut manifest = deployment(name, image);
        manifest["spec"]["template"]["spec"]["volumes"] =
            json!([{ "name": "v", "persistentVolumeClaim": { "claimName": "data" } }]);
        json!({ "children": [{ "apply": manifest }, { "apply": config_map("after", name), "stage": 1 }] })
    };
    let parent = t.script("p", release("old", "app"));
    parent.wait_ready();

    parent.set("/spec", release("new", "never-ready"));

    t.deployment("old").wait_gone();
}

#[test]
fn an_operator_outlives_the_resources_that_it_has_to_finalize() {
    let t = start();
    let queue = object(&format!("{}/v1", t.group()), "Widget", "queue", json!({}));
    let parent = t.script("p", applying([deployment("operator", "app"), queue.clone()]));
    parent.wait_ready();
    let queue = Object::of(&queue, &t.name);
    queue.patch(json!({ "metadata": { "finalizers": ["example.com/drain"] } }));
    parent.wait("is held", |it| it["metadata"]["finalizers"].is_array());

    parent.delete();

    assert_mentions(&parent.wait_problem("Waiting"), &["example.com/drain"]);
    assert!(t.deployment("operator").exists());
    queue.patch(json!({ "metadata": { "finalizers": null } }));
    parent.wait_gone();
    assert!(!t.deployment("operator").exists());
}

#[test]
fn a_child_passes_to_the_parent_that_waits_for_it_however_its_own_lets_go() {
    let t = start();
    for name in ["pruned", "deleted", "unwanted"] {
        let (before, child) = (t.script(name, applying([config_map(name, "1")])), t.config_map(name));
        before.wait_ready();
        let uid = child.uid();
        let after = t.script(
            &format!("{name}-next"),
            json!({ "children": [{ "apply": config_map(name, "2"), "adopt": true }] }),
        );
        after.wait_problem("OwnedByOther");
        before.wait("is held", |it| it["metadata"]["finalizers"].is_array());
        let is_unmarked = |it: &Value| it["metadata"]["annotations"]["rehook.dev/awaited-by"].is_null();
        if name == "unwanted" {
            after.delete();
            child.wait("is no longer waited for", is_unmarked);
            before.delete();
            child.wait_gone();
            continue;
        }

        t.host.kill();
        if name == "pruned" {
            drop(before.set("/spec", json!({ "allowEmpty": true })))
        } else {
            before.delete()
        }
        t.host.start();

        after.wait_ready();
        assert_eq!((child.uid(), child.at("/data/value")), (uid, json!("2")));
        child.wait("is no longer waited for", is_unmarked);
    }
}

#[test]
fn the_mark_of_a_parent_that_went_while_no_host_ran_keeps_no_child() {
    let t = start();
    let before = t.script("before", applying([config_map("a", "1")]));
    before.wait_ready();
    let after = t.script("after", json!({ "children": [{ "apply": config_map("a", "2"), "adopt": true }] }));
    after.wait_problem("OwnedByOther");
    t.host.kill();

    after.delete();
    before.set("/spec", json!({ "allowEmpty": true }));
    t.host.start();

    t.config_map("a").wait_gone();
}

#[test]
fn two_parents_can_exchange_children() {
    let t = start();
    let adopting = |name| json!({ "children": [{ "apply": config_map(name, "1"), "adopt": true }] });
    let [a, b] = ["a", "b"].map(|name| t.script(name, adopting(name)));
    let uids = || ["a", "b"].map(|name| t.config_map(name).wait_exists()["metadata"]["uid"].take());
    let before = uids();

    a.set("/spec", adopting("b"));
    a.wait_problem("OwnedByOther");
    b.set("/spec", adopting("a"));

    a.wait_ready();
    b.wait_ready();
    assert_eq!(uids(), before);
}
