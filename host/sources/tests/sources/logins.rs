use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use base64::{Engine, engine::general_purpose::STANDARD};
use rehook_capabilities::oci::ArtifactRequest;
use rehook_core::reason;
use rehook_test_registry::{PASSWORD, Registry};
use serde_json::{Value, json};

use crate::{
    front::{Front, Reply},
    support::*,
};

fn with_login(host: &str, entry: Value, request: ArtifactRequest) -> ArtifactRequest {
    ArtifactRequest { docker_configs: vec![json!({ host: entry }).to_string().into_bytes()], ..request }
}

fn password(password: &str) -> Value {
    json!({ "username": "tester", "password": password })
}

#[tokio::test]
async fn private_content_needs_its_login_even_when_it_is_cached() {
    let (registry, host) = (Registry::start_with_login().unwrap(), Host::new());
    let (digest, _) = push_app(&registry);
    let anonymous = ask(registry.host(), &format!("app@{digest}"), file("greeting"));
    let using =
        |password| ArtifactRequest { docker_configs: vec![registry.docker_config(password)], ..anonymous.clone() };
    assert_eq!(host.text(using(PASSWORD)).await.unwrap().unwrap(), "hello");
    let problem = refused(host.text(using("hunter2")).await, reason::LOGIN_REFUSED, "401");
    assert!(!problem.message.contains("hunter2"));
    refused(host.text(anonymous.clone()).await, reason::LOGIN_REFUSED, "pull secret");
    refused(host.text(ArtifactRequest { cached_only: true, ..anonymous.clone() }).await, reason::NOT_FOUND, "cache");

    // Another registry lists the private layer, but does not have it.
    let manifest = fs::read(registry.stored_file(&digest)).unwrap();
    let other = Front::start(move |seen| {
        if seen.path.contains("/manifests/") { Reply::ok(&manifest) } else { Reply::status(404, "Age: 0") }
    });
    refused(host.text(greeting(&other.host)).await, reason::NOT_FOUND, "404");
}

#[tokio::test]
async fn modules_are_pushed_and_pulled_with_a_login() {
    let (registry, host) = (Registry::start_with_login().unwrap(), Host::new());
    let (remote, url) = (host.remote(), format!("oci://{}/plugin:v1", registry.host()));
    let login = [registry.docker_config(PASSWORD)];
    let anonymous = remote.push(&url, component("a"), &[]).await;
    refused(anonymous.map(|pinned| pinned.url), reason::LOGIN_REFUSED, "401");
    remote.push(&url, component("a"), &login).await.unwrap();
    assert_eq!(remote.pin(&url, &login).await.unwrap().wasm, component("a"));
}

