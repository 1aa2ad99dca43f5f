use std::sync::LazyLock;

use rehook_tests::*;

use crate::{
    folder::Folder,
    language::{Language, QUICKLY, build, compiled, tests_of},
};

static CONFORMANCE: LazyLock<String> = LazyLock::new(|| compiled("tests/conformance/go"));

tests_of!(Language {
    name: "go",
    conformance: || CONFORMANCE.clone(),
    native_test: (&["go", "test", "-v"], "--- PASS"),
    crash_site: "main.go:",
    tool: "go",
});

/// The types of `k8s.io/api` write `status: {}`, `resources: {}`, `targetPort: 0` and nulls for what was never set.
#[test]
fn the_zero_values_of_typed_children_cause_no_write_and_undo_nothing() {
    let module = build("tests/kit/go-workload");
    let t = Test::start();
    t.install(&module).ok();
    let parent = t.apply(json!({
        "apiVersion": "go.rehook.dev/v1",
        "kind": "Workload",
        "metadata": { "name": "web" },
        "spec": { "container": { "name": "web", "image": "web:1" } },
    }));
    parent.wait_ready();
    assert_eq!(parent.at("/spec/port"), 8080);
    assert_eq!(t.service("web").at("/spec/ports/0/targetPort"), 8080);

    let deployment = t.deployment("web");
    deployment.set("/spec/strategy/rollingUpdate/maxSurge", json!(3));
    t.kubectl(&["set", "resources", "deployment/web", "--limits=cpu=2"]).ok();
    parent.set("/spec/container/image", json!("web:2"));
    let live = deployment.wait_for("/spec/template/spec/containers/0/image", "web:2");
    assert_eq!(live["spec"]["strategy"]["rollingUpdate"]["maxSurge"], 3);
    assert_eq!(live["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"], "2");

    parent.wait_for("/status/image", "web:2");
    t.pass(&parent);
    let writes = t.writes_during(|| {
        t.pass(&parent);
        t.host.restart();
        t.pass(&parent);
    });
    assert_eq!(writes, NO_WRITES);
}

#[test]
fn large_reads_survive_the_garbage_collector() {
    let rows: Vec<_> = (0..9_000).map(|row| json!({ "row": format!("{row:0>30}") })).collect();
    let parent = json!({
        "apiVersion": "conformance.rehook.dev/v1",
        "kind": "Trial",
        "metadata": { "name": "observed" },
        "spec": { "rows": rows },
    });
    let [own, twin] = [CONFORMANCE.clone(), modules::path("conformance")].map(|module| {
        let printed = Run::offline(["render", "--full", &module, "-"]).stdin(&parent.to_string()).ok();
        documents(&printed)[0]["status"]["specHash"].clone()
    });
    assert!(own.is_string() && own == twin, "{own} and {twin}");
}

const SAMPLE: &str = include_str!("go-sample/main.go");

/// Builds the sample with one more file, and gives what the build printed.
fn build_sample(folder: &Folder, file: &str, text: &str) -> Output {
    folder.write(
        "go.mod",
        "module sample\ngo 1.26\nrequire rehook.dev/sdk v0.0.0\nreplace rehook.dev/sdk => ./.rehook/sdk\n",
    );
    folder.write("main.go", SAMPLE);
    folder.write(file, text);
    Run::offline(["build"]).in_project(folder.path("")).output()
}

fn sample_status(folder: &Folder, uid: &str) -> Value {
    let parent = json!({ "apiVersion": "example.com/v1", "kind": "Sample", "metadata": { "name": "a", "uid": uid } });
    let render = ["render", &folder.path("plugin.wasm"), "-", "--full", "--now=2030-07-01T12:00:00Z"];
    documents(&Run::offline(render).args(QUICKLY).stdin(&parent.to_string()).ok())[0]["status"].take()
}

#[test]
fn the_snapshot_freezes_neither_the_clock_nor_randomness_and_is_the_same_anywhere() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    for folder in [&folder, &elsewhere] {
        let built = build_sample(folder, "more.go", "package main");
        assert!(built.stdout.contains("Built") && !built.stderr.contains("afresh"), "{}", built.stderr);
    }
    let [one, other] = [&folder, &elsewhere].map(|it| modules::digest(&std::fs::read(it.path("plugin.wasm")).unwrap()));
    assert_eq!(one, other);
    let [a, again, b] = ["a", "a", "b"].map(|uid| sample_status(&folder, uid));
    assert_eq!((&a, &a["time"]), (&again, &json!("2030-07-01T14:00:00+02:00")));
    assert!(a["secret"] != b["secret"] && a["order"] != b["order"], "{a} {b}");

    folder.write("ids/ids.go", "package ids\nimport \"math/rand\"\nvar First = rand.Int31()");
    for (imports, statement, cause, early) in [
        (r#""time""#, "early = time.Now().Year()", "the package main reads the clock", Some(2030)),
        (r#""crypto/rand""#, "early = rand.Text()", "the package main reads random values", None),
        (r#""math/rand/v2""#, "early = rand.Int32()", "the package main imports math/rand/v2", None),
        (
            r#""hash/maphash""#,
            r#"early = uint32(maphash.String(maphash.MakeSeed(), ""))"#,
            "imports hash/maphash",
            None,
        ),
        (r#""sample/ids""#, "early = ids.First", "the package sample/ids imports math/rand", None),
        (r#""time""#, "early = 2030; go time.Now()", "starts a goroutine", Some(2030)),
    ] {
        let built =
            build_sample(&folder, "more.go", &format!("package main\nimport {imports}\nfunc init() {{ {statement} }}"));
        assert_mentions(&built.stderr, &["each call will start Go afresh", cause]);
        let [first, second] = ["a", "b"].map(|uid| sample_status(&folder, uid));
        match early {
            // A plugin that is built again keeps its passwords, with a snapshot or without.
            Some(year) => assert_eq!((&first["early"], &first["secret"]), (&json!(year), &a["secret"])),
            None => assert_ne!(first["early"], second["early"]),
        }
    }
}

#[test]
fn a_kubebuilder_marker_is_refused_where_it_would_be_ignored() {
    let folder = Folder::new();
    folder.write(
        "sizes/types.go",
        "package sizes

// +kubebuilder:validation:Minimum=1
type Size int
",
    );
    let main = SAMPLE.replace("Spec struct{}", "Spec struct{ Sizes []sizes.Size }");
    let built = build_sample(
        &folder,
        "main.go",
        &main.replace(
            "import (",
            "import (
\"sample/sizes\"",
        ),
    );
    assert_mentions(&built.fails(), &["types.go:3 has a kubebuilder marker", "controller-gen's CRD"]);
}

#[test]
fn a_missing_library_is_named_by_go() {
    let built = build_sample(
        &Folder::new(),
        "more.go",
        "package main
import _ \"absent.example/lib\"",
    );
    assert_mentions(&built.fails(), &["go get absent.example/lib"]);
}

#[test]
fn a_project_may_have_the_name_of_one_of_gos_own_packages() {
    let folder = Folder::new();
    Run::offline(["new", &folder.path("log"), "--lang=go"]).ok();
    assert_mentions(&Run::offline(["build"]).in_project(folder.path("log")).ok(), &["Built log"]);
}
