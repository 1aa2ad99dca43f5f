//! One test's share of the cluster.

use std::{
    fs,
    sync::atomic::{AtomicU32, Ordering},
    thread,
};

use rehook_controller::stored;
use rehook_core::names::{self, HOST_NAMESPACE};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Host, Object, Proxy, Request, Run, audit, cluster, command::rehook_binary, modules};

pub struct Test {
    /// The name of its namespace, its shard and its Plugin. Any further Plugin's name should start with it.
    pub name: String,
    pub host: Host,
    folder: TempDir,
}

impl Test {
    /// A new namespace, and a running host.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// With more flags for `rehook run`.
    pub fn start_with(flags: &[&str]) -> Self {
        let test = Self::prepare(flags);
        test.host.start();
        test
    }

    /// The same, with a [`Proxy`] between the host and the API server.
    pub fn behind_proxy(flags: &[&str]) -> Self {
        let mut test = Self::prepare(flags);
        test.host.put_behind_proxy();
        test.host.start();
        test
    }

    #[track_caller]
    pub fn proxy(&self) -> &Proxy {
        self.host.proxy()
    }

    /// A further host for the test's shard, running behind a proxy of its own.
    pub fn another_host(&self, identity: &str, flags: &[&str]) -> Host {
        let mut host = Host::new(&self.name, identity, flags, self.folder.path());
        host.put_behind_proxy();
        host.start();
        host
    }

    /// The Lease of the test's shard.
    pub fn lease(&self) -> Object {
        Object::new("coordination.k8s.io/v1", "Lease", HOST_NAMESPACE, &names::lease(Some(&self.name)))
    }

    /// A new namespace, and a host that has not started.
    pub fn without_host() -> Self {
        Self::prepare(&[])
    }

    /// The same, under a name that stored objects have fixed.
    pub fn named(name: &str) -> Self {
        Self::prepare_as(name.to_owned(), &[])
    }

    fn prepare(flags: &[&str]) -> Self {
        Self::prepare_as(unique_name(), flags)
    }

    fn prepare_as(name: String, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let test = Self { host: Host::new(&name, "host", flags, folder.path()), name, folder };
        test.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": test.name } }));
        test
    }

