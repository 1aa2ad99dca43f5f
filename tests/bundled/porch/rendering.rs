//! A package with a subpackage, whose pipeline needs each runtime.

use super::*;

const PIPELINE: &str = "\
pipeline:
  mutators:
    - image: gcr.io/kpt-fn/set-labels:v0.1
      configMap:
        app: shop
  validators:
    - image: kubeval:v0.3
";

pub fn a_found_package_is_cloned_rendered_and_edited(p: &Porch) {
    let shelf = p.shelf(&p.t, "catalog", json!({}), |git| {
        let inner = "pipeline:\n  mutators:\n    - image: set-annotations:v0.1\n      configMap:\n        tier: db\n";
        let (outer, inner) = (kptfile("shop", PIPELINE), kptfile("db", inner));
        let (web, db) = (settings("web"), settings("db"));
        let files =
            [("shop/Kptfile", &*outer), ("shop/web.yaml", &web), ("shop/db/Kptfile", &inner), ("shop/db/db.yaml", &db)];
        git.commit("main", &files).unwrap();
    });
    let source = json!({ "upstreamRef": { "upstreamRef": { "name": name_of(&shelf.discovered("shop", "main")) } } });
    let revision = shelf.draft("mine", "one", json!([{ "type": "clone", "clone": source }]));
    assert_eq!(revision.wait_ready()["status"]["upstreamLock"]["git"]["commit"], shelf.run(&["rev-parse", "main"]));
    let in_git = |file: &str| shelf.run(&["show", &format!("drafts/mine/one:mine/{file}")]);
    assert_mentions(&in_git("db/db.yaml"), &["tier: db", "app: shop", "# Read at start."]);
    assert!(!in_git("web.yaml").contains("tier"));

    let files = shelf.files(&revision);
    let edit = |name: &str, text: Value| drop(files.patch(json!({ "spec": { "resources": { name: text } } })));
    edit("bad.yaml", settings("forbidden").into());
    assert_mentions(&files.wait_ready()["status"]["renderStatus"]["error"].to_string(), &["kubeval", "is forbidden"]);
    assert_eq!(in_git("bad.yaml"), settings("forbidden").trim_end());
    assert_eq!(revision.condition("Ready")["reason"], "RenderFailed");

    // Edits that come faster than they are committed.
    edit("bad.yaml", Value::Null);
    let names = ["a", "b", "c", "d", "e"];
    names.iter().for_each(|name| edit(&format!("{name}.yaml"), settings(name).into()));
    let shown = files.wait_ready();
    assert_eq!(shown["status"]["renderStatus"]["error"], "");
    for file in names.map(|name| format!("{name}.yaml")) {
        assert_mentions(&in_git(&file), &["app: shop"]);
        assert_eq!(shown["spec"]["resources"][&file].as_str().unwrap().trim_end(), in_git(&file));
    }

    edit("../out.txt", "".into());
    assert_mentions(&revision.wait_problem("InvalidPath"), &["../out.txt"]);
    edit("../out.txt", Value::Null);
    move_to(&revision, "Proposed");
    assert_eq!(move_to(&revision, "Published")["status"]["revision"], "v1");
    assert_mentions(&shelf.run(&["show", "mine/v1:mine/e.yaml"]), &["app: shop"]);
    assert!(!shelf.run(&["show", "mine/v1:mine/e.yaml"]).contains("ran-in"));

    let tasks = json!([creating("a.yaml", &settings("a")), { "type": "eval", "eval": { "image": LISTED } }]);
    shelf.draft("wasm", "one", tasks).wait_ready();
    assert_mentions(&shelf.run(&["show", "drafts/wasm/one:wasm/a.yaml"]), &["ran-in"]);
    let images: Vec<String> = p.runner.calls().into_iter().map(|call| call.image).collect();
    assert!(!images.iter().any(|image| image == LISTED || image.contains("/set-")), "{images:?}");
}
