//! `rehook test` and `rehook new`.

use rehook_tests::*;

use crate::folder::{Folder, config, script};

fn case(folder: &Folder, name: &str, spec: Value) {
    folder.write(&format!("tests/{name}/parent.yaml"), script("p", spec));
    folder.write(&format!("tests/{name}/config.json"), config());
}

fn holding(value: &str) -> Value {
    json!({ "children": [{ "apply": config_map("a", value) }] })
}

#[test]
fn a_changed_result_fails_with_a_diff_until_it_is_taken_with_update() {
    let folder = Folder::new();
    case(&folder, "group/changes", holding("old"));
    case(&folder, "fails", json!({ "fail": { "reason": "Broken", "message": "as expected" } }));
    assert_mentions(&folder.test().output().stdout, &["no expected.yaml", "0 passed, 2 failed"]);
    folder.test().args(["--update"]).ok();
    let commented = format!("# mine\n{}", folder.read("tests/fails/expected.yaml"));
    folder.write("tests/fails/expected.yaml", &commented);
    assert_mentions(&folder.test().ok(), &["2 passed, 0 failed"]);

    case(&folder, "group/changes", holding("new"));
    let failed = folder.test().output();
    assert_mentions(
        &failed.stdout,
        &["FAILED", "group/changes", "\n-      value: old\n+      value: new\n", "1 passed, 1 failed"],
    );
    assert_mentions(&failed.fails(), &["--update"]);
    folder.test().args(["--update"]).ok();
    assert_mentions(&folder.read("tests/group/changes/expected.yaml"), &["value: new"]);
    assert_eq!(folder.read("tests/fails/expected.yaml"), commented, "a case that passes is not rewritten");
}

#[test]
fn a_hook_that_never_settles_fails_even_with_update_and_one_that_comes_to_rest_passes() {
    let folder = Folder::new();
    let reading =
        |from: Value, pick: &str, plus: i64| json!({ "reads": { "n": { "from": from, "pick": pick, "plus": plus } } });
    case(&folder, "clock", reading(json!("now"), "", 0));
    case(&folder, "status", reading(json!("parent"), "/status/answers/n", 1));
    case(&folder, "version", reading(json!("parent"), "/metadata/resourceVersion", 0));
    let child = |plus| {
        let read = json!({ "from": { "child": core_ref("ConfigMap", "a") }, "pick": "/object/data/value", "plus": plus, "quoted": true });
        json!({ "reads": { "n": read }, "hideAnswers": true, "children": [{ "apply": config_map("a", "$n") }] })
    };
    case(&folder, "child", child(1));
    case(&folder, "rests", child(0));

    let report: Value = folder.test().args(["--update", "-o", "json"]).output().stdout.parse().unwrap();
    let cases = report["cases"].as_array().unwrap();
    let verdicts: Vec<&Value> = cases.iter().map(|case| &case["verdict"]).collect();
    assert_eq!(verdicts, ["failed", "failed", "updated", "failed", "failed"], "{report:#}");
    assert_mentions(&cases[0].to_string(), &["never settles", "value: "]);
}

#[test]
fn a_faulty_case_is_named_and_the_others_still_run() {
    let folder = Folder::new();
    assert_mentions(&folder.test().fails(), &["cannot read", "tests"]);
    folder.write("tests/README.md", "");
    assert_mentions(&folder.test().fails(), &["holds no case"]);

    for (name, file, content) in [
        ("misspelt", "childen.yaml", ""),
        ("syntax", "children.yaml", "# one\na: [\n"),
        ("nameless", "lookups.yaml", "{apiVersion: v1, kind: ConfigMap}"),
        ("shouted", "lookups.yaml", "{apiVersion: v1, kind: CONFIGMAP, metadata: {name: a}}"),
        ("read", "reads.yaml", "\n- {read: telepathy}"),
        ("future", "recording.yaml", "{apiVersion: rehook.dev/v9, kind: Recording}"),
        ("sound", "notes.txt", ""),
    ] {
        case(&folder, name, holding("1"));
        folder.write(&format!("tests/{name}/{file}"), content);
    }
    folder.write("tests/typed/parent.yaml", format!("# one\n{}", script("p", json!(1))));
    folder.write("tests/orphan/expected.yaml", "{}");
    let causes = [
        "childen.yaml is no part of a case",
        "syntax/children.yaml:",
        "lookups.yaml:1: metadata",
        "write ConfigMap",
        r#"reads.yaml:2: [0].read: "telepathy" is unknown"#,
        "rehook.dev/v9",
        "there is no parent",
        "typed/parent.yaml:2: spec",
        "1 passed, 8 failed",
    ];
    assert_mentions(&folder.test().args(["--update"]).output().stdout, &causes);
}

#[test]
fn a_case_may_be_saved_by_powershell() {
    let folder = Folder::new();
    case(&folder, "a", holding("yes"));
    folder.test().args(["--update"]).ok();
    for name in ["parent.yaml", "config.json", "expected.yaml"].map(|name| format!("tests/a/{name}")) {
        let text = format!("\u{feff}{}", folder.read(&name).replace('\n', "\r\n"));
        folder.write(&name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    }
    assert_mentions(&folder.test().ok(), &["1 passed, 0 failed"]);
}

#[test]
fn new_overwrites_nothing_and_build_says_when_it_finds_no_project() {
    let folder = Folder::new();
    folder.write("shop/Cargo.toml", "mine");
    assert_mentions(&Run::offline(["new", &folder.path("shop")]).fails(), &["is no empty folder"]);
    assert_eq!(folder.read("shop/Cargo.toml"), "mine");
    assert_mentions(&Run::offline(["new", &folder.path("My Shop")]).fails(), &["cannot name a plugin", "lowercase"]);
    assert_mentions(&Run::offline(["build", &folder.path("")]).fails(), &["Cargo.toml", "rehook new"]);
}