    /// Writes a file that lasts as long as the test, and returns its path.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, content).expect("a writable temporary file");
        path.display().to_string()
    }

    /// The CLI, as admin.
    pub fn rehook(&self, args: &[&str]) -> Run {
        Run::new(&rehook_binary(), cluster().local.kubeconfig()).args(args)
    }

    /// kubectl, as admin, in the test's namespace.
    pub fn kubectl(&self, args: &[&str]) -> Run {
        Run::kubectl(["--namespace", &self.name]).args(args)
    }

    /// `rehook install` of a module as the test's Plugin.
    pub fn install(&self, module: &str) -> Run {
        self.install_as(&self.name, module)
    }

    /// With no soak, unless a later flag asks for one.
    pub fn install_as(&self, plugin: &str, module: &str) -> Run {
        self.rehook(&["install", module, "--name", plugin, "--shard", &self.name, "--yes", "--soak=0"])
    }

    /// `rehook manifest` of a module as the test's Plugin.
    pub fn manifest(&self, module: &str) -> Run {
        self.rehook(&["manifest", module, "--name", &self.name, "--shard", &self.name])
    }

    pub fn uninstall(&self) -> Run {
        self.rehook(&["uninstall", &self.name, "--yes"])
    }

    /// Stores a module for the test's Plugin as `install` does, but unchecked. Returns its digest.
    #[track_caller]
    pub fn store(&self, module: &[u8]) -> String {
        for piece in stored::pieces(&self.name, module).expect("a module that fits") {
            self.apply(piece);
        }
        modules::digest(module)
    }

    /// Applies a manifest as admin, in the test's namespace unless it has its own.
    #[track_caller]
    pub fn apply(&self, manifest: Value) -> Object {
        let object = Object::of(&manifest, &self.name);
        cluster().admin.apply(&object.path(), &manifest).ok();
        object
    }

    pub fn object(&self, api_version: &str, kind: &str, name: &str) -> Object {
        Object::new(api_version, kind, &self.name, name)
    }

    /// All objects of a kind in the test's namespace.
    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        cluster().admin.list(api_version, kind, &self.name)
    }

    pub fn plugin(&self) -> Object {
        self.object("rehook.dev/v1alpha1", "Plugin", &self.name)
    }

    /// Waits until kstatus would no longer call the Plugin in progress, and gives it.
    #[track_caller]
    pub fn wait_settled(&self) -> Value {
        self.plugin().wait("has settled", |plugin| {
            let mut conditions = plugin["status"]["conditions"].as_array().into_iter().flatten();
            plugin["status"]["observedGeneration"] == plugin["metadata"]["generation"]
                && !conditions.any(|condition| condition["type"] == "Reconciling")
        })
    }

    /// The ClusterRoles that hold the rights of the test's Plugin.
    pub fn roles(&self) -> Vec<Object> {
        let (api_version, prefix) = ("rbac.authorization.k8s.io/v1", format!("rehook:plugin:{}:", self.name));
        let all = cluster().admin.list(api_version, "ClusterRole", "");
        let names = all.iter().filter_map(|role| role["metadata"]["name"].as_str());
        let own = names.filter(|name| name.starts_with(&prefix) && !name.ends_with(":installer"));
        own.map(|name| self.object(api_version, "ClusterRole", name)).collect()
    }

    /// The only one of [`Self::roles`].
    #[track_caller]
    pub fn role(&self) -> Object {
        let mut roles = self.roles();
        assert_eq!(roles.len(), 1, "expected one set of roles");
        roles.remove(0)
    }

    pub fn secret(&self, name: &str) -> Object {
        self.object("v1", "Secret", name)
    }

    pub fn config_map(&self, name: &str) -> Object {
        self.object("v1", "ConfigMap", name)
    }

    pub fn service(&self, name: &str) -> Object {
        self.object("v1", "Service", name)
    }

    pub fn deployment(&self, name: &str) -> Object {
        self.object("apps/v1", "Deployment", name)
    }

    /// Removes these parents and the Plugin, so that the next test can serve the same fixed kinds.
    pub fn clear_away(&self, parents: &[Object]) {
        // The host may be what failed, so this does without it.
        self.host.kill();
        let release = json!({ "metadata": { "finalizers": null } });
        for object in parents.iter().chain([&self.plugin()]) {
            cluster().admin.send("PATCH", &object.path(), "application/merge-patch+json", &release);
            cluster().admin.send("DELETE", &object.path(), "application/json", &Value::Null);
        }
        if !thread::panicking() {
            self.plugin().wait_gone();
        }
    }

    /// A barrier: returns once the host has made a whole pass over `parent` that began after this call did.
    #[track_caller]
    pub fn pass(&self, parent: &Object) {
        // The first pass to end may have been under way already.
        for _ in 0..2 {
            let passes = self.host.passes(parent);
            parent.patch(json!({ "metadata": { "annotations": { "tests.rehook.dev/touch": unique_name() } } }));
            self.host.wait_passes(parent, passes + 1);
        }
    }

    /// The requests that the host made while `action` ran: as the test's Plugins, or as itself about them.
    pub fn requests_during(&self, action: impl FnOnce()) -> Vec<Request> {
        let account = names::account_user(&self.name);
        let is_ours = |request: &Request| match request.acting_as.as_str() {
            "" => request.name.starts_with(&self.name) && !request.is_lease(),
            user => user.starts_with(&account),
        };
        audit::host_requests_during(action).into_iter().filter(is_ours).collect()
    }

    /// The writes among [`Self::requests_during`], each like `patch webapps/status shop`.
    pub fn writes_during(&self, action: impl FnOnce()) -> Vec<String> {
        self.requests_during(action).into_iter().filter(Request::is_write).map(|write| write.to_string()).collect()
    }
}

/// A DNS label that no other starts with, and that hints at the running test.
fn unique_name() -> String {
    static NAMES: AtomicU32 = AtomicU32::new(1);
    let thread = thread::current();
    let test = thread.name().unwrap_or_default().rsplit(':').next().unwrap_or_default();
    let hint: String = test.chars().take(24).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    format!("t{}-{}", NAMES.fetch_add(1, Ordering::Relaxed), hint.trim_end_matches('-'))
}
