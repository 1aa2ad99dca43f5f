//! `rehook render`, with no cluster.

use rehook_tests::*;

fn render(module: &[u8], parent: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let (module_file, parent_file) = (folder.path().join("plugin.wasm"), folder.path().join("parent.yaml"));
    std::fs::write(&module_file, module).unwrap();
    std::fs::write(&parent_file, parent).unwrap();
    Run::offline(["render"]).args([module_file, parent_file]).output()
}

fn script(spec: Value) -> String {
    let metadata = json!({ "name": "p", "namespace": "default" });
    json!({ "apiVersion": "tests.rehook.dev/v1", "kind": "Script", "metadata": metadata, "spec": spec }).to_string()
}

#[test]
fn render_prints_a_webapps_children_as_yaml() {
    let parent = "
apiVersion: plugins.rehook.dev/v1alpha1
kind: WebApp
metadata:
  name: shop
spec:
  image: shop:1
  config:
    ENABLED: 'yes'
";
    let children = documents(&render(&modules::bytes("webapp"), parent).ok());

    let kinds: Vec<&Value> = children.iter().map(|child| &child["kind"]).collect();
    assert_eq!(kinds, ["ConfigMap", "Service", "Deployment"]);
    assert!(children.iter().all(|child| child["metadata"]["name"] == "shop"));
    assert_eq!(children[0]["data"], json!({ "ENABLED": "yes" }));
    assert_eq!(children[2]["spec"]["template"]["spec"]["containers"][0]["image"], "shop:1");
}

#[test]
fn render_names_the_cause_of_each_fault_in_a_hook_or_its_result() {
    let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "a" } });
    for (spec, word) in [
        (json!({ "misbehave": "panic" }), "the script asked for a panic"),
        (json!({ "misbehave": "endlessLoop" }), "timeMillis"),
        (json!({ "misbehave": "memoryHog" }), "memoryMiB"),
        (json!({ "fail": { "reason": "Broken", "message": "as scripted" } }), "as scripted"),
        (json!({ "children": [{ "apply": { "apiVersion": "v1", "kind": "ConfigMap" } }] }), "metadata"),
        (json!({ "children": [{ "apply": account }] }), "granted"),
    ] {
        assert_mentions(&render(&modules::bytes("scripted"), &script(spec)).fails(), &[word]);
    }
}

#[test]
fn render_names_the_cause_of_each_bad_file() {
    let webapp = modules::bytes("webapp");
    assert_mentions(&render(b"text", &script(json!({}))).fails(), &["not WebAssembly"]);
    assert_mentions(&render(&webapp, "a: [").fails(), &["parent.yaml"]);
    assert_mentions(&render(&webapp, &script(json!({}))).fails(), &["Script", "WebApp"]);
}
