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
