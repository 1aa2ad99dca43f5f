//! What goes wrong, and that git loses nothing by it.

use super::*;

pub fn is_refused_with_the_cause(p: &Porch) {
    let empty = p.shelf(&p.t, "empty", json!({}), |_| {});
    assert_mentions(&empty.object.wait_problem("BranchNotFound"), &["createBranch"]);
    assert_eq!(empty.object.condition("Ready")["reason"], "Error");
    assert_mentions(&empty.create(&empty.manifest("app", "one", json!([]))).fails(), &["createBranch"]);

    let shelf = p.shelf(&p.t, "faults", json!({}), |git| {
        git.commit("main", &[("broken/Kptfile", &kptfile("broken", "pipeline: 3\n"))]).unwrap();
    });
    assert_eq!(shelf.found("broken", "main").condition("Ready")["reason"], "InvalidKptfile");

    let source = json!({ "git": { "repo": p.server.url(&shelf.git), "ref": "main", "directory": "broken" } });
    let validate = json!({ "type": "eval", "eval": { "image": "kubeval:v0.3" } });
    for (pointer, value, cause) in [
        ("tasks", json!([{ "type": "bake" }]), "\"bake\" is not supported"),
        ("tasks", json!([{ "type": "update", "update": { "upstreamRef": source } }]), "no upstreamLock"),
        ("tasks", json!([creating("../x", "")]), "leaves the package"),
        ("tasks", json!([{ "type": "clone", "clone": { "upstreamRef": source } }]), "pipeline"),
        ("tasks", json!([creating("a.yaml", &settings("forbidden")), validate]), "is forbidden"),
        ("tasks", json!([{ "type": "eval", "eval": { "image": "nothing:v1" } }]), "nothing:v1"),
        ("workspaceName", json!("main"), "branch"),
        ("workspaceName", json!("-hello"), "63 lowercase"),
        ("workspaceName", json!("hElLo"), "63 lowercase"),
        ("workspaceName", json!("a".repeat(64)), "63 lowercase"),
        ("packageName", json!("../out"), "inside the repository"),
        ("packageName", json!("broken/inner"), "overlaps"),
        ("lifecycle", json!("Published"), "created as a Draft"),
        ("repository", json!("missing"), "Repository"),
    ] {
        let mut manifest = shelf.manifest("app", "one", json!([]));
        manifest["spec"][pointer] = value;
        assert_mentions(&shelf.create(&manifest).fails(), &[cause]);
    }
    assert_eq!(shelf.refs(), ["main"]);

    let revision = shelf.proposed("app", "one");
    let mut twin = shelf.manifest("app", "one", json!([]));
    twin["metadata"]["name"] = "twin".into();
    assert_mentions(&shelf.create(&twin).fails(), &["AlreadyExists", &revision.name]);

    let hook = shelf.hook("pre-receive", "echo closed for the night >&2; exit 1");
    assert_mentions(&deciding(&revision, "Published").fails(), &["hook"]);
    assert_eq!(shelf.refs(), ["main", "proposed/app/one"]);
    let moved = shelf.git.commit("main", &[("notes.txt", "kept")]).unwrap();
    fs::remove_file(hook).unwrap();
    assert_eq!(move_to(&revision, "Published")["spec"]["revision"], "v1");
    assert_eq!(shelf.run(&["rev-parse", "app/v1^"]), moved);

    // What git cannot show is not taken for deleted, or all that it owns would be collected.
    fs::rename(shelf.git.path(), shelf.git.path().with_extension("away")).unwrap();
    p.t.host.restart();
    eventually("the revision is unavailable", || {
        let reply = cluster().admin.get(&revision.path());
        assert_ne!(reply.code, 404, "{}", reply.text);
        ensure(reply.code == 503 && reply.text.contains("faults"), reply.text)
    });
    assert_mentions(&p.t.kubectl(&["get", "packagerevisions"]).output().stderr, &["faults cannot be read"]);
    shelf.object.delete();
    assert!(!revision.exists());
}
