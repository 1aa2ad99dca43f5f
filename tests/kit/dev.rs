//! `rehook dev`, on the Rust template.

use std::{fs, path::PathBuf};

use rehook_tests::*;
use tempfile::TempDir;

const IDLE: &str = "Waiting for a save";
const SOURCE: &str = "src/lib.rs";
const EXAMPLE: &str = "examples/hello.yaml";

/// The PATH, and the control plane that the tests have, so that `dev` installs no second one.
pub fn search_path() -> String {
    let programs = rehook_tools::control_plane().unwrap();
    let [server, etcd] = [&programs.kube_apiserver, &programs.etcd].map(|it| it.parent().unwrap().display());
    format!("{}:{server}:{etcd}", std::env::var("PATH").unwrap())
}

/// A new project outside the checkout, with a temporary folder of its own.
struct Project {
    outside: TempDir,
    folder: PathBuf,
}

impl Project {
    fn new(name: &str) -> Self {
        let outside = tempfile::tempdir().unwrap();
        Run::offline(["new", name]).in_project(&outside).ok();
        fs::create_dir(outside.path().join("tmp")).unwrap();
        Self { folder: outside.path().join(name), outside }
    }

    fn dev(&self, flags: &[&str]) -> Run {
        let run = Run::offline(["dev"]).args(flags).in_project(&self.folder);
        run.env("PATH", search_path()).env("TMPDIR", self.outside.path().join("tmp"))
    }

    #[track_caller]
    fn edit(&self, file: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.folder.join(file)).unwrap();
        assert!(text.contains(from), "no {from:?} in {text}");
        self.write(file, &text.replace(from, to));
    }

    /// In one step, so that it is one save however slow the machine is.
    fn write(&self, file: &str, text: &str) {
        fs::write(self.outside.path().join("draft"), text).unwrap();
        fs::rename(self.outside.path().join("draft"), self.folder.join(file)).unwrap();
    }

    fn local_cluster(&self) -> Client {
        Client::new(&self.folder.join(".rehook/kubeconfig"))
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        assert_eq!(fs::read_dir(self.outside.path().join("tmp")).unwrap().flatten().count(), 0, "temporary files");
        assert!(!self.folder.join(".rehook/kubeconfig").is_symlink());
        eventually("its processes are gone", || {
            let left = procfs::processes_in(self.outside.path());
            ensure(left.is_empty(), left.join("\n"))
        });
    }
}

fn message(cluster: &Client) -> Value {
    let reply = cluster.get("/api/v1/namespaces/default/configmaps/hello");
    if reply.code == 200 { reply.ok()["data"]["message"].take() } else { Value::Null }
}

#[track_caller]
fn wait_message(cluster: &Client, expected: &str) {
    eventually(&format!("the message is {expected:?}"), || {
        let found = message(cluster);
        ensure(found == expected, found)
    });
}

