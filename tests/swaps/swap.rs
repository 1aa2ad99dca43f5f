//! A new module takes over while the host runs.

use rehook_tests::*;

const PROBE: &str = "/spec/template/spec/containers/0/readinessProbe";

fn swaps_webapp_to_v2(swap: impl FnOnce(&WebApps, &[u8])) {
    let t = WebApps::installed();
    let apps = ["one", "two"].map(|name| t.webapp(name, json!({ "image": "shop:1" })));
    let uids = apps.each_ref().map(|app| {
        app.wait_ready();
        assert_eq!(t.deployment(&app.name).at(PROBE), Value::Null);
        t.deployment(&app.name).uid()
    });
    let (pid, v2) = (t.host.pid(), modules::bytes("webapp-v2"));

    swap(&t, &v2);

    assert_eq!(t.plugin().at("/status/activeDigest"), modules::digest(&v2));
    for (app, uid) in apps.iter().zip(uids) {
        let deployment = t.deployment(&app.name).wait("has a probe", |object| object.pointer(PROBE).is_some());
        assert_eq!(deployment["metadata"]["uid"], uid);
        app.wait_ready();
    }
    assert_eq!(t.host.pid(), pid);
}

#[test]
fn installing_again_swaps_the_module_in_the_same_process() {
    swaps_webapp_to_v2(|t, _| {
        t.install(&modules::path("webapp-v2")).ok();
    });
}

#[test]
fn editing_the_plugin_swaps_the_module_in_the_same_process() {
    swaps_webapp_to_v2(|t, v2| {
        t.plugin().set("/spec/module/digest", json!(t.store(v2)));
        t.plugin().wait_ready();
    });
}

#[test]
fn every_parent_runs_on_the_new_revision_without_being_touched() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let parents = ["a", "b", "c"].map(|name| {
        let children = |value| json!([{ "apply": config_map(name, value) }]);
        t.script(name, json!({ "children": children("old"), "variants": { "new": { "children": children("new") } } }))
    });
    for parent in &parents {
        parent.wait_ready();
    }

    t.scripted(json!({ "variant": "new" })).args(["--immediate"]).ok();

    for parent in &parents {
        t.config_map(&parent.name).wait_for("/data/value", "new");
    }
}

#[test]
fn plugins_come_and_go_while_the_host_runs() {
    let t = Test::start();
    let parent = t.serving("a");
    let (pid, uid) = (t.host.pid(), t.config_map("a").uid());

    t.uninstall().ok();
    parent.set("/spec/children/0/apply", config_map("a", "2"));
    t.install_scripted(json!({}));

    parent.wait_ready();
    assert_eq!((t.config_map("a").at("/data/value"), t.config_map("a").uid()), (json!("2"), uid));
    assert_eq!(t.host.pid(), pid);
}

#[test]
fn a_parent_whose_call_spins_across_a_swap_ends_on_the_new_revision() {
    let t = Test::start();
    t.install_scripted(json!({}));
    t.plugin().patch(json!({ "spec": { "limits": { "timeMillis": 3000 } } }));
    let mended = json!({ "children": [{ "apply": config_map("a", "new") }] });
    let parent = t.script("p", json!({ "misbehave": "endlessLoop", "variants": { "new": mended } }));
    parent.wait_problem("LimitExceeded");

    t.plugin().patch(json!({ "spec": { "config": { "variant": "new" }, "rollout": { "mode": "Immediate" } } }));

    parent.wait_ready();
    assert_eq!(t.config_map("a").at("/data/value"), "new");
}
