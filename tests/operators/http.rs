//! Reads from HTTP servers.

use std::{sync::Arc, time::Instant};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::{RootCertStore, ServerConfig, server::WebPkiClientVerifier};

use super::*;

fn reading(request: Value) -> Value {
    json!({ "reads": { "r": { "from": { "http": request } } }, "allowEmpty": true })
}

#[track_caller]
fn wait_answer(parent: &Object, words: &str) -> String {
    parent.wait(&format!("has read {words}"), |it| it["status"].to_string().contains(words))["status"].to_string()
}

fn share_one_url(count: usize) {
    let (t, server) = start();
    server.answer("/a", "200", "first");
    let spec = reading(json!({ "url": server.url("/a"), "refreshEvery": 2 }));
    let began = Instant::now();
    (0..count).for_each(|number| drop(t.script(&format!("p{number}"), spec.clone())));
    for body in ["first", "second"] {
        server.answer("/a", "200", body);
        eventually(&format!("all have read {body}"), || {
            let parents = t.list(&format!("{}/v1", t.group()), "Script");
            let done = parents.iter().filter(|it| it["status"]["answers"]["r"]["body"] == body).count();
            ensure(done == count, done)
        });
    }
    let (requests, intervals) = (server.requests("/a").len(), began.elapsed().as_secs() as usize / 2 + 1);
    println!("{count} parents: {requests} requests in {intervals} intervals");
    assert!(requests <= intervals, "{requests} requests in {intervals} intervals");
}

#[test]
fn parents_that_read_one_url_cost_one_request_for_each_interval() {
    share_one_url(30);
}

#[test]
#[ignore = "slow: cargo xtask faults"]
fn a_thousand_parents_that_read_one_url_do_too() {
    share_one_url(1000);
}

