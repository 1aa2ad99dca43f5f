use std::fs;

use rehook_core::{Digest, reason};
use rehook_test_registry::Registry;
use rehook_tools::Program;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn oras_and_rehook_read_what_the_other_pushed() {
    let (registry, host) = (Registry::start().unwrap(), Host::new());
    let name = format!("{}/team/plugin", registry.host());
    // An instance type, and an import of that type named `log`.
    let wasm = [&component("a")[..], &[7, 3, 1, 0x42, 0], &[10, 8, 1, 0, 3], b"log", &[5, 0]].concat();
    let pushed = host.remote().push(&format!("oci://{name}:v1"), wasm.clone(), &[]).await.unwrap();
    let oras = |command: &str| host.run(Program::Oras, &format!("{command} --plain-http {name}:v1"));
    assert_eq!(pushed.url, format!("oci://{name}@{}", oras("resolve").trim()));
    oras("pull");
    assert_eq!(fs::read(host.dir.path().join("plugin.wasm")).unwrap(), wasm);
    let manifest: Value = serde_json::from_str(&oras("manifest fetch")).unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = json!({
        "created": "1970-01-01T00:00:00Z", "architecture": "wasm", "os": "wasip2",
        "layerDigests": [Digest::of(&wasm).to_string()], "component": { "imports": ["log"], "exports": [] },
    });
    assert_eq!(serde_json::from_str::<Value>(&oras("manifest fetch-config")).unwrap(), config);

    host.run(Program::Oras, &format!("push --plain-http {name}:v2 plugin.wasm:application/wasm"));
    let pinned = Host::new().remote().pin(&format!("oci://{name}:v2"), &[]).await.unwrap();
    assert_eq!((pinned.digest, pinned.wasm), (pushed.digest, wasm));
}

#[tokio::test]
async fn a_moved_tag_is_named_and_disturbs_no_host_that_knew_it() {
    let (mut registry, host) = (Registry::start().unwrap(), Host::new());
    let (url, first) = publish(&registry, "a").await;
    assert_eq!(host.module(&url, &first.digest).await.unwrap(), first.wasm);
    let (_, second) = publish(&registry, "b").await;
    refused(Host::new().module(&url, &first.digest).await, reason::DIGEST_MISMATCH, "the tag moved");
    refused(Host::new().module(&second.url, &first.digest).await, reason::DIGEST_MISMATCH, "correct the digest");
    assert_eq!(Host::new().module(&first.url, &first.digest).await.unwrap(), first.wasm);
    assert_eq!(host.remote().pin(&url, &[]).await.unwrap().url, second.url);

    registry.stop();
    for url in [&url, &first.url] {
        assert_eq!(host.module(url, &first.digest).await.unwrap(), first.wasm);
    }
    refused(Host::new().module(&url, &first.digest).await, reason::UNAVAILABLE, registry.host());
}

#[tokio::test]
async fn a_corrupt_cache_is_repaired() {
    let (mut registry, host) = (Registry::start().unwrap(), Host::new());
    let (url, pinned) = publish(&registry, "a").await;
    host.module(&url, &pinned.digest).await.unwrap();
    let folder = host.options.cache_dir.join("downloads");
    assert!(folder.join(pinned.digest.hex()).exists());
    for entry in fs::read_dir(folder).unwrap() {
        fs::write(entry.unwrap().path(), "garbage").unwrap();
    }
    assert_eq!(host.module(&url, &pinned.digest).await.unwrap(), pinned.wasm);
    registry.stop();
    assert_eq!(host.module(&url, &pinned.digest).await.unwrap(), pinned.wasm);
}

#[tokio::test]
async fn wrong_bytes_other_images_and_other_sources_are_refused() {
    let (registry, mut host) = (Registry::start().unwrap(), Host::new());
    let (url, pinned) = publish(&registry, "a").await;
    fs::write(registry.stored_file(&pinned.digest), component("b")).unwrap();
    refused(host.module(&url, &pinned.digest).await, reason::DIGEST_MISMATCH, "the layer that the registry sent");
    push_app(&registry);
    let image = format!("oci://{}/app:v1", registry.host());
    refused(host.module(&image, &pinned.digest).await, reason::INVALID_ARTIFACT, "rehook push");
    let text = host.remote().push(&url, b"not a module".to_vec(), &[]).await;
    refused(text.map(|pinned| pinned.url), reason::INVALID_MODULE, "not WebAssembly");

    fs::write(registry.stored_file(&pinned.digest), &pinned.wasm).unwrap();
    host.options.allowed_sources = vec![format!("oci://{}/team", registry.host())];
    assert_eq!(host.module(&url, &pinned.digest).await.unwrap(), pinned.wasm);
    host.options.allowed_sources = vec![format!("oci://{}/tea", registry.host())];
    refused(host.module(&url, &pinned.digest).await, reason::SOURCE_REFUSED, "--allow-source");
}
