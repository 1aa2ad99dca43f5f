//! The plugins of docs/recipes.md, on the real control plane.

use std::{fs, net::TcpListener};

use rehook_tests::*;
use rehook_tools::Program;

use crate::{docs::blocks, folder::Folder};

fn source(recipe: &str) -> String {
    fs::read_to_string(workspace().join(format!("tests/guests/recipes/src/{recipe}.rs"))).unwrap()
}

fn serving(recipe: &str) -> Test {
    let t = Test::start();
    t.install(&modules::path("recipes")).args(["--set", &format!("recipe={recipe}")]).ok();
    t
}

fn parent(t: &Test, kind: &str, spec: Value) -> Object {
    t.apply(json!({ "apiVersion": "example.com/v1", "kind": kind, "metadata": { "name": "demo" }, "spec": spec }))
}

/// A Pod whose image is `manual` stays as it is until then.
fn let_the_job_finish(t: &Test) {
    eventually("the Job has a Pod", || ensure(!t.list("v1", "Pod").is_empty(), "none"));
    t.kubectl(&["annotate", "pods", "--all", "local-cluster.rehook.dev/pods=ready"]).ok();
}

#[test]
fn the_page_shows_the_code_that_is_tested() {
    let in_rust = blocks("recipes.md").into_iter().filter(|(language, _)| language == "rust");
    let shown: Vec<String> = in_rust.map(|(_, code)| code).collect();
    assert_eq!(shown, ["order", "lookups", "secrets", "finalizers", "attaching", "vault"].map(source));
}

#[test]
fn the_plugin_of_the_readme_greets() {
    let (_, shown) = blocks("../README.md").into_iter().find(|(language, _)| language == "rust").unwrap();
    assert_eq!(shown, source("greeter") + "\nrehook_sdk::export!(Greeter);\n");
    let folder = Folder::new();
    let parent = json!({ "apiVersion": "example.com/v1", "kind": "Greeter", "metadata": { "name": "a" }, "spec": { "name": "you" } });
    folder.write("parent.json", parent.to_string());
    let render = ["render", &modules::path("recipes"), &folder.path("parent.json"), "--set", "recipe=greeter"];
    assert_eq!(documents(&Run::offline(render).ok())[0]["data"]["message"], "Hello, you!");
}

#[test]
fn the_server_waits_for_the_migration() {
    let t = serving("order");
    let site = parent(&t, "Site", json!({ "image": "site:manual" }));
    site.wait("it waits for the Job", |site| site["status"]["conditions"].to_string().contains("Job"));
    assert!(!t.deployment("demo").exists());
    let_the_job_finish(&t);
    t.deployment("demo").wait_exists();

    site.set("/spec/image", json!("site:2"));
    t.deployment("demo").wait_for("/spec/template/spec/containers/0/image", "site:2");
    eventually("the old Job is pruned", || ensure(t.list("batch/v1", "Job").len() == 1, "two Jobs"));
}

#[test]
fn a_mirror_follows_its_source_and_outlasts_it() {
    let t = serving("lookups");
    let mirror = parent(&t, "Mirror", json!({ "source": "origin" }));
    mirror.wait_problem("SourceMissing");
    for value in ["1", "2"] {
        t.apply(config_map("origin", value));
        t.config_map("demo").wait_for("/data/value", value);
    }
    mirror.wait_ready();
    t.config_map("origin").delete();
    mirror.wait_problem("SourceMissing");
    assert_eq!(t.config_map("demo").at("/data/value"), "2");
}

#[test]
fn a_password_stays_until_it_is_rotated() {
    let t = serving("secrets");
    let (login, secret) = (parent(&t, "Login", json!({ "user": "ann" })), t.object("v1", "Secret", "demo"));
    login.wait_ready();
    let password = secret.at("/data/password");
    assert_eq!(password.as_str().unwrap().len(), 44, "32 characters in base64");
    login.set("/spec/user", json!("bob"));
    assert_eq!(secret.wait_for("/data/username", "Ym9i")["data"]["password"], password);
    login.set("/spec/rotation", json!(1));
    secret.wait("it has a new password", |secret| secret["data"]["password"] != password);
}

#[test]
fn a_store_stays_until_its_backup_is_done() {
    let t = serving("finalizers");
    let store = parent(&t, "Store", json!({ "image": "store:manual" }));
    store.wait_ready();
    store.delete();
    store.wait_problem("BackingUp");
    assert!(t.config_map("demo").exists());
    let_the_job_finish(&t);
    store.wait_gone();
    t.config_map("demo").wait_gone();
}

#[test]
fn a_labelled_stateful_set_gets_a_budget_and_keeps_its_status() {
    let t = serving("attaching");
    let labels = json!({ "app": "db" });
    let set = t.apply(json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": { "name": "db" },
        "spec": {
            "selector": { "matchLabels": labels },
            "template": { "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "db", "image": "db" }] } },
        },
    }));
    let budget = t.object("policy/v1", "PodDisruptionBudget", "db");
    let label = |value: Value| set.patch(json!({ "metadata": { "labels": { "example.com/budget": value } } }));
    t.pass(&set);
    assert!(!budget.exists());
    let writes = t.writes_during(|| {
        label(json!("true"));
        budget.wait_for("/spec/selector/matchLabels/app", "db");
        label(Value::Null);
        budget.wait_gone();
    });
    assert!(!writes.is_empty() && !writes.iter().any(|write| write.contains("statefulsets")), "{writes:?}");
}

#[test]
fn a_keyring_gets_its_key_from_vault_and_takes_its_mount_along() {
    const TOKEN: &str = "root-token-for-tests";
    let program = rehook_tools::program(Program::Vault).unwrap();
    let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let address = format!("http://{host}");
    let vault = |command: &str| {
        let run = Run::program(program.to_str().unwrap()).args(command.split(' '));
        run.env("VAULT_ADDR", &address).env("VAULT_TOKEN", TOKEN)
    };
    let serve = format!("server -dev -dev-no-store-token -dev-root-token-id={TOKEN} -dev-listen-address={host}");
    let mut server = vault(&serve).background();
    server.until("Root Token:");

    let t = Test::start_with(&["--plain-http=127.0.0.1"]);
    t.install(&modules::path("recipes")).args(["--set", "recipe=vault", "--set", &format!("address={address}")]).ok();
    let mut login = secret("vault");
    login["metadata"]["annotations"] = json!({ "rehook.dev/login-hosts": host });
    login["stringData"] = json!({ "token": TOKEN });
    t.apply(login);

    let keyring = parent(&t, "Keyring", json!({}));
    keyring.wait_for("/status/version", 1);
    let ready = keyring.wait_ready();
    let mount = format!("keyrings/{}/demo", ready["metadata"]["namespace"].as_str().unwrap());
    let export = vault(&format!("read -format=json {mount}/export/encryption-key/main/1")).ok();
    let key = t.kubectl(&["get", "secret", "demo", "-o", "go-template={{.data.key | base64decode}}"]).ok();
    assert_eq!(serde_json::from_str::<Value>(&export).unwrap()["data"]["keys"]["1"], key.trim());
    assert!(!(ready.to_string() + &t.host.log()).contains(key.trim()));

    keyring.delete();
    keyring.wait_gone();
    assert!(!vault("secrets list").ok().contains(&mount));
}
