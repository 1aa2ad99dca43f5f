use std::{fs, path::PathBuf};

use base64::{Engine, engine::general_purpose::STANDARD};
use rehook_core::{Digest, reason};
use rehook_engine::module::ModuleSource;
use rehook_sources::{Pinned, Remote};
use rehook_test_registry::{Layer, Registry};
use rehook_tools::Program;
use serde_json::Value;

use crate::{
    front::{Front, Reply},
    support::*,
};

const OFFLINE: &str = "--use-signing-config=false --tlog-upload=false --allow-http-registry --yes";

fn new_key(host: &Host, name: &str) -> PathBuf {
    host.run(Program::Cosign, &format!("generate-key-pair --output-key-prefix {name}"));
    host.dir.path().join(format!("{name}.pub"))
}

fn sign(host: &Host, key: &str, module: &Pinned, bundle: bool) {
    let image = module.url.strip_prefix("oci://").unwrap();
    host.run(Program::Cosign, &format!("sign --key {key}.key {OFFLINE} --new-bundle-format={bundle} {image}"));
}

fn manifest_digest(module: &Pinned) -> Digest {
    module.url.split_once('@').unwrap().1.parse().unwrap()
}

fn signature_tag(module: &Pinned, bundle: bool) -> String {
    format!("sha256-{}{}", manifest_digest(module).hex(), if bundle { "" } else { ".sig" })
}

async fn only_the_right_key_over_the_right_digest_is_accepted(bundle: bool) {
    let (mut registry, mut host) = (Registry::start().unwrap(), Host::new());
    let (trusted, other) = (new_key(&host, "trusted"), new_key(&host, "other"));
    host.options.cosign_keys = vec![trusted.clone()];
    let (_, unsigned) = publish(&registry, "b").await;
    let (url, module) = publish(&registry, "a").await;
    refused(host.module(&url, &module.digest).await, reason::SIGNATURE_REFUSED, "has no cosign signature");
    sign(&host, "other", &module, bundle);
    refused(host.module(&url, &module.digest).await, reason::SIGNATURE_REFUSED, "trusted key");
    sign(&host, "trusted", &module, bundle);
    assert_eq!(host.module(&url, &module.digest).await.unwrap(), module.wasm);

    let (name, from, to) =
        (format!("{}/team/plugin", registry.host()), signature_tag(&module, bundle), signature_tag(&unsigned, bundle));
    let signatures = host.run(Program::Oras, &format!("manifest fetch --plain-http {name}:{from}"));
    registry.push_manifest("team/plugin", &to, &serde_json::from_str(&signatures).unwrap()).unwrap();
    refused(host.module(&unsigned.url, &unsigned.digest).await, reason::SIGNATURE_REFUSED, "trusted key");

    registry.stop();
    assert_eq!(host.module(&url, &module.digest).await.unwrap(), module.wasm);
    host.options.cosign_keys = vec![other.clone()];
    refused(host.module(&url, &module.digest).await, reason::UNAVAILABLE, "looking for its signature");
    host.options.cosign_keys = vec![other, trusted];
    assert_eq!(host.module(&module.url, &module.digest).await.unwrap(), module.wasm);
}

#[tokio::test]
async fn signatures_under_the_sig_tag() {
    only_the_right_key_over_the_right_digest_is_accepted(false).await;
}

#[tokio::test]
async fn signatures_in_bundles() {
    only_the_right_key_over_the_right_digest_is_accepted(true).await;
}

#[tokio::test]
async fn imported_keys_of_other_kinds_are_accepted() {
    let registry = Registry::start().unwrap();
    let kinds = [&rcgen::PKCS_ECDSA_P384_SHA384, &rcgen::PKCS_ECDSA_P521_SHA512, &rcgen::PKCS_RSA_SHA256];
    for (index, kind) in kinds.into_iter().enumerate() {
        let mut host = Host::new();
        host.write("own.pem", &rcgen::KeyPair::generate_for(kind).unwrap().serialize_pem());
        host.run(Program::Cosign, "import-key-pair --key own.pem --output-key-prefix own");
        host.options.cosign_keys = vec![host.dir.path().join("own.pub")];
        for bundle in [false, true] {
            let (url, module) = publish(&registry, &format!("{index}{bundle}")).await;
            sign(&host, "own", &module, bundle);
            assert_eq!(host.module(&url, &module.digest).await, Ok(module.wasm), "{kind:?}, bundle: {bundle}");
        }
    }
}

