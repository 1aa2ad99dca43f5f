use std::time::Duration;

use rehook_capabilities::oci::ArtifactRequest;
use rehook_core::reason;
use rehook_test_registry::Registry;

use crate::{
    front::{Front, Reply},
    support::*,
};

#[tokio::test]
async fn a_hanging_server_times_out_with_a_stable_message() {
    let mut host = Host::new();
    host.options.timeout = Duration::from_millis(300);
    for start in ["", "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{"] {
        let front = Front::start(move |_| Reply::Hang(start));
        let problem = refused(host.text(greeting(&front.host)).await, reason::UNAVAILABLE, "timed out");
        assert_eq!(host.text(greeting(&front.host)).await.unwrap_err(), problem);
    }
}

#[tokio::test]
async fn a_redirect_outside_the_grant_is_not_followed() {
    let outside = Front::start(|_| Reply::ok(""));
    let by_name = outside.host.replace("127.0.0.1", "localhost");
    for (target, wildcard, words) in [
        (&outside.host, None, "may not reach"),
        (&outside.host, Some("*"), "no public address"),
        (&by_name, Some("*"), "no public address"),
    ] {
        let url = format!("http://{target}/blob?signature=hunter2");
        let front = Front::start(move |_| Reply::redirect(&url));
        let mut request = greeting(&front.host);
        request.registries.extend(wildcard.map(str::to_owned));
        let problem = refused(Host::new().text(request).await, reason::NOT_GRANTED, words);
        assert!(problem.message.contains(target) && !problem.message.contains("hunter2"), "{problem:?}");
    }
    assert!(outside.seen().is_empty());
}

#[tokio::test]
async fn a_wildcard_gets_nothing_of_a_private_name_from_the_network_or_the_cache() {
    let (registry, host) = (Registry::start().unwrap(), Host::new());
    let (digest, _) = push_app(&registry);
    let named = ask(&registry.host().replace("127.0.0.1", "localhost"), &format!("app@{digest}"), file("greeting"));
    assert_eq!(host.text(named.clone()).await.unwrap().unwrap(), "hello");
    let wild = ArtifactRequest { registries: vec!["*".into()], ..named };
    refused(host.text(wild).await, reason::NOT_GRANTED, "no public address");
}

#[tokio::test]
async fn a_redirect_loop_ends() {
    let front = Front::start(|seen| Reply::redirect(&seen.path));
    refused(Host::new().text(greeting(&front.host)).await, reason::UNAVAILABLE, "redirected more than");
}

#[tokio::test]
async fn https_needs_a_trusted_certificate_and_http_needs_its_flag() {
    let registry = Registry::start().unwrap();
    push_app(&registry);
    let upstream = registry.host().to_owned();
    let (front, ca) = Front::start_tls(move |_| Reply::Forward(upstream.clone()));
    let mut host = Host::trusting(&ca);
    assert_eq!(host.text(greeting(&front.host)).await.unwrap().unwrap(), "hello");
    refused(host.text(greeting(registry.host())).await, reason::UNAVAILABLE, "--plain-http");
    host.options.ca_file = None;
    refused(host.text(greeting(&front.host)).await, reason::UNAVAILABLE, "--ca-file");
}

#[tokio::test]
async fn a_self_signed_certificate_is_trusted_as_oras_trusts_it_while_it_is_the_given_one_and_valid() {
    let registry = Registry::start().unwrap();
    push_app(&registry);
    let [(front, own), (other, _), (expired, old)] = [4000, 4000, 2000].map(|last_year| {
        let upstream = registry.host().to_owned();
        Front::start_self_signed(last_year, move |_| Reply::Forward(upstream.clone()))
    });
    let host = Host::trusting(&(own + &old));
    host.run(rehook_tools::Program::Oras, &format!("manifest fetch --ca-file ca.pem {}/app:v1", front.host));
    assert_eq!(host.text(greeting(&front.host)).await.unwrap().unwrap(), "hello");
    refused(host.text(greeting(&other.host)).await, reason::UNAVAILABLE, "UnknownIssuer");
    refused(host.text(greeting(&expired.host)).await, reason::UNAVAILABLE, "expired");
    refused(
        host.text(greeting(&front.host.replace("127.0.0.1", "localhost"))).await,
        reason::UNAVAILABLE,
        "not valid for name",
    );
}
