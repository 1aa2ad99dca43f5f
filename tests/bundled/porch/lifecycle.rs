//! Branches, tags and numbers, and what admission refuses on the way.

use super::*;

const LATEST: &str = "/metadata/labels/kpt.dev~1latest-revision";

pub fn from_draft_to_deletion(p: &Porch) {
    let t = &p.t;
    let shelf = p.shelf(t, "blueprints", json!({}), |git| {
        let first = git.commit("main", &[("basens/Kptfile", &kptfile("basens", "")), ("basens/old.txt", "")]).unwrap();
        git.tag("basens/v1", &first).unwrap();
        git.tag("basens/v3.1.1", &first).unwrap();
        git.commit("drafts/basens/found", &[("basens/new.txt", "")]).unwrap();
    });
    let before = shelf.git.refs().unwrap();
    let [old, found, _, _] = ["v3.1.1", "found", "v1", "main"].map(|workspace| shelf.discovered("basens", workspace));
    old.wait_for(LATEST, "true");
    assert_eq!(shelf.git.refs().unwrap(), before);

    let eval = json!({ "image": "set-namespace:v0.4.1", "configMap": { "namespace": "test-ns" } });
    let tasks = json!([creating("a.yaml", &settings("a")), { "type": "eval", "eval": eval }]);
    let revision = shelf.draft("basens", "ws1", tasks);
    assert_eq!(revision.wait_ready()["status"]["derivedName"], "blueprints-5ef9f68d0f55ab1eebdb03efa284c5ce44d54872");
    assert_mentions(&shelf.run(&["show", "drafts/basens/ws1:basens/a.yaml"]), &["namespace: test-ns", "# Read at"]);
    assert_eq!(shelf.run(&["rev-list", "--count", "--grep=^kpt:", "main..drafts/basens/ws1"]), "4");

    let create = |field: &str, value: &str| {
        let mut manifest = shelf.manifest("basens", "refused", json!([]));
        manifest["spec"][field] = value.into();
        t.kubectl(&["create", "-f", "-"]).stdin(&manifest.to_string()).fails()
    };
    for workspace in ["-hello", "hElLo", &"a".repeat(64)] {
        assert_mentions(&create("workspaceName", workspace), &["63 lowercase"]);
    }
    assert_mentions(&create("packageName", "../out"), &["inside the repository"]);
    assert_mentions(&create("lifecycle", "Published"), &["created as a Draft"]);
    let approve = || patching(t, &revision, json!({ "lifecycle": "Published" }));
    assert_mentions(&approve().fails(), &["can only become Proposed"]);
    assert_mentions(&patching(t, &revision, json!({ "tasks": [] })).fails(), &["tasks have run"]);

    move_to(&revision, "Proposed");
    assert_eq!(shelf.refs()[..3], ["drafts/basens/found", "main", "proposed/basens/ws1"]);
    let edit = patching(t, &shelf.files(&revision), json!({ "resources": { "b.txt": "" } }));
    assert_mentions(&edit.fails(), &["only be edited in a Draft"]);

    // In this order, so that the approver is bound by the time that the editor is.
    for role in ["approver", "editor"] {
        let flags = [format!("--clusterrole=porch-{role}"), format!("--user={role}")];
        t.kubectl(&["create", "rolebinding", role]).args(flags).ok();
    }
    eventually("the editor is refused the approval", || {
        let refusal = approve().args(["--as=editor"]).fails();
        ensure(refusal.contains("packagerevisions/approval"), refusal)
    });
    approve().args(["--as=approver"]).ok();
    assert_eq!(revision.wait_for(LATEST, "true")["spec"]["lifecycle"], "Published");
    revision.wait_for("/status/revision", "v4");
    old.wait("is no longer the latest", |it| it.pointer(LATEST).is_none());
    assert_eq!(shelf.run(&["rev-parse", "basens/v4^{commit}"]), shelf.run(&["rev-parse", "main"]));
    let files = shelf.run(&["ls-tree", "--name-only", "main:basens"]);
    assert!(files.contains("a.yaml") && !files.contains("old.txt"), "{files}");

    let copy = shelf.draft(
        "basens",
        "ws2",
        json!([{ "type": "edit", "edit": { "sourceRef": { "name": name_of(&revision) } } }]),
    );
    copy.wait_ready();
    assert_eq!(shelf.run(&["diff", "basens/v4", "drafts/basens/ws2"]), "");
    assert_mentions(&t.kubectl(&["delete", "packagerevision", &name_of(&revision)]).fails(), &["DeletionProposed"]);
    move_to(&revision, "DeletionProposed");
    assert_eq!(shelf.refs()[0], "deletionProposed/basens/v4");
    move_to(&found, "Proposed");
    for doomed in [revision, copy, found] {
        doomed.delete();
        doomed.wait_gone();
    }
    assert_eq!(shelf.refs(), ["main", "basens/v1", "basens/v3.1.1"]);
    old.wait_for(LATEST, "true");

    let on_main = shelf.discovered("basens", "main");
    move_to(&on_main, "DeletionProposed");
    on_main.delete();
    on_main.wait_gone();
    assert_eq!(shelf.run(&["ls-tree", "main"]), "");
    assert_eq!(shelf.refs(), ["main", "basens/v1", "basens/v3.1.1"]);
}

pub fn races_and_crashes_publish_once(p: &Porch) {
    let shelf = p.shelf(&p.t, "races", json!({ "createBranch": true, "directory": "/apps" }), |_| {});
    shelf.object.wait_ready();
    let [a, b, c] = ["a", "b", "c"].map(|workspace| shelf.proposed("app", workspace));

    // Both are approved by the time that the host sees either.
    p.t.host.stop();
    for revision in [&a, &b] {
        revision.set("/spec/lifecycle", "Published".into());
    }
    p.t.host.start();
    let mut numbers = [a, b].map(|it| it.wait_for("/status/lifecycle", "Published")["status"]["revision"].to_string());
    numbers.sort();
    assert_eq!(numbers, [r#""v1""#, r#""v2""#]);

    // The server ends the host after it has taken the push, and before it has answered.
    let hook = shelf.hook("post-receive", &format!("kill -9 {}; rm \"$0\"", p.t.host.pid()));
    c.set("/spec/lifecycle", "Published".into());
    eventually("the push has arrived", || ensure(!hook.exists(), c.at("/status")));
    p.t.host.kill();
    assert_eq!(c.at("/status/lifecycle"), "Proposed");
    p.t.host.start();
    c.wait_for("/status/revision", "v3");
    assert_eq!(shelf.refs(), ["main", "apps/app/v1", "apps/app/v2", "apps/app/v3"]);
    assert_eq!(shelf.run(&["rev-list", "--count", "main"]), "4");
}
