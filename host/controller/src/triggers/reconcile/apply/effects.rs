//! Performs what a result changes outside the cluster.

use std::collections::BTreeSet;

use rehook_core::{Problem, object::live::Live, policy::limits::Limits, reason};
use rehook_engine::capability::{Effect, EffectError, Pending, Performed, Query, ReadLog, Source};

use super::Applier;
use crate::{call::CacheSource, fetches::Pinned, triggers::reconcile::notes::Halt};

/// A watch is seldom behind for longer than these take, so they are not reported.
const QUIET_RETRIES: u32 = 3;

impl Applier<'_, '_> {
    /// If one changes anything, the pass starts over: the rest of the result rests on how things were.
    pub(super) async fn perform(&mut self, effects: &[Box<dyn Effect>], reads: &ReadLog) -> Result<(), Halt> {
        let (runtime, parent, mut has_changed) = (self.runtime, &self.seen.parent.id, false);
        if effects.iter().any(|effect| self.parent.deleting || !effect.destroys().is_empty()) {
            self.confirm_reads(reads).await?;
        }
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

    /// Starts over unless the server gives the answers that the hook had from the cache. Watches lag, each by itself.
    pub(super) async fn confirm_reads(&self, reads: &ReadLog) -> Result<(), Halt> {
        let (api, version) = (&self.runtime.api, |it: &Live| (it.id.clone(), it.resource_version.clone()));
        for (kind, query, found) in &reads.queries {
            let fresh = match query {
                Query::Object(id) => api.get_live(kind, id).await.map(Vec::from_iter),
                Query::List { place, selector_text, .. } => {
                    let selector = [("labelSelector", &**selector_text)];
                    api.list_metadata(kind, &place.namespace, &selector, Live::new).await.map(|(objects, _)| objects)
                }
            };
            let fresh = fresh.map_err(|error| error.problem(format_args!("looking up {kind}"), reason::UNAVAILABLE))?;
            let fresh: BTreeSet<_> = fresh.iter().filter(|it| query.matches(it)).map(version).collect();
            if fresh != reads.objects[found.clone()].iter().map(|it| version(it)).collect() {
                let message =
                    format!("a change outside waits until the look-ups of {kind} are up to date and stand still");
                let is_lasting = self.memory.failures >= QUIET_RETRIES;
                return Err(if is_lasting { Problem::new(reason::WAITING, message).into() } else { Halt::Stale });
            }
        }
        Ok(())
    }
}
