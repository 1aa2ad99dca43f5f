//! Values that the host generates, and who may see them.

use rehook_core::object::secret::{decode, encode};
use rehook_tests::*;

fn secret(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name } })
}

fn hidden(secret: &Object) -> Value {
    encode(format!("<hidden: needs secrets: read> {}", secret.uid().as_str().unwrap()))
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
    let public = json!({ "tls.crt": first["tls.crt"], "ca.crt": ca.at("/data/tls.crt"), "tls.key": hidden(&web), "password": hidden(&web) });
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
    parent.wait_for("/status/answers/all", json!([hidden(&t.secret("login")), encode("settings")]));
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

#[test]
fn a_value_outlasts_a_recreation_a_wait_a_token_that_is_left_out_and_another_sharer() {
    let t = Test::start();
    t.install_scripted(managing_secrets("use"));
    let child = json!({ "apply": secret("s"), "passwords": { "password": 24 }, "rotateOn": "1", "recreate": true, "share": true });
    let parent = t.script("p", json!({ "children": [child] }));
    parent.wait_ready();
    let (uid, password) = (t.secret("s").uid(), t.secret("s").at("/data/password"));

    let (mut retyped, mut untokened) = (child.clone(), child.clone());
    retyped["apply"]["type"] = json!("example.com/login");
    untokened["rotateOn"] = Value::Null;
    for step in [retyped, untokened, child] {
        parent.set("/spec/children", json!([step]));
        parent.wait_ready();
    }
    assert_ne!(t.secret("s").uid(), uid);
    let bare = json!([{ "apply": secret("s"), "share": true }]);
    t.script("sharer", json!({ "children": bare })).wait_ready();
    assert_eq!(t.secret("s").at("/data/password"), password);
    parent.set("/spec", json!({ "children": bare, "wait": { "reason": "Incomplete" } }));
    parent.wait_problem("Incomplete");

    assert_eq!(t.secret("s").at("/data/password"), password);
    assert!(t.list("v1", "Event").is_empty());
}

#[test]
fn a_value_that_has_to_be_made_again_is_announced() {
    for (deletes, has_host) in [(false, true), (true, true), (true, false)] {
        let t = Test::start();
        t.install_scripted(managing_secrets("use"));
        t.script("p", json!({ "children": [{ "apply": secret("s"), "passwords": { "password": 24 } }] })).wait_ready();
        if !has_host {
            t.host.kill();
        }

        if deletes {
            t.secret("s").delete()
        } else {
            drop(t.secret("s").patch(json!({ "data": null })))
        }

        if !has_host {
            t.host.start();
        }
        assert_mentions(&t.wait_event("Regenerated"), &["Secret", "password"]);
    }
}

#[test]
fn a_value_that_kubectl_replace_took_away_is_announced() {
    let t = Test::start();
    t.install_scripted(managing_secrets("use"));
    t.script("p", json!({ "children": [{ "apply": secret("s"), "passwords": { "password": 24 } }] })).wait_ready();

    t.kubectl(&["replace", "-f", "-"]).stdin(&secret("s").to_string()).ok();

    assert_mentions(&t.wait_event("Regenerated"), &["password"]);
}
