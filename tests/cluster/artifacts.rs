//! Hooks read from a real registry.

use rehook_core::object::secret::encode;
use rehook_test_registry::{Layer, PASSWORD, Registry};
use rehook_tests::*;

fn push(registry: &Registry, text: &str) {
    registry.push_image("app", "v1", &[Layer::tar_gz(&[("note", text.as_bytes())]).unwrap()], &[]).unwrap();
}

fn reading(host: &str, logins: &[&str]) -> Value {
    let artifact = json!({
        "reference": format!("{host}/app:v1"), "part": { "file": { "path": "note" } }, "logInWith": logins, "refreshSeconds": 1,
    });
    json!({ "reads": { "it": { "from": { "artifact": artifact }, "required": true } } })
}

#[test]
fn a_hook_logs_in_with_a_secret_and_follows_a_moving_tag_within_its_grant() {
    let (registry, other) = (Registry::start_with_login().unwrap(), Registry::start().unwrap());
    push(&registry, "one");
    let t = Test::start_with(&["--plain-http", "127.0.0.1"]);
    t.install_scripted(json!({ "registries": [registry.host()], "reads": [kind("v1", "Secret", "secrets")] }));
    let log_in = |password| {
        t.apply(json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login" }, "type": "kubernetes.io/dockerconfigjson",
            "data": { ".dockerconfigjson": encode(registry.docker_config(password)) },
        }))
    };

    log_in("wrong-password");
    let parent = t.script("p", reading(registry.host(), &["login"]));
    assert!(!parent.wait_problem("LoginRefused").contains("wrong-password"));
    log_in(PASSWORD);
    parent.wait_for("/status/answers/it", "one");
    push(&registry, "two");
    parent.wait_for("/status/answers/it", "two");

    t.pass(&parent);
    assert_eq!(t.writes_during(|| t.pass(&parent)), NO_WRITES);
    t.script("anonymous", reading(registry.host(), &[])).wait_problem("LoginRefused");
    assert_mentions(&t.script("stray", reading(other.host(), &[])).wait_problem("NotGranted"), &[other.host()]);
}
