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
    let revision = shelf.draft("mine", "one", json!([cloning(&shelf.found("shop", "main"))]));
    assert_eq!(revision.at("/status/upstreamLock/git/commit"), shelf.run(&["rev-parse", "main"]));
    let in_git = |file: &str| shelf.run(&["show", &format!("drafts/mine/one:mine/{file}")]);
    assert_mentions(&in_git("db/db.yaml"), &["tier: db", "app: shop", "# Read at start."]);
    assert!(!in_git("web.yaml").contains("tier"));

    let refused = shelf.edit(&revision, "bad.yaml", settings("forbidden"));
    assert_mentions(&refused["status"]["renderStatus"]["error"].to_string(), &["kubeval", "is forbidden"]);
    assert_eq!(refused["status"]["renderStatus"]["result"]["items"][2]["exitCode"], 1);
    assert_eq!(in_git("bad.yaml"), settings("forbidden").trim_end());
    assert_eq!(revision.condition("Ready")["reason"], "RenderFailed");

    shelf.edit(&revision, "bad.yaml", Value::Null);
    let names = ["a", "b", "c", "d", "e"];
    thread::scope(|scope| {
        for name in names {
            let (shelf, revision) = (&shelf, &revision);
            scope.spawn(move || {
                let (file, reply) =
                    (format!("{name}.yaml"), shelf.edit(revision, &format!("{name}.yaml"), settings(name)));
                assert_mentions(reply["spec"]["resources"][file].as_str().unwrap(), &["app: shop"]);
            });
        }
    });
    let shown = shelf.files(&revision).get();
    assert_eq!(shown["metadata"]["resourceVersion"], shelf.run(&["rev-parse", "drafts/mine/one"]));
    for file in names.map(|name| format!("{name}.yaml")) {
        assert_eq!(shown["spec"]["resources"][&file].as_str().unwrap().trim_end(), in_git(&file));
    }
    let escape = patching(&p.t, &shelf.files(&revision), json!({ "resources": { "../out.txt": "" } }));
    assert_mentions(&escape.fails(), &["../out.txt"]);

    // Far more than etcd holds in one object.
    shelf.edit(&revision, "data.txt", "x".repeat(4 << 20));
    assert_eq!(shelf.run(&["cat-file", "-s", "drafts/mine/one:mine/data.txt"]), (4 << 20).to_string());
    let more = json!({ "spec": { "resources": { "more.txt": "x".repeat(4 << 20) } } });
    let reply = cluster().admin.send("PATCH", &shelf.files(&revision).path(), "application/merge-patch+json", &more);
    assert_mentions(&reply.text, &["over 7 MiB"]);
    move_to(&revision, "Proposed");
    assert_eq!(move_to(&revision, "Published")["spec"]["revision"], "v1");
    assert_mentions(&shelf.run(&["show", "mine/v1:mine/e.yaml"]), &["app: shop"]);
    assert!(!shelf.run(&["show", "mine/v1:mine/e.yaml"]).contains("ran-in"));

    let tasks = json!([creating("a.yaml", &settings("a")), { "type": "eval", "eval": { "image": LISTED } }]);
    shelf.draft("wasm", "one", tasks);
    assert_mentions(&shelf.run(&["show", "drafts/wasm/one:wasm/a.yaml"]), &["ran-in"]);
    let images: Vec<String> = p.runner.calls().into_iter().map(|call| call.image).collect();
    assert!(!images.iter().any(|image| image == LISTED || image.contains("/set-")), "{images:?}");
}

pub fn starlark_is_built_in(p: &Porch) {
    let shelf = p.shelf(&p.t, "scripts", with_main(), |_| {});
    let running = |source: &str| {
        let eval = json!({ "image": "starlark:v0.4.3", "configMap": { "source": source, "size": "[3]" } });
        shelf.manifest("app", "one", json!([creating("a.yaml", &settings("a")), { "type": "eval", "eval": eval }]))
    };
    for (source, cause) in [
        ("x = 1\nfail('no way')", "line 2 of the script: fail: no way"),
        ("x = (", "line 1 of the script"),
        ("for i in range(2000000000): pass", "limit"),
        ("def f(): f()\nf()", "stack"),
        ("load('http.star', 'http')", "only krmfn.star"),
    ] {
        assert_mentions(&shelf.create(&running(source)).fails(), &[cause]);
    }
    let source = "load('krmfn.star', 'krmfn')\nload('encoding/yaml.star', 'yaml')\nload('encoding/json.star', 'json')\n\
                  for it in ctx.resource_list['items']:\n  if krmfn.match_name(it, 'a'):\n    \
                  it['sizes'] = json.decode(ctx.resource_list['functionConfig']['data']['size']) + yaml.loads(yaml.dumps(['no', 0.5]))\n";
    shelf.create(&running(source)).ok();
    let expected = format!("{}sizes:\n  - 3\n  - \"no\"\n  - 0.5", settings("a"));
    assert_eq!(shelf.run(&["show", "drafts/app/one:app/a.yaml"]), expected);
}
