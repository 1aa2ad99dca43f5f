//! Branches, tags and numbers, and what is refused on the way.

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
    let [old, found, _, on_main] = ["v3.1.1", "found", "v1", "main"].map(|workspace| shelf.found("basens", workspace));
    assert_eq!(old.at(LATEST), "true");
    assert_eq!(shelf.git.refs().unwrap(), before);

    // In this order, so that the approver is bound by the time that the editor is.
    for role in ["approver", "editor"] {
        let flags = [format!("--clusterrole=porch-{role}"), format!("--user={role}")];
        t.kubectl(&["create", "rolebinding", role]).args(flags).ok();
    }
    eventually("the editor is bound", || {
        ensure(
            t.kubectl(&["auth", "can-i", "create", "packagerevisions", "--as=editor"]).output().stdout.contains("yes"),
            "no",
        )
    });
    let eval = json!({ "image": "set-namespace:v0.4.1", "configMap": { "namespace": "test-ns" }, "config": null, "match": {} });
    let manifest =
        shelf.manifest("basens", "ws1", json!([creating("a.yaml", &settings("a")), { "type": "eval", "eval": eval }]));
    let revision = t.object(API, "PackageRevision", &shelf.create(&manifest).args(["--as=editor"]).ok());
    assert_eq!(revision.name, "blueprints-5ef9f68d0f55ab1eebdb03efa284c5ce44d54872");
    assert_eq!(revision.version(), shelf.run(&["rev-parse", "drafts/basens/ws1"]));
    assert_mentions(&shelf.run(&["show", "drafts/basens/ws1:basens/a.yaml"]), &["namespace: test-ns", "# Read at"]);
    assert_eq!(
        shelf.run(&["log", "--format=%an", "--grep=^kpt:", "main..drafts/basens/ws1"]),
        ["editor"; 4].join("\n")
    );

    assert_mentions(&deciding(&revision, "Published").fails(), &["can only become Proposed"]);
    assert_mentions(&patching(t, &revision, json!({ "tasks": [] })).fails(), &["tasks that have run"]);
    move_to(&revision, "Proposed");
    assert_eq!(shelf.refs()[..3], ["drafts/basens/found", "main", "proposed/basens/ws1"]);
    let edit = patching(t, &shelf.files(&revision), json!({ "resources": { "b.txt": "" } }));
    assert_mentions(&edit.fails(), &["only be edited in a Draft"]);
    deciding(&revision, "Draft").args(["--as=approver"]).ok();
    assert_eq!(shelf.refs()[..3], ["drafts/basens/found", "drafts/basens/ws1", "main"]);

    // An approval is for the commit that the approver saw.
    move_to(&revision, "Proposed");
    let stale = deciding(&revision, "Published");
    move_to(&revision, "Draft");
    shelf.edit(&revision, "late.txt", "slipped in");
    move_to(&revision, "Proposed");
    assert_mentions(&stale.fails(), &["Conflict"]);
    for approval in [deciding(&revision, "Published"), patching(t, &revision, json!({ "lifecycle": "Published" }))] {
        assert_mentions(&approval.args(["--as=editor"]).fails(), &["packagerevisions/approval"]);
    }
    deciding(&revision, "Published").args(["--as=approver"]).ok();
    assert_eq!(
        [revision.at("/spec/revision"), revision.at("/status/publishedBy"), revision.at(LATEST)],
        ["v4", "approver", "true"]
    );
    assert_eq!(old.at(LATEST), Value::Null);
    assert_eq!(shelf.run(&["rev-parse", "basens/v4^{commit}"]), shelf.run(&["rev-parse", "main"]));
    let files = shelf.run(&["ls-tree", "--name-only", "main:basens"]);
    assert!(files.contains("a.yaml") && !files.contains("old.txt"), "{files}");
    let packages = t
        .kubectl(&["get", "packages.porch.kpt.dev", "--field-selector=spec.repository=blueprints", "--no-headers"])
        .ok();
    assert_eq!(packages.split_whitespace().skip(1).take(3).collect::<Vec<_>>(), ["basens", "blueprints", "v4"]);

    // Running its tasks again must not lose the edit that no task made.
    let copies =
        [("ws2", json!([copying(&revision)])), ("ws3", revision.at("/spec/tasks"))].map(|(workspace, tasks)| {
            let copy = shelf.draft("basens", workspace, tasks);
            assert_eq!(shelf.run(&["diff", "basens/v4", &format!("drafts/basens/{workspace}")]), "");
            copy
        });
    assert_mentions(&t.kubectl(&["delete", "packagerevision", &revision.name]).fails(), &["DeletionProposed"]);
    move_to(&revision, "DeletionProposed");
    assert_eq!(shelf.refs()[0], "deletionProposed/basens/v4");
    move_to(&found, "Proposed");
    for doomed in copies.iter().chain([&revision, &found]) {
        t.kubectl(&["delete", "packagerevision", &doomed.name]).ok();
    }
    assert_eq!(shelf.refs(), ["main", "basens/v1", "basens/v3.1.1"]);
    assert_eq!(old.at(LATEST), "true");

    move_to(&on_main, "DeletionProposed");
    on_main.delete();
    assert_eq!(shelf.run(&["ls-tree", "main"]), "");
    assert_eq!(shelf.refs(), ["main", "basens/v1", "basens/v3.1.1"]);
}

pub fn races_and_crashes_publish_once(p: &Porch) {
    let shelf = p.shelf(&p.t, "races", json!({ "git": { "createBranch": true, "directory": "/apps" } }), |_| {});
    let [a, b, c] = ["a", "b", "c"].map(|workspace| shelf.proposed("app", workspace));
    let mut numbers = thread::scope(|scope| {
        [&a, &b]
            .map(|it| scope.spawn(|| move_to(it, "Published")["spec"]["revision"].to_string()))
            .map(|it| it.join().unwrap())
    });
    numbers.sort();
    assert_eq!(numbers, [r#""v1""#, r#""v2""#]);

    // The server ends the host after it has taken the push, and before it has answered.
    let hook = shelf.hook("post-receive", &format!("kill -9 {}; rm \"$0\"", p.t.host.pid()));
    deciding(&c, "Published").fails();
    eventually("the push has ended", || ensure(!hook.exists(), "its hook is still there"));
    p.t.host.kill();
    p.t.host.start();
    wait_served(&c);
    assert_eq!(move_to(&c, "Published")["spec"]["revision"], "v3");
    assert_eq!(shelf.refs(), ["main", "apps/app/v1", "apps/app/v2", "apps/app/v3"]);
    assert_eq!(shelf.run(&["rev-list", "--count", "main"]), "4");
}
