//! What release 0.1.0 built and stored, under today's code. `tests/released` holds it, and is never edited.

use std::{collections::BTreeSet, fs};

use rehook_core::object::secret::encode;
use rehook_tests::*;

const NAME: &str = "release-0-1-0";

fn fixture(file: &str) -> String {
    workspace().join("tests/released/0.1.0").join(file).display().to_string()
}

fn stored_objects() -> Vec<Value> {
    let text = fs::read_to_string(fixture("cluster.json")).unwrap();
    let printed = serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap);
    printed.flat_map(|printed| printed["items"].as_array().cloned().unwrap_or(vec![printed])).collect()
}

/// Straight into etcd, since the API server would give it another UID and other field managers.
fn plant(stored: &Value) -> Object {
    let (object, mut stored) = (Object::of(stored, NAME), stored.clone());
    stored["metadata"].as_object_mut().unwrap().remove("resourceVersion");
    let path = object.path();
    let plural = path.rsplit('/').nth(1).unwrap();
    let group = stored["apiVersion"].as_str().unwrap().split_once('/').map(|(group, _)| group);
    let group = group.filter(|group| *group != "rbac.authorization.k8s.io");
    let key = [Some("/registry"), group, Some(plural), stored["metadata"]["namespace"].as_str(), Some(&object.name)];
    let key = key.into_iter().flatten().collect::<Vec<_>>().join("/");
    let put = json!({ "key": encode(key), "value": encode(stored.to_string()) });
    let (code, reply) = http_post(&cluster().local.etcd_address(), "/v3/kv/put", &put.to_string());
    assert_eq!(code, 200, "{reply}");
    object.wait_for("/metadata/uid", stored["metadata"]["uid"].clone());
    object
}

#[test]
fn a_stored_plugin_module_and_children_are_taken_over_with_no_change_but_to_the_hosts_own_marks() {
    let t = Test::named(NAME);
    let stored = stored_objects();
    let planted: Vec<Object> = stored.iter().map(plant).collect();
    let position = |kind: &str| stored.iter().position(|object| object["kind"] == kind).unwrap();
    let (parent, plugin) = (&planted[position("Keepsake")], &stored[position("Plugin")]);

    // The server drops what today's CRD lacks, and a replace is refused if it no longer fits.
    assert_eq!([t.plugin().at("/spec"), t.plugin().at("/status")], [plugin["spec"].clone(), plugin["status"].clone()]);
    t.kubectl(&["replace", "--dry-run=server", "-f", "-"]).stdin(&t.plugin().get().to_string()).ok();
    assert_eq!(t.rehook(&["rollout", "history", NAME]).ok().matches("Promoted").count(), 2);

    let writes = t.writes_during(|| {
        t.host.start();
        t.host.wait_passes(parent, 1);
        t.pass(parent);
        t.plugin().wait_for("/status/key/migrated", true);
    });
    // Each child's claim is signed, in one write.
    let mut on_children: Vec<_> =
        writes.iter().filter(|write| **write != format!("patch plugins/status {NAME}")).collect();
    on_children.sort();
    let children = [
        "configmaps owned",
        "configmaps retained",
        "configmaps shared",
        "secrets generated",
        "serviceaccounts contributed",
    ];
    assert_eq!(on_children, children.map(|child| format!("patch {child}")).each_ref());
    for (object, before) in planted.iter().zip(&stored).filter(|(_, before)| before["data"].is_object()) {
        assert_eq!([object.uid(), object.at("/data")], [before["metadata"]["uid"].clone(), before["data"].clone()]);
    }
    assert_silent_at_rest_and_on_restart(&t, parent);
    let active = t.plugin().at("/status/active");
    assert_eq!(
        [&active["grants"], &active["extraGrants"]],
        [&plugin["spec"]["grants"], &plugin["spec"]["extraGrants"]]
    );

    // Only the stored module, with its stored config and rights, can make this again.
    let [owned, shared, retained] = ["owned", "shared", "retained"].map(|name| t.config_map(name));
    owned.delete();
    owned.wait_for(
        "/data",
        json!({ "spec": "from the spec", "config": "from the config", "lookedUp": "from a look-up" }),
    );
    t.pass(parent);

    let (secret, account) = (t.object("v1", "Secret", "generated"), t.object("v1", "ServiceAccount", "contributed"));
    let versions = || [&owned, &shared, &retained, &secret, &account].map(Object::version);
    let before = versions();
    let rebuilt = modules::padded(modules::bytes("keepsake"), b"today's SDK");
    t.install(&t.file("rebuilt.wasm", &rebuilt)).ok();
    assert_eq!(t.plugin().at("/status/activeDigest"), modules::digest(&rebuilt));
    t.pass(parent);
    assert_eq!(versions(), before, "a swap to the same source, built today, touches no child");

    let given = || account.at("/metadata/labels/tests.rehook.dev~1given");
    assert_eq!(given(), "yes");
    parent.delete();
    for gone in [parent, &owned, &shared, &secret] {
        gone.wait_gone();
    }
    assert_eq!((retained.at("/data/spec"), given()), (json!("from the spec"), Value::Null));

    t.uninstall().ok();
    let installed = |(_, object): &(&Object, &Value)| {
        object["metadata"]["labels"]["rehook.dev/installed-for"] == NAME && object["kind"] != "CustomResourceDefinition"
    };
    planted.iter().zip(&stored).filter(installed).for_each(|(object, _)| object.wait_gone());
}

#[test]
fn a_recording_replays_on_the_module_of_then_and_on_todays_build() {
    for module in [fixture("guest.wasm"), modules::path("keepsake")] {
        let replayed = Run::offline(["replay", &module, &fixture("recording.yaml")]).output();
        assert_mentions(&replayed.stderr, &["The result is the recorded one"]);
        assert_mentions(&replayed.ok(), &["from a look-up"]);
    }
}

#[test]
fn every_command_and_flag_is_still_there() {
    let text = fs::read_to_string(fixture("flags.txt")).unwrap();
    let released: Vec<(&str, &str)> =
        text.lines().map(|line| line.split_once(" --").unwrap_or((line, "help"))).collect();
    assert!(released.len() > 100);
    for command in released.iter().map(|(command, _)| *command).collect::<BTreeSet<_>>() {
        let help = Run::offline(command.split(' ').chain(["--help"])).ok();
        let words: BTreeSet<&str> = help.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
        for (_, flag) in released.iter().filter(|(of, _)| *of == command) {
            assert!(words.contains(&*format!("--{flag}")), "`rehook {command}` has lost --{flag}");
        }
    }
}