#[tokio::test]
async fn tokens_are_fetched_once_and_renewed_when_refused() {
    let (registry, host) = (Registry::start().unwrap(), Host::new());
    push_app(&registry);
    let epoch = Arc::new(AtomicUsize::new(0));
    let (issuing, checking) = (epoch.clone(), epoch.clone());
    let tokens = Front::start(move |seen| {
        let basic = seen.authorization == Some(format!("Basic {}", STANDARD.encode("tester:right")));
        if basic || seen.body.contains("refresh_token=fresh") {
            Reply::ok(
                json!({ "access_token": format!("t{}", issuing.load(Ordering::SeqCst)), "expires_in": 3600 })
                    .to_string(),
            )
        } else {
            Reply::status(401, "Age: 0")
        }
    });
    let (upstream, realm) = (registry.host().to_owned(), tokens.host.clone());
    let front = Front::start(move |seen| {
        if seen.authorization == Some(format!("Bearer t{}", checking.load(Ordering::SeqCst))) {
            return Reply::Forward(upstream.clone());
        }
        Reply::status(401, &format!(r#"WWW-Authenticate: Bearer realm="http://{realm}/token",service="front""#))
    });
    let registries = vec![front.host.clone(), tokens.host.clone()];
    let using = |entry| {
        with_login(&front.host, entry, ArtifactRequest { registries: registries.clone(), ..greeting(&front.host) })
    };

    let realm_not_granted = with_login(&front.host, password("right"), greeting(&front.host));
    refused(host.text(realm_not_granted).await, reason::NOT_GRANTED, &tokens.host);
    assert!(tokens.seen().is_empty());

    let remote = host.oci();
    for (current, fetched) in [(0, 1), (0, 1), (1, 2)] {
        epoch.store(current, Ordering::SeqCst);
        assert_eq!(remote.read(using(password("right"))).await.unwrap().unwrap(), b"hello");
        assert_eq!(tokens.seen().len(), fetched);
    }
    assert_eq!(tokens.seen()[0].path, "/token?service=front&scope=repository%3Aapp%3Apull");
    refused(remote.read(using(password("wrong"))).await, reason::LOGIN_REFUSED, "asking for a token");
    for entry in [json!({ "identitytoken": "fresh" }), json!({ "registrytoken": "t1" })] {
        assert_eq!(remote.read(using(entry)).await.unwrap().unwrap(), b"hello");
    }
}

#[tokio::test]
async fn an_oversized_token_reply_is_refused() {
    let tokens = Front::start(|_| Reply::ok(json!({ "token": "t", "padding": "x".repeat(1 << 20) }).to_string()));
    let challenge = format!(r#"WWW-Authenticate: Bearer realm="http://{}/""#, tokens.host);
    let front = Front::start(move |_| Reply::status(401, &challenge));
    let request = ArtifactRequest { registries: vec![front.host.clone(), tokens.host], ..greeting(&front.host) };
    refused(Host::new().text(request).await, reason::UNAVAILABLE, "no usable token");
}

#[tokio::test]
async fn a_login_does_not_follow_a_redirect() {
    let registry = Registry::start().unwrap();
    push_app(&registry);
    let upstream = registry.host().to_owned();
    let storage = Front::start(move |_| Reply::Forward(upstream.clone()));
    let target = storage.host.clone();
    let front = Front::start(move |seen| match seen.authorization {
        Some(_) => Reply::redirect(&format!("http://{target}{}", seen.path)),
        None => Reply::status(401, "WWW-Authenticate: Basic"),
    });
    let request =
        ArtifactRequest { registries: vec![front.host.clone(), storage.host.clone()], ..greeting(&front.host) };
    assert_eq!(Host::new().text(with_login(&front.host, password("p"), request)).await.unwrap().unwrap(), "hello");
    assert_eq!(storage.seen().into_iter().map(|seen| seen.authorization).collect::<Vec<_>>(), [None, None]);
}

#[tokio::test]
async fn a_mirror_needs_no_grant_and_gets_only_its_own_login() {
    let (mirror, mut host) = (Registry::start_with_login().unwrap(), Host::new());
    push_app(&mirror);
    let origin = Front::start(|_| Reply::status(500, "Age: 0"));
    host.options.mirrors = vec![format!("{}={}", origin.host, mirror.host()).parse().unwrap()];
    let for_origin = with_login(&origin.host, password(PASSWORD), greeting(&origin.host));
    refused(host.text(for_origin).await, reason::LOGIN_REFUSED, mirror.host());
    let for_mirror = with_login(mirror.host(), password(PASSWORD), greeting(&origin.host));
    assert_eq!(host.text(for_mirror.clone()).await.unwrap().unwrap(), "hello");
    let only_mirror_granted = ArtifactRequest { registries: vec![mirror.host().to_owned()], ..for_mirror };
    refused(host.text(only_mirror_granted).await, reason::NOT_GRANTED, &origin.host);
    assert!(origin.seen().is_empty());
}

#[tokio::test]
async fn a_host_that_a_redirect_leads_to_gets_its_own_anonymous_token() {
    let (registry, host) = (Registry::start().unwrap(), Host::new());
    push_app(&registry);
    let tokens =
        Front::start(|seen| Reply::ok(json!({ "token": seen.path.contains("mirror").to_string() }).to_string()));
    let challenge =
        format!(r#"WWW-Authenticate: Bearer realm="http://{}/",scope="repository:mirror/app:pull""#, tokens.host);
    let upstream = registry.host().to_owned();
    let storage = Front::start(move |seen| match seen.authorization.as_deref() {
        Some("Bearer true") => Reply::Forward(upstream.clone()),
        _ => Reply::status(401, &challenge),
    });
    let target = storage.host.replace("127.0.0.1", "localhost");
    let registries = vec![target.clone(), tokens.host.clone()];
    let front = Front::start(move |seen| Reply::redirect(&format!("http://{target}{}", seen.path)));
    let request =
        ArtifactRequest { registries: [registries, vec![front.host.clone()]].concat(), ..greeting(&front.host) };
    assert_eq!(host.text(with_login(&front.host, password("p"), request)).await.unwrap().unwrap(), "hello");
    assert!(tokens.seen().iter().all(|seen| seen.authorization.is_none()));
}
