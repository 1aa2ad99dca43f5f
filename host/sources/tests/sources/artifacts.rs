use std::fs;

use rehook_capabilities::oci::{ArtifactPart, ArtifactRequest};
use rehook_core::reason;
use rehook_test_registry::{Layer, Registry};
use serde_json::json;

use crate::{
    front::{Front, Reply},
    support::*,
};

#[tokio::test]
async fn an_index_leads_to_amd64_and_layers_are_flattened() {
    let (registry, host) = (Registry::start().unwrap(), Host::new());
    let lower = Layer::tar(&[("./kept", b"low"), ("./changed", b"old"), ("./gone", b"low")]).unwrap();
    let upper = Layer::tar_gz(&[("changed", b"new"), (".wh.gone", b"")]).unwrap().annotated("role", "base");
    let amd = registry.push_image("app", "amd", &[lower.clone(), upper.clone()], &[("for", "amd")]).unwrap();
    let arm = registry.push_image("app", "arm", std::slice::from_ref(&lower), &[("for", "arm")]).unwrap();
    let index = registry.push_index("app", "v1", &[("arm64", &arm), ("amd64", &amd)]).unwrap();
    registry.push_index("app", "other", &[("arm64", &arm), ("s390x", &amd)]).unwrap();
    let part = |part| ask(registry.host(), "app:v1", part);

    assert_eq!(host.text(part(ArtifactPart::Digest)).await.unwrap().unwrap(), index.to_string());
    let manifest = host.text(part(ArtifactPart::Manifest)).await.unwrap().unwrap();
    assert!(manifest.contains(r#""for":"amd""#) && manifest.contains(r#""role":"base""#), "{manifest}");
    let first = host.text(ask(registry.host(), "app:other", ArtifactPart::Manifest)).await.unwrap().unwrap();
    assert!(first.contains(r#""for":"arm""#), "{first}");
    let stored = host.oci().read(part(ArtifactPart::Layer(upper.digest().to_string()))).await;
    assert_eq!(stored.unwrap().unwrap(), upper.bytes);
    for (path, content) in [("/kept", Some("low")), ("changed", Some("new")), ("gone", None), ("never", None)] {
        assert_eq!(host.text(part(file(path))).await.unwrap().as_deref(), content, "{path}");
    }
    let in_lower = ArtifactPart::File { layer: Some(lower.digest().to_string()), path: "gone".into() };
    assert_eq!(host.text(part(in_lower)).await.unwrap().unwrap(), "low");

    let foreign = ask(registry.host(), "app:arm", ArtifactPart::Layer(upper.digest().to_string()));
    refused(host.text(foreign).await, reason::NOT_FOUND, "lists no layer");
    refused(host.text(ask(registry.host(), "app:v9", ArtifactPart::Digest)).await, reason::NOT_FOUND, "app:v9");
}

#[tokio::test]
async fn docker_media_types_are_read() {
    let registry = Registry::start().unwrap();
    let layer = Layer::tar_gz(&[("greeting", b"hello")]).unwrap();
    let push = |media_type, bytes: &[u8]| registry.push_layer("app", &Layer::new(media_type, bytes)).unwrap();
    let media_type = "application/vnd.docker.distribution.manifest.v2+json";
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": media_type,
        "config": push("application/vnd.docker.container.image.v1+json", b"{}"),
        "layers": [push("application/vnd.docker.image.rootfs.diff.tar.gzip", &layer.bytes)],
    });
    let digest = registry.push_manifest("app", "one", &manifest).unwrap().to_string();
    let platform = json!({ "os": "linux", "architecture": "amd64" });
    let list = json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.docker.distribution.manifest.list.v2+json",
        "manifests": [{ "mediaType": media_type, "digest": digest, "size": manifest.to_string().len(), "platform": platform }],
    });
    registry.push_manifest("app", "v1", &list).unwrap();
    assert_eq!(Host::new().text(greeting(registry.host())).await.unwrap().unwrap(), "hello");
}

#[tokio::test]
async fn digests_and_known_tags_outlive_the_registry() {
    let (mut registry, host) = (Registry::start().unwrap(), Host::new());
    let at = registry.host().to_owned();
    let cached = || ArtifactRequest { cached_only: true, ..greeting(&at) };
    let (first, _) = push_app(&registry);
    refused(host.text(cached()).await, reason::NOT_FOUND, "cache");
    assert_eq!(host.text(greeting(&at)).await.unwrap().unwrap(), "hello");
    registry.push_image("app", "v1", &[Layer::tar(&[("greeting", b"moved")]).unwrap()], &[]).unwrap();
    assert_eq!(host.text(cached()).await.unwrap().unwrap(), "hello");
    assert_eq!(host.text(greeting(&at)).await.unwrap().unwrap(), "moved");

    registry.stop();
    assert_eq!(host.text(cached()).await.unwrap().unwrap(), "moved");
    assert_eq!(host.text(ask(&at, &format!("app@{first}"), file("greeting"))).await.unwrap().unwrap(), "hello");
    refused(host.text(greeting(&at)).await, reason::UNAVAILABLE, &at);
    refused(host.text(ArtifactRequest { registries: Vec::new(), ..cached() }).await, reason::NOT_GRANTED, &at);
}

#[tokio::test]
async fn limits_hold_as_stored_and_unpacked() {
    let (registry, host) = (Registry::start().unwrap(), Host::new());
    let files: &[(&str, &[u8])] = &[("big", &vec![b'a'; 2 << 20])];
    registry.push_image("app", "plain", &[Layer::tar(files).unwrap()], &[]).unwrap();
    registry.push_image("app", "packed", &[Layer::tar_gz(files).unwrap()], &[]).unwrap();
    for (name, words) in [("app:plain", "has more than 1 MiB"), ("app:packed", "unpacks to more than 1 MiB")] {
        let request = ask(registry.host(), name, file("big"));
        let roomy = ArtifactRequest { limit_mib: 3, ..request.clone() };
        assert_eq!(host.text(roomy).await.unwrap().unwrap().len(), 2 << 20);
        refused(host.text(request).await, reason::LIMIT_EXCEEDED, words);
    }
    let endless = Front::start(|_| Reply::ok(vec![b' '; 5 << 20]));
    refused(host.text(greeting(&endless.host)).await, reason::LIMIT_EXCEEDED, "manifest");
}

#[tokio::test]
async fn content_that_does_not_match_its_digest_is_refused() {
    let (registry, host) = (Registry::start().unwrap(), Host::new());
    let (manifest, layer) = push_app(&registry);
    for (bytes, words) in [(vec![0; 10], "has the digest"), (vec![0; 10_000], "is longer than")] {
        fs::write(registry.stored_file(&layer), bytes).unwrap();
        refused(host.text(greeting(registry.host())).await, reason::INVALID_ARTIFACT, words);
    }
    let stored = registry.stored_file(&manifest);
    fs::write(&stored, fs::read_to_string(&stored).unwrap() + " ").unwrap();
    let by_digest = ask(registry.host(), &format!("app@{manifest}"), ArtifactPart::Manifest);
    refused(Host::new().text(by_digest).await, reason::INVALID_ARTIFACT, "has the digest");
    let page = Front::start(|_| Reply::ok("<html>"));
    refused(host.text(ask(&page.host, "app:v1", ArtifactPart::Digest)).await, reason::INVALID_ARTIFACT, "manifest");
}
