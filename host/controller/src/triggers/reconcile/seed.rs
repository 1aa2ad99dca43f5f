//! A parent whose randomness is to change. What its children hold must not change with it unasked.

use rehook_core::{names, object::seed::Seed, ownership::removal::Occasion, reason, result::desired::Event};
use rehook_engine::{call::Evaluation, capability::Pending, observation::Observation};

use super::{Pass, guard::Guard};
use crate::{
    call::Caller,
    revisions::{LoadedRevision, parent_mark},
};

impl Pass<'_> {
    /// Gives a parent with a public seed a keyed one, if that changes nothing or its author has asked for it.
    pub(super) async fn leave_public_seed(
        &mut self,
        caller: &Caller<'_>,
        module: &LoadedRevision,
        seen: &mut Observation,
    ) -> Result<(), Pending> {
        let is_due = seen.claimant.seed.mark().is_none() && seen.occasion == Occasion::Prune;
        let Some(key) = seen.claimant.host_key.as_ref().filter(|_| is_due) else { return Ok(()) };
        let (id, mut keyed) = (&seen.parent.id, seen.clone());
        keyed.claimant.seed = Seed::keyed(key, id, self.runtime.attached_to(id), &seen.claimant.seed.origin);
        if !seen.may_reseed() {
            let (before, after) = (caller.evaluate(module, seen).await?, caller.evaluate(module, &keyed).await?);
            if before.outcome.is_ok() && !before.is_like(&after) {
                let message = format!(
                    "its result rests on randomness that anyone who knows its UID can repeat; to replace those values, \
                     annotate it with {}=true",
                    names::RESEED_ANNOTATION,
                );
                self.events.add_states([Event {
                    warning: true,
                    reason: reason::PUBLIC_SEED.into(),
                    message,
                    about: None,
                }]);
                return Ok(());
            }
            // The random values may be in a part that the hook has yet to show.
            let mut children = before.outcome.iter().flat_map(|changes| changes.children());
            let keeps_a_secret = children.any(|child| child.id.is_secret() && child.manifest().is_none());
            if keeps_a_secret || !before.is_complete(seen, false, seen.are_children_ready()) {
                return Ok(());
            }
        }
        *seen = keyed;
        Ok(())
    }

    /// Whether the result rests on a lost seed, and the Plugin has yet to list the parent as one to guard. It is asked to.
    pub(super) fn awaits_guard(&self, guard: &Guard<'_>, chosen: &Evaluation, seen: &Observation) -> bool {
        let is_unguarded = guard.unproven.is_none() && seen.occasion == Occasion::Prune;
        let mut losses = chosen.outcome.iter().filter(|_| is_unguarded).flat_map(|it| it.losses_of_seed(seen));
        let is_at_risk = losses.any(|loss| !guard.is_approved(&loss));
        if is_at_risk {
            self.runtime.standings.ask_for_guard(&seen.parent.id, parent_mark(&seen.parent));
        }
        is_at_risk
    }
}
