//! `rehook record` and `rehook replay`.

use rehook_core::object::secret::encode;
use rehook_tests::*;

use crate::folder::Folder;

fn record(t: &Test, parent: &str) -> Run {
    t.rehook(&["record", parent, "-n", &t.name, "--plugin", &t.name])
}

fn replay(recording: &str) -> Run {
    Run::offline(["replay", &modules::path("scripted"), recording])
}

#[test]
fn a_recording_of_a_failing_reconcile_fails_the_same_way_offline_and_works_as_a_case() {
    let (t, folder) = (Test::start(), Folder::new());
    let parent = t.serving("a");
    t.apply(config_map("settings", "Not A Name!/"));
    let reads = json!({ "name": { "from": { "get": core_ref("ConfigMap", "settings") }, "pick": "/data/value" } });
    let mended = json!({ "reads": reads, "children": [{ "apply": config_map("mended", "$name") }] });
    let spec = json!({ "reads": reads, "children": [{ "apply": config_map("$name", "1") }], "variants": { "mended": mended } });
    parent.set("/spec", spec);
    let message = parent.wait_problem("InvalidResult");

    let (file, before) = (folder.path("tests/bug.yaml"), parent.version());
    record(&t, "scripts/a").args(["--file", &file]).ok();
    assert_eq!(parent.version(), before);
    assert_mentions(&replay(&file).fails(), &["The result is the recorded one", &format!("InvalidResult: {message}")]);
    assert_mentions(&folder.test().ok(), &["1 passed"]);

    // Other code sees the same look-up and the same child.
    let other = replay(&file).args(["--set", "variant=mended"]).output();
    assert_mentions(&other.stderr, &["-failure:", "+children:"]);
    let result = documents(&other.ok()).remove(0);
    assert_eq!(result["children"][0]["apply"]["data"]["value"], "Not A Name!/");
    assert_eq!(result["leftOut"], json!([t.config_map("a").to_string()]));

    // Files go on top of it.
    let edited = Folder::new();
    edited.write("tests/a/recording.yaml", folder.read("tests/bug.yaml"));
    let api_version = format!("{}/v1", t.group());
    let reads = json!({ "name": reads["name"], "children": { "from": "children", "pick": "/object/data/value" } });
    let spec = json!({ "reads": reads, "allowEmpty": true });
    let parent = json!({ "apiVersion": api_version, "kind": "Script", "metadata": { "name": "a" }, "spec": spec });
    edited.write("tests/a/parent.json", parent.to_string());
    edited.write("tests/a/children.json", config_map("a", "edited").to_string());
    edited.test().args(["--update"]).ok();
    let answers = documents(&edited.read("tests/a/expected.yaml"))[0]["status"]["answers"].clone();
    assert_eq!(answers, json!({ "name": "Not A Name!/", "children": ["edited"] }));

    // What was not recorded is unknown, and not absent.
    folder.write("tests/bug.yaml", folder.read("tests/bug.yaml").replacen("name: settings", "name: elsewhere", 1));
    assert_mentions(&replay(&file).output().stderr, &["no answer for", "elsewhere"]);
    folder.test().fails();
    folder.test().args(["--update"]).ok();
    folder.test().ok();
}

#[test]
fn a_trap_and_a_finalize_hook_are_recorded_too() {
    let t = Test::start();
    t.install_scripted(json!({ "finalize": true }));
    let parent = t.script("p", json!({ "finalize": { "misbehave": "panic" } }));
    parent.wait_ready();
    parent.delete();
    parent.wait_problem("HookTrapped");

    let recording = record(&t, "Script/p").args(["-o", "json"]).ok();
    assert_mentions(&replay("-").stdin(&recording).fails(), &["HookTrapped", "the script asked for a panic"]);
    assert_mentions(&record(&t, "script/absent").fails(), &["there is no Script absent", &t.name]);
    assert_mentions(&record(&t, "widget/p").fails(), &["serves widget"]);
}

#[test]
fn no_secret_value_is_recorded_wherever_the_hook_has_copied_it() {
    const PASSWORD: &str = "correct horse battery";
    let t = Test::start();
    let manages = [kind("v1", "ConfigMap", "configmaps"), kind("v1", "Secret", "secrets")];
    t.install_scripted(json!({ "manages": manages, "secrets": "read" }));
    let secret = |name: &str| json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name } });
    let mut login = secret("login");
    login["stringData"] = json!({ "password": PASSWORD, "pin": "1234", "place": t.name });
    login["metadata"]["annotations"] = json!({ "example.com/copy": "in another encoding" });
    t.kubectl(&["apply", "-f", "-"]).stdin(&login.to_string()).ok();
    let mut copy = secret("copy");
    copy["data"] = json!({ "password": "$password" });
    let reads = json!({
        "password": { "from": { "get": core_ref("Secret", "login") }, "pick": "/data/password" },
        "all": { "from": { "list": { "apiVersion": "v1", "kind": "Secret" } }, "pick": "/metadata/name" },
    });
    let children =
        json!([{ "apply": copy, "passwords": { "made": 24 } }, { "apply": config_map("leak", "$password") }]);
    t.script("p", json!({ "reads": reads, "children": children, "log": [{ "error": PASSWORD }] })).wait_ready();
    let made = t.object("v1", "Secret", "copy").at("/data/made");

    let output = record(&t, "script/p").output();
    let printed = format!("{}{}", output.stdout, output.stderr);
    for value in [json!(PASSWORD), encode(PASSWORD), encode("1234"), json!("in another encoding"), made] {
        assert!(!printed.contains(value.as_str().unwrap()), "{value} is in {printed}");
    }
    let recording = output.ok();
    let result = documents(&replay("-").stdin(&recording).ok()).remove(0);
    assert_eq!(result["status"]["answers"]["all"], json!(["copy", "login"]));
    assert_eq!(result["children"][0]["apply"]["metadata"]["namespace"], t.name, "a name is no secret");
    let leak = &documents(&recording)[0]["children"][0]["object"]["data"];
    assert_eq!(result["children"][1]["apply"]["data"], *leak, "a copy still equals its source");
}
