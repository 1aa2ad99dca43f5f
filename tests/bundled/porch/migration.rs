//! From the release that stored revisions as custom resources. The objects are as that one wrote them.

use super::*;

const FOUND: &str = "stored-94d3bd995151b9c76793615159a070da43a8c12a";
const CREATED: &str = "stored-c131575038f43edf8af3e3598e8dde4f922bf1e8";

fn stored_kind(t: &Test, kind: &str, plural: &str) -> Object {
    let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
    let crd = t.apply(json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.porch.kpt.dev"), "labels": { "rehook.dev/installed-for": t.name } },
        "spec": {
            "group": "porch.kpt.dev", "scope": "Namespaced", "names": { "kind": kind, "plural": plural },
            "versions": [{ "name": "v1alpha1", "served": true, "storage": true, "schema": schema }],
        },
    }));
    t.kubectl(&["wait", "--for=condition=Established", "crd", &crd.name]).ok();
    crd
}

pub fn stored_revisions_carry_over(p: &Porch) {
    let t = &p.t;
    let crds = [
        stored_kind(t, "PackageRevision", "packagerevisions"),
        stored_kind(t, "PackageRevisionResources", "packagerevisionresources"),
    ];
    let store = |kind: &str, metadata: Value, spec: Value, status: Value| {
        let manifest = json!({ "apiVersion": API, "kind": kind, "metadata": metadata, "spec": spec, "status": status });
        let path = format!(
            "/apis/{API}/namespaces/{}/{}",
            t.name,
            if kind == "PackageRevision" { "packagerevisions" } else { "packagerevisionresources" }
        );
        cluster().admin.post(&path, &manifest).ok()["metadata"].take()
    };
    let spec = |workspace: &str, lifecycle: &str| json!({ "repository": "stored", "packageName": "app", "workspaceName": workspace, "lifecycle": lifecycle });
    let (mut made, mut discovered) = (spec("one", "Draft"), spec("v1", "Published"));
    (made["tasks"], discovered["discovered"]) =
        (json!([{ "type": "init", "init": { "description": "A" } }]), true.into());
    let own = json!({ "name": "app-one", "labels": { "team": "shop" }, "annotations": { "note": "kept" }, "finalizers": ["example.com/hold"] });
    let created = store("PackageRevision", own, made.clone(), json!({ "derivedName": CREATED, "lifecycle": "Draft" }));
    let labels = json!({ "tier": "gold", "kpt.dev/latest-revision": "true", "rehook.dev/parent-uid": "1" });
    store(
        "PackageRevision",
        json!({ "name": FOUND, "labels": labels }),
        discovered,
        json!({ "derivedName": FOUND, "lifecycle": "Published" }),
    );
    store("PackageRevisionResources", json!({ "name": "app-one" }), json!({ "replacesGeneration": -1 }), json!({}));

    let held = p.install(&modules::path("porch")).fails();
    assert_mentions(&held, &["app-one would not carry over", "an edit to it is not committed"]);
    t.kubectl(&["delete", "packagerevisionresources", "app-one"]).ok();
    let files = store(
        "PackageRevisionResources",
        json!({ "name": "app-one", "labels": { "a": "b" } }),
        json!({ "replacesGeneration": 0 }),
        json!({}),
    );
    t.rehook(&["uninstall", &t.name, "--yes"]).ok();
    p.install(&modules::path("porch")).ok();

    let shelf = p.shelf(t, "stored", json!({}), |git| {
        git.tag("app/v1", &git.commit("main", &[("app/Kptfile", &kptfile("app", ""))]).unwrap()).unwrap();
        git.commit("drafts/app/one", &[("app/a.txt", "")]).unwrap();
    });
    let refs = shelf.git.refs().unwrap();
    for crd in crds {
        crd.delete();
        crd.wait_gone();
    }
    let revision = shelf.found("app", "one").get();
    for field in ["name", "labels", "annotations", "finalizers", "uid", "creationTimestamp"] {
        assert_eq!(revision["metadata"][field], created[field], "{field}");
    }
    assert_eq!(revision["spec"]["tasks"][0], made["tasks"][0]);
    let shown = t.object(API, "PackageRevisionResources", "app-one").get();
    assert_eq!([&shown["metadata"]["uid"], &shown["metadata"]["labels"]], [&files["uid"], &files["labels"]]);
    let found = shelf.found("app", "v1");
    assert_eq!(
        (&*found.name, found.at("/metadata/labels")),
        (FOUND, json!({ "tier": "gold", "kpt.dev/latest-revision": "true" }))
    );
    assert_eq!(shelf.git.refs().unwrap(), refs);
}
