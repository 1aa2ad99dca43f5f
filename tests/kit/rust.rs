use rehook_tests::*;

use crate::{
    folder::Folder,
    language::{Language, tests_of},
};

tests_of!(Language {
    name: "rust",
    conformance: || modules::path("conformance"),
    native_test: (&["cargo", "test"], "1 passed"),
    crash_site: "lib.rs:",
    tool: "cargo",
});

#[test]
fn a_package_kind_needs_no_checkout_and_its_module_names_no_path_of_the_builder() {
    let folder = Folder::new();
    Run::offline(["new", "migration"]).in_project(folder.path("")).ok();
    let dependency = "[dependencies]\nrehook-sdk-packages = { path = \".rehook/packages\" }";
    folder.write("migration/Cargo.toml", folder.read("migration/Cargo.toml").replace("[dependencies]", dependency));
    folder.write("migration/src/lib.rs", include_str!("../../plugins/sdk/rust-packages/tests/guide/kind.rs"));
    assert_mentions(&Run::offline(["build"]).in_project(folder.path("migration")).ok(), &["Built package-migration"]);
    let module = std::fs::read(folder.path("migration/plugin.wasm")).unwrap();
    let module = String::from_utf8_lossy(&module);
    assert!(module.contains("/cargo/registry/") && !module.contains(".cargo/") && !module.contains(&folder.path("")));
}