#[test]
fn each_login_is_sent_only_where_it_is_meant_and_the_hook_never_sees_it() {
    let (t, server) = start();
    server.answer("/token", "200", r#"{"access_token":"hunter2-access","expires_in":3600}"#);
    let data = json!({
        "token": "hunter2-token\n", "username": "me", "password": "hunter2",
        "client-id": "id", "client-secret": "hunter2", "token-url": server.url("/token"), "scope": "a b",
    });
    t.apply(login("login", &server.host, data.clone()));
    for (name, how, header, sent) in [
        ("bearer", json!("bearer"), "authorization", "Bearer hunter2-token"),
        ("basic", json!("basic"), "authorization", "Basic bWU6aHVudGVyMg=="),
        ("header", json!({ "header": "X-Vault-Token" }), "x-vault-token", "hunter2-token"),
        ("oauth", json!("clientCredentials"), "authorization", "Bearer hunter2-access"),
        ("oauth-again", json!("clientCredentials"), "authorization", "Bearer hunter2-access"),
    ] {
        let path = format!("/{name}");
        let echo = wait_answer(
            &t.script(name, reading(json!({ "url": server.url(&path), "secret": "login", "login": how }))),
            "***",
        );
        assert_eq!(server.requests(&path)[0].headers[header], sent);
        assert!(!echo.contains(sent.rsplit(' ').next().unwrap()), "{echo}");
    }
    let [exchange] = &server.requests("/token")[..] else { panic!("the token is kept until it expires") };
    assert_eq!(
        (&*exchange.body, &*exchange.headers["authorization"]),
        ("grant_type=client_credentials&scope=a+b", "Basic aWQ6aHVudGVyMg==")
    );

    let mut unmarked = secret("unmarked");
    unmarked["stringData"] = data.clone();
    for (name, manifest) in [("unmarked", unmarked), ("elsewhere", login("elsewhere", "other.example", data))] {
        t.apply(manifest);
        let parent =
            t.script(name, reading(json!({ "url": server.url("/refused"), "secret": name, "login": "bearer" })));
        assert_mentions(&wait_answer(&parent, "LoginRefused"), &["rehook.dev/login-hosts"]);
    }
    assert!(server.requests("/refused").is_empty());

    t.apply(login("another", &server.host, json!({ "token": "someone-else" })));
    t.script("another", reading(json!({ "url": server.url("/bearer"), "secret": "another", "login": "bearer" })));
    assert_eq!(server.wait_requests("/bearer", 2)[1].headers["authorization"], "Bearer someone-else");
}

#[test]
fn a_client_certificate_and_its_authority_come_from_a_secret() {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    let (authority, key) =
        (CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap(), KeyPair::generate().unwrap());
    let leaf = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let (mut roots, provider) = (RootCertStore::empty(), Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    roots.add(authority.der().clone()).unwrap();
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap();
    let tls = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(clients);
    let tls = tls.with_single_cert(vec![leaf.der().clone()], key.serialize_der().try_into().unwrap()).unwrap();

    let (t, server) = (Test::start(), WebServer::with_tls(Some(tls.into())));
    t.install_scripted(config(&server));
    server.answer("/", "200", "welcome");
    t.apply(login(
        "tls",
        &server.host,
        json!({ "ca.crt": authority.pem(), "tls.crt": leaf.pem(), "tls.key": key.serialize_pem() }),
    ));
    for (name, how, answer) in [("known", "clientCertificate", "welcome"), ("unknown", "anonymous", "Unavailable")] {
        wait_answer(&t.script(name, reading(json!({ "url": server.url("/"), "secret": "tls", "login": how }))), answer);
    }
}

#[test]
fn a_remote_that_misbehaves_is_named_and_delays_no_other_parent() {
    let (t, server, other) = (Test::start_with(&[PLAIN_HTTP, "--workers=1"]), WebServer::start(), WebServer::start());
    let mut grants = config(&server);
    t.install_scripted(grants.clone());
    t.apply(login("login", &server.host, json!({ "token": "hunter2" })));
    let ask = |name: &str| {
        let url = server.url(&format!("/{name}?key=hunter2"));
        t.script(name, reading(json!({ "url": url, "secret": "login", "login": { "header": "x-token" } })))
    };
    server.hang("/crowd");
    let crowded = format!("{}-crowd", t.name);
    t.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": crowded } }));
    for number in 0..40 {
        let spec = reading(json!({ "url": server.url("/crowd"), "headers": { "x-number": number.to_string() } }));
        let metadata = json!({ "namespace": crowded, "name": format!("p{number}") });
        t.apply(
            json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Script", "metadata": metadata, "spec": spec }),
        );
    }
    server.wait_requests("/crowd", 16);
    wait_answer(&t.script("beside", reading(json!({ "url": server.url("/beside") }))), "/beside");
    assert_eq!(server.requests("/crowd").len(), 16, "the answer came while they all still hung");
    server.answer("/crowd", "200", "");

    server.hang("/hangs?key=hunter2");
    let hanging = ask("hangs");
    server.wait_requests("/hangs?key=hunter2", 1);
    for (name, head, body, words) in [
        ("broken", "500", "hunter2".to_owned(), "answered 500"),
        ("large", "200", "x".repeat(5 << 20), "over 4 MiB"),
        ("moved", &*format!("302\nlocation: {}", other.url("/there")), String::new(), "may not reach"),
        ("missing", "404", "no such thing".into(), "no such thing"),
    ] {
        server.answer(&format!("/{name}?key=hunter2"), head, &body);
        let status = wait_answer(&ask(name), words);
        assert!(!status.contains("hunter2"), "{status}");
    }
    assert!(other.take_paths().is_empty());
    server.answer("/hangs?key=hunter2", "200", "at last");
    wait_answer(&hanging, "at last");

    grants["httpHosts"] = json!([server.host, other.host]);
    t.install_scripted(grants);
    assert!(!other.wait_requests("/there", 1)[0].headers.contains_key("x-token"));
}

#[test]
fn a_reply_goes_into_a_secret_unseen_and_unrecorded_and_stays_through_an_outage() {
    let (t, server) = start();
    server.answer("/kv", "200", r#"{"data":{"password":"hunter2"}}"#);
    let fill = json!({ "key": "password", "from": { "url": server.url("/kv"), "refreshEvery": 1 }, "pointer": "/data/password" });
    let (parent, copy) =
        (t.script("p", json!({ "children": [{ "apply": secret("copy"), "fill": [fill] }] })), t.secret("copy"));
    parent.wait_ready();
    assert_eq!(value_of(&copy, "password"), "hunter2");
    let recording = t.rehook(&["record", &format!("scripts.{}/p", t.group()), "-n", &t.name, PLAIN_HTTP]).ok();
    assert!(!recording.contains("hunter2") && !recording.contains("aHVudGVyMg"), "{recording}");
    Run::offline(["replay", &modules::path("scripted"), &t.file("recording.yaml", recording)]).ok();

    for (head, body, reason) in [("500", "", "Unavailable"), ("200", "{}", "NotFound")] {
        server.answer("/kv", head, body);
        parent.wait_problem(reason);
        assert_eq!(value_of(&copy, "password"), "hunter2");
    }
    server.answer("/kv", "200", r#"{"data":{"password":"rotated"}}"#);
    eventually("it follows", || ensure(value_of(&copy, "password") == "rotated", "it does not"));
}
