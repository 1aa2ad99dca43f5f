//! The `update` task, in both forms in which `porchctl rpkg update` asks for it.

use super::*;

fn base(size: u8, colour: &str) -> String {
    format!("{}data:\n  size: s{size}\n  colour: {colour}\n", settings("web"))
}

pub fn a_clone_follows_its_upstream(p: &Porch) {
    let context = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: kptfile.kpt.dev\ndata:\n  name: example\n";
    let upstream = p.shelf(&p.t, "upstream", json!({}), |git| {
        for (size, colour) in [(1, "red"), (2, "red"), (3, "green")] {
            let (kptfile, web) = (kptfile("base", ""), base(size, colour));
            let files = [("base/Kptfile", &*kptfile), ("base/web.yaml", &web), ("base/package-context.yaml", context)];
            git.tag(&format!("base/v{size}"), &git.commit("main", &files).unwrap()).unwrap();
        }
    });
    let [v1, v2] = ["v1", "v2"].map(|workspace| upstream.found("base", workspace));
    let shelf = p.shelf(&p.t, "site", json!({ "deployment": true, "git": { "createBranch": true } }), |_| {});
    let in_git = |place: &str| shelf.run(&["show", place]) + "\n";

    let first = shelf.draft("shop", "one", json!([cloning(&v1)]));
    assert_eq!(first.at("/status/deployment"), true);
    assert_eq!(in_git("drafts/shop/one:shop/package-context.yaml"), context.replace("example", "shop"));
    upstream.draft("derived", "one", json!([cloning(&v1)]));
    assert_eq!(upstream.run(&["show", "drafts/derived/one:derived/package-context.yaml"]) + "\n", context);
    shelf.edit(&first, "web.yaml", base(1, "blue"));
    move_to(&first, "Proposed");
    move_to(&first, "Published");

    let second = shelf.draft("shop", "two", json!([copying(&first)]));
    let mut tasks = second.at("/spec/tasks");
    assert_eq!(tasks[0], cloning(&v1));
    tasks[0] = cloning(&v2);
    tasks.as_array_mut().unwrap().push(json!({ "type": "update", "update": cloning(&v2)["clone"] }));
    assert_eq!(second.set("/spec/tasks", tasks)["status"]["upstreamLock"]["git"]["ref"], "base/v2");
    assert_eq!(in_git("drafts/shop/two:shop/web.yaml"), base(2, "blue"));

    let by_address = |revision: &str| {
        let git = json!({ "repo": p.server.url(&upstream.git), "ref": revision, "directory": "base", "secretRef": { "name": "" } });
        json!([{ "type": "clone", "clone": { "upstreamRef": { "type": "git", "git": git }, "strategy": "resource-merge" } }])
    };
    let direct = shelf.draft("direct", "one", by_address("base/v1"));
    shelf.edit(&direct, "web.yaml", base(1, "blue"));
    let warnings = patching(&p.t, &direct, json!({ "tasks": by_address("v3") })).output().stderr;
    assert_mentions(&warnings, &["both sides changed data.colour"]);
    assert_mentions(&direct.condition("MergedCleanly").to_string(), &["False", "data.colour"]);
    assert_eq!(in_git("drafts/direct/one:direct/web.yaml"), base(3, "green"));
}
