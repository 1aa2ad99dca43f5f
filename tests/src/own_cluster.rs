//! A control plane for one test, for what has fixed names and so cannot share one.

use std::{
    path::{Path, PathBuf},
    thread,
};

use rehook_local_cluster::LocalCluster;
use serde_json::Value;

use crate::{
    Client, Run,
    cluster::{caches, start_local},
    command::{Process, read, rehook_binary},
    ensure, eventually, helm, webhook_flags,
};

/// It starts with nothing installed. `Object` and `Test` do not reach it.
pub struct OwnCluster {
    pub admin: Client,
    pub local: LocalCluster,
}

impl OwnCluster {
    pub fn start() -> Self {
        let local = start_local();
        Self { admin: Client::new(local.kubeconfig()), local }
    }

    /// Returns once kubectl finds the kind, which discovery tells of a little after it is stored.
    pub fn add_crds(&self) {
        self.kubectl(&["apply", "--server-side", "-f", "-"]).stdin(&Run::offline(["crds"]).ok()).ok();
        eventually("Plugins are served", || {
            let listed = self.kubectl(&["get", "plugins"]).output();
            ensure(listed.code == Some(0), listed.stderr)
        });
    }

    pub fn rehook(&self, args: &[&str]) -> Run {
        Run::new(&rehook_binary(), self.local.kubeconfig()).args(args)
    }

    pub fn kubectl(&self, args: &[&str]) -> Run {
        Run::new(self.local.kubectl(), self.local.kubeconfig()).args(args)
    }

    pub fn helm(&self, args: &[&str]) -> Run {
        helm(args).env("KUBECONFIG", self.local.kubeconfig())
    }

    /// Waits until the object at `path` exists and `holds`, and returns it.
    #[track_caller]
    pub fn wait(&self, path: &str, expected: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{path} {expected}"), || {
            let reply = self.admin.get(path);
            let object = serde_json::from_str::<Value>(&reply.text).ok();
            object.filter(|object| reply.code == 200 && holds(object)).ok_or(reply.text)
        })
    }

    /// Runs `rehook` with a container's arguments and variables, but on loopback and with the suite's cache.
    pub fn run_container(&self, container: &Value, kubeconfig: &Path) -> PodHost {
        let text = |value: &Value| value.as_str().expect("a string").to_owned();
        let localised = |arg: String| match arg.split('=').next() {
            Some("--http-address") => "--http-address=127.0.0.1:0".to_owned(),
            Some("--cache-dir") => format!("--cache-dir={}", caches().join("rehook").display()),
            _ => arg,
        };
        let args = container["args"].as_array().expect("arguments").iter().map(text).map(localised);
        let args =
            args.flat_map(|arg| if arg.starts_with("--webhook-address") { webhook_flags().into() } else { vec![arg] });
        let mut run = Run::new(&rehook_binary(), kubeconfig).args(args);
        for variable in container["env"].as_array().into_iter().flatten() {
            run = run.env(&text(&variable["name"]), text(&variable["value"]));
        }
        let log = self.local.folder().join("host.log");
        std::fs::write(&log, "").expect("a writable log");
        PodHost { _process: run.spawn(&log, &log), log }
    }
}

/// A host that stands in for a Pod's. It is killed on drop.
pub struct PodHost {
    _process: Process,
    log: PathBuf,
}

impl PodHost {
    /// Waits until it listens.
    #[track_caller]
    pub fn address(&self) -> String {
        eventually("the host serves HTTP", || {
            let log = read(&self.log);
            let line = log.split_once("serving HTTP address=").and_then(|(_, rest)| rest.split_once('\n'));
            let address = line.and_then(|(line, _)| line.split_whitespace().next()).map(str::to_owned);
            address.ok_or(log)
        })
    }
}

impl Drop for PodHost {
    fn drop(&mut self) {
        if thread::panicking() && self.log.exists() {
            eprintln!("--- the host's log ---\n{}", read(&self.log));
        }
    }
}
