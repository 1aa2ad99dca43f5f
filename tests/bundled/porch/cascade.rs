//! Deleting a Repository, a namespace or the Plugin.

use super::*;

/// With a revision in each state, some found and some created.
fn filled<'a>(p: &Porch, t: &'a Test, name: &'a str) -> (Shelf<'a>, [Object; 3]) {
    let shelf = p.shelf(t, name, json!({}), |git| {
        let first = git.commit("main", &[("app/Kptfile", &kptfile("app", ""))]).unwrap();
        git.tag("app/v1", &first).unwrap();
        git.commit("drafts/app/found", &[("app/a.txt", "")]).unwrap();
    });
    let [doomed, found] = ["v1", "found"].map(|workspace| shelf.found("app", workspace));
    move_to(&doomed, "DeletionProposed");
    let created = shelf.proposed("app", "one");
    (shelf, [doomed, found, created])
}

pub fn leaves_git_alone(p: &Porch) {
    let (shelf, revisions) = filled(p, &p.t, "dropped");
    let owner = json!({ "apiVersion": shelf.object.at("/apiVersion"), "kind": "Repository", "name": "dropped", "uid": shelf.object.uid() });
    revisions[1].patch(json!({ "metadata": { "labels": { "team": "shop" }, "ownerReferences": [owner] } }));
    revisions[2].patch(json!({ "metadata": { "labels": { "team": "shop" } } }));
    let (before, spec) = (shelf.git.refs().unwrap(), shelf.object.at("/spec"));
    p.t.kubectl(&["delete", "repository", "dropped", "--cascade=foreground"]).ok();
    assert!(!revisions.iter().any(Object::exists));
    assert_eq!(shelf.git.refs().unwrap(), before);
    register(&p.t, "dropped", spec);
    assert_eq!(revisions[2].at("/metadata/labels/team"), "shop");
    assert_eq!(revisions[1].at("/metadata/ownerReferences"), Value::Null);

    let other = Test::without_host();
    let (doomed, revisions) = filled(p, &other, "doomed");
    revisions[1].set("/metadata/finalizers", json!(["example.com/hold"]));
    let (kept, namespace) = (doomed.git.refs().unwrap(), other.object("v1", "Namespace", &other.name));
    namespace.delete();
    namespace.wait_gone();
    assert_eq!(doomed.git.refs().unwrap(), kept);

    p.t.uninstall().args(["--delete-crds"]).ok();
    assert!(!p.t.object("apiregistration.k8s.io/v1", "APIService", "v1alpha1.porch.kpt.dev").exists());
    p.t.kubectl(&["wait", "--for=delete", "crd/repositories.config.porch.kpt.dev", "--timeout=5m"]).ok();
    assert_eq!(shelf.git.refs().unwrap(), before);
}
