//! Applies one ChangeSet.

mod children;
mod fields;
mod remove;
mod write;

use std::sync::Arc;

use rehook_core::{object::live::Live, policy::limits::Limits, reason, result::status::Progress};
use rehook_engine::{
    capability::{Effect, EffectError, Pending, Performed, Source},
    changeset::{ChangeSet, Pruning},
    observation::Observation,
};
use serde_json::Value;

use super::{
    events::Events,
    notes::{Halt, Notes},
    parent::Parent,
};
use crate::{
    cache::Purpose,
    call::CacheSource,
    fetches::Pinned,
    finalizers::Finalizer,
    runtime::{Memory, Runtime},
};

/// Tries at a child that others keep changing, before the pass starts over.
const ATTEMPTS: usize = 4;

pub struct Applier<'p, 'a> {
    pub runtime: &'a Arc<Runtime>,
    /// Of the revision whose result it is.
    pub settings: &'p Arc<Value>,
    pub seen: &'p Observation,
    pub parent: &'p mut Parent<'a>,
    pub memory: &'p mut Memory,
    pub events: &'p mut Events,
    pub notes: &'p mut Notes,
}

impl Applier<'_, '_> {
    /// `looked_up` are the objects that the hook read, which may own its children.
    pub async fn apply(&mut self, changes: &ChangeSet, looked_up: &[Arc<Live>]) -> Result<Progress, Halt> {
        if changes.needs_finalizer {
            self.parent.set_finalizer(Finalizer::Present).await?;
        }
        self.perform(&changes.effects).await?;
        let mut progress = Progress::Applied { unready: None };
        if changes.writes() {
            self.offer(&changes.offered).await?;
            self.parent.set_metadata(&changes.result).await?;
            progress = self.apply_children(changes, looked_up).await?;
        }
        match (&changes.pruning, &progress) {
            (Pruning::Due(removals), Progress::Applied { .. }) => {
                Ok(self.remove(removals).await?.map_or(progress, Progress::Waiting))
            }
            (Pruning::Blocked(problem), Progress::Applied { .. }) => {
                Err(problem.clone().about("all is applied, but nothing is pruned for now").into())
            }
            _ => Ok(progress),
        }
    }

    /// If one changes anything, the pass starts over: the rest of the result rests on how things were.
    async fn perform(&mut self, effects: &[Box<dyn Effect>]) -> Result<(), Halt> {
        let (runtime, parent, mut has_changed) = (self.runtime, &self.seen.parent.id, false);
        for effect in effects {
            if let Some(login) = effect.login(parent) {
                let source = CacheSource::new(runtime, parent, self.settings, &Limits::default(), Pinned::default());
                if let Err(why) = source.secret_version(&login) {
                    return Err(why.into_pending("a login").map_or_else(Halt::Problem, Halt::Pending));
                }
            }
            self.parent.confirm().await?;
            let performed = runtime.api.while_leading(runtime.fetches(self.settings)?.perform(&**effect, parent)).await;
            let performed = performed.map_err(|error| error.problem("performing an effect", reason::UNAVAILABLE))?;
            runtime.fetch_caches().iter().for_each(|cache| cache.outdate(&**effect, &performed));
            match performed {
                Ok(Performed::AlreadyDone) => {}
                Ok(Performed::Changed(what)) => {
                    tracing::info!(plugin = runtime.plugin, %parent, "{what}");
                    (has_changed, self.notes.wrote_anything) = (true, true);
                }
                Err(EffectError::Conflict(problem)) => {
                    // Losing a race is no fault, so it earns no longer wait.
                    self.memory.failures = self.memory.failures.min(2);
                    return Err(problem.into());
                }
                Err(EffectError::Failed(problem)) => return Err(problem.into()),
            }
        }
        if !has_changed {
            return Ok(());
        }
        self.memory.pinned = Pinned::default();
        Err(Pending::on(async {}).into())
    }

    fn wrote_child(&mut self, written: Live) -> Arc<Live> {
        (self.notes.wrote_children, self.notes.wrote_anything) = (true, true);
        self.runtime.cache.wrote(Purpose::Children, written, &self.parent.id)
    }
}
