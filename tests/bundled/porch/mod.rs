//! The porch plugin, against a real git server. Its kinds have fixed names, so all scenarios share one install.

mod bad_input;
mod cascade;
mod lifecycle;
mod rendering;

use std::{fs, os::unix::fs::PermissionsExt, thread};

use rehook_test_git::{HttpServer, Repositories, Repository};
use rehook_tests::*;

const API: &str = "porch.kpt.dev/v1alpha1";
const LISTED: &str = "example.com/annotate:v1";

struct Porch {
    t: Test,
    runner: FunctionRunner,
    repositories: Repositories,
    server: HttpServer,
}

/// A git repository, and the Repository of the same name.
struct Shelf<'a> {
    t: &'a Test,
    name: &'a str,
    git: Repository,
    object: Object,
}

#[test]
fn packages_are_discovered_drafted_rendered_published_and_deleted() {
    let p = Porch::installed();
    thread::scope(|scope| {
        scope.spawn(|| lifecycle::from_draft_to_deletion(&p));
        scope.spawn(|| rendering::a_found_package_is_cloned_rendered_and_edited(&p));
        scope.spawn(|| bad_input::is_a_condition_that_names_the_cause(&p));
    });
    lifecycle::races_and_crashes_publish_once(&p);
    cascade::leaves_git_alone(&p);
}

impl Porch {
    fn installed() -> Self {
        let runner = FunctionRunner::start(|call| match call.image.as_str() {
            "gcr.io/kpt-fn/kubeval:v0.3" if call.resource_list.contains("forbidden") => {
                FunctionReply::Failed("a field is forbidden".into())
            }
            "gcr.io/kpt-fn/kubeval:v0.3" => {
                FunctionReply::Output { resource_list: call.resource_list.clone(), log: String::new() }
            }
            _ => FunctionReply::UnknownImage,
        });
        let t = Test::start_with(&["--plain-http", "127.0.0.1"]);
        // The second is listed only to show that the built-in function comes first.
        let listed = [LISTED, "gcr.io/kpt-fn/set-labels:v0.1"];
        let listed = listed.map(|image| format!("--function={image}={}", modules::function_path("krm-annotate")));
        let repositories = Repositories::new().unwrap();
        let server = HttpServer::start_plain(&repositories).unwrap();
        let config = ["--config".into(), t.file("config.json", json!({ "gitHosts": [server.host()] }).to_string())];
        t.install(&modules::path("porch")).args(config).args(listed).args(["--function-runner", &runner.url()]).ok();
        Self { t, runner, server, repositories }
    }

    /// `fill` runs before the Repository exists.
    fn shelf<'a>(&self, t: &'a Test, name: &'a str, mut spec: Value, fill: impl FnOnce(&Repository)) -> Shelf<'a> {
        let git = self.repositories.create(name).unwrap();
        fill(&git);
        spec["repo"] = self.server.url(&git).into();
        let object = t.apply(json!({
            "apiVersion": "config.porch.kpt.dev/v1alpha1", "kind": "Repository", "metadata": { "name": name },
            "spec": { "type": "git", "git": spec },
        }));
        Shelf { t, name, git, object }
    }
}

impl Shelf<'_> {
    fn manifest(&self, package: &str, workspace: &str, tasks: Value) -> Value {
        json!({
            "apiVersion": API, "kind": "PackageRevision",
            "metadata": { "name": format!("{}.{package}.{workspace}", self.name) },
            "spec": { "repository": self.name, "packageName": package, "workspaceName": workspace, "tasks": tasks },
        })
    }

    fn draft(&self, package: &str, workspace: &str, tasks: Value) -> Object {
        self.t.apply(self.manifest(package, workspace, tasks))
    }

    fn proposed(&self, package: &str, workspace: &str) -> Object {
        let revision = self.draft(package, workspace, json!([]));
        move_to(&revision, "Proposed");
        revision
    }

    fn discovered(&self, package: &str, workspace: &str) -> Object {
        let revision = self.found(package, workspace);
        revision.wait_ready();
        revision
    }

    fn found(&self, package: &str, workspace: &str) -> Object {
        let spec = [("repository", self.name), ("packageName", package), ("workspaceName", workspace)];
        let found = eventually(&format!("{package}/{workspace} is discovered"), || {
            let mut all = self.t.list(API, "PackageRevision").into_iter();
            let found = all.find(|it| spec.iter().all(|(field, value)| it["spec"][field] == *value));
            found.ok_or_else(|| self.object.at("/status").to_string())
        });
        self.t.object(API, "PackageRevision", found["metadata"]["name"].as_str().unwrap())
    }

    fn files(&self, revision: &Object) -> Object {
        let files = self.t.object(API, "PackageRevisionResources", &name_of(revision));
        files.wait_exists();
        files
    }

    fn run(&self, arguments: &[&str]) -> String {
        self.git.git(arguments).unwrap()
    }

    fn refs(&self) -> Vec<String> {
        self.run(&["for-each-ref", "--format=%(refname:short)"]).lines().map(Into::into).collect()
    }

    /// Returns the hook's file.
    fn hook(&self, name: &str, script: &str) -> std::path::PathBuf {
        let path = self.git.path().join("hooks").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }
}

fn name_of(object: &Object) -> String {
    object.at("/metadata/name").as_str().unwrap().to_owned()
}

#[track_caller]
fn move_to(revision: &Object, lifecycle: &str) -> Value {
    revision.set("/spec/lifecycle", lifecycle.into());
    revision.wait_for("/status/lifecycle", lifecycle);
    revision.wait_ready()
}

fn patching(t: &Test, object: &Object, spec: Value) -> Run {
    let (kind, patch) = (object.at("/kind"), json!({ "spec": spec }).to_string());
    t.kubectl(&["patch", kind.as_str().unwrap(), &name_of(object), "--type=merge", "-p", &patch])
}

fn kptfile(name: &str, rest: &str) -> String {
    format!("apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: {name}\n{rest}")
}

fn settings(name: &str) -> String {
    format!("# Read at start.\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: old\n")
}

fn creating(file: &str, contents: &str) -> Value {
    let patch = json!({ "file": file, "contents": contents, "patchType": "CreateFile" });
    json!({ "type": "patch", "patch": { "patches": [patch] } })
}
