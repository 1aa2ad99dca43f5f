//! Repositories in an OCI registry.

use rehook_test_registry::Layer;

use super::*;

pub fn functions_and_packages_are_read(p: &Porch) {
    let meta = [("dev.kpt.fn.meta.types", "mutator,validator"), ("dev.kpt.fn.meta.description", "Tidies up")];
    p.registry.push_image("fn/tidy", "v1", &[], &meta).unwrap();
    let layers = [
        Layer::tar_gz(&[("Kptfile", kptfile("base", "").as_bytes()), ("old.txt", b"")]).unwrap(),
        Layer::tar(&[("a.yaml", settings("a").as_bytes()), (".wh.old.txt", b"")]).unwrap(),
    ];
    p.registry.push_image("packages/base", "ws", &layers, &[("kpt.dev/revision", "v2")]).unwrap();
    for (name, path, content) in [("tools", "fn", "Function"), ("shipped", "packages", "Package")] {
        let registry = format!("{}/{path}", p.registry.host());
        register(&p.t, name, json!({ "type": "oci", "content": content, "oci": { "registry": registry } }))
            .wait_ready();
    }

    let function = p.t.object(API, "Function", "tools:tidy:v1").at("/spec");
    assert_eq!(function["image"], format!("{}/fn/tidy:v1", p.registry.host()));
    assert_eq!(
        (&function["functionTypes"], &function["description"]),
        (&json!(["mutator", "validator"]), &json!("Tidies up"))
    );

    let shelf = p.shelf(&p.t, "unpacked", with_main(), |_| {});
    let revision = found(&p.t, "shipped", "base", "ws");
    assert_eq!([revision.at("/spec/revision"), revision.at("/spec/lifecycle")], ["v2", "Published"]);
    assert_eq!(
        shelf.files(&revision).at("/spec/resources"),
        json!({ "Kptfile": kptfile("base", ""), "a.yaml": settings("a") })
    );
    shelf.draft("copy", "one", json!([cloning(&revision)]));
    assert_eq!(shelf.run(&["ls-tree", "--name-only", "drafts/copy/one:copy"]), "Kptfile\na.yaml");
    assert_mentions(&patching(&p.t, &revision, json!({ "lifecycle": "DeletionProposed" })).fails(), &["only read"]);
}
