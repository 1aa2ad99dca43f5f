//! The offline commands refuse what the host refuses, even if a canned answer is at hand.

use rehook_tests::*;

use crate::folder::{Folder, script};

/// No offline command connects to it.
const HOST: &str = "127.0.0.1:1";

/// The result of `rehook test`, which must be that of `rehook render` too.
fn result(config: &Value, spec: &Value, reads: &Value) -> Value {
    let folder = Folder::new();
    let parent = folder.write("tests/a/parent.json", script("p", spec.clone()));
    let config = folder.write("tests/a/config.json", config.to_string());
    let reads = folder.write("tests/a/reads.json", reads.to_string());
    folder.test().args(["--update"]).ok();
    let tested = documents(&folder.read("tests/a/expected.yaml")).remove(0);

    let render = ["render", &modules::path("scripted"), &parent, "--full", "--config", &config, "--reads", &reads];
    let rendered = Run::offline(render).output();
    assert_eq!(documents(&rendered.stdout).first(), Some(&tested), "{rendered}");
    assert_eq!(rendered.code == Some(0), tested["failure"].is_null(), "{rendered}");
    tested
}

/// Refused with `words` under `lacking`, and allowed once `grant` is added to that config.
#[track_caller]
fn assert_needs(grant: (&str, Value), lacking: Value, spec: Value, reads: Value, words: &str) {
    let refused = result(&lacking, &spec, &reads);
    assert_eq!(refused["failure"]["reason"], "NotGranted", "{refused}");
    assert_mentions(refused["failure"]["message"].as_str().unwrap(), &[words]);

    let mut granted = lacking;
    granted[grant.0] = grant.1;
    assert_eq!(result(&granted, &spec, &reads)["failure"], Value::Null);
}

fn reading(source: Value) -> Value {
    json!({ "reads": { "it": { "from": source, "required": true } } })
}

fn assert_a_list_everywhere_needs_cross_namespace(reads: Value) {
    let config = json!({ "reads": [kind("v1", "ConfigMap", "configmaps")] });
    let spec = reading(json!({ "list": { "apiVersion": "v1", "kind": "ConfigMap", "namespace": "*" } }));
    assert_needs(("crossNamespace", json!(true)), config, spec, reads, "crossNamespace");
}

#[test]
fn a_list_over_all_namespaces_needs_its_grant() {
    assert_a_list_everywhere_needs_cross_namespace(json!([]));
}

#[test]
fn a_canned_list_over_all_namespaces_needs_its_grant() {
    assert_a_list_everywhere_needs_cross_namespace(json!([{ "read": "list", "answer": [config_map("a", "1")] }]));
}

#[test]
fn a_canned_artifact_needs_its_registry_granted() {
    let spec = reading(json!({ "artifact": { "reference": format!("{HOST}/app:v1"), "part": "digest" } }));
    let reads = json!([{ "read": "artifactDigest", "answer": "sha256:abc" }]);
    assert_needs(("registries", json!([HOST])), json!({}), spec, reads, HOST);
}

#[test]
fn a_canned_git_read_needs_its_host_granted() {
    let spec = reading(json!({ "git": { "url": format!("https://{HOST}/a.git"), "reference": "main" } }));
    let reads = json!([{ "read": "gitCommit", "answer": "a".repeat(40) }]);
    assert_needs(("gitHosts", json!([HOST])), json!({}), spec, reads, HOST);
}

/// The conformance guest pushes with no read before it, so nothing else can be what is refused.
#[test]
fn a_push_needs_its_host_granted() {
    let push = |host: &str| {
        let parent = json!({
            "apiVersion": "conformance.rehook.dev/v1", "kind": "Trial",
            "metadata": { "name": "push" }, "spec": { "url": format!("https://{host}/a.git") },
        });
        Run::offline(["render", &modules::path("conformance"), "-", "--full"]).stdin(&parent.to_string())
    };
    assert_mentions(&push(HOST).fails(), &["NotGranted", HOST]);
    assert_mentions(&push("git.example").ok(), &["refs/heads/new"]);
}

#[test]
fn a_case_can_grant_what_an_operator_would_and_is_told_how() {
    let folder = Folder::new();
    let spec = reading(json!({ "git": { "url": format!("https://{HOST}/a.git"), "reference": "main" } }));
    folder.write("tests/a/parent.json", script("p", spec));
    folder.write("tests/a/reads.json", json!([{ "read": "gitCommit", "answer": "a".repeat(40) }]).to_string());
    let granting = |field: &str| {
        let recording =
            json!({ "apiVersion": "rehook.dev/v1alpha1", "kind": "Recording", "grants": { field: [HOST] } });
        folder.write("tests/a/recording.json", recording.to_string());
        folder.test().args(["--update"]).output()
    };

    assert_mentions(&granting("registries").stderr, &["a right is missing", "`grants`"]);
    assert_mentions(&folder.read("tests/a/expected.yaml"), &["NotGranted"]);
    assert_eq!(granting("gitHosts").code, Some(0));
    assert_eq!(documents(&folder.read("tests/a/expected.yaml"))[0]["status"]["answers"]["it"], "a".repeat(40));
    assert_mentions(&granting("gitHost").stdout, &["FAILED", "grants.gitHost is", "gitHosts"]);
}
