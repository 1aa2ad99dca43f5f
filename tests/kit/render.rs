//! `rehook render`, with no cluster.

use rehook_tests::*;

use crate::folder::{Folder, config, script};

fn render(module: &[u8], parent: &str) -> Output {
    let folder = Folder::new();
    Run::offline(["render", &folder.write("plugin.wasm", module), &folder.write("parent.yaml", parent)]).output()
}

fn render_script(folder: &Folder, parents: &str) -> Run {
    let config = folder.write("config.json", config());
    Run::offline(["render", &modules::path("scripted"), "-", "--full", "--config", &config]).stdin(parents)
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
        assert_mentions(&render(&modules::bytes("scripted"), &script("p", spec)).fails(), &[word]);
    }
}

#[test]
fn render_names_the_cause_of_each_bad_file() {
    let webapp = modules::bytes("webapp");
    assert_mentions(&render(b"text", &script("p", json!({}))).fails(), &["not WebAssembly"]);
    assert_mentions(&render(&webapp, "a: [").fails(), &["parent.yaml"]);
    assert_mentions(&render(&webapp, &script("p", json!({}))).fails(), &["Script", "WebApp"]);
}

#[test]
fn render_applies_the_crds_defaults_and_names_the_line_and_field_that_it_refuses() {
    let app = |spec: &str| {
        format!(
            "# a comment\n\napiVersion: plugins.rehook.dev/v1alpha1\nkind: WebApp\nmetadata: {{name: a}}\nspec: {spec}"
        )
    };
    let children = documents(&render(&modules::bytes("webapp"), &app("{image: a}")).ok());
    assert_eq!(children[2]["spec"]["replicas"], 1);
    assert_mentions(
        &render(&modules::bytes("webapp"), &app("{image: a, port: 0}")).fails(),
        &["parent.yaml:3", "spec.port"],
    );
}

#[test]
fn render_shows_each_parent_its_own_children_and_the_objects_that_it_looks_up() {
    let folder = Folder::new();
    let reads = json!({
        "children": { "from": "children", "pick": "/object/data/value" },
        "other": { "from": { "get": core_ref("ConfigMap", "other") }, "pick": "/data/value" },
        "now": { "from": "now" },
    });
    let spec = json!({ "reads": reads, "children": [{ "apply": config_map("new", "1"), "stage": 2 }] });
    let parents = format!("{}\n---\n{}", script("a", spec.clone()), script("b", spec));
    let mut child = config_map("old", "of b");
    let stray = folder.write("stray.json", child.to_string());
    child["metadata"]["ownerReferences"] = json!([{ "kind": "Script", "name": "b" }]);
    let children =
        folder.write("children.json", json!({ "apiVersion": "v1", "kind": "List", "items": [child] }).to_string());
    let lookups = folder.write("lookups.json", config_map("other", "looked up").to_string());

    let flags = ["--children", &children, "--lookups", &lookups, "--now", "1970-01-01T00:01:00Z"];
    let results = documents(&render_script(&folder, &parents).args(flags).ok());
    assert_eq!(results[0]["status"]["answers"], json!({ "children": [], "other": "looked up", "now": 60 }));
    assert_eq!(results[1]["status"]["answers"]["children"], json!(["of b"]));
    assert_eq!((&results[0]["leftOut"], &results[1]["leftOut"]), (&Value::Null, &json!(["ConfigMap default/old"])));
    assert_eq!(results[0]["children"][0]["stage"], 2);
    assert_mentions(
        &render_script(&folder, &parents).args(["--children", &stray]).fails(),
        &["ConfigMap old", "owner"],
    );
}

#[test]
fn a_read_with_no_answer_is_shown_in_the_form_that_answers_it() {
    let folder = Folder::new();
    let git =
        json!({ "from": { "git": { "url": "https://git.example/a.git", "reference": "main" } }, "required": true });
    let parent = script("p", json!({ "reads": { "head": git } }));
    let render = || render_script(&folder, &parent).args(["--set", "gitHosts=[git.example]"]);
    let unanswered = render().output();
    assert_eq!(documents(&unanswered.stdout)[0]["failure"]["reason"], "Unavailable");

    let note =
        unanswered.fails().lines().find_map(|line| Some(line.split_once("no answer for {")?.1.to_owned())).unwrap();
    let reads =
        |answer: &str| ["--reads".to_owned(), folder.write("reads.yaml", format!("{{answer: {answer}, {note}"))];
    assert_eq!(documents(&render().args(reads("abc")).ok())[0]["status"]["answers"]["head"], "abc");
    assert_mentions(&render().args(reads("[1]")).fails(), &["reads[0].answer", "expected a string"]);
}
