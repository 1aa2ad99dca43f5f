//! Deleting a Repository, a namespace or the Plugin.

use super::*;

/// With a revision in each state, some found and some created.
fn filled<'a>(p: &Porch, t: &'a Test, name: &'a str) -> (Shelf<'a>, [Object; 3]) {
    let shelf = p.shelf(t, name, json!({}), |git| {
        let first = git.commit("main", &[("app/Kptfile", &kptfile("app", ""))]).unwrap();
        git.tag("app/v1", &first).unwrap();
        git.commit("drafts/app/found", &[("app/a.txt", "")]).unwrap();
    });
    let [doomed, found] = ["v1", "found"].map(|workspace| shelf.discovered("app", workspace));
    move_to(&doomed, "DeletionProposed");
    let created = shelf.proposed("app", "one");
    (shelf, [doomed, found, created])
}

pub fn leaves_git_alone(p: &Porch) {
    let (shelf, [doomed, found, created]) = filled(p, &p.t, "dropped");
    let before = shelf.git.refs().unwrap();
    shelf.object.delete();
    [&shelf.object, &doomed, &found].into_iter().for_each(Object::wait_gone);
    created.wait_problem("RepositoryNotFound");
    created.delete();
    created.wait_gone();
    assert_eq!(shelf.git.refs().unwrap(), before);

    let other = Test::without_host();
    let (shelf, _) = filled(p, &other, "doomed");
    move_to(&shelf.proposed("app", "two"), "Published");
    let (before, namespace) = (shelf.git.refs().unwrap(), other.object("v1", "Namespace", &other.name));
    namespace.delete();
    namespace.wait_gone();
    assert_eq!(shelf.git.refs().unwrap(), before);

    let (shelf, _) = filled(p, &p.t, "left");
    let before = shelf.git.refs().unwrap();
    p.t.uninstall().args(["--delete-crds"]).ok();
    p.t.kubectl(&["wait", "--for=delete", "crd/packagerevisions.porch.kpt.dev", "--timeout=5m"]).ok();
    assert_eq!(shelf.git.refs().unwrap(), before);
}
