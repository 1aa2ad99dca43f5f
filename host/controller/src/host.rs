//! Watches Plugins, and keeps one task running for each.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, bail};
use rehook_core::{
    grants::Scope,
    labels,
    live::Live,
    names,
    object::{ApiKind, ObjectId},
    ports::{Compiler, Sources},
};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Api,
    cache::{Change, Subject, Watch},
    plugin::{self, Services},
    queue::Queue,
};

pub struct Host {
    pub config: kube::Config,
    pub compiler: Arc<dyn Compiler>,
    pub sources: Arc<dyn Sources>,
    /// Serve the Plugins with this shard label. Without it, those that have none.
    pub shard: Option<String>,
    /// Passes at a time, for each plugin.
    pub workers: usize,
}

pub(crate) fn plugins() -> ApiKind {
    ApiKind::new("rehook.dev/v1alpha1", "Plugin", "plugins")
}

struct Running {
    uid: String,
    updates: watch::Sender<Arc<Live>>,
    stop: CancellationToken,
    task: tokio::task::JoinHandle<()>,
}

/// Serves until `shutdown`, and then lets the passes in flight finish.
pub async fn run(host: Host, shutdown: CancellationToken) -> anyhow::Result<()> {
    let Host { mut config, compiler, sources, shard, workers } = host;
    // A resent write could land long after the pass that decided on it.
    config.default_retry = false;
    let api = Api::new(kube::Client::try_from(config).context("setting up the Kubernetes client")?);
    let selector = match &shard {
        Some(shard) if labels::is_label_value(shard) => format!("{}={shard}", names::SHARD_LABEL),
        Some(shard) => bail!("{shard:?} cannot name a shard; use at most 63 letters, digits and inner - _ ."),
        None => format!("!{}", names::SHARD_LABEL),
    };

    let (changed, kind_gone) = (Arc::new(Queue::<ObjectId>::new()), CancellationToken::new());
    let (queue, gone) = (changed.clone(), kind_gone.clone());
    let subject = Subject { kind: plugins(), scope: Scope::default(), selector, redact: None };
    let watch = Watch::start(api.clone(), subject, shutdown.child_token(), move |change| match change {
        Change::Objects(objects) => objects.iter().for_each(|plugin| queue.add(&plugin.id)),
        Change::Availability { kind_gone: true } => gone.cancel(),
        Change::Availability { .. } => {}
    });
    tracing::info!(shard, "watching Plugins");

    let services = Arc::new(Services { api, compiler, sources, workers: workers.max(1) });
    let (tasks, stop_all) = (TaskTracker::new(), shutdown.child_token());
    let mut running: HashMap<ObjectId, Running> = HashMap::new();
    loop {
        let id = tokio::select! {
            id = changed.next() => id,
            () = shutdown.cancelled() => break,
            () = kind_gone.cancelled() => break,
        };
        changed.done(&id);
        let live = watch.get(&id);
        if let Some((plugin, live)) = running
            .get(&id)
            .zip(live.as_ref())
            .filter(|(plugin, live)| plugin.uid == live.uid && !plugin.stop.is_cancelled())
        {
            plugin.updates.send_replace(live.clone());
            continue;
        }
        running.retain(|_, plugin| !plugin.task.is_finished());
        running.get(&id).inspect(|plugin| plugin.stop.cancel());
        let Some(live) = live else { continue };
        let (uid, stop, predecessor) = (live.uid.clone(), stop_all.child_token(), running.remove(&id));
        let (updates, receiver) = watch::channel(live);
        let serve = plugin::serve(services.clone(), receiver, stop.clone());
        let task = tasks.spawn(async move {
            if let Some(predecessor) = predecessor {
                let _ = predecessor.task.await;
            }
            serve.await;
        });
        running.insert(id, Running { uid, updates, stop, task });
    }
    stop_all.cancel();
    tasks.close();
    tasks.wait().await;
    if kind_gone.is_cancelled() {
        bail!("the cluster has no Plugin CRD; add it with `rehook crds | kubectl apply --server-side -f -`");
    }
    Ok(())
}
