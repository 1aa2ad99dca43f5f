//! A Helm chart as a plugin, with the real `helm` as the oracle. The SDK's own tests have the finer points.

mod fleet;

use std::{fs, sync::LazyLock};

use rehook_test_registry::Registry;
use rehook_tests::*;

use crate::folder::Folder;

const API: &str = "example.com/v1alpha1";

fn source() -> String {
    workspace().join("tests/kit/chart/shop").display().to_string()
}

/// Has the project `shop`, made from a registry.
static MADE: LazyLock<Folder> = LazyLock::new(|| {
    let (folder, registry) = (Folder::new(), Registry::start().unwrap());
    let repository = format!("oci://{}/charts", registry.host());
    helm(&["package", &source(), "--destination", &folder.path("")]).ok();
    helm(&["push", &folder.path("shop-1.0.0.tgz"), &repository, "--plain-http"]).ok();
    let new = ["new", "shop", "--chart", &format!("{repository}/shop"), "--plain-http=127.0.0.1"];
    Run::offline(new).in_project(folder.path("")).ok();
    folder
});

fn in_project(args: &[&str]) -> Run {
    Run::offline(args).in_project(MADE.path("shop"))
}

fn release(name: &str, values: Value) -> Value {
    json!({ "apiVersion": API, "kind": "Shop", "metadata": { "name": name }, "spec": values })
}

#[test]
fn a_new_project_passes_its_test_and_shows_its_rights() {
    assert_mentions(&in_project(&["test"]).ok(), &["1 passed"]);
    assert_mentions(&MADE.read("shop/tests/hello/expected.yaml"), &["Hello from hello"]);
    let rights = in_project(&["inspect", "plugin.wasm"]).ok();
    assert_mentions(&rights, &["roles.rbac", "coupons.shop", "watch on pods", "Pod Security", "securityContext"]);
    assert!(!rights.contains("beyond a parent's own namespace"), "{rights}");
}

#[test]
fn it_renders_what_helm_template_does() {
    let comparable = |mut objects: Vec<Value>| {
        objects.retain(|it| it["kind"] != "Secret" && it["kind"] != "Job");
        for object in &mut objects {
            object["metadata"].as_object_mut().unwrap().retain(|key, _| key != "namespace");
        }
        objects.sort_by_key(|it| format!("{}{}", it["kind"], it["metadata"]["name"]));
        objects
    };
    let switched = json!({
        "hot": { "enabled": true, "note": null }, "tags": { "archive": true }, "cold": { "global": { "zone": "b" } },
        "global": { "tier": "silver" }, "labels": { "team": null, "more": [1, 2.5] }, "watchPods": true, "absent": "here",
    });
    for (values, count) in [(json!({}), 3), (switched, 7)] {
        let folder = Folder::new();
        let (file, parent) = (folder.write("values", values.to_string()), release("a", values).to_string());
        let expected = helm(&["template", "a", &source(), "-f", &file, "--kube-version=1.34.0"]).ok();
        let rendered = in_project(&["render", "plugin.wasm", &folder.write("parent", parent)]).ok();
        let [expected, rendered] = [expected, rendered].map(|text| comparable(documents(&text)));
        assert_eq!((rendered.len(), rendered), (count, expected));
    }
}

#[test]
fn a_bad_chart_is_refused_and_leaves_no_project() {
    let folder = Folder::new();
    folder.write("needy/Chart.yaml", "name: needy\nversion: 1.0.0\ndependencies: [{name: db}]\n");
    folder.write("x/Chart.yaml", "");
    Run::program("tar").args(["-czPf", &folder.path("evil.tgz"), &folder.path("x/../x/Chart.yaml")]).ok();
    for (chart, cause) in
        [("needy", "helm dependency build"), ("evil.tgz", "leaves the chart"), ("none", "no such file")]
    {
        assert_mentions(&Run::offline(["new", "app", "--chart", chart]).in_project(folder.path("")).fails(), &[cause]);
        assert!(!fs::exists(folder.path("app")).unwrap());
    }
}