#[test]
fn follows_each_save_on_a_local_cluster_and_leaves_nothing() {
    let project = Project::new("looped");
    let mut dev = project.dev(&[]).background();
    assert_mentions(&dev.until(IDLE), &["export KUBECONFIG=", "looped 0.1.0 is serving", "Applied the example Looped"]);
    let cluster = project.local_cluster();
    wait_message(&cluster, "Hello, world!");
    assert_mentions(&project.dev(&[]).fails(), &["another `rehook dev` is running"]);

    // Neither the first build's output nor an example starts a build.
    project.edit(EXAMPLE, "world", "moon");
    dev.until(IDLE);
    wait_message(&cluster, "Hello, moon!");
    assert_eq!(dev.log().matches("\nBuilding").count(), 1);
    project.edit(EXAMPLE, "  name: moon", "  name: moon\n  colour: red");
    assert_mentions(&dev.until(IDLE), &["hello.yaml:1: cannot apply", "colour"]);
    project.edit(EXAMPLE, "\n  colour: red", "");
    dev.until(IDLE);

    project.edit(SOURCE, "{}, {}!", "{}, {}?");
    let shown = dev.until(IDLE);
    assert_mentions(&shown, &["-  message: Hello, moon!", "+  message: Hello, moon?"]);
    wait_message(&cluster, "Hello, moon?");
    let is_logged = |line: &str| line.contains("rehook::guest: Hello, moon?") && line.contains("Looped default/hello");
    assert!(dev.log().lines().any(is_logged), "the guest's log is shown");
    let before_the_swap = &shown[shown.find("Building").unwrap()..shown.find("Applied the Plugin").unwrap()];
    assert!(!before_the_swap.contains("guest: Hello, moon?"), "the diff's calls are not logged");

    project.edit(SOURCE, "log::info(&message);", "log::info(&massage);");
    assert_mentions(&dev.until(IDLE), &["cannot find value `massage`", "error: the build failed"]);
    project.edit(SOURCE, "log::info(&massage);", "assert!(message.is_empty(), \"out of words\");");
    assert_mentions(&dev.until(IDLE), &["newly failing", "HookTrapped", "out of words"]);
    project.edit(SOURCE, "identify(\"looped\"", "identify(\"Not A Name\"");
    assert_mentions(&dev.until(IDLE), &["error: ", "Not A Name"]);

    // The compiler has read the first of these saves when the second comes.
    let text = fs::read_to_string(project.folder.join(SOURCE)).unwrap().replace("Not A Name", "looped");
    let text = text.replace("assert!(message.is_empty(), \"out of words\");", "");
    project.write(SOURCE, &format!("{text}\nfn never_called() {{}}"));
    dev.until("`never_called` is never used");
    let text = text.replace("{}, {}?", "{}, {}.");
    let secret = r#"wanted.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}}));"#;
    let text = text
        .replace("plugin.manages(", "plugin.manages(ApiKind::new(\"v1\", \"Secret\", \"secrets\")); plugin.manages(")
        .replace("wanted.set_status(", &format!("{secret} wanted.set_status("))
        .replace("struct Spec {", "struct Spec { #[allow(dead_code)] size: Option<u32>,");
    project.write(SOURCE, &text);
    dev.until(IDLE);
    assert_mentions(&dev.until(IDLE), &["== Rights", "on secrets", "== CRDs", "size"]);
    wait_message(&cluster, "Hello, moon.");
    eventually("the Secret exists", || ensure(cluster.get("/api/v1/namespaces/default/secrets/key").code == 200, ""));

    project.edit(SOURCE, "Option<u32>", "Option<String>");
    assert_mentions(&dev.until(IDLE), &["the CRDs are made afresh", "is serving"]);
    project.edit(EXAMPLE, "  name: moon", "  name: sun\n  size: large");
    dev.until(IDLE);
    wait_message(&cluster, "Hello, sun.");
    fs::remove_file(project.folder.join(EXAMPLE)).unwrap();
    assert_mentions(&dev.until(IDLE), &["Deleted the example Looped hello"]);
    assert_eq!(cluster.list("example.com/v1alpha1", "Looped", "default"), [] as [Value; 0]);

    project.write("build.rs", "fn main() { loop { std::thread::park() } }");
    dev.until("Compiling looped");
    assert_eq!(dev.interrupt(), Some(0));
    project.assert_nothing_is_left();
}

#[test]
fn asks_on_a_named_context_and_takes_away_only_its_own() {
    let (t, project) = (Test::start(), Project::new("visitor"));
    let kubeconfig = cluster().local.kubeconfig().to_str().unwrap();
    let context = Run::kubectl(["config", "current-context"]).ok();
    let named = ["--kubeconfig", kubeconfig, "--context", context.trim(), "-n", &t.name];
    let plugin = t.object("rehook.dev/v1alpha1", "Plugin", "visitor");
    assert_mentions(&project.dev(&named[..2]).fails(), &["never takes a kubeconfig's current context"]);

    let unasked = project.dev(&named).output();
    assert_mentions(&unasked.stdout, &["Rights:", "on configmaps"]);
    assert_mentions(&unasked.fails(), &["pass --yes"]);
    assert!(!plugin.exists());

    t.install_as("visitor", project.folder.join("plugin.wasm").to_str().unwrap()).ok();
    let spec = plugin.at("/spec");
    assert_mentions(&project.dev(&named).args(["--yes"]).fails(), &["was not installed by `rehook dev`"]);
    assert_eq!(plugin.at("/spec"), spec);
    t.rehook(&["uninstall", "visitor"]).ok();

    let visitor = |name: &str, whom: &str| {
        json!({
            "apiVersion": "example.com/v1alpha1", "kind": "Visitor",
            "metadata": { "name": name }, "spec": { "name": whom },
        })
    };
    let theirs = t.apply(visitor("theirs", "them"));
    project.write("examples/clash.json", &visitor("theirs", "us").to_string());
    let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": format!("{}-2", t.name) } });
    project.write("examples/namespace.json", &namespace.to_string());
    let mut dev = project.dev(&named).args(["--yes"]).background();
    assert_mentions(&dev.until(IDLE), &["clash.json:1", "`rehook dev` did not make it"]);
    t.config_map("hello").wait_for("/data/message", "Hello, world!");
    t.config_map("theirs").wait_for("/data/message", "Hello, them!");
    let shard = plugin.at("/metadata/labels/rehook.dev~1shard");
    let lease = rehook_core::names::lease(shard.as_str());
    let lease = Object::new("coordination.k8s.io/v1", "Lease", "rehook-system", &lease);
    assert!(lease.exists(), "dev has a host and a shard of its own");

    assert_eq!(dev.interrupt(), Some(0));
    let account = Object::new("v1", "ServiceAccount", "rehook-plugins", "visitor");
    for gone in [plugin, lease, account, t.object("example.com/v1alpha1", "Visitor", "hello")] {
        assert!(!gone.exists(), "{gone} is left");
    }
    assert_eq!(Object::of(&namespace, "").at("/status/phase"), "Active");
    assert!(theirs.exists() && t.config_map("theirs").exists());
    project.assert_nothing_is_left();
}
