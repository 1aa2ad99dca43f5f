//! What every language must pass.

use std::path::Path;

use rehook_tests::*;

pub struct Language {
    pub name: &'static str,
    /// Gives the path of its conformance plugin.
    pub conformance: fn() -> String,
    /// The command that runs a new project's native tests, and what it prints if one has passed.
    pub native_test: (&'static [&'static str], &'static str),
    /// What the trace of the conformance plugin's crash names, besides the message and the function.
    pub crash_site: &'static str,
    /// The program that `build` needs first.
    pub tool: &'static str,
}

/// Makes a test of each check.
macro_rules! tests_of {
    ($language:expr) => {
        $crate::language::tests_of!($language =>
            gives_the_expected_result_in_every_conformance_case,
            describes_itself_as_the_rust_twin_does,
            logs_with_the_parent_and_explains_a_crash,
            starts_builds_tests_and_installs_a_new_project,
            names_a_missing_tool_and_how_to_install_it,
            changes_its_api_with_no_child_changed,
            runs_its_webhooks_offline
        );
    };
    ($language:expr => $($check:ident),+) => {$(
        #[test]
        fn $check() {
            $language.$check();
        }
    )+};
}
pub(crate) use tests_of;

/// Shares its compiled code with `rehook build`.
pub const QUICKLY: &[&str] = if cfg!(target_arch = "x86_64") { &["--compiler=baseline"] } else { &[] };

/// As [`build`], and compiles it too, or tests that run side by side would each do so.
pub fn compiled(project: &str) -> String {
    let module = build(project);
    Run::offline(["inspect", &module]).in_project(workspace()).ok();
    module
}

/// Builds a project of the checkout with `rehook build`, and gives the path of its component.
pub fn build(project: &str) -> String {
    let folder = workspace().join(project);
    Run::offline(["build"]).in_project(&folder).ok();
    folder.join("plugin.wasm").display().to_string()
}

impl Language {
    pub fn gives_the_expected_result_in_every_conformance_case(&self) {
        let cases = workspace().join("tests/conformance/cases");
        let count = std::fs::read_dir(&cases).unwrap().count();
        let printed = Run::offline(["test", "--module", &(self.conformance)()]).args([cases]).ok();
        assert_mentions(&printed, &[&format!("{count} passed, 0 failed")]);
    }

    pub fn describes_itself_as_the_rust_twin_does(&self) {
        let inspect = |module: &str, setting: &str| Run::offline(["inspect", "-o", "json", module, "--set", setting]);
        for setting in ["colour=null", "colour=green", "shelf={group: a.example, release: new}"] {
            let [own, twin] = [(self.conformance)(), modules::path("conformance")].map(|module| {
                let mut described: Value = inspect(&module, setting).ok().parse().unwrap();
                described["module"].take();
                described
            });
            assert_eq!((&own["version"], &own), (&json!("1.2.3"), &twin));
        }
        assert_mentions(&inspect(&(self.conformance)(), "refuse=1").fails(), &["refuse: the config asks for that"]);
    }

    pub fn logs_with_the_parent_and_explains_a_crash(&self) {
        let render = |name: &str| {
            let parent =
                json!({ "apiVersion": "conformance.rehook.dev/v1", "kind": "Trial", "metadata": { "name": name } });
            Run::offline(["render", &(self.conformance)(), "-"])
                .env("REHOOK_LOG", "rehook::guest=debug")
                .stdin(&parent.to_string())
        };
        let log = render("logs").output().stderr;
        for (level, text) in [
            ("DEBUG", "a debug line"),
            ("INFO", "an info line"),
            ("WARN", "a warning"),
            ("ERROR", "an error"),
            ("INFO", "a printed line"),
        ] {
            let line = log.lines().find(|line| line.contains(text)).unwrap_or_else(|| panic!("no {text:?} in {log}"));
            assert_mentions(line, &[level, "Trial default/logs"]);
        }

        // The last line is what reaches the parent's status.
        let printed = render("unknown").fails();
        let parts = ["HookTrapped", "this parent has no case", "explode", self.crash_site];
        assert_mentions(printed.lines().last().unwrap(), &parts);
    }

    pub fn starts_builds_tests_and_installs_a_new_project(&self) {
        let (outside, name) = (tempfile::tempdir().unwrap(), format!("in-{}", self.name));
        let project = outside.path().join(&name);
        let rehook = |args: &[&str], folder: &Path| Run::offline(args).in_project(folder).ok();
        rehook(&["new", &name, "--lang", self.name], outside.path());
        assert_mentions(&rehook(&["build"], &project), &[&format!("Built {name} 0.1.0")]);
        assert_mentions(&rehook(&["test"], &project), &["1 passed, 0 failed"]);
        let ([program, args @ ..], passed) = self.native_test else { panic!("no command") };
        assert_mentions(&Run::program(program).args(args).in_project(&project).ok(), &[passed]);

        let t = Test::start();
        t.install(project.join("plugin.wasm").to_str().unwrap()).ok();
        let parent =
            t.apply(documents(&std::fs::read_to_string(project.join("examples/hello.yaml")).unwrap()).remove(0));
        assert_eq!(parent.wait_ready()["status"]["message"], "Hello, world!");
        assert_eq!(parent.at("/spec/greeting"), "Hello", "the CRD has the default");
        parent.set("/spec/greeting", json!("Hi"));
        t.config_map("hello").wait_for("/data/message", "Hi, world!");
    }

