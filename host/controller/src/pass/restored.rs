//! Finishes the adoption of a restored child.

use std::sync::Arc;

use rehook_core::{
    object::{claim::Claimant, live::Live},
    ownership::{adoption, adoption::RESTORED_MANAGER},
    reason,
    result::validate::Wanted,
};

use super::{Halt, Pass};

impl Pass<'_> {
    /// Makes the fields that were applied the host's alone, so that they go when the hook drops them.
    pub(super) async fn take_restored_fields(
        &mut self,
        child: &Wanted,
        live: Arc<Live>,
        claimant: &Claimant,
    ) -> Result<Arc<Live>, Halt> {
        let claim = live.claim_of(claimant).filter(|claim| adoption::is_hand_over_due(&live, claim));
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
