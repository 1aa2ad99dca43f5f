//! What goes wrong, and that git loses nothing by it.

use super::*;

pub fn is_a_condition_that_names_the_cause(p: &Porch) {
    let empty = p.shelf(&p.t, "empty", json!({}), |_| {});
    assert_mentions(&empty.object.wait_problem("BranchNotFound"), &["createBranch"]);
    assert_eq!(empty.object.condition("Ready")["reason"], "Error");

    let shelf = p.shelf(&p.t, "faults", json!({}), |git| {
        let (big, data) = (kptfile("big", ""), "x".repeat(2 << 20));
        let broken = kptfile("broken", "pipeline: 3\n");
        git.commit("main", &[("big/Kptfile", &big), ("big/data.txt", &data), ("broken/Kptfile", &broken)]).unwrap();
    });
    assert_eq!(shelf.discovered("big", "main").condition("ResourcesAvailable")["reason"], "PackageTooLarge");

    let broken = shelf.found("broken", "main");
    broken.wait("names the fault", |it| it["status"]["conditions"].to_string().contains("InvalidKptfile"));

    let source = json!({ "git": { "repo": p.server.url(&shelf.git), "ref": "main", "directory": "broken" } });
    let validate = json!({ "type": "eval", "eval": { "image": "kubeval:v0.3" } });
    for (workspace, tasks, reason, cause) in [
        ("update", json!([{ "type": "update" }]), "UnsupportedTask", "\"update\""),
        ("escape", json!([creating("../x", "")]), "TaskFailed", "leaves the package"),
        ("kptfile", json!([{ "type": "clone", "clone": { "upstreamRef": source } }]), "InvalidKptfile", "pipeline"),
        ("invalid", json!([creating("a.yaml", &settings("forbidden")), validate]), "RenderFailed", "is forbidden"),
        ("image", json!([{ "type": "eval", "eval": { "image": "nothing:v1" } }]), "RenderFailed", "nothing:v1"),
        ("main", json!([]), "WorkspaceTaken", "branch"),
    ] {
        assert_mentions(&shelf.draft("app", workspace, tasks).wait_problem(reason), &[cause]);
    }
    assert_eq!(shelf.refs(), ["main"]);

    let revision = shelf.proposed("app", "one");
    let mut twin = shelf.manifest("app", "one", json!([]));
    twin["metadata"]["name"] = "twin".into();
    let twin = p.t.apply(twin);
    assert_mentions(&twin.wait_problem("WorkspaceTaken"), &["faults.app.one"]);
    twin.delete();
    twin.wait_gone();

    let hook = shelf.hook("pre-receive", "echo closed for the night >&2; exit 1");
    revision.set("/spec/lifecycle", "Published".into());
    assert_mentions(&revision.wait_problem("PushRejected"), &["hook"]);
    assert_eq!(shelf.refs(), ["main", "proposed/app/one"]);
    let moved = shelf.git.commit("main", &[("notes.txt", "kept")]).unwrap();
    fs::remove_file(hook).unwrap();
    revision.wait_for("/status/revision", "v1");
    assert_eq!(shelf.run(&["rev-parse", "app/v1^"]), moved);
    assert_eq!(shelf.refs(), ["main", "app/v1"]);
}
