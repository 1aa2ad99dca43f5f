//! The three-way merge of the `update` task.

use porch_kpt::{merge, with_pipelines_of};

use super::*;

/// In each text, `<original|updated|local|merged>` stands for what differs. An empty file is absent. Gives the conflicts.
#[track_caller]
fn assert_merges(all: &[(&str, &str)]) -> Vec<String> {
    let [original, updated, local, merged] = [0, 1, 2, 3].map(|side| {
        let pick = |text: &str| -> String {
            let parts = text.split(['<', '>']).enumerate();
            parts.map(|(at, part)| if at % 2 == 0 { part } else { part.split('|').nth(side).unwrap() }).collect()
        };
        all.iter()
            .map(|(path, text)| ((*path).to_owned(), pick(text)))
            .filter(|(_, text)| !text.is_empty())
            .collect::<Files>()
    });
    let pipelined = with_pipelines_of(&original, &local);
    let before = if local.contains_key("Kptfile") { rendered(&pipelined) } else { pipelined };
    let outcome = merge(&original, &before, &updated, &local).unwrap();
    assert_eq!(outcome.files, merged);
    assert_eq!(merge(&updated, &updated, &updated, &merged).unwrap().files, merged, "merging again changes it");
    outcome.conflicts
}

#[test]
fn each_side_keeps_its_changes_also_in_a_resource_that_was_renamed_and_moved() {
    let body = "  namespace: <base|base|mine|mine>
spec:
  replicas: <1|1|5|5><|| # for the sale| # for the sale>
<  paused: true\n||  paused: true\n|>  containers:
    - name: app
      image: app:<1|2|1|2><|| # kpt-set: ${image}| # kpt-set: ${image}>
      args: [<a|a|b|b>]
<|    - name: new\n||    - name: new\n><||    - name: mine\n|    - name: mine\n>";
    assert_eq!(assert_merges(&[("a.yaml", &resource("apps/v1", "Deployment", "<web|web|shop|shop>", body))]), [""; 0]);
}

#[test]
fn upstream_wins_a_field_that_both_changed_and_that_is_reported() {
    let conflicts = assert_merges(&[("a.yaml", &config_map("a", "data:\n  k: <x|theirs|ours|theirs>\n"))]);
    assert_eq!(conflicts, ["a.yaml, ConfigMap/a: both sides changed data.k, and upstream's value is taken"]);
}

#[test]
fn resources_come_and_go_but_no_edited_one_is_removed() {
    let [a, b, c, d, edited] = [("a", ""), ("b", ""), ("c", ""), ("d", ""), ("d", "data: {k: v}\n")]
        .map(|(name, rest)| config_map(name, rest));
    let conflicts = assert_merges(&[
        ("dropped.yaml", &format!("<{a}||{a}|>")),
        ("added.yaml", &format!("<|{b}||{b}>")),
        ("unwanted.yaml", &format!("<{c}|{c}data: {{new: x}}\n||>")),
        ("edited.yaml", &format!("<{d}||{edited}|{edited}>")),
    ]);
    assert_eq!(
        conflicts,
        [
            "edited.yaml, ConfigMap/d: upstream removed it, and it is kept since it was changed here",
            "unwanted.yaml, ConfigMap/c: upstream changed it, and it stays removed as it is here"
        ]
    );
}

#[test]
fn a_resource_that_upstream_moves_keeps_its_edits() {
    let [plain, edited] = ["", "data: {k: v}\n"].map(|rest| config_map("a", rest));
    assert_merges(&[
        ("old.yaml", &format!("<{plain}||{edited}|>")),
        ("config/new.yaml", &format!("<|{plain}||{edited}>")),
    ]);
}

#[test]
fn other_files_are_merged_by_lines() {
    let conflicts = assert_merges(&[
        ("README.md", "<a|A|a|A>\n1\n2\n3\n<z|z|Z|Z>\n"),
        ("values.yaml", "size: <1|2|1|2>\n"),
        ("notes.txt", "<x|theirs|ours|ours>\n"),
        ("gone.txt", "<x||x|>"),
    ]);
    assert_eq!(conflicts, ["notes.txt: both sides changed it, and it stays as it is here"]);
}

