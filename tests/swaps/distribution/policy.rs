//! The host's policy: signatures and allowed sources.

use std::fs;

use super::*;

#[test]
fn only_a_module_that_cosign_signed_with_the_hosts_key_is_accepted() {
    let (registry, folder) = (Registry::start().unwrap(), tempfile::tempdir().unwrap());
    let (cosign, oras) =
        (|it: &str| tool(Program::Cosign, folder.path(), it), |it: &str| tool(Program::Oras, folder.path(), it));
    let image = |module: &Value| module["url"].as_str().unwrap().replace("oci://", "");
    let sign = |key: &str, module: &Value| {
        let offline = "--use-signing-config=false --tlog-upload=false --allow-http-registry --yes";
        cosign(&format!("sign --key {key}.key {offline} {}", image(module)))
    };
    cosign("generate-key-pair --output-key-prefix trusted");
    cosign("generate-key-pair --output-key-prefix other");
    let key = folder.path().join("trusted.pub");
    let t = Test::start_with(&["--plain-http", "127.0.0.1", "--cosign-key", key.to_str().unwrap()]);
    let tag = reference(&registry, "plugin:v1");

    let signed = push(&modules::bytes("scripted"), &tag);
    oras(&format!("pull --plain-http {}", image(&signed)));
    assert!(fs::read(folder.path().join("plugin.wasm")).unwrap() == modules::bytes("scripted"));
    sign("trusted", &signed);
    install(&t, &tag).ok();
    assert_eq!(t.plugin().at("/status/active/module"), signed);

    let tampered = push(&second_module(), &tag);
    host_refuses(&t, tampered.clone(), "SignatureRefused", &["no cosign signature"]);

    let signature = |module| image(module).replace("@sha256:", ":sha256-");
    oras(&format!("cp --from-plain-http --to-plain-http {} {}", signature(&signed), signature(&tampered)));
    assert_mentions(&install(&t, &tag).fails(), &["SignatureRefused", "trusted key"]);

    let wrong_key = push(&second_module(), &reference(&registry, "elsewhere:v1"));
    sign("other", &wrong_key);
    host_refuses(&t, wrong_key, "SignatureRefused", &["trusted key"]);
}

#[test]
fn a_source_that_the_host_does_not_allow_is_refused() {
    let registry = Registry::start().unwrap();
    let t = Test::start_with(&["--plain-http", "127.0.0.1", "--allow-source", &reference(&registry, "team")]);
    let (allowed, other) = (reference(&registry, "team/plugin:v1"), reference(&registry, "teams/plugin:v1"));
    push(&modules::bytes("scripted"), &allowed);
    install(&t, &allowed).ok();

    host_refuses(&t, push(&second_module(), &other), "SourceRefused", &["--allow-source"]);
    // These are the serving bytes, from a place that is not allowed.
    assert_mentions(&t.scripted(json!({})).fails(), &["SourceRefused", "stored in the cluster"]);
}
