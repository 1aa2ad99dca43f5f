//! Versions in a registry, and the binary as a plugin of kubectl.

use std::{os::unix::fs::symlink, path::Path};

use rehook_test_registry::Registry;
use rehook_tests::*;

const PLAIN: &str = "--plain-http=127.0.0.1";

#[test]
fn a_range_is_pinned_to_its_newest_version_and_a_later_one_is_listed() {
    let (t, registry) = (Test::start_with(&[PLAIN]), Registry::start().unwrap());
    let repository = format!("oci://{}/team/scripted", registry.host());
    let push = |tag: &str| {
        let module = t.file("m.wasm", modules::padded(modules::bytes("scripted"), tag.as_bytes()));
        let url = t.rehook(&["push", &module, &format!("{repository}:{tag}"), PLAIN]).ok();
        url.split_whitespace().find(|word| word.contains("@sha256:")).unwrap().to_owned()
    };
    let install =
        |range: &str| t.install(&format!("{repository}:{range}")).args([PLAIN]).args(t.scripted_flags(json!({})));
    let [_, newest, _] = ["1.9.0", "v1.10.0", "2.0.0-rc.1"].map(push);
    install("^1.2").ok();
    assert_eq!(t.plugin().at("/spec/module/url"), newest);
    assert_mentions(&install(">=3").fails(), &["no version in the range", "v1.10.0"]);

    let outdated = || {
        let listed: Value =
            serde_json::from_str(&t.rehook(&["outdated", PLAIN, "-o", "json"]).output().stdout).unwrap();
        listed["items"].as_array().unwrap().iter().find(|it| it["name"] == t.name).cloned()
    };
    assert_eq!(outdated(), None);
    push("2.0.0");
    let module = format!("{repository}:2.0.0");
    assert_eq!(outdated(), Some(json!({ "name": t.name, "current": "v1.10.0", "newest": "2.0.0", "module": module })));
}

#[test]
fn kubectl_runs_it_as_a_plugin() {
    let t = Test::start();
    t.serving("p");
    let marker = t.file("marker", "");
    let folder = Path::new(&marker).parent().unwrap();
    symlink(modules::target().join("debug/rehook"), folder.join("kubectl-rehook")).unwrap();
    let through = |args: &[&str]| Run::kubectl(["rehook"]).args(args).env("PATH", folder).ok();
    assert_mentions(
        &through(&["explain", &format!("scripts.{}/p", t.group()), "-n", &t.name]),
        &["ConfigMap", "Ready"],
    );
    assert_mentions(&through(&["status", "--help"]), &["Usage: kubectl rehook status"]);
}
