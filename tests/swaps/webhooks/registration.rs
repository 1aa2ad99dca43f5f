//! What the host may tell the API server, and what it keeps in place.

use rehook_core::names;
use rehook_tests::*;

use super::*;

#[test]
fn a_host_that_serves_no_webhooks_refuses_the_module_until_it_does() {
    let t = Test::start();
    let [address, url] = webhook_flags();
    assert_mentions(&shelves(&t, "new").args([&url]).fails(), &["WebhooksNotServed", "--webhook-address"]);
    assert_mentions(&t.rehook(&["run", &address]).fails(), &["add --webhook-url"]);
    t.host.stop();
    t.host.start_as(|run| run.args([&address, &url]));
    t.plugin().wait_ready();

    t.host.restart();
    t.plugin().wait("is not ready", |it| it["status"]["conditions"].to_string().contains("WebhooksNotServed"));
    t.host.stop();
    t.host.start_as(|run| run.args(webhook_flags()));
    t.plugin().wait("names the remedy", |it| it["status"]["conditions"].to_string().contains("rehook install"));
    shelves(&t, "new").ok();
    t.plugin().wait_ready();
    eventually("the server calls the new address", || {
        let reply = t.try_apply(&t.shelf_manifest("v1alpha1", "a", json!({ "size": 1 })));
        ensure(reply.code < 300, reply.text)
    });
}

#[test]
fn the_host_keeps_the_authority_in_place_and_can_neither_widen_nor_redirect() {
    let t = Test::with_webhooks(&[]);
    shelves(&t, "new").ok();
    let (mutating, crd) = (t.webhook_configuration("Mutating"), t.shelf_crd());
    let entries = mutating.at("/webhooks");
    let foreign =
        entries.as_array().unwrap().iter().rposition(|it| it["rules"][0]["resources"][0] == "configmaps").unwrap();
    for (object, pointer) in [
        (&mutating, format!("/webhooks/{foreign}/clientConfig/caBundle")),
        (&crd, "/spec/conversion/webhook/clientConfig/caBundle".to_owned()),
    ] {
        let bundle = object.at(&pointer);
        object.set(&pointer, Value::Null);
        object.wait_for(&pointer, bundle);
    }

    let installer = format!("--as={}", names::account_user(&names::installer(&t.name)));
    let patch = |resource: &str, object: &Object, edit: Value| {
        let patch = t.kubectl(&["patch", resource, &object.name, &installer, "--type=json", "--dry-run=server", "-p"]);
        patch.args([json!([edit]).to_string()])
    };
    let set = |path: String, value: Value| json!({ "op": "add", "path": path, "value": value });
    let entry = |field: &str, value: Value| set(format!("/webhooks/{foreign}/{field}"), value);
    let elsewhere = json!({ "service": { "namespace": "a", "name": "b" } });
    let mut added = entries[foreign].clone();
    added["name"] = "another.rehook.dev".into();
    patch("mutatingwebhookconfiguration", &mutating, entry("clientConfig/caBundle", json!("YQ=="))).ok();
    for edit in [
        entry("clientConfig/url", json!("https://elsewhere.invalid/")),
        entry("clientConfig", elsewhere.clone()),
        entry("rules/0/resources", json!(["secrets"])),
        entry("objectSelector", json!({})),
        entry("namespaceSelector", json!({})),
        entry("failurePolicy", json!("Ignore")),
        set("/webhooks/0/objectSelector".into(), json!({})),
        set("/webhooks/0/clientConfig/url".into(), json!("https://elsewhere.invalid/")),
        set("/webhooks/-".into(), added),
    ] {
        assert_mentions(
            &patch("mutatingwebhookconfiguration", &mutating, edit).fails(),
            &["may not widen or redirect"],
        );
    }
    for config in [json!({ "url": "https://elsewhere.invalid/" }), elsewhere] {
        let edit = set("/spec/conversion/webhook/clientConfig".into(), config);
        assert_mentions(&patch("crd", &crd, edit).fails(), &["an endpoint that was not granted"]);
    }
}