#[tokio::test]
async fn a_bundle_is_found_through_the_referrers_api() {
    let (registry, mut host) = (Registry::start().unwrap(), Host::new());
    host.options.cosign_keys = vec![new_key(&host, "trusted")];
    let (url, module) = publish(&registry, "a").await;
    sign(&host, "trusted", &module, true);
    let (upstream, tag) = (registry.host().to_owned(), signature_tag(&module, true));
    let index = host.run(Program::Oras, &format!("manifest fetch --plain-http {upstream}/team/plugin:{tag}"));
    let referrers = format!("/v2/team/plugin/referrers/{}", manifest_digest(&module));
    let front = Front::start(move |seen| match &seen.path {
        path if *path == referrers => Reply::ok(&index),
        path if path.ends_with(&tag) => Reply::status(404, "Age: 0"),
        _ => Reply::Forward(upstream.clone()),
    });
    assert_eq!(host.module(&url.replace(registry.host(), &front.host), &module.digest).await.unwrap(), module.wasm);
}

#[tokio::test]
async fn a_claim_that_was_edited_to_name_another_module_is_refused() {
    let (registry, mut host) = (Registry::start().unwrap(), Host::new());
    host.options.cosign_keys = vec![new_key(&host, "trusted")];
    let ((_, signed), (_, other)) = (publish(&registry, "a").await, publish(&registry, "b").await);
    let edit = |claim: &str| claim.replace(manifest_digest(&signed).hex(), manifest_digest(&other).hex());
    let stored = |descriptor: &Value| {
        fs::read_to_string(registry.stored_file(&descriptor["digest"].as_str().unwrap().parse().unwrap())).unwrap()
    };
    let json = |text: String| serde_json::from_str::<Value>(&text).unwrap();
    let fetch = |bundle| {
        sign(&host, "trusted", &signed, bundle);
        let name = format!("{}/team/plugin:{}", registry.host(), signature_tag(&signed, bundle));
        json(host.run(Program::Oras, &format!("manifest fetch --plain-http {name}")))
    };

    let original = &json(stored(&fetch(true)["manifests"][0]))["layers"][0];
    let mut bundle = json(stored(original));
    let payload = &mut bundle["dsseEnvelope"]["payload"];
    let claim = String::from_utf8(STANDARD.decode(payload.as_str().unwrap()).unwrap()).unwrap();
    *payload = STANDARD.encode(edit(&claim)).into();
    let layer = Layer::new(original["mediaType"].as_str().unwrap(), bundle.to_string());
    let edited = registry.push_image("team/plugin", "edited", &[layer], &[]).unwrap();
    registry.push_index("team/plugin", &signature_tag(&other, true), &[("amd64", &edited)]).unwrap();
    refused(host.module(&other.url, &other.digest).await, reason::SIGNATURE_REFUSED, "trusted key");

    let original = &fetch(false)["layers"][0];
    let mut layer = Layer::new(original["mediaType"].as_str().unwrap(), edit(&stored(original)));
    layer.annotations = original["annotations"].as_object().unwrap().clone();
    registry.push_image("team/plugin", &signature_tag(&other, false), &[layer], &[]).unwrap();
    refused(host.module(&other.url, &other.digest).await, reason::SIGNATURE_REFUSED, "trusted key");
}

#[tokio::test]
async fn a_key_rules_out_sources_that_carry_no_signature() {
    let (front, ca) = Front::start_tls(|_| Reply::ok(component("a")));
    let mut host = Host::trusting(&ca);
    assert_eq!(host.remote().permit_stored(), Ok(()));
    host.options.cosign_keys = vec![new_key(&host, "trusted")];
    refused(host.remote().permit_stored(), reason::SIGNATURE_REFUSED, "oci://");
    let download = host.module(&format!("https://{}/a.wasm", front.host), &Digest::of(&component("a"))).await;
    refused(download, reason::SIGNATURE_REFUSED, "oci://");

    for file in [host.dir.path().join("trusted.key"), host.write("empty.pub", "")] {
        host.options.cosign_keys = vec![file];
        assert!(Remote::new(host.options.clone()).err().unwrap().to_string().contains("not a PEM public key"));
    }
}

#[tokio::test]
async fn a_referrer_of_either_format_is_found_however_the_registry_lacks_the_api() {
    let (registry, mut host) = (Registry::start().unwrap(), Host::new());
    host.options.cosign_keys = vec![new_key(&host, "trusted")];
    for (status, form) in
        [(400, "--new-bundle-format=true"), (406, "--new-bundle-format=false --registry-referrers-mode=oci-1-1")]
    {
        let (_, module) = publish(&registry, &status.to_string()).await;
        let upstream = registry.host().to_owned();
        let front = Front::start(move |seen| match seen.path.contains("/referrers/") {
            true => Reply::status(status, "Age: 0"),
            false => Reply::Forward(upstream.clone()),
        });
        let (image, url) =
            (module.url.strip_prefix("oci://").unwrap(), module.url.replace(registry.host(), &front.host));
        host.run(Program::Cosign, &format!("sign --key trusted.key {OFFLINE} {form} {image}"));
        let checks = "--key trusted.pub --insecure-ignore-tlog --allow-http-registry --experimental-oci11";
        host.run(Program::Cosign, &format!("verify {checks} {}", url.strip_prefix("oci://").unwrap()));
        assert_eq!(host.module(&url, &module.digest).await.unwrap(), module.wasm);
    }
}
