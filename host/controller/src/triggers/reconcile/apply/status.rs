//! Writes the status of a contribution, which is a subresource of its own.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{
        claim::Role,
        live::{Live, Part},
    },
    reason,
    result::validate::Wanted,
};

use super::Applier;
use crate::{cache::Purpose, triggers::reconcile::notes::Halt};

impl Applier<'_, '_> {
    /// `live` has had the rest of the contribution.
    pub(super) async fn contribute_status(&mut self, child: &Wanted, live: Arc<Live>) -> Result<Arc<Live>, Halt> {
        let claim = live.claim_of(&self.seen.claimant).filter(|claim| claim.role == Role::Contributor);
        let (Some(claim), Some(kind), Some(manifest)) = (claim, &child.kind, child.manifest()) else { return Ok(live) };
        let (id, manager, wanted) = (&child.id, claim.manager(), &manifest["status"]);
        let applied = live.applied_by(&manager, Part::Status)["status"].take();
        if applied == *wanted || (applied.is_null() && wanted.as_object().is_some_and(|it| it.is_empty())) {
            return Ok(live);
        }
        // With no write to the rest in this pass, the status has not changed on the hook's side.
        let is_repair =
            self.seen.child(id).and_then(|it| it.claim_of(&self.seen.claimant)).is_some_and(|it| it.hash == claim.hash);
        let contest = || {
            Problem::new(reason::CONTESTED, format!("repairs are slowed, as someone keeps undoing the status of {id}"))
        };
        if is_repair && let Some((problem, left)) = self.memory.fights.delay(id, &claim.hash, contest) {
            self.note_contest(problem, left);
            return Ok(live);
        }
        let mut body = live.bare_manifest();
        wanted.as_object().into_iter().for_each(|_| body["status"] = wanted.clone());
        let written = self.runtime.api.apply_status(&kind.api, &manager, body, Some(&live.resource_version)).await;
        let written =
            written.and_then(|text| self.runtime.cache.wrote_text(Purpose::Children, id, &text, &self.parent.id));
        let written = written
            .map_err(|error| error.problem(format_args!("writing the status of {id}"), reason::CHILD_REJECTED))?;
        // The server may have added a default, and then it found nothing to change.
        if written.resource_version != live.resource_version {
            (self.notes.wrote_children, self.notes.wrote_anything) = (true, true);
            if is_repair {
                self.memory.fights.repaired(id);
            }
        }
        Ok(written)
    }
}
