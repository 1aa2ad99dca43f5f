//! Registries, caches and compiles that go wrong while a module serves.

use std::{fs, net::TcpListener};

use super::*;

#[test]
fn a_moved_tag_wrong_bytes_an_outage_and_a_damaged_cache_leave_the_module_serving() {
    let (mut registry, cache) = (Registry::start().unwrap(), tempfile::tempdir().unwrap());
    let t = Test::start_with(&["--plain-http", "127.0.0.1", "--cache-dir", cache.path().to_str().unwrap()]);
    let tag = reference(&registry, "plugin:v1");
    let first = push(&modules::bytes("scripted"), &tag);
    install(&t, &tag).ok();
    let second = push(&second_module(), &tag);
    assert_eq!(t.plugin().at("/spec/module"), first);

    host_refuses(&t, json!({ "url": tag, "digest": first["digest"] }), "DigestMismatch", &["the tag moved"]);

    let layer = registry.stored_file(&second["digest"].as_str().unwrap().parse().unwrap());
    fs::write(layer, modules::padded(modules::bytes("scripted"), b"edited")).unwrap();
    host_refuses(&t, second, "DigestMismatch", &["digest"]);

    t.plugin().set("/spec/module", first);
    t.plugin().wait_ready();
    registry.stop();
    t.host.stop();
    for entry in fs::read_dir(cache.path().join("compiled")).unwrap() {
        fs::write(entry.unwrap().path(), modules::noise(1000)).unwrap();
    }
    t.host.start();
    t.host.wait_log(&["ignoring", "damaged"]);
    still_serves(&t);
}

#[test]
fn a_registry_that_hangs_is_named() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let t = Test::start_with(&["--plain-http", "127.0.0.1", "--fetch-timeout", "1"]);
    t.install_scripted(json!({}));
    let (tag, words) = (format!("oci://{address}/plugin:v1"), [&*address, "timed out"]);

    assert_mentions(&install(&t, &tag).args(["--fetch-timeout", "1"]).fails(), &words);
    host_refuses(&t, json!({ "url": tag, "digest": modules::digest(&second_module()) }), "Unavailable", &words);
}

#[test]
fn a_module_that_takes_too_long_to_compile_is_refused() {
    // `install` compiles into the cache that the host reads, so the limit does not touch the first module.
    let t = Test::start_with(&["--compile-timeout", "1"]);
    t.install_scripted(json!({}));

    host_refuses(
        &t,
        json!({ "digest": t.store(&modules::slow_to_compile()) }),
        "LimitExceeded",
        &["--compile-timeout"],
    );
}
