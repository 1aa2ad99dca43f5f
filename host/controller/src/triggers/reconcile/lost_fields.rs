//! A parent whose CRD has lost fields by someone's edit. They look unset to the hook, and any write would prune them.

use std::time::Duration;

use rehook_core::{Problem, object::ObjectId, ownership::removal::Occasion, reason, result::desired::Event};
use rehook_engine::{call::Evaluation, observation::Observation};

use super::{Halt, Pass};
use crate::{crds::Crds, revisions::LoadedRevision};

/// How long the server may go on using a CRD's earlier schema.
const SCHEMA_LAG: Duration = Duration::from_secs(2);

impl Pass<'_> {
    /// Only a result that loses something is worth the request.
    pub(super) async fn check_fields(
        &mut self,
        module: &LoadedRevision,
        chosen: &Evaluation,
        seen: &Observation,
    ) -> Result<(), Halt> {
        if seen.occasion != Occasion::Prune
            || !chosen.outcome.as_ref().is_ok_and(|it| !it.losses(seen, &Default::default()).is_empty())
        {
            return Ok(());
        }
        let read: Vec<&ObjectId> = chosen.reads.objects.iter().chain([&seen.parent]).map(|it| &it.id).collect();
        self.check_crds(module, &read).await
    }

    /// Fails until the CRD is whole again, and the cache has the parent with all its fields.
    pub(super) async fn await_fields(&mut self, module: &LoadedRevision) -> Result<(), Halt> {
        self.check_crds(module, &[&self.parent.id.clone()]).await?;
        tokio::time::sleep(SCHEMA_LAG).await;
        self.memory.has_lost_fields = false;
        self.parent.confirm().await?;
        self.parent.doubt();
        Ok(())
    }

    /// A failure is told by an Event alone, and not in the status.
    async fn check_crds(&mut self, module: &LoadedRevision, objects: &[&ObjectId]) -> Result<(), Halt> {
        let crds = Crds::new(&self.runtime.host_api, &self.runtime.plugin, module.description());
        crds.check_fields(objects).await.map_err(|problem| {
            let Problem { reason, message } = problem.clone();
            self.memory.has_lost_fields |= reason == reason::FIELDS_LOST;
            self.events.add_states([Event { warning: true, reason, message, about: None }]);
            problem.into()
        })
    }
}
