use std::sync::LazyLock;

use rehook_tests::*;

use crate::language::{Language, build, compiled, tests_of};

static CONFORMANCE: LazyLock<String> = LazyLock::new(|| compiled("tests/conformance/go"));

tests_of!(Language {
    name: "go",
    conformance: || CONFORMANCE.clone(),
    native_test: (&["go", "test", "-v"], "--- PASS"),
    crash_site: "main.go:",
    tool: "go",
});

/// The types of `k8s.io/api` write `status: {}`, `resources: {}`, `targetPort: 0` and nulls for what was never set.
#[test]
fn the_zero_values_of_typed_children_cause_no_write_and_undo_nothing() {
    let module = build("tests/kit/go-workload");
    let t = Test::start();
    t.install(&module).ok();
    let parent = t.apply(json!({
        "apiVersion": "go.rehook.dev/v1",
        "kind": "Workload",
        "metadata": { "name": "web" },
        "spec": { "container": { "name": "web", "image": "web:1" } },
    }));
    parent.wait_ready();
    assert_eq!(parent.at("/spec/port"), 8080);
    assert_eq!(t.service("web").at("/spec/ports/0/targetPort"), 8080);

    let deployment = t.deployment("web");
    deployment.set("/spec/strategy/rollingUpdate/maxSurge", json!(3));
    t.kubectl(&["set", "resources", "deployment/web", "--limits=cpu=2"]).ok();
    parent.set("/spec/container/image", json!("web:2"));
    let live = deployment.wait_for("/spec/template/spec/containers/0/image", "web:2");
    assert_eq!(live["spec"]["strategy"]["rollingUpdate"]["maxSurge"], 3);
    assert_eq!(live["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"], "2");

    parent.wait_for("/status/image", "web:2");
    t.pass(&parent);
    let writes = t.writes_during(|| {
        t.pass(&parent);
        t.host.restart();
        t.pass(&parent);
    });
    assert_eq!(writes, NO_WRITES);
}

#[test]
fn large_reads_survive_the_garbage_collector() {
    let rows: Vec<_> = (0..9_000).map(|row| json!({ "row": format!("{row:0>30}") })).collect();
    let parent = json!({
        "apiVersion": "conformance.rehook.dev/v1",
        "kind": "Trial",
        "metadata": { "name": "observed" },
        "spec": { "rows": rows },
    });
    let [own, twin] = [CONFORMANCE.clone(), modules::path("conformance")].map(|module| {
        let printed = Run::offline(["render", "--full", &module, "-"]).stdin(&parent.to_string()).ok();
        documents(&printed)[0]["status"]["specHash"].clone()
    });
    assert!(own.is_string() && own == twin, "{own} and {twin}");
}
