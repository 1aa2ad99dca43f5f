//! Stands in for the kubelet by writing the status of Pods.

mod outcome;

use std::{
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::{
    Api, Client, Config, ResourceExt,
    api::{ListParams, Patch, PatchParams, WatchEvent, WatchParams},
};
use outcome::{MANUAL, Outcome};
use serde_json::json;
use tokio::sync::oneshot;

/// On a Pod, names its outcome in place of its image. On a Namespace, `manual` leaves its Pods alone.
pub const PODS_ANNOTATION: &str = "local-cluster.rehook.dev/pods";

const CONCURRENT_WRITES: usize = 16;

/// Runs on a thread of its own, so that it outlives the runtime that started the cluster.
pub struct PodStandIn {
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl PodStandIn {
    pub fn start(config: Config) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let client = {
            let _context = runtime.enter();
            Client::try_from(config)?
        };
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("pod-stand-in".to_owned()).spawn(move || {
            runtime.spawn(run(client));
            let _ = runtime.block_on(stopped);
        })?;
        Ok(Self { running: Some((stop, thread)) })
    }
}

impl Drop for PodStandIn {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn run(client: Client) {
    loop {
        if let Err(error) = list_and_watch(&client).await {
            eprintln!("The stand-in for Pods will try again: {error}");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

async fn list_and_watch(client: &Client) -> kube::Result<()> {
    let pods = Api::<Pod>::all(client.clone());
    let listed = pods.list(&ListParams::default()).await?;
    let version = listed.metadata.resource_version.unwrap_or_default();
    let changes = pods.watch(&WatchParams::default(), &version).await?.try_filter_map(|event| async {
        match event {
            WatchEvent::Added(pod) | WatchEvent::Modified(pod) => Ok(Some(pod)),
            WatchEvent::Deleted(_) | WatchEvent::Bookmark(_) => Ok(None),
            WatchEvent::Error(status) => Err(kube::Error::Api(status)),
        }
    });
    let all = stream::iter(listed.items).map(Ok).chain(changes);
    all.try_for_each_concurrent(CONCURRENT_WRITES, |pod| async {
        match settle(client, pod).await {
            // The Pod is gone, or a newer version of it is on its way.
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
            other => other,
        }
    })
    .await
}

async fn settle(client: &Client, pod: Pod) -> kube::Result<()> {
    let Some(outcome) = Outcome::due(&pod) else { return Ok(()) };
    let namespace = pod.namespace().unwrap_or_default();
    if !pod.annotations().contains_key(PODS_ANNOTATION) {
        let namespace = Api::<Namespace>::all(client.clone()).get(&namespace).await?;
        if namespace.annotations().get(PODS_ANNOTATION).is_some_and(|value| value == MANUAL) {
            return Ok(());
        }
    }
    let patch = json!({"metadata": {"resourceVersion": pod.resource_version()}, "status": outcome.status(&pod)});
    let pods = Api::<Pod>::namespaced(client.clone(), &namespace);
    pods.patch_status(&pod.name_any(), &PatchParams::default(), &Patch::Strategic(patch)).await.map(drop)
}
