//! A module that cannot load is refused, by the CLI and by the host, and the one that works goes on.

use rehook_controller::stored;
use rehook_tests::*;

/// A serving plugin, for something bad to be tried on.
struct Serving {
    t: Test,
    parent: Object,
    child_uid: Value,
}

impl Serving {
    fn start() -> Self {
        let t = Test::start();
        let parent = t.serving("a");
        Self { child_uid: t.config_map("a").uid(), parent, t }
    }

    #[track_caller]
    fn cli_refuses(&self, install: Run, words: &[&str]) {
        let spec = self.t.plugin().at("/spec");
        assert_mentions(&install.fails(), words);
        assert_eq!(self.t.plugin().at("/spec"), spec);
    }

    /// Edits the Plugin directly, as GitOps would.
    #[track_caller]
    fn host_refuses(&self, spec: Value, reason: &str, words: &[&str]) {
        let plugin = self.t.plugin();
        plugin.patch(json!({ "spec": spec }));
        assert_mentions(&plugin.wait_problem(reason), words);
        assert_eq!(plugin.at("/status/rollout/phase"), "Rejected");
        self.still_serves();
    }

    #[track_caller]
    fn still_serves(&self) {
        let (plugin, child) = (self.t.plugin(), self.t.config_map("a"));
        let value = plugin.version();
        self.parent.set("/spec/children/0/apply/data/value", value.clone());
        self.parent.wait_ready();
        assert_eq!((child.at("/data/value"), child.uid()), (value, self.child_uid.clone()));
        assert_eq!(plugin.condition("Ready")["status"], "True");
        assert_eq!(plugin.at("/status/activeDigest"), modules::digest(&modules::bytes("scripted")));
    }
}

#[track_caller]
fn is_refused(module: &[u8], reason: &str, words: &[&str]) -> Serving {
    let serving = Serving::start();
    let t = &serving.t;
    serving.cli_refuses(t.install(&t.file("bad.wasm", module)).args(t.scripted_flags(json!({}))), words);
    serving.host_refuses(json!({ "module": { "digest": t.store(module) } }), reason, words);
    serving
}

#[test]
fn a_file_that_is_not_wasm_is_refused() {
    is_refused(b"#!/bin/sh\necho hello\n", "InvalidModule", &["WebAssembly"]);
}

#[test]
fn a_truncated_module_is_refused() {
    let module = modules::bytes("scripted");
    is_refused(&module[..module.len() / 2], "InvalidModule", &["truncated"]);
}

#[test]
fn a_component_of_another_world_is_refused() {
    let module = modules::replaced(modules::bytes("scripted"), "rehook:plugin", "others:things");
    is_refused(&module, "InvalidModule", &["rehook:plugin"]);
}

#[test]
fn a_module_for_another_version_of_the_contract_is_refused() {
    let module = modules::replaced(modules::bytes("scripted"), "@0.1.0", "@9.0.0");
    is_refused(&module, "UnsupportedContract", &["9.0.0", "0.1"]);
}

#[test]
fn stored_bytes_that_do_not_match_the_digest_are_refused() {
    let serving = Serving::start();
    let [promised, actual] = [b"promised", b"tampered"].map(|mark| modules::padded(modules::bytes("scripted"), mark));
    let [pieces, tampered] = [&promised, &actual].map(|module| stored::pieces(&serving.t.name, module).unwrap());
    for (mut piece, tampered) in pieces.into_iter().zip(tampered) {
        piece["binaryData"] = tampered["binaryData"].clone();
        serving.t.apply(piece);
    }

    let digest = modules::digest(&promised);
    let words = [digest.as_str(), &modules::digest(&actual)];
    serving.host_refuses(json!({ "module": { "digest": digest } }), "DigestMismatch", &words);
}

#[test]
fn a_static_manifest_that_is_not_allowed_is_refused() {
    let serving = Serving::start();
    let t = &serving.t;
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": { "name": t.group() },
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view" },
    });
    let config = json!({ "manifests": [binding] });
    let words = ["ClusterRoleBinding", &t.group()];

    serving.cli_refuses(t.scripted(config.clone()), &words);
    serving.host_refuses(json!({ "config": config }), "StaticManifestRefused", &words);

    assert!(!Object::of(&binding, "").exists());
}

#[test]
fn a_config_that_the_module_rejects_is_refused() {
    let serving = Serving::start();
    let config = json!({ "manages": "everything" });
    serving.cli_refuses(serving.t.scripted(config.clone()), &["everything"]);
    serving.host_refuses(json!({ "config": config }), "InvalidConfig", &["everything"]);
}

#[test]
fn a_module_that_was_never_stored_is_reported_and_loads_once_it_is() {
    let serving = Serving::start();
    let (plugin, late) = (serving.t.plugin(), modules::padded(modules::bytes("scripted"), b"late"));

    plugin.set("/spec/module/digest", json!(modules::digest(&late)));
    assert_mentions(&plugin.wait_problem("ModuleUnavailable"), &["rehook install"]);
    serving.still_serves();

    plugin.wait_for("/status/activeDigest", serving.t.store(&late));
}

#[test]
fn the_working_module_still_serves_after_a_restart_and_a_good_one_can_follow() {
    let serving = is_refused(b"", "InvalidModule", &[]);
    let t = &serving.t;

    t.host.restart();
    serving.still_serves();

    t.install_scripted(json!({}));
    t.plugin().wait_ready();
}
