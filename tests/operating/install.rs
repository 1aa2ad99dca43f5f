//! `crds`, `install`, `manifest` and `uninstall`.

use rehook_tests::*;

fn script_crd(t: &Test) -> Object {
    t.object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("scripts.{}", t.group()))
}

fn account(t: &Test) -> Object {
    Object::new("v1", "ServiceAccount", "rehook-plugins", &t.name)
}

/// A ready parent that holds the plugin's finalizer.
fn finalized_parent(t: &Test) -> Object {
    t.install_scripted(json!({ "finalize": true }));
    let parent = t.script("p", json!({ "children": [{ "apply": config_map("a", "1") }] }));
    parent.wait_ready();
    assert_eq!(parent.at("/metadata/finalizers"), json!([format!("finalizer.rehook.dev/{}", t.name)]));
    parent
}

#[test]
fn crds_prints_what_the_crds_folder_holds() {
    let files = std::fs::read_dir(workspace().join("crds")).unwrap().map(|file| file.unwrap().path());
    let applied_by_kubectl = files.filter(|path| path.extension().is_some_and(|suffix| suffix == "yaml"));
    let held: Vec<Value> =
        applied_by_kubectl.flat_map(|path| documents(&std::fs::read_to_string(path).unwrap())).collect();
    assert_eq!(held[0]["metadata"]["name"], "plugins.rehook.dev");
    assert_eq!(documents(&Run::offline(["crds"]).ok()), held);
}

#[test]
fn a_module_too_large_for_one_object_is_stored_in_pieces() {
    let t = Test::start();
    let module = modules::padded(modules::bytes("scripted"), &modules::noise(3 << 20));

    t.install(&t.file("large.wasm", &module)).args(t.scripted_flags(json!({}))).ok();

    assert_eq!(t.plugin().at("/status/activeDigest"), modules::digest(&module));
    t.script("p", json!({ "children": [{ "apply": config_map("a", "1") }] })).wait_ready();
}

#[test]
fn the_output_of_manifest_installs_the_plugin_through_kubectl() {
    let t = Test::start();
    let module = modules::padded(modules::bytes("scripted"), b"through kubectl");
    let yaml = t.manifest(&t.file("plugin.wasm", &module)).args(t.scripted_flags(json!({}))).ok();
    assert!(!t.plugin().exists() && !script_crd(&t).exists());

    Run::kubectl(["apply", "--server-side", "-f", "-"]).stdin(&yaml).ok();

    assert_eq!(t.plugin().wait_ready()["status"]["activeDigest"], modules::digest(&module));
    t.script("p", json!({ "children": [{ "apply": config_map("a", "1") }] })).wait_ready();
    assert_eq!(t.config_map("a").at("/data/value"), "1");
}

#[test]
fn installing_the_same_module_again_changes_nothing() {
    let t = Test::start();
    let parent = t.serving("a");
    let objects = [t.plugin(), script_crd(&t), account(&t)];
    let before = objects.each_ref().map(Object::version);

    t.pass(&parent);
    let writes = t.writes_during(|| {
        t.install_scripted(json!({}));
        t.pass(&parent);
    });

    assert_eq!(writes, NO_WRITES);
    assert_eq!(objects.each_ref().map(Object::version), before);
}

#[test]
fn uninstall_leaves_parents_and_children_and_strands_no_finalizer() {
    let t = Test::start();
    let parent = finalized_parent(&t);
    let child = t.config_map("a").content();

    t.uninstall().ok();

    assert!(!t.plugin().exists() && !account(&t).exists());
    assert_eq!(parent.at("/metadata/finalizers"), Value::Null);
    assert_eq!(t.config_map("a").content(), child);
    parent.delete();
    parent.wait_gone();
}

#[test]
fn uninstall_strands_no_finalizer_when_the_host_is_down() {
    let t = Test::start();
    let parent = finalized_parent(&t);
    t.host.kill();

    t.uninstall().ok();

    assert!(!t.plugin().exists());
    assert_eq!(parent.at("/metadata/finalizers"), Value::Null);
}

#[test]
fn deleting_the_plugin_strands_no_finalizer() {
    let t = Test::start();
    let parent = finalized_parent(&t);

    t.plugin().delete();

    t.plugin().wait_gone();
    assert_eq!(parent.at("/metadata/finalizers"), Value::Null);
    assert!(t.config_map("a").exists());
}

#[test]
fn uninstall_with_delete_crds_removes_the_kind_and_its_objects() {
    let t = Test::start();
    let parent = finalized_parent(&t);

    t.uninstall().args(["--delete-crds"]).ok();

    script_crd(&t).wait_gone();
    assert!(!t.plugin().exists() && !parent.exists());
}

#[test]
fn a_module_over_32_mb_compressed_is_refused_with_the_remedy() {
    let refusal = rehook_controller::stored::pieces("big", &modules::noise(32_100_000)).unwrap_err();
    assert_mentions(&refusal.message, &["32 MB", "registry"]);
}

#[test]
fn inspect_gives_the_reason_for_a_warning_on_a_line_of_its_own() {
    let shown = Run::offline(["inspect", &modules::path("bundle")]).ok();
    let after_warning = shown.lines().skip_while(|line| !line.starts_with("WARNING")).nth(1);
    assert!(after_warning.is_some_and(|line| line.trim_start().starts_with("a wildcard")), "{shown}");
}
