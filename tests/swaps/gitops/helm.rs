//! The real `helm` tells the truth about a Plugin and its parents.

use std::{fs, path::Path};

use rehook_tests::*;

use crate::rollout::fleet::*;

/// `helm upgrade --install --wait` of a chart that holds these objects.
fn upgrade(t: &Test, release: &str, objects: &[Value]) -> Run {
    let metadata = t.file("Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n");
    let chart = Path::new(&metadata).with_file_name(release);
    fs::create_dir_all(chart.join("templates")).unwrap();
    fs::copy(&metadata, chart.join("Chart.yaml")).unwrap();
    fs::write(chart.join("templates/all.yaml"), "{{ range .Values.objects }}\n---\n{{ toJson . }}\n{{ end }}").unwrap();
    // Helm stores a release in one Secret, where a module takes less room as a value than as a template.
    let values = t.file("values.json", json!({ "objects": objects }).to_string());
    let run = helm(&["upgrade", "--install", release, "--wait", "--namespace", &t.name, "--values", &values]);
    run.args([chart]).env("KUBECONFIG", cluster().local.kubeconfig())
}

/// The host's own chart has the Namespaces.
fn printed(manifest: Run) -> Vec<Value> {
    documents(&manifest.ok()).into_iter().filter(|object| object["kind"] != "Namespace").collect()
}

/// Each variant is a module of its own.
fn release(t: &Test, variant: &str) -> Output {
    let module = t.file("plugin.wasm", modules::padded(modules::bytes("scripted"), variant.as_bytes()));
    upgrade(t, "plugin", &printed(t.manifest(&module).args(t.scripted_flags(json!({ "variant": variant }))))).output()
}

#[test]
fn it_reports_a_good_a_rejected_and_a_held_upgrade() {
    let t = Test::start();
    release(&t, "first").ok();
    let mut spec = holding("a", "first");
    let bad = json!({ "fail": { "reason": "Broken", "message": "as the test says" } });
    spec["variants"] = json!({ "good": holding("a", "good"), "bad": bad, "lossy": renamed("a") });
    let (parent, child) = (t.script("p", spec), t.config_map("a"));
    parent.wait_ready();

    release(&t, "good").ok();
    assert_eq!(
        (t.plugin().at("/status/active/config/variant"), child.at("/data/value")),
        (json!("good"), json!("good"))
    );

    assert_mentions(&release(&t, "bad").fails(), &["Plugin", "as the test says"]);
    assert_mentions(&release(&t, "lossy").fails(), &["Plugin", "rehook rollout approve"]);

    // Helm has pruned the stored module of `good`.
    t.host.restart();
    child.delete();
    child.wait_for("/data/value", "good");

    release(&t, "good").ok();
}

#[test]
fn it_does_not_take_a_plugin_or_a_parent_that_nothing_serves_for_ready() {
    let t = WebApps::installed();
    let webapp = |name: &str| {
        let spec = json!({ "image": "nginx:1.27" });
        [
            json!({ "apiVersion": "plugins.rehook.dev/v1alpha1", "kind": "WebApp", "metadata": { "name": name }, "spec": spec }),
        ]
    };
    upgrade(&t, "served", &webapp("served")).ok();

    t.host.kill();
    assert_mentions(
        &upgrade(&t, "unserved", &webapp("unserved")).args(["--timeout=2s"]).fails(),
        &["WebApp", "InProgress"],
    );
    let t = Test::without_host();
    let plugin = printed(t.manifest(&modules::path("scripted")).args(t.scripted_flags(json!({}))));
    assert_mentions(&upgrade(&t, "plugin", &plugin).args(["--timeout=2s"]).fails(), &["Plugin", "InProgress"]);
}
