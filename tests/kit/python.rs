use std::sync::LazyLock;

use rehook_tests::*;

use crate::language::{self, Language, QUICKLY, compiled, tests_of};

static CONFORMANCE: LazyLock<String> = LazyLock::new(|| compiled("tests/conformance/python"));

tests_of!(Language {
    name: "python",
    conformance: || CONFORMANCE.clone(),
    native_test: (&[".venv/bin/pytest"], "1 passed"),
    crash_site: "plugin.py:",
    tool: "python3",
});

fn render(module: &str, metadata: Value, spec: Value) -> Run {
    let parent =
        json!({ "apiVersion": "conformance.rehook.dev/v1", "kind": "Trial", "metadata": metadata, "spec": spec });
    Run::offline(["render", module, "-", "--full", "--now", "2030-01-01T00:00:00Z"]).stdin(&parent.to_string())
}

fn status(module: &str, metadata: Value, spec: Value) -> Value {
    documents(&render(module, metadata, spec).ok())[0]["status"].take()
}

#[test]
fn the_snapshot_freezes_neither_the_clock_nor_randomness() {
    let [a, again, b] =
        ["a", "a", "b"].map(|uid| status(&CONFORMANCE, json!({ "name": "snapshot", "uid": uid }), json!({})));
    assert_eq!(a, again);
    assert!(a["random"] != b["random"] && a["uuid"] != b["uuid"], "{a} {b}");
    assert_eq!([&a["time"], &a["year"]], [1_893_456_000, 2031]);
}

#[test]
fn a_trace_has_source_lines_and_a_late_import_has_a_remedy() {
    let printed = render(&CONFORMANCE, json!({ "name": "late-import" }), json!({})).fails();
    assert_mentions(&printed, &["plugin.py", ", in reconcile", "    import unittest"]);
    let remedy = ["ModuleNotFoundError at plugin.py:", "import it at the top of a module; fix the plugin"];
    assert_mentions(printed.lines().last().unwrap(), &remedy);
}

#[test]
fn awkward_values_hash_as_they_do_in_rust() {
    let numbers = json!([1e-7, 1.25e-6, -1.5e-5, 1e-5, 1e-4, 0.1, 1e15, 1e16, 1.5e21, 1e300]);
    let spec = json!({ "numbers": numbers, "\u{ff5e}": "\u{1}\u{8}/\\", "😀": {} });
    let hash = |module: &str| status(module, json!({ "name": "observed" }), spec.clone())["specHash"].take();
    let own = hash(&CONFORMANCE);
    assert!(own.is_string());
    assert_eq!(own, hash(&modules::path("conformance")));
}

#[test]
fn an_unchanged_project_keeps_its_digest() {
    let digest = |module: &str| modules::digest(&std::fs::read(module).unwrap());
    let before = digest(&CONFORMANCE);
    assert_eq!(digest(&language::build("tests/conformance/python")), before);
}

#[test]
fn a_swap_from_the_rust_webapp_to_its_twin_writes_to_no_parent_or_child() {
    let twin = compiled("plugins/webapp-python");
    let [own, original] = [&twin, &modules::path("webapp")].map(|module| {
        let mut described: Value = Run::offline(["inspect", "-o", "json", module]).ok().parse().unwrap();
        described["module"].take();
        described
    });
    assert_eq!(own, original);

    let t = WebApps::installed();
    let app = t.webapp("shop", json!({ "image": "shop:1", "port": 80, "config": { "b": "<é>\n", "A": "1" } }));
    let plain = t.webapp("plain", json!({ "image": "plain:1" }));
    let pass_both = || {
        for parent in [&app, &plain] {
            parent.wait_ready();
            t.pass(parent);
        }
    };
    pass_both();
    let writes = t.writes_during(|| {
        t.install(&twin).ok();
        pass_both();
    });
    assert_eq!(t.plugin().at("/status/activeDigest"), modules::digest(&std::fs::read(&twin).unwrap()));
    let (on_plugin, others): (Vec<_>, Vec<_>) = writes.iter().partition(|write| write.contains(&t.name));
    assert!(!on_plugin.is_empty() && others.is_empty(), "{writes:?}");

    let config_hash = || t.deployment("shop").at("/spec/template/metadata/annotations/plugins.rehook.dev~1config-hash");
    let before = config_hash();
    app.set("/spec/config/A", json!("2"));
    t.config_map("shop").wait_for("/data/A", "2");
    app.wait_ready();
    assert_ne!(config_hash(), before);
}

#[test]
fn common_libraries_work_and_their_errors_are_their_own() {
    let module = language::build("tests/kit/python-libraries");
    let render = |template: &str| {
        let (metadata, spec) = (json!({ "name": "a" }), json!({ "template": template }));
        let parent = json!({ "apiVersion": "example.com/v1", "kind": "Sample", "metadata": metadata, "spec": spec });
        Run::offline(["render", &module, "-", "--full"]).args(QUICKLY).stdin(&parent.to_string())
    };
    // The key starts as a test vector of RFC 6070 does.
    let expected = json!({
        "text": "Hi SHOP", "next": "2030-07-02T03:00:00+02:00", "version": "1.3.0", "fits": true, "hour": 21,
        "key": "4b007901b765489abead49d926f721d065a429c12e463f6c",
    });
    assert_eq!(documents(&render("Hi {{ name | upper }}").ok())[0]["status"], expected);
    // These import `pprint`, `html` and a codec on first use.
    let late = render("{{ 1 | pprint }} {{ '<b>&eacute;</b>' | striptags }} {{ 'é'.encode('cp1252').hex() }}").ok();
    assert_eq!(documents(&late)[0]["status"]["text"], "1 é e9");
    assert_mentions(&render("{{ nope }}").fails(), &["UndefinedError at plugin.py:", "'nope' is undefined"]);
}
