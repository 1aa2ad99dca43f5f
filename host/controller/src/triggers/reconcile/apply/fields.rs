//! Takes over fields that another manager still owns in an adopted or restored child.

use std::sync::Arc;

use rehook_core::{
    names,
    object::live::Live,
    ownership::{
        adoption::{self, RESTORED_MANAGER},
        inheritance,
    },
    reason,
    result::validate::Wanted,
};
use rehook_engine::changeset::Write;

use super::{Applier, write::Attempt};
use crate::triggers::reconcile::notes::Halt;

impl Applier<'_, '_> {
    /// Lets an apply remove the fields that an adopted child's maker still co-owns. Gives nothing if there are none.
    pub(super) async fn free_dropped_fields(
        &mut self,
        write: &Write<'_>,
        live: &Live,
    ) -> Result<Option<Attempt>, Halt> {
        let (api, kind, id) = (&self.runtime.api, write.kind, &live.id);
        let stuck = inheritance::stuck(live, &self.seen.claimant, &write.target.manifest);
        if stuck.is_empty() {
            return Ok(None);
        }
        let freed = async {
            let Some(object) = api.get(kind, &id.namespace, &id.name).await? else { return Ok(None) };
            api.merge(kind, id, names::FIELD_MANAGER, &inheritance::release(live, &object, &stuck)).await.map(Some)
        };
        let now = match freed.await {
            Ok(written) => written.map(|written| self.wrote_child(written)),
            Err(error) if error.is_conflict() || error.is_missing() => self.runtime.reread(kind, id).await?,
            Err(error) => return Err(error.problem(format_args!("taking over {id}"), reason::CHILD_REJECTED).into()),
        };
        Ok(Some(Attempt::PlanAgain(now)))
    }

    /// Makes the fields that were applied the host's alone, so that they go when the hook drops them.
    pub(super) async fn take_restored_fields(&mut self, child: &Wanted, live: Arc<Live>) -> Result<Arc<Live>, Halt> {
        let claim = live.claim_of(&self.seen.claimant).filter(|claim| adoption::is_hand_over_due(&live, claim));
        let (Some(claim), Some(kind)) = (claim, &child.kind) else { return Ok(live) };
        let (api, id) = (&self.runtime.api, &child.id);
        let written = async {
            // The cache does not keep all of `managedFields`.
            let Some(whole) = api.get(&kind.api, &id.namespace, &id.name).await? else { return Ok(None) };
            api.merge(&kind.api, id, RESTORED_MANAGER, &adoption::hand_over(&whole, claim)).await.map(Some)
        };
        match written.await {
            Ok(Some(written)) => Ok(self.wrote_child(written)),
            Err(error) if !error.is_conflict() && !error.is_missing() => {
                Err(error.problem(format_args!("taking over the fields of {id}"), reason::CHILD_REJECTED).into())
            }
            _ => Err(Halt::Stale),
        }
    }
}