    pub fn changes_its_api_with_no_child_changed(&self) {
        let (t, module) = (Test::with_webhooks(&[]), (self.conformance)());
        t.shelves(&module, "old").ok();
        let old = t.apply(t.shelf_manifest("v1alpha1", "a", json!({ "size": 3, "legacy": "oak" })));
        old.wait_ready();
        let before = [t.config_map("a").version(), t.shelf_crd().at("/spec")];

        assert_mentions(
            &t.shelves(&module, "lossy").fails(),
            &["is held", &old.to_string(), "spec.size comes back changed"],
        );
        assert_eq!([t.config_map("a").version(), t.shelf_crd().at("/spec")], before);

        t.shelves(&module, "new").ok();
        let new = t.shelf("v1", "a");
        let stored = new.wait_ready();
        assert_eq!((&stored["spec"], &stored["status"]["counted"]), (&json!({ "replicas": 3 }), &json!(3)));
        assert_eq!((old.at("/spec"), old.at("/status/seen")), (json!({ "size": 3, "legacy": "oak" }), json!(3)));
        assert_eq!(t.shelf_crd().at("/status/storedVersions"), json!(["v1"]));
        t.pass(&new);
        assert_eq!(t.config_map("a").version(), before[0]);

        assert_eq!(new.set("/spec/colour", json!("grey"))["spec"]["colour"], "gray");
        let shrunk = t.kubectl(&[
            "patch",
            &format!("shelves.v1alpha1.{}", t.group()),
            "a",
            "--type=merge",
            "-p",
            r#"{"spec":{"size":2}}"#,
        ]);
        assert_mentions(&shrunk.output().stderr, &["Warning: admin shrinks it from 3"]);
        assert_eq!(new.at("/spec"), json!({ "replicas": 2, "colour": "gray" }));
        t.config_map("a").wait_for("/data/count", "2");

        let refusal = |version, spec| t.wait_refused(&t.shelf_manifest(version, "b", spec));
        assert_mentions(&refusal("v1alpha1", json!({ "size": 11 })), &["spec.replicas: must be at most 10"]);
        for (colour, words) in
            [("crash", "no shelf has this colour"), ("unsure", "Unsure: ask again"), ("custom", "palette")]
        {
            assert_mentions(&refusal("v1", json!({ "replicas": 1, "colour": colour })), &[words]);
        }
        t.apply(config_map("palette", "1"));
        t.apply(t.shelf_manifest("v1", "b", json!({ "replicas": 1, "colour": "custom" })))
            .set("/spec/colour", json!("gold"));
        assert_mentions(
            &t.kubectl(&["delete", &format!("shelves.{}", t.group()), "b"]).fails(),
            &["a golden shelf stays"],
        );
    }

    pub fn runs_its_webhooks_offline(&self) {
        let render = |release: &str, object: &Value| {
            let config = format!("shelf={{group: a.example, release: {release}}}");
            Run::offline(["render", &(self.conformance)(), "-", "--full", "--set", &config]).stdin(&object.to_string())
        };
        let shelf = |size: u32| json!({ "apiVersion": "a.example/v1alpha1", "kind": "Shelf", "metadata": { "name": "a" }, "spec": { "size": size } });
        let result = documents(&render("new", &shelf(3)).ok()).remove(0);
        assert_eq!(result["versions"]["v1"]["spec"], json!({ "replicas": 3 }));
        assert_eq!(result["children"][0]["apply"]["data"]["count"], "3");
        assert_mentions(&render("new", &shelf(11)).fails(), &["it is refused: spec.replicas: must be at most 10"]);
        assert_mentions(&render("lossy", &shelf(3)).output().stderr, &["spec.size comes back changed"]);

        let mut stamped = config_map("a", "1");
        (stamped["metadata"]["labels"]["stamp"], stamped["large"]) = ("yes".into(), json!([i64::MAX, 0.1]));
        let patch = json!([{ "op": "add", "path": "/data/stamped", "value": "yes" }]);
        assert_eq!(documents(&render("new", &stamped).ok()), [json!({ "admission": { "patch": patch } })]);
    }

    pub fn names_a_missing_tool_and_how_to_install_it(&self) {
        let outside = tempfile::tempdir().unwrap();
        Run::offline(["new", "shop", "--lang", self.name]).in_project(&outside).ok();
        let refusal = Run::offline(["build", "shop"]).in_project(&outside).env("PATH", outside.path()).fails();
        assert_mentions(&refusal, &[&format!("`{}` is not on the PATH; install it with: ", self.tool)]);
    }
}
