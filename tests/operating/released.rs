//! What each release built and stored, under today's code. `tests/released` holds it, and is never edited.

use std::{collections::BTreeSet, fs};

use rehook_core::object::secret::encode;
use rehook_tests::*;

const NAME: &str = "release-0-1-0";

/// Each with its guest's package.
const RELEASES: [(&str, &str); 2] = [("0.1.0", "keepsake"), ("0.2.0", "memento")];

fn fixture(release: &str, file: &str) -> String {
    workspace().join("tests/released").join(release).join(file).display().to_string()
}

fn stored_objects(release: &str) -> Vec<Value> {
    let text = fs::read_to_string(fixture(release, "cluster.json")).unwrap();
    let printed = serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap);
    printed.flat_map(|printed| printed["items"].as_array().cloned().unwrap_or(vec![printed])).collect()
}

/// Straight into etcd, since the API server would give it another UID and other field managers. Gives its path.
fn plant(admin: &Client, etcd: &str, stored: &Value) -> String {
    let mut stored = stored.clone();
    stored["metadata"].as_object_mut().unwrap().remove("resourceVersion");
    let text = |pointer| stored.pointer(pointer).and_then(Value::as_str);
    let (api_version, name, namespace) =
        (text("/apiVersion").unwrap(), text("/metadata/name").unwrap(), text("/metadata/namespace"));
    let (collection, _) = admin.collection(api_version, text("/kind").unwrap(), namespace.unwrap_or_default());
    let group = api_version.split_once('/').map(|(group, _)| group);
    let group = group.filter(|group| *group != "rbac.authorization.k8s.io");
    let key = [Some("/registry"), group, collection.rsplit('/').next(), namespace, Some(name)];
    let key = key.into_iter().flatten().collect::<Vec<_>>().join("/");
    let put = json!({ "key": encode(key), "value": encode(stored.to_string()) });
    let (code, reply) = http_post(etcd, "/v3/kv/put", &put.to_string());
    assert_eq!(code, 200, "{reply}");
    let path = format!("{collection}/{name}");
    eventually(&format!("{path} is served"), || {
        let reply = admin.get(&path);
        ensure(reply.text.contains(text("/metadata/uid").unwrap()), reply.text)
    });
    path
}

#[test]
fn a_stored_plugin_module_and_children_are_taken_over_with_no_change_but_to_the_hosts_own_marks() {
    let t = Test::named(NAME);
    let stored = stored_objects("0.1.0");
    stored.iter().for_each(|object| drop(plant(&cluster().admin, &cluster().local.etcd_address(), object)));
    let planted: Vec<Object> = stored.iter().map(|object| Object::of(object, NAME)).collect();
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

/// It brings its own key and `kube-system`, so it has a cluster to itself.
#[test]
fn signed_claims_a_drawn_value_and_the_records_of_a_job_and_an_action_are_taken_over_with_no_change() {
    const NAME: &str = "release-0-2-0";
    let (c, stored) = (OwnCluster::start(), stored_objects("0.2.0"));
    c.add_crds();
    c.kubectl(&["apply", "--server-side", "-f", &workspace().join("deploy/rbac.yaml").display().to_string()]).ok();
    stored.iter().for_each(|object| drop(plant(&c.admin, &c.local.etcd_address(), object)));
    let plugin = stored.iter().find(|object| object["kind"] == "Plugin").unwrap();
    let served = c.admin.get(&format!("/apis/rehook.dev/v1alpha1/plugins/{NAME}")).ok();
    assert_eq!([&served["spec"], &served["status"]], [&plugin["spec"], &plugin["status"]]);

    let kubectl = |args: &[&str]| c.kubectl(&[&["--namespace", NAME], args].concat()).ok();
    let kept = || {
        let children =
            ["cm/shared", "cm/retained", "cm/member-0", "cm/member-1", "secret/generated", "secret/composed"];
        let versions = "-o=jsonpath={.items[*].metadata.resourceVersion}";
        let records = kubectl(&["get", "keepsake/heirloom", "-o=jsonpath={.metadata.annotations}"]);
        (kubectl(&[&["get", versions, "sa/contributed"], &children[..]].concat()), records)
    };
    let before = kept();
    assert_mentions(&before.1, &["rehook.dev/actions", "rehook.dev/finished-jobs"]);

    // It is in the last stage, so it is back only once all else is found to be done.
    kubectl(&["delete", "cm/owned"]);
    let kubeconfig = block_on(c.local.service_account_kubeconfig("rehook-system", "rehook")).unwrap();
    let _host = c.run_container(&json!({ "args": ["run", "--shard", NAME, "--cache-dir=shared"] }), &kubeconfig);
    let data = json!({ "spec": "from the spec", "config": "from the config", "lookedUp": "from a look-up" });
    c.wait(&format!("/api/v1/namespaces/{NAME}/configmaps/owned"), "is back", |owned| owned["data"] == data);
    assert_eq!(kept(), before);

    c.rehook(&["install", &modules::path("memento"), "--name", NAME, "--yes"]).ok();
    assert_eq!(kept(), before, "a swap to the same source, built today, touches no child");
    assert!(!kubectl(&["get", "events", "-o=jsonpath={.items[*].involvedObject.kind}"]).contains("Job"));

    kubectl(&["delete", "keepsake/heirloom", "--timeout=120s"]);
    let left = kubectl(&["get", "configmaps,secrets", "-o=name"]);
    let left: Vec<&str> = left.lines().filter(|name| !name.contains("kube-root-ca")).collect();
    assert_eq!(left, ["configmap/looked-up", "configmap/retained"]);
}

#[test]
fn a_recording_replays_on_the_module_of_then_and_on_todays_build() {
    for (release, package) in RELEASES {
        for module in [fixture(release, "guest.wasm"), modules::path(package)] {
            let replayed = Run::offline(["replay", &module, &fixture(release, "recording.yaml")]).output();
            assert_mentions(&replayed.stderr, &["The result is the recorded one"]);
            assert_mentions(&replayed.ok(), &["from a look-up"]);
        }
    }
}

#[test]
fn every_command_and_flag_is_still_there() {
    let text = RELEASES.map(|(release, _)| fs::read_to_string(fixture(release, "flags.txt")).unwrap()).concat();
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
