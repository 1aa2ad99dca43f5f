//! What others change in a child is put right.

use rehook_tests::*;

const IMAGE: &str = "/spec/template/spec/containers/0/image";

fn ready_webapp(t: &WebApps) -> Object {
    let app = t.webapp("shop", json!({ "image": "shop:1", "replicas": 2, "config": { "A": "1", "B": "2" } }));
    app.wait_ready();
    app
}

#[test]
fn an_edit_a_removed_field_a_deletion_and_a_scale_are_each_repaired() {
    let t = WebApps::installed();
    let app = ready_webapp(&t);
    let [config_map, service, deployment] = t.children("shop");

    deployment.set(IMAGE, json!("other:1"));
    deployment.wait_for(IMAGE, "shop:1");

    config_map.patch(json!({ "data": { "B": null } }));
    config_map.wait_for("/data/B", "2");

    let uid = service.uid();
    service.delete();
    service.wait("is made anew", |service| service["metadata"]["uid"] != uid);

    t.kubectl(&["scale", "deployment/shop", "--replicas=3"]).ok();
    deployment.wait_for("/spec/replicas", 2);

    app.wait_ready();
}

#[test]
fn drift_made_while_the_host_was_down_is_repaired() {
    let t = WebApps::installed();
    ready_webapp(&t);
    let [config_map, service, deployment] = t.children("shop");

    t.host.kill();
    deployment.set(IMAGE, json!("other:1"));
    config_map.patch(json!({ "data": { "B": null } }));
    service.delete();
    service.wait_gone();
    t.host.start();

    deployment.wait_for(IMAGE, "shop:1");
    config_map.wait_for("/data/B", "2");
    service.wait_exists();
}

#[test]
fn a_kubectl_replace_that_strips_all_our_marks_is_repaired() {
    let t = Test::start();
    let parent = t.serving("a");
    let child = t.config_map("a");
    let before = child.get();

    t.kubectl(&["replace", "-f", "-"]).stdin(&config_map("a", "replaced").to_string()).ok();

    let after = child.wait_for("/data/value", "1");
    for field in ["uid", "labels", "ownerReferences"] {
        assert_eq!(after["metadata"][field], before["metadata"][field], "metadata.{field}");
    }
    parent.wait_ready();
}

#[test]
fn what_others_add_to_a_child_is_no_drift() {
    let t = Test::start();
    let parent = t.serving("a");
    let child = t.config_map("a");

    t.pass(&parent);
    let writes = t.writes_during(|| {
        child.patch(json!({ "metadata": { "labels": { "team": "blue" } }, "data": { "extra": "theirs" } }));
        t.pass(&parent);
    });
    assert_eq!(writes, NO_WRITES);

    parent.set("/spec/children/0/apply", config_map("a", "2"));
    assert_eq!(child.wait_for("/data/value", "2")["data"]["extra"], "theirs");
}
