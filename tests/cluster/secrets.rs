//! Values that the host generates, and who may see them.

use rehook_core::object::secret::{decode, encode};
use rehook_tests::*;

fn secret(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name } })
}

fn managing_secrets(level: &str) -> Value {
    json!({ "manages": [kind("v1", "Secret", "secrets")], "secrets": level })
}

fn certificates(server_seconds: u64) -> Value {
    let server = json!({
        "usage": "server", "commonName": "web", "dnsNames": ["web.example"], "issuer": "ca", "validSeconds": server_seconds,
    });
    json!([
        { "apply": secret("ca"), "certificate": { "usage": "authority", "commonName": "root" } },
        { "apply": secret("web"), "certificate": server, "passwords": { "password": 24 } },
    ])
}

#[test]
fn values_are_made_once_hidden_from_the_hook_and_rotated_on_request() {
    let t = Test::start();
    t.install_scripted(managing_secrets("use"));
    let reads = json!({
        "child": { "from": { "child": core_ref("Secret", "web") }, "pick": "/object/data" },
        "lookup": { "from": { "get": core_ref("Secret", "web") }, "pick": "/data" },
    });
    let parent = t.script("p", json!({ "children": certificates(86_400), "reads": reads }));
    parent.wait_ready();
    let (ca, web) = (t.object("v1", "Secret", "ca"), t.object("v1", "Secret", "web"));
    let first = web.at("/data");
    assert_eq!(decode(&first["password"]).unwrap().len(), 24);
    let public = json!({ "tls.crt": first["tls.crt"], "ca.crt": ca.at("/data/tls.crt") });
    parent.wait_for("/status/answers", json!({ "child": public, "lookup": public }));

    t.host.stop();
    let writes = t.writes_during(|| {
        t.host.start();
        t.pass(&parent);
    });
    assert_eq!(writes, NO_WRITES);

    ca.patch(json!({ "metadata": { "annotations": { "rehook.dev/rotate": "1" } } }));
    let second = web.wait("follows its authority", |web| web["data"]["ca.crt"] != first["ca.crt"])["data"].take();
    assert_eq!(second["password"], first["password"]);

    parent.set("/spec/children/1/rotateOn", json!("now"));
    let third = web.wait("has a new password", |web| web["data"]["password"] != first["password"])["data"].take();
    t.pass(&parent);
    assert_eq!((web.at("/data"), ca.at("/data/tls.crt")), (third, second["ca.crt"].clone()));
}

#[test]
fn a_certificate_is_renewed_with_no_one_asking() {
    let t = Test::start();
    t.install_scripted(managing_secrets("use"));
    t.script("p", json!({ "children": certificates(10) })).wait_ready();
    let web = t.object("v1", "Secret", "web");
    let first = web.at("/data");
    let renewed = web.wait("is renewed", |web| web["data"]["tls.crt"] != first["tls.crt"]);
    assert_eq!((&renewed["data"]["ca.crt"], &renewed["data"]["password"]), (&first["ca.crt"], &first["password"]));
}

#[test]
fn the_read_grant_shows_data_and_a_refusal_never_does() {
    const MARKER: &str = "do-not-leak-this";
    let t = Test::start();
    t.install_scripted(managing_secrets("read"));
    let mut plain = secret("plain");
    plain["stringData"] = json!({ "a": "1", "b": "2" });
    let reads = json!({ "it": { "from": { "get": core_ref("Secret", "plain") }, "pick": "/data" } });
    let parent = t.script("p", json!({ "children": [{ "apply": plain }], "reads": reads }));
    parent.wait_for("/status/answers/it", json!({ "a": encode("1"), "b": encode("2") }));
    parent.set("/spec/children/0/apply/stringData", json!({ "a": "1" }));
    parent.wait_for("/status/answers/it", json!({ "a": encode("1") }));

    let mut invalid = secret("invalid");
    invalid["immutable"] = json!(MARKER);
    parent.set("/spec", json!({ "children": [{ "apply": invalid }] }));
    let message = parent.wait_problem("ChildRejected");
    assert_mentions(&message, &["Secret", "withheld"]);
    assert!(!message.contains(MARKER) && !t.host.log().contains(MARKER));
}

#[test]
fn a_revealing_rule_shows_the_data_of_only_the_secrets_that_it_covers() {
    let t = Test::start();
    let revealing = |mut kind: Value| {
        kind["names"] = json!(["settings"]);
        kind["revealData"] = json!(true);
        kind
    };
    let refused = t.scripted(json!({ "reads": [revealing(kind("v1", "Pod", "pods"))] })).fails();
    assert_mentions(&refused, &["pods", "cannot reveal data"]);

    let secrets = kind("v1", "Secret", "secrets");
    let installed = t.scripted(json!({ "reads": [secrets, revealing(secrets.clone())] })).output();
    assert_mentions(&installed.to_string(), &["secrets named settings (the hook sees their data)"]);
    installed.ok();
    for name in ["login", "settings"] {
        t.apply(secret(name)).patch(json!({ "stringData": { "key": name } }));
    }
    let all = json!({ "from": { "list": { "apiVersion": "v1", "kind": "Secret" } }, "pick": "/data/key" });
    let parent = t.script("p", json!({ "reads": { "all": all } }));
    parent.wait_for("/status/answers/all", json!([null, encode("settings")]));
}

#[test]
fn sharers_that_want_different_certificates_do_not_reissue_them_in_turn() {
    let t = Test::start();
    t.install_scripted(managing_secrets("use"));
    let parents = ["a", "b"].map(|name| {
        let certificate = json!({ "usage": "server", "commonName": "web", "dnsNames": [name] });
        let parent = t.script(
            name,
            json!({ "children": [{ "apply": secret("web"), "share": true, "certificate": certificate }] }),
        );
        parent.wait_ready();
        parent
    });
    t.pass(&parents[1]);
    assert_eq!(t.writes_during(|| parents.iter().for_each(|parent| t.pass(parent))), NO_WRITES);
}
