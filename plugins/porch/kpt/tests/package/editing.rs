//! Paths, patches and Kptfiles.

use porch_kpt::{Kptfile, PatchType, Upstream, check_path, init, patch, set_context, set_name, set_upstream};

use super::*;

#[test]
fn only_paths_inside_the_package_pass() {
    for path in ["", "/a", "../a", "a/../b", ".git/config", "a/.GIT", "a//b", "a/", "./a", "a\\b", "a\nb"] {
        assert!(check_path(path).is_err(), "{path:?}");
    }
    for path in ["Kptfile", "a/b.yaml", ".gitignore", "a..b/é"] {
        assert_eq!(check_path(path), Ok(()));
    }
    assert_has(&failure(&package("", &[("../a", "")])), "leaves the package");
}

#[test]
fn patches_create_change_and_delete() {
    let diff = "--- d/a\n+++ d/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n";
    let mut all = Files::new();
    patch(&mut all, "d/a", PatchType::CreateFile, "one\ntwo\n").unwrap();
    patch(&mut all, "d/a", PatchType::PatchFile, diff).unwrap();
    for (file, patch_type, contents, cause) in [
        ("d/a", PatchType::PatchFile, diff, "does not fit"),
        ("d/a", PatchType::PatchFile, "words", "not a unified diff"),
        ("d/a", PatchType::PatchFile, "@@ -1,9 +1,9 @@\n one\n", "not a unified diff"),
        ("d/a", PatchType::PatchFile, "@@ -4000000000,1 +4000000000,1 @@\n-x\n+y\n", "does not fit"),
        ("d/a", PatchType::CreateFile, "", "already exists"),
        ("d", PatchType::CreateFile, "", "both a file and a directory"),
        ("d/a/b", PatchType::CreateFile, "", "both a file and a directory"),
        ("../a", PatchType::CreateFile, "", "leaves the package"),
        ("b", PatchType::DeleteFile, "", "not in the package"),
    ] {
        assert_has(&patch(&mut all, file, patch_type, contents).unwrap_err(), cause);
        assert_eq!(all, files(&[("d/a", "one\n2\n")]));
    }
    let far = format!("@@ -{0},1 +{0},1 @@\n-x\n+y\n@@ -{0},1 +{0},1 @@\n-x\n+y\n", usize::MAX);
    assert!(patch(&mut all, "d/a", PatchType::PatchFile, &far).is_err());
    patch(&mut all, "d/a", PatchType::DeleteFile, "").unwrap();
    assert!(all.is_empty());
}

#[test]
fn a_malformed_kptfile_names_file_line_and_field() {
    let function = |fields: &str| format!("{HEAD}pipeline:\n  mutators:\n    - {fields}\n");
    for (text, cause) in [
        (HEAD.replace("/v1", "/v1alpha1"), "line 1: `apiVersion` must be `kpt.dev/v1`"),
        (String::new(), "line 1: there is no YAML document"),
        ("- a\n".to_owned(), "line 1: the document must be a map"),
        (format!("{HEAD}pipline: {{}}\n"), "line 5: `pipline` is not a known field"),
        (format!("{HEAD}pipeline:\n  mutators: 3\n"), "line 6: `pipeline.mutators` must be a list"),
        (function("name: a"), "line 7: `pipeline.mutators[0].image` is required"),
        (function("exec: ./a"), "line 7: `pipeline.mutators[0].exec` is not supported"),
        (function("{image: a, configPath: ../b}"), "line 7: `pipeline.mutators[0].configPath` is refused"),
        (function("{image: a, configPath: b, configMap: {}}"), "line 7: `pipeline.mutators[0].configPath` cannot"),
    ] {
        assert_has(&failure(&package("", &[("db/Kptfile", &text)])), &format!("db/Kptfile, {cause}"));
    }
    assert_has(&failure(&Files::new()), "has no Kptfile");
}

