use rehook_core::{Digest, reason};

use crate::{
    front::{Front, Reply},
    support::*,
};

#[tokio::test]
async fn a_download_is_checked_and_cached_for_its_url() {
    let (front, ca) = Front::start_tls(|seen| match seen.path.as_str() {
        "/a.wasm" => Reply::ok(component("a")),
        "/huge.wasm" => Reply::Hang("HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n"),
        _ => Reply::ok(component("other")),
    });
    let (mut host, digest) = (Host::trusting(&ca), Digest::of(&component("a")));
    let url = |path| format!("https://{}/{path}", front.host);
    for _ in 0..2 {
        assert_eq!(host.module(&url("a.wasm"), &digest).await.unwrap(), component("a"));
        assert_eq!(front.seen().len(), 1);
    }
    let problem = refused(host.module(&url("b.wasm?key=hunter2"), &digest).await, reason::DIGEST_MISMATCH, "b.wasm");
    assert!(!problem.message.contains("hunter2"));
    refused(host.module(&url("huge.wasm"), &digest).await, reason::LIMIT_EXCEEDED, "128 MiB");
    refused(host.module(&url("a.wasm").replace("https", "http"), &digest).await, reason::INVALID_REQUEST, "https://");
    host.options.allowed_sources = vec![url("team")];
    refused(host.module(&url("a.wasm"), &digest).await, reason::SOURCE_REFUSED, "--allow-source");
}

#[tokio::test]
async fn https_is_left_only_for_a_host_that_the_operator_named() {
    let plain = Front::start(|_| Reply::ok(component("a")));
    let target = format!("http://{}/a.wasm", plain.host);
    let (front, ca) = Front::start_tls(move |_| Reply::redirect(&target));
    let (mut host, digest) = (Host::trusting(&ca), Digest::of(&component("a")));
    let url = format!("https://{}/a.wasm", front.host);
    refused(host.module(&url, &digest).await, reason::UNAVAILABLE, "without HTTPS");
    assert!(plain.seen().is_empty());
    host.options.plain_http = vec![plain.host.clone()];
    assert_eq!(host.module(&url, &digest).await.unwrap(), component("a"));
}