#[test]
fn a_kptfile_keeps_its_name_and_origin_and_follows_the_pipeline() {
    let text = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: <base|renamed|mine|mine>\n\
                upstream:\n  git: {ref: <v1|v7|base/v1|base/v1>}\n\
                pipeline:\n  mutators:\n    - image: set-labels:<v0.1|v0.2|v0.1|v0.2>\n      configMap: {team: <x|x|shop|shop>}\n";
    assert_eq!(assert_merges(&[("Kptfile", text)]), [""; 0]);
}

#[test]
fn what_the_pipeline_changed_is_no_edit() {
    let rename = "apiVersion: fn.kpt.dev/v1alpha1\nkind: ApplyReplacements\nreplacements:\n  - source: {kind: Kptfile}\n    \
                  targets: [{select: {kind: Token}, fieldPaths: [metadata.name], options: {delimiter: '-', index: 0}}]\n";
    let token = |name: &str, rest: &str| resource("a.test/v1", "Token", &format!("<base|base|shop|shop>-{name}"), rest);
    let [plain, moved] = ["", "  namespace: mine\n"].map(|rest| config_map("a", rest));
    let mutators = "<||{image: 'set-namespace:v0.4', configMap: {namespace: mine}}, |{image: 'set-namespace:v0.4', configMap: {namespace: mine}}, >\
                    {image: 'apply-replacements:v0.1', configPath: rename.yaml}";
    let conflicts = assert_merges(&[
        ("Kptfile", &kptfile(mutators)),
        ("rename.yaml", rename),
        ("tokens.yaml", &[token("read", "<|spec: {new: x}\n||spec: {new: x}\n>"), token("write", "")].join("---\n")),
        ("dropped.yaml", &format!("<{plain}||{moved}|>")),
    ]);
    assert_eq!(conflicts, [""; 0]);
}

#[test]
fn edits_that_do_not_overlap_meet_in_any_list_or_text() {
    let body = "rules:
  - {resources: [pods], verbs: [get<|, list||, list>]}
<||  - {resources: [nodes], verbs: [get]}\n|  - {resources: [nodes], verbs: [get]}\n>\
ports:
  - {name: <http|http|web|web>, port: 80, targetPort: <1|2|1|2>}
  - {port: 53, protocol: TCP}
  - {port: 53, protocol: UDP<||, name: dns|, name: dns>}
args: [--a<|, --new||, --new>, --size, <s|s|xl|xl>]
order: [<a, b|b, a|a, b|b, a>]
containers:
  - {name: <app|main|app|main>, image: app<||, tty: true|, tty: true>}
";
    assert_eq!(assert_merges(&[("a.yaml", &config_map("a", body))]), [""; 0]);

    let file = |first, last| {
        Files::from([("a.yaml".into(), config_map("a", &format!("text: |\n  {first}\n  1\n  2\n  {last}\n")))])
    };
    assert_eq!(
        merge(&file("a", "z"), &file("a", "z"), &file("A", "z"), &file("a", "Z")).unwrap().files,
        file("A", "Z")
    );
}

#[test]
fn a_resource_that_replaces_another_gets_none_of_its_changes() {
    let class = resource(
        "storage.k8s.io/v1",
        "StorageClass",
        "<local|local|ebs|ebs>",
        "provisioner: <lp|lp2|aws|aws>\nreclaimPolicy: Delete\n",
    );
    assert_has(&assert_merges(&[("class.yaml", &class)]).concat(), "StorageClass/local: upstream changed it");
}

#[test]
fn an_untouched_file_follows_upstreams_comments() {
    let text =
        format!("# Licence\n<{0}---\n||{0}---\n|>{1}", config_map("a", ""), config_map("b<| # new|| # new>", ""));
    assert_merges(&[("a.yaml", &text)]);
}
