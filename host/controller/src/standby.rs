//! While another host leads: keeps every module that it may need compiled, and writes nothing.

use std::{any::Any, collections::HashMap, sync::Arc, time::Duration};

use rehook_api::{Module, PluginSpec, PluginStatus};
use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
};
use serde::Deserialize;
use tokio_util::task::AbortOnDropHandle;

use crate::{fetch_module, plugin::Services, queue::backoff};

const LONGEST_RETRY: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq)]
enum Needed {
    Hooks(Module),
    Function(Module),
}

/// Each task loads one module, and then holds it.
#[derive(Default)]
pub struct Warm(HashMap<ObjectId, Vec<(Needed, AbortOnDropHandle<()>)>>);

impl Warm {
    pub fn follow(&mut self, services: &Arc<Services>, id: ObjectId, plugin: Option<&Live>) {
        let mut loading = self.0.remove(&id).unwrap_or_default();
        let Some(needed) = plugin.map(needs) else { return };
        loading.retain(|(module, _)| needed.contains(module));
        for module in needed {
            if loading.iter().all(|(other, _)| *other != module) {
                let task = tokio::spawn(hold(services.clone(), id.name.to_string(), module.clone()));
                loading.push((module, AbortOnDropHandle::new(task)));
            }
        }
        self.0.insert(id, loading);
    }
}

fn needs(plugin: &Live) -> Vec<Needed> {
    let value = plugin.value();
    let spec = PluginSpec::deserialize(&value["spec"]).unwrap_or_default();
    let status = PluginStatus::deserialize(&value["status"]).unwrap_or_default();
    let candidate = status.rollout.filter(|rollout| !rollout.phase.has_ended()).map(|rollout| rollout.candidate);
    let hooks = status.active.into_iter().chain(candidate).map(|revision| Needed::Hooks(revision.module));
    hooks.chain(spec.functions.modules().cloned().map(Needed::Function)).collect()
}

async fn hold(services: Arc<Services>, plugin: String, needed: Needed) {
    let (Needed::Hooks(module) | Needed::Function(module)) = &needed;
    for failures in 1.. {
        match load(&services, &plugin, &needed, module).await {
            Ok(_loaded) => {
                tracing::info!(plugin, digest = module.digest, "ready to take over");
                return std::future::pending().await;
            }
            Err(problem) => tracing::warn!(plugin, digest = module.digest, %problem, "cannot load it ahead"),
        }
        tokio::time::sleep(backoff(failures, LONGEST_RETRY)).await;
    }
}

async fn load(
    services: &Services,
    plugin: &str,
    needed: &Needed,
    module: &Module,
) -> Result<Box<dyn Any + Send>, Problem> {
    let wasm = fetch_module(&services.api, &*services.sources, plugin, module).await?;
    Ok(match needed {
        Needed::Hooks(_) => Box::new(services.compiler.load(wasm).await?),
        Needed::Function(_) => Box::new(services.compiler.load_function(wasm).await?),
    })
}
