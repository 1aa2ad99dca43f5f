//! Modules that come from a real registry, or over HTTPS.

mod faults;
mod https;
mod policy;

use std::process::Command;

use rehook_test_registry::{PASSWORD, Registry};
use rehook_tests::*;
use rehook_tools::Program;

const PLAIN_HTTP: [&str; 2] = ["--plain-http", "127.0.0.1"];

/// The same bytes in every test, so that it is compiled once.
fn second_module() -> Vec<u8> {
    modules::padded(modules::bytes("scripted"), b"second")
}

fn reference(registry: &Registry, path: &str) -> String {
    format!("oci://{}/{path}", registry.host())
}

/// Gives the module as a Plugin names it.
#[track_caller]
fn push(module: &[u8], reference: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("module.wasm");
    std::fs::write(&file, module).unwrap();
    let push = Run::offline(["push", file.to_str().unwrap(), reference, "-o", "json"]).args(PLAIN_HTTP);
    serde_json::from_str(&push.env("DOCKER_CONFIG", folder.path()).ok()).unwrap()
}

fn install(t: &Test, reference: &str) -> Run {
    let no_logins = t.file("no-logins", "") + ".d";
    t.install(reference).args(t.scripted_flags(json!({}))).args(PLAIN_HTTP).env("DOCKER_CONFIG", no_logins)
}

/// Edits the Plugin as GitOps would, so that only the host fetches the module.
#[track_caller]
fn host_refuses(t: &Test, module: Value, reason: &str, words: &[&str]) {
    let serving = t.plugin().at("/status/active");
    t.plugin().set("/spec/module", module);
    assert_mentions(&t.plugin().wait_problem(reason), words);
    assert_eq!(t.plugin().at("/status/active"), serving);
    still_serves(t);
}

#[track_caller]
fn still_serves(t: &Test) {
    let value = t.plugin().version();
    t.script("probe", json!({ "children": [{ "apply": config_map("probe", value.as_str().unwrap()) }] })).wait_ready();
    assert_eq!(t.config_map("probe").at("/data/value"), value);
}

/// Runs oras or cosign in a folder, which is also its home.
#[track_caller]
fn tool(program: Program, folder: &std::path::Path, arguments: &str) -> String {
    let mut command = Command::new(rehook_tools::program(program).unwrap());
    command.args(arguments.split_whitespace()).current_dir(folder);
    let output = command.env_clear().env("HOME", folder).env("COSIGN_PASSWORD", "").output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_private_module_needs_the_users_login_and_the_hosts_pull_secret() {
    let (registry, t) = (Registry::start_with_login().unwrap(), Test::start_with(&PLAIN_HTTP));
    let (tag, config) = (reference(&registry, "private:v1"), t.file("docker.json", registry.docker_config(PASSWORD)));
    let logins = tempfile::tempdir().unwrap();
    let push =
        || t.rehook(&["push", &modules::path("scripted"), &tag]).args(PLAIN_HTTP).env("DOCKER_CONFIG", logins.path());
    assert_mentions(&push().fails(), &["LoginRefused"]);
    std::fs::copy(&config, logins.path().join("config.json")).unwrap();
    assert_mentions(&push().ok(), &["/private@sha256:", &modules::digest(&modules::bytes("scripted"))]);
    let install = || install(&t, &tag).env("DOCKER_CONFIG", logins.path());

    assert_mentions(&install().fails(), &["was rejected", "LoginRefused", "pull secret"]);

    let from_file = format!("--from-file=.dockerconfigjson={config}");
    Run::kubectl(["--namespace=rehook-system", "create", "secret", "docker-registry", &t.name, &from_file]).ok();
    install().args(["--pull-secret", &t.name]).ok();
    still_serves(&t);
}

#[test]
fn inspect_and_manifest_read_a_pushed_module_and_push_refuses_what_is_no_plugin() {
    let (registry, folder) = (Registry::start().unwrap(), tempfile::tempdir().unwrap());
    let tag = reference(&registry, "webapp:v1");
    let pushed = push(&modules::bytes("webapp"), &tag);
    let run = |args: &[&str]| Run::offline(args).args(PLAIN_HTTP).env("DOCKER_CONFIG", folder.path());

    let text = run(&["inspect", &tag]).ok();
    assert_mentions(
        &text,
        &["WebApp (plugins.rehook.dev/v1alpha1)", "reconcile", "deployments.apps", "rehook:plugin@0."],
    );
    let shown = documents(&run(&["inspect", &tag, "-o", "yaml"]).ok()).remove(0);
    assert_eq!((&shown["module"], &shown["parents"][0]["kind"]), (&pushed, &json!("WebApp")));

    let objects = documents(&run(&["manifest", &tag, "--steps", "25,100", "--step-timeout", "9"]).ok());
    let spec = &objects.last().unwrap()["spec"];
    assert_eq!(spec["module"], pushed);
    assert_eq!((&spec["rollout"]["steps"], &spec["rollout"]["stepTimeoutSeconds"]), (&json!([25, 100]), &json!(9)));
    assert!(objects.iter().all(|object| object["kind"] != "ConfigMap"));
    assert_mentions(&run(&["manifest", &tag, "--steps", "50,10"]).fails(), &["rising"]);

    let empty = folder.path().join("empty.wasm");
    std::fs::write(&empty, b"\0asm\x0d\0\x01\0").unwrap();
    let other = reference(&registry, "webapp:v2");
    assert_mentions(&run(&["push", empty.to_str().unwrap(), &other]).fails(), &["not a rehook plugin"]);
    assert_mentions(&run(&["inspect", &other]).fails(), &["NotFound"]);
}
