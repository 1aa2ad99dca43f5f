use std::{fs, sync::LazyLock};

use rehook_tests::*;

use crate::language::{self, Language, tests_of};

const PROJECT: &str = "tests/conformance/typescript";
static CONFORMANCE: LazyLock<String> = LazyLock::new(|| language::compiled(PROJECT));

tests_of!(Language {
    name: "typescript",
    conformance: || CONFORMANCE.clone(),
    native_test: (&["npm", "test"], "pass 1"),
    crash_site: "explode (src/index.ts:",
    tool: "node",
});

#[test]
fn an_unchanged_project_keeps_its_digest() {
    let before = fs::read(&*CONFORMANCE).unwrap();
    assert!(before == fs::read(language::build(PROJECT)).unwrap(), "the component changed");
}

#[test]
fn a_mistake_stops_the_build_and_is_placed_in_the_source() {
    let outside = tempfile::tempdir().unwrap();
    Run::offline(["new", "shop", "--lang", "typescript"]).in_project(&outside).ok();
    let project = outside.path().join("shop");
    fs::remove_file(project.join("src/index.test.ts")).unwrap();
    let refusal = |source: &str| {
        fs::write(project.join("src/index.ts"), source).unwrap();
        Run::offline(["build"]).in_project(&project).fails()
    };
    assert_mentions(&refusal("\nexport const size: number = 'large';"), &["src/index.ts(2,", "not assignable"]);
    assert_mentions(&refusal("import 'node:fs';\nexport default {};"), &["src/index.ts:1", "node:fs", "only Node has"]);
    // Libraries may ask for a random number while they load.
    let throwing = "Math.random();\nif (Date.now() > 0) throw new Error('too soon');\nexport default {};";
    assert_mentions(&refusal(throwing), &["too soon", "src/index.ts:2"]);
    assert!(!project.join("plugin.wasm").exists());
}
