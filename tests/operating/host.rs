//! The host process and its own rights.

use rehook_tests::*;

#[test]
fn a_signal_shuts_the_host_down_with_success_and_deletes_nothing() {
    let t = Test::start();
    let parent = t.serving("a");
    let child = t.config_map("a").get();

    for signal in [libc::SIGTERM, libc::SIGINT] {
        assert_eq!(t.host.stop_with(signal).code(), Some(0), "on signal {signal}");
        assert_eq!(t.config_map("a").get(), child);
        t.host.start();
        t.host.wait_passes(&parent, 1);
    }
}

#[test]
fn the_hosts_own_account_can_read_plugins_but_not_touch_workloads() {
    let t = Test::without_host();
    let host = &cluster().as_host;
    host.get("/apis/rehook.dev/v1alpha1/plugins").ok();

    for namespace in [t.name.as_str(), "rehook-system"] {
        let deployment = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "own" } });
        let reply = host.post(&format!("/apis/apps/v1/namespaces/{namespace}/deployments"), &deployment);
        assert_eq!(reply.code, 403, "{reply:?}");
    }
    for plural in ["configmaps", "secrets"] {
        let reply = host.get(&format!("/api/v1/namespaces/{}/{plural}", t.name));
        assert_eq!(reply.code, 403, "{reply:?}");
    }
}

#[test]
fn parents_and_children_are_reached_only_as_the_plugins_account() {
    let t = Test::start();
    let requests = t.requests_during(|| t.pass(&t.serving("a")));

    let account = format!("system:serviceaccount:rehook-plugins:{}", t.name);
    let in_namespace: Vec<_> = requests.iter().filter(|request| request.namespace == t.name).collect();
    assert!(in_namespace.iter().any(|request| request.resource == "configmaps" && request.is_write()));
    assert!(in_namespace.iter().all(|request| request.acting_as == account), "{in_namespace:#?}");
}

#[test]
fn an_edit_made_while_no_host_ran_does_not_wait_for_the_parents_that_are_as_they_were() {
    let t = Test::start_with(&["--workers", "1"]);
    t.install_scripted(json!({}));
    let script = |name: &str| t.script(name, json!({ "children": [{ "apply": config_map(name, "1") }] }));
    let parents: Vec<Object> = (0..10).map(|number| script(&format!("p{number}"))).collect();
    parents.iter().for_each(|parent| drop(parent.wait_ready()));
    t.host.stop();
    parents[9].set("/spec/children/0/apply/data/value", json!("2"));
    t.host.start();
    parents.iter().for_each(|parent| t.host.wait_passes(parent, 1));
    let log = t.host.log();
    let place = log.lines().filter(|line| line.contains("reconciled")).position(|line| line.contains("/p9"));
    assert!(place.is_some_and(|place| place < 3), "{log}");
}
