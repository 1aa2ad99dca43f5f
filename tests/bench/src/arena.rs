//! A fresh control plane, the parents in it, and the count of what a contender asks of it.

use std::{
    collections::HashSet,
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use rehook_core::{names::HOST_NAMESPACE, object::text_at};
use rehook_local_cluster::LocalCluster;
use serde_json::{Value, json};

use crate::{
    Options, WORKERS,
    api::{Api, Fleet},
};

/// The longest that nothing may happen while a contender has work.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// A contender that has asked for nothing for this long is at rest.
const QUIET: Duration = Duration::from_secs(2);

pub struct Arena<'a> {
    pub options: &'a Options,
    pub cluster: LocalCluster,
    pub admin: Api,
    /// Every contender logs in as the one account whose requests the server logs.
    pub kubeconfig: PathBuf,
    /// Which build of `webapp` it installs.
    pub guest: &'static str,
}

#[derive(Clone, Copy)]
pub struct Requests {
    pub all: usize,
    /// To parents, children and their events.
    pub writes: usize,
}

impl<'a> Arena<'a> {
    /// It has no controller manager, whose Pods would take most of the machine. So no Deployment becomes ready.
    pub async fn start(options: &'a Options) -> Result<Self> {
        let cluster = LocalCluster::without_controllers().await?;
        let admin = Api::new(cluster.kubeconfig()).await?;
        let mut arena = Self { options, cluster, admin, kubeconfig: PathBuf::new(), guest: "webapp.wasm" };
        let crds = arena.cluster.folder().join("crds.yaml");
        fs::write(&crds, arena.rehook(&["crds"])?)?;
        arena.kubectl(&["apply", "--server-side", "-f", "deploy/rbac.yaml", "-f", &crds.display().to_string()])?;
        arena.kubectl(&["wait", "--for=condition=Established", "crd", "--all"])?;
        arena.kubeconfig = arena.cluster.service_account_kubeconfig(HOST_NAMESPACE, "rehook").await?;
        Ok(arena)
    }

    /// The CLI, as admin.
    pub fn rehook(&self, args: &[&str]) -> Result<String> {
        self.run(Command::new(&self.options.rehook).args(args).env("REHOOK_CACHE_DIR", self.options.out.join("cache")))
    }

    pub fn kubectl(&self, args: &[&str]) -> Result<String> {
        self.run(Command::new(self.cluster.kubectl()).args(args).env("KUBECACHEDIR", self.cluster.folder()))
    }

    fn run(&self, command: &mut Command) -> Result<String> {
        let output = command.env("KUBECONFIG", self.cluster.kubeconfig()).stdin(Stdio::null()).output()?;
        ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    /// The `webapp` plugin under the fleet's group. `mark` changes its digest and nothing else.
    pub fn module(&self, fleet: &Fleet, mark: u8) -> Result<String> {
        let mut wasm = fs::read(self.options.modules.join(self.guest))?;
        let (from, to) = (format!("{}/v1", Fleet::main().group()), format!("{}/v1", fleet.group()));
        let places: Vec<usize> = (0..wasm.len()).filter(|&at| wasm[at..].starts_with(from.as_bytes())).collect();
        places.into_iter().for_each(|at| wasm[at..at + from.len()].copy_from_slice(to.as_bytes()));
        // An empty custom section.
        wasm.extend([0, 2, 1, b'a' + mark]);
        let path = self.cluster.folder().join(format!("{}-{mark}.wasm", fleet.name));
        fs::write(&path, wasm)?;
        Ok(path.display().to_string())
    }

    pub async fn add_parents(&self, fleet: &Fleet, count: u32) -> Result<()> {
        let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": fleet.name } });
        self.admin.apply(&format!("/api/v1/namespaces/{}", fleet.name), &namespace).await?;
        let create = |number: u32| async move {
            let parent = json!({
                "apiVersion": format!("{}/v1alpha1", fleet.group()),
                "kind": "WebApp",
                "metadata": { "name": format!("app-{number}") },
                "spec": { "image": "registry.example/web:1", "config": { "NUMBER": number.to_string() } },
            });
            self.admin.create(&fleet.parents(), &parent).await
        };
        stream::iter(0..count).map(create).buffer_unordered(WORKERS).try_collect().await
    }

    /// From the edit of a parent to the event of its Deployment, which is the last child to be written.
    pub async fn time_edit(
        &self,
        fleet: &Fleet,
        changes: &mut (impl Stream<Item = Result<Value>> + Unpin),
        edit: u32,
    ) -> Result<Duration> {
        let (name, image) =
            (format!("app-{}", edit % self.options.parents), format!("registry.example/web:edit-{edit}"));
        let began = Instant::now();
        self.admin.patch(&format!("{}/{name}", fleet.parents()), &json!({ "spec": { "image": image } })).await?;
        while text_at(&next(changes).await?, "/spec/template/spec/containers/0/image") != image {}
        Ok(began.elapsed())
    }

    /// Where the audit log ends once the contender is at rest.
    pub async fn rest(&self) -> Result<usize> {
        let began = Instant::now();
        loop {
            let mark = fs::metadata(self.cluster.audit_log()).map_or(0, |log| log.len() as usize);
            tokio::time::sleep(QUIET).await;
            if self.requests_since(mark)?.all == 0 {
                return Ok(mark);
            }
            ensure!(began.elapsed() < PATIENCE * 10, "the contender never comes to rest");
        }
    }

    /// Each watch counts once. Leases do not count, since only rehook runs with an election.
    pub fn requests_since(&self, mark: usize) -> Result<Requests> {
        let log = fs::read(self.cluster.audit_log()).unwrap_or_default();
        let mut requests = Requests { all: 0, writes: 0 };
        for line in log.get(mark..).unwrap_or_default().split(|byte| *byte == b'\n') {
            // The line at either end may be half written.
            let Ok(event) = serde_json::from_slice::<Value>(line) else { continue };
            let (verb, resource) = (text_at(&event, "/verb"), text_at(&event, "/objectRef/resource"));
            if resource == "leases" || (verb == "watch" && event["stage"] != "ResponseStarted") {
                continue;
            }
            let is_write =
                !matches!(verb, "get" | "list" | "watch") && !text_at(&event, "/requestURI").contains("dryRun=");
            // A Plugin has no namespace, so the Events of its rollouts go to `default`, which no fleet uses.
            let is_in_fleet = !["", "default", HOST_NAMESPACE].contains(&text_at(&event, "/objectRef/namespace"));
            requests.all += 1;
            requests.writes += usize::from(is_write && is_in_fleet);
        }
        Ok(requests)
    }
}

async fn next(changes: &mut (impl Stream<Item = Result<Value>> + Unpin)) -> Result<Value> {
    let change = tokio::time::timeout(PATIENCE, changes.next()).await.context("the contender has stalled")?;
    change.context("the server ended a watch")?
}

/// Waits until this many parents have a status, which each contender writes last.
pub async fn converged(mut changes: impl Stream<Item = Result<Value>> + Unpin, count: u32) -> Result<()> {
    let mut done = HashSet::new();
    while done.len() < count as usize {
        let parent = next(&mut changes).await?;
        if parent["status"]["observedGeneration"].is_number() {
            done.insert(text_at(&parent, "/metadata/name").to_owned());
        }
    }
    Ok(())
}
