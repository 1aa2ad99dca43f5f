//! `apply-replacements`.

use super::{builtins::assert_changes, *};

const MUTATOR: &str = "{image: 'apply-replacements:v0.1.1', configPath: config.yaml}";

fn config(source: &str, target: &str) -> String {
    let rest = format!(
        "data: {{tag: 'app:2', port: 80, map: {{k: v}}}}\nreplacements: [{{source: {{{source}}}, targets: [{{{target}}}]}}]\n"
    );
    resource("fn.kpt.dev/v1alpha1", "ApplyReplacements", "src", &rest)
}

#[test]
fn paths_and_options_pick_the_fields() {
    let tag = "fieldPath: data.tag, options: {delimiter: ':', index: 1}";
    for (source, target, body) in [
        ("", "fieldPaths: ['c.[name=a.b].v']", "c: [{name: a.b, v: <x|src>}, {name: z, v: x}]\n"),
        ("", "fieldPaths: ['c.*.v', missing.field]", "c:\n  - v: <x|src> # kept\n  - v: <z|src>\n  - w: x\n"),
        ("", "fieldPaths: [c.1, 'm.[a.b/c]', 'm.d\\.e']", "c: [x, <x|src>]\nm: {a.b/c: <x|src>, d.e: <x|src>}\n"),
        ("", "fieldPaths: ['c.[name=a].v'], options: {create: true}", "<|c:\n  - name: a\n    v: src\n>"),
        (tag, "fieldPaths: [image], options: {delimiter: ':', index: 1}", "image: web:<1|2>\n"),
        (tag, "fieldPaths: [image], options: {delimiter: ':', index: 1}", "image: web<|:2>\n"),
        ("", "fieldPaths: [v], options: {delimiter: '-', index: -1}", "v: <|src->web\n"),
        ("", "fieldPaths: [v], options: {delimiter: '-', index: 9}", "v: web<|-src>\n"),
        ("fieldPath: data.tag", "fieldPaths: [v], options: {delimiter: ':'}", "v: <web|app:2>:z\n"),
        ("fieldPath: data.port", "fieldPaths: [number, text]", "number: <1|80>\ntext: <x|\"80\">\n"),
        ("fieldPath: data.map", "fieldPaths: [m]", "m:\n  <a: b|k: v>\n"),
    ] {
        let config = config(&format!("name: src, {source}"), &format!("select: {{kind: ConfigMap}}, {target}"));
        assert_changes(MUTATOR, &config, &config_map("a", body));
    }
}

#[test]
fn select_and_reject_pick_the_resources() {
    let config = config(
        "kind: ApplyReplacements",
        "select: {version: v1, labelSelector: 't in (x, z),!skip'}, reject: [{name: b}]",
    );
    let all = [("<a|src>", "t: x"), ("b", "t: x"), ("c", "t: w"), ("d", "t: z, skip: s")];
    let all = all.map(|(name, labels)| config_map(name, &format!("  labels: {{{labels}}}\n")));
    assert_changes(MUTATOR, &config, &all.join("---\n"));
}

#[test]
fn faults_are_named() {
    for (source, target, cause) in [
        ("name: none", "select: {}", "must match one resource, but matches 0"),
        ("", "select: {}", "must match one resource, but matches 2"),
        ("name: src, fieldPath: data.no", "select: {}", "`data.no` of ApplyReplacements/src is missing"),
        ("name: src, options: {delimiter: '-', index: 4}", "select: {}", "has no part 4"),
        ("name: src", "fieldPaths: [a]", "line 6: `config.replacements[0].targets[0].select` is required"),
        ("name: src", "select: {}, fieldPaths: ['a.[b']", "is not a field path"),
        ("name: src", "select: {}, fieldPaths: [kind.a], options: {create: true}", "cannot be created"),
    ] {
        assert_has(&failure(&package(MUTATOR, &[("config.yaml", &config(source, target))])), cause);
    }
}
