//! The bundled `webapp` plugin, from install to deletion.

use rehook_tests::*;

#[test]
fn a_webapp_gets_its_three_children_and_becomes_ready() {
    let t = WebApps::installed();
    assert_eq!(t.plugin().wait_ready()["status"]["activeDigest"], modules::digest(&modules::bytes("webapp")));

    let app = t.webapp("shop", json!({ "image": "shop:1", "replicas": 2, "port": 9000, "config": { "MODE": "live" } }));
    app.wait_ready();

    assert_eq!(app.condition("Synced")["reason"], "Applied");
    assert_eq!(t.config_map("shop").at("/data"), json!({ "MODE": "live" }));
    assert_eq!(t.service("shop").at("/spec/ports/0/port"), 9000);
    let deployment = t.deployment("shop");
    assert_eq!(deployment.at("/spec/template/spec/containers/0/image"), "shop:1");
    assert_eq!(deployment.at("/status/readyReplicas"), 2);
    for child in t.children("shop") {
        let owner = child.at("/metadata/ownerReferences/0");
        assert_eq!((&owner["uid"], &owner["controller"]), (&app.uid(), &json!(true)), "the owner of {child}");
    }
}

#[test]
fn a_webapp_defaults_to_one_replica_on_port_8080() {
    let t = WebApps::installed();
    t.webapp("shop", json!({ "image": "shop:1" })).wait_ready();
    assert_eq!(t.deployment("shop").at("/spec/replicas"), 1);
    assert_eq!(t.service("shop").at("/spec/ports/0/port"), 8080);
}

#[test]
fn a_config_change_rolls_the_pods() {
    let t = WebApps::installed();
    let app = t.webapp("shop", json!({ "image": "shop:1", "config": { "MODE": "test" } }));
    app.wait_ready();
    let pods = || -> Vec<Value> { t.list("v1", "Pod").iter().map(|pod| pod["metadata"]["uid"].clone()).collect() };
    let before = pods();
    assert_eq!(before.len(), 1);

    app.patch(json!({ "spec": { "config": { "MODE": "live" } } }));
    app.wait_ready();

    assert_eq!(t.config_map("shop").at("/data/MODE"), "live");
    eventually("a new pod has replaced the old", || {
        let after = pods();
        ensure(after.len() == 1 && after != before, json!(after))
    });
}

#[test]
fn ready_follows_the_deployment() {
    let t = WebApps::installed();
    let app = t.webapp("shop", json!({ "image": "shop:1" }));
    app.wait_ready();

    // The local cluster leaves the pods of this image pending.
    app.patch(json!({ "spec": { "image": "manual" } }));
    t.deployment("shop").wait_for("/status/replicas", 2);
    t.pass(&app);
    assert_eq!(app.condition("Synced")["status"], "True");
    let ready = app.condition("Ready");
    assert_eq!(ready["status"], "False");
    assert_mentions(ready["message"].as_str().unwrap(), &["Deployment", "shop"]);

    app.patch(json!({ "spec": { "image": "shop:2" } }));
    app.wait_ready();
}

#[test]
fn the_garbage_collector_removes_the_children_of_a_deleted_webapp() {
    let t = WebApps::installed();
    let app = t.webapp("shop", json!({ "image": "shop:1" }));
    app.wait_ready();
    t.host.stop();

    app.delete();

    app.wait_gone();
    t.children("shop").iter().for_each(Object::wait_gone);
    t.host.start();
}
