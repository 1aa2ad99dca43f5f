//! The porch plugin, against a real git server. Its kinds have fixed names, so all scenarios share one install.

mod bad_input;
mod cascade;
mod lifecycle;
mod migration;
mod registries;
mod rendering;
mod serving;
mod updating;

use std::{fs, os::unix::fs::PermissionsExt, thread};

use rehook_test_git::{HttpServer, Repositories, Repository};
use rehook_test_registry::Registry;
use rehook_tests::*;

const API: &str = "porch.kpt.dev/v1alpha1";
const LISTED: &str = "example.com/annotate:v1";

struct Porch {
    t: Test,
    runner: FunctionRunner,
    repositories: Repositories,
    server: HttpServer,
    registry: Registry,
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
    let p = Porch::start();
    migration::stored_revisions_carry_over(&p);
    thread::scope(|scope| {
        scope.spawn(|| lifecycle::from_draft_to_deletion(&p));
        scope.spawn(|| rendering::a_found_package_is_cloned_rendered_and_edited(&p));
        scope.spawn(|| rendering::starlark_is_built_in(&p));
        scope.spawn(|| updating::a_clone_follows_its_upstream(&p));
        scope.spawn(|| registries::functions_and_packages_are_read(&p));
        scope.spawn(|| serving::it_answers_as_the_api_server_would(&p));
    });
    bad_input::is_refused_with_the_cause(&p);
    serving::every_replica_serves_and_a_swap_is_rehearsed(&p);
    lifecycle::races_and_crashes_publish_once(&p);
    cascade::leaves_git_alone(&p);
}

impl Porch {
    fn start() -> Self {
        let runner = FunctionRunner::start(|call| match call.image.as_str() {
            "gcr.io/kpt-fn/kubeval:v0.3" if call.resource_list.contains("forbidden") => {
                FunctionReply::Failed("a field is forbidden".into())
            }
            "gcr.io/kpt-fn/kubeval:v0.3" => {
                FunctionReply::Output { resource_list: call.resource_list.clone(), log: String::new() }
            }
            _ => FunctionReply::UnknownImage,
        });
        let repositories = Repositories::new().unwrap();
        let (server, registry) = (HttpServer::start_plain(&repositories).unwrap(), Registry::start().unwrap());
        Self { t: Test::with_webhooks(&["--plain-http", "127.0.0.1"]), runner, repositories, server, registry }
    }

    fn install(&self, module: &str) -> Run {
        // The second is listed only to show that the built-in function comes first.
        let listed = [LISTED, "gcr.io/kpt-fn/set-labels:v0.1"];
        let listed = listed.map(|image| format!("--function={image}={}", modules::function_path("krm-annotate")));
        let config = json!({ "gitHosts": [self.server.host()], "registries": [self.registry.host()] });
        let config = ["--config".into(), self.t.file("config.json", config.to_string())];
        self.t.install(module).args(config).args(listed).args(["--function-runner", &self.runner.url()])
    }

    /// `fill` runs before the Repository exists.
    fn shelf<'a>(&self, t: &'a Test, name: &'a str, mut spec: Value, fill: impl FnOnce(&Repository)) -> Shelf<'a> {
        let git = self.repositories.create(name).unwrap();
        fill(&git);
        (spec["git"]["repo"], spec["git"]["secretRef"]) = (self.server.url(&git).into(), json!({ "name": "" }));
        (spec["type"], spec["content"]) = ("git".into(), "Package".into());
        Shelf { t, name, git, object: register(t, name, spec) }
    }
}

impl Shelf<'_> {
    /// With no name, as `porchctl` sends it.
    fn manifest(&self, package: &str, workspace: &str, tasks: Value) -> Value {
        json!({
            "apiVersion": API, "kind": "PackageRevision", "metadata": { "creationTimestamp": null },
            "spec": { "repository": self.name, "packageName": package, "workspaceName": workspace, "tasks": tasks },
            "status": { "publishTimestamp": null },
        })
    }

    fn create(&self, manifest: &Value) -> Run {
        self.t.kubectl(&["create", "-f", "-", "-o", "jsonpath={.metadata.name}"]).stdin(&manifest.to_string())
    }

    fn draft(&self, package: &str, workspace: &str, tasks: Value) -> Object {
        self.t.object(API, "PackageRevision", &self.create(&self.manifest(package, workspace, tasks)).ok())
    }

    fn proposed(&self, package: &str, workspace: &str) -> Object {
        let revision = self.draft(package, workspace, json!([]));
        move_to(&revision, "Proposed");
        revision
    }

    #[track_caller]
    fn found(&self, package: &str, workspace: &str) -> Object {
        found(self.t, self.name, package, workspace)
    }

    fn files(&self, revision: &Object) -> Object {
        self.t.object(API, "PackageRevisionResources", &revision.name)
    }

    /// Returns the reply.
    fn edit(&self, revision: &Object, file: &str, text: impl Into<Value>) -> Value {
        self.files(revision).patch(json!({ "spec": { "resources": { file: text.into() } } }))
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

fn register(t: &Test, name: &str, spec: Value) -> Object {
    t.apply(json!({ "apiVersion": "config.porch.kpt.dev/v1alpha1", "kind": "Repository", "metadata": { "name": name }, "spec": spec }))
}

#[track_caller]
fn found(t: &Test, repository: &str, package: &str, workspace: &str) -> Object {
    let fields = format!(
        "--field-selector=spec.repository={repository},spec.packageName={package},spec.workspaceName={workspace}"
    );
    let name = t.kubectl(&["get", "packagerevisions", &fields, "-o", "jsonpath={.items[*].metadata.name}"]).ok();
    assert!(!name.is_empty() && !name.contains(' '), "{package}/{workspace} is {name:?}");
    t.object(API, "PackageRevision", &name)
}

fn with_main() -> Value {
    json!({ "git": { "createBranch": true } })
}

/// Returns the reply.
#[track_caller]
fn move_to(revision: &Object, lifecycle: &str) -> Value {
    let reply = revision.set("/spec/lifecycle", lifecycle.into());
    assert_eq!(reply["status"]["lifecycle"], lifecycle);
    reply
}

/// A request for the `approval` subresource, with the whole object, as `porchctl` makes it.
fn deciding(revision: &Object, lifecycle: &str) -> Run {
    let mut object = revision.get();
    object["spec"]["lifecycle"] = lifecycle.into();
    Run::kubectl(["replace", "--raw", &format!("{}/approval", revision.path()), "-f", "-"]).stdin(&object.to_string())
}

fn patching(t: &Test, object: &Object, spec: Value) -> Run {
    let (kind, patch) = (object.at("/kind"), json!({ "spec": spec }).to_string());
    t.kubectl(&["patch", kind.as_str().unwrap(), &object.name, "--type=merge", "-p", &patch])
}

fn cloning(revision: &Object) -> Value {
    json!({ "type": "clone", "clone": { "upstreamRef": { "upstreamRef": { "name": revision.name } } } })
}

fn copying(revision: &Object) -> Value {
    json!({ "type": "edit", "edit": { "sourceRef": { "name": revision.name } } })
}

/// After a restart of the host, the API server takes a moment to reach it again.
fn wait_served(object: &Object) {
    eventually("it is served", || {
        let reply = cluster().admin.get(&object.path());
        ensure(reply.code == 200, reply.text)
    });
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
