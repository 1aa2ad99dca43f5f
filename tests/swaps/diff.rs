//! `diff` shows what a swap would do, and does none of it.

use rehook_tests::*;

fn diff(t: &Test, config: Value) -> Run {
    t.rehook(&["diff", &modules::path("scripted"), "--name", &t.name]).args(t.scripted_flags(config))
}

#[track_caller]
fn differences(diff: Run) -> String {
    let output = diff.output();
    assert_eq!(output.code, Some(1), "{output}");
    output.stdout
}

/// A parent with one child, which becomes `new` under the variant `next`.
fn parent(t: &Test, name: &str, old: Value, new: Value) -> Object {
    let next = json!({ "children": [{ "apply": new }] });
    t.script(name, json!({ "children": [{ "apply": old }], "variants": { "next": next } }))
}

#[test]
fn parents_are_grouped_by_identical_change_and_nothing_is_written() {
    let t = Test::start();
    let same = t.serving("same");
    let change = |name: &str| parent(&t, name, config_map(name, "old"), config_map(name, &format!("new-{name}")));
    let mut parents: Vec<Object> = (1..=7).map(|number| change(&format!("p{number}"))).collect();
    parents.push(parent(&t, "renamed", config_map("first", "1"), config_map("second", "1")));
    parents.push(t.script("broken", json!({ "variants": { "next": { "fail": { "reason": "Boom" } } } })));
    parents.push(parent(&t, "grows", config_map("grows", "1"), config_map("grows", "1")));
    let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "extra" } });
    parents[9].set("/spec/variants/next/children/-", json!({ "apply": account }));
    parents.push(same);
    parents.iter().for_each(|parent| drop(parent.wait_ready()));
    let state =
        || (t.plugin().get(), t.list("v1", "ConfigMap"), parents.iter().map(Object::version).collect::<Vec<_>>());
    let before = state();
    let manages = [kind("v1", "ConfigMap", "configmaps"), kind("v1", "ServiceAccount", "serviceaccounts")];
    let next = json!({ "variant": "next", "manages": manages });

    let text = differences(diff(&t, next.clone()));
    let report: Value = serde_json::from_str(&differences(diff(&t, next).args(["-o", "json"]))).unwrap();

    assert_mentions(&text, &["== 7 parents changed", "and 2 more", "\n-  value: old\n+  value: new-p"]);
    assert_mentions(&text, &["== 1 parent destructive", &format!("loses ConfigMap {}/first", t.name)]);
    assert_mentions(&text, &["! newly failing: Boom", "? unchecked: ServiceAccount", "delete on serviceaccounts"]);
    for noise in ["resourceVersion", "creationTimestamp", "claim.rehook.dev", "\x1b"] {
        assert!(!text.contains(noise), "{noise:?} in {text}");
    }
    assert_eq!(
        report["parents"],
        json!({ "unchanged": 1, "changed": 8, "destructive": 1, "newlyFailing": 1, "unchecked": 1 })
    );
    assert_eq!(report["groups"].as_array().unwrap().len(), 4);
    assert_eq!(state(), before);
    assert_mentions(&diff(&t, json!({ "version": "2" })).ok(), &["11 unchanged", "No differences"]);
    let finalizing = differences(diff(&t, json!({ "finalize": true })));
    assert_mentions(&finalizing, &["== 11 parents changed", "No object differs"]);
    assert!(!text.contains("No object differs"), "{text}");
}

#[test]
fn secrets_show_only_whether_each_value_changes() {
    let t = Test::start();
    let manages = json!([kind("v1", "Secret", "secrets")]);
    t.install_scripted(json!({ "manages": manages }));
    let secret = |password: &str| {
        json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login", "annotations": { "copy": password } },
            "stringData": { "password": password, "user": "swordfish" },
        })
    };
    parent(&t, "p", secret("hunter2"), secret("hunter3")).wait_ready();
    let next = json!({ "manages": manages, "variant": "next" });

    let text = differences(diff(&t, next.clone()));
    let report = differences(diff(&t, next).args(["-o", "json"]));

    assert_mentions(&text, &["-  password: \"*** (before)\"", "+  password: \"*** (after)\"", "\n   user: \"***\""]);
    for value in ["hunter", "aHVudGVy", "swordfish", "c3dvcmRmaXNo"] {
        assert!(!text.contains(value) && !report.contains(value), "{value} in {text}{report}");
    }
}

#[test]
fn a_copy_of_a_secret_that_was_looked_up_is_masked() {
    let t = Test::start();
    t.install_scripted(json!({ "secrets": "read", "reads": [kind("v1", "Secret", "secrets")] }));
    t.apply(json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login" }, "stringData": { "password": "hunter2" } }));
    let login = json!({ "apiVersion": "v1", "kind": "Secret", "name": "login" });
    let reads = json!({ "password": { "from": { "get": login }, "pick": "/data/password", "required": true } });
    let copying = json!({ "reads": reads, "children": [{ "apply": config_map("copy", "$password") }] });
    t.script("p", json!({ "variants": { "next": copying } })).wait_ready();

    let text = differences(diff(
        &t,
        json!({ "secrets": "read", "reads": [kind("v1", "Secret", "secrets")], "variant": "next" }),
    ));

    assert_mentions(&text, &["+  value: \"***\""]);
    assert!(!text.contains("aHVudGVy"), "{text}");
}

#[test]
fn a_plugin_that_is_not_installed_is_all_new_and_an_error_is_no_difference() {
    let t = Test::without_host();
    let crd = t.object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("scripts.{}", t.group()));

    let text = differences(diff(&t, json!({})));

    assert_mentions(&text, &["not installed", "on configmaps", "+kind: CustomResourceDefinition"]);
    assert!(!t.plugin().exists() && !crd.exists());
    assert_eq!(t.rehook(&["diff", &t.file("bad.wasm", "text")]).output().code, Some(2));
}
