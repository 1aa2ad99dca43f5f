//! While this host leads: keeps one task running for each Plugin.

use std::{collections::HashMap, sync::Arc};

use rehook_core::object::{ObjectId, live::Live};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{plugin, plugin_watch::PluginWatch, services::Services};

struct Running {
    uid: String,
    updates: watch::Sender<Arc<Live>>,
    stop: CancellationToken,
    task: tokio::task::JoinHandle<()>,
}

/// Serves until `stop_all`, and then lets the passes in flight finish.
pub async fn serve(services: Arc<Services>, selector: &str, stop_all: CancellationToken) -> anyhow::Result<()> {
    let (plugins, tasks) = (PluginWatch::watch(&services.api, &services.monitor, selector), TaskTracker::new());
    let mut running: HashMap<ObjectId, Running> = HashMap::new();
    while let Some(change) = stop_all.run_until_cancelled(plugins.next_change()).await {
        let (id, live) = change?;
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
    tasks.close();
    tasks.wait().await;
    Ok(())
}