#[test]
fn conditions_and_gates_are_read() {
    let rest = "info:\n  readinessGates: [{conditionType: Tested}]\nstatus:\n  conditions: [{type: Tested, status: 'True', reason: Passed}]\n";
    let kptfile = Kptfile::parse("Kptfile", &format!("{HEAD}{rest}")).unwrap();
    assert_eq!(kptfile.readiness_gates, ["Tested"]);
    let condition = &kptfile.conditions[0];
    assert_eq!([&condition.r#type, &condition.status, &condition.reason], ["Tested", "True", "Passed"]);
}

#[test]
fn a_new_package_renders_and_a_clone_keeps_its_comments() {
    let mut all = init("base", "Sells: things", &["web".to_owned()], "https://shop.test");
    assert_eq!(all.keys().collect::<Vec<_>>(), ["Kptfile", "README.md", "package-context.yaml"]);
    assert_has(&all["Kptfile"], "  keywords:\n    - web\n  site: https://shop.test\n");
    assert_eq!(rendered(&all), all);

    all.insert("Kptfile".to_owned(), format!("# Top\n{}", all["Kptfile"].replace("name: base", "name: base # mine")));
    set_name(&mut all, "copy").unwrap();
    for commit in ["1234", "abcd"] {
        let [repo, directory, r#ref, commit] = ["https://git.test/r", "base", "base/v1", commit].map(str::to_owned);
        let upstream = Upstream { repo, directory, r#ref, commit };
        set_upstream(&mut all, &upstream).unwrap();
        let kptfile = Kptfile::of(&all).unwrap();
        assert_eq!((kptfile.upstream_lock, kptfile.description.as_str()), (Some(upstream), "Sells: things"));
    }
    assert_has(&all["Kptfile"], "# Top\napiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: copy # mine\n");
    assert_has(&all["Kptfile"], "upstream:\n  type: git\n  git:\n    repo: https://git.test/r\n");
    assert_has(&all["package-context.yaml"], "data:\n  name: base\n");
    let mut bare = Files::new();
    for files in [&mut all, &mut bare] {
        set_context(files, "copy").unwrap();
        assert_has(&files["package-context.yaml"], "data:\n  name: copy\n");
    }
}

const BARE_KPTFILE: &str = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: a\n";

fn renamed(kptfile: String) -> Result<String, String> {
    let mut files = Files::from([("Kptfile".to_owned(), kptfile)]);
    set_name(&mut files, "b")?;
    Kptfile::of(&files).expect("what was written can be read");
    Ok(files["Kptfile"].clone())
}

#[test]
fn a_comment_ends_at_a_lone_carriage_return() {
    let text = format!("{BARE_KPTFILE}info:\n  description: d # why\n  site: s\n");
    assert_eq!(renamed(text.replace('\n', "\r")), Ok(text.replace("name: a", "name: b")));
}

#[test]
fn a_very_long_key_stays_readable() {
    let key = "k".repeat(1100);
    let text = format!("{BARE_KPTFILE}inventory:\n  ? {key}\n  : a\n  list:\n    - ? {key}\n      :\n        b: c\n");
    assert_eq!(renamed(text.clone()), Ok(text.replace("name: a", "name: b")));
    assert!(renamed(format!("{BARE_KPTFILE}inventory: {{? {key} : a}}\n")).unwrap().contains(&key));
}

#[test]
fn what_could_not_be_written_back_is_refused() {
    let tagged = renamed(format!("%TAG !e! tag:a,2000:\n---\n{BARE_KPTFILE}inventory: !e!x {{}}\n"));
    assert!(tagged.unwrap_err().contains("line 7: the tag `!e!x` needs a %TAG directive"));
    let keyless = renamed(format!("{BARE_KPTFILE}inventory:\n  ? \n  : a\n  ~: b\n"));
    assert!(keyless.unwrap_err().contains("a value has no key"));
}
