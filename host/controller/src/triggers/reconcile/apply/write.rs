//! Sends one child's apply, and deals with the reply.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::live::Live,
    ownership::{adoption::RESTORED_MANAGER, target::Need},
    reason,
    result::{
        desired::{Event, WriteOutcome},
        validate::Wanted,
    },
};
use rehook_engine::changeset::Write;
use serde_json::Value;

use super::Applier;
use crate::{
    api::ApiError,
    cache::{Interest, Purpose},
    child_write::{self, Clearance, check_recreation, find_clearance},
    runtime::{slots, slots::Reservation},
    triggers::reconcile::notes::Halt,
};

pub enum Attempt {
    /// The child needs no more from this pass.
    Applied(Arc<Live>),
    /// The child was not as it was planned for. This is how it is now.
    PlanAgain(Option<Arc<Live>>),
}

impl Applier<'_, '_> {
    pub(super) async fn write(
        &mut self,
        child: &Wanted,
        write: &Write<'_>,
        live: Option<&Arc<Live>>,
        request: &mut Value,
    ) -> Result<Attempt, Halt> {
        let (api, id, claimant) = (&self.runtime.api, &child.id, &self.seen.claimant);
        let Write { kind, target, .. } = write;
        let reservation = if live.is_none() { self.reserve_slot(child).await? } else { None };
        let writing = self.runtime.cache.writing(Purpose::Children, id, &self.parent.id);
        let reply = child_write::apply(api, write, live.map(|live| &**live), request).await;
        let reply = reply.and_then(|text| {
            (self.notes.wrote_children, self.notes.wrote_anything) = (true, true);
            self.runtime.cache.wrote_text(Purpose::Children, id, &text, &self.parent.id)
        });
        match &reply {
            Ok(written) => writing.replied(written),
            Err(_) => drop(writing),
        }
        if let Some(reservation) = reservation.filter(|_| !reply.as_ref().is_err_and(ApiError::is_transient)) {
            reservation.settle();
        }
        if let (Err(refusal), Some(live)) = (&reply, live)
            && let Some(clearance) = find_clearance(api, write, live, request, refusal).await
        {
            return self.clear(write, live, clearance).await;
        }
        let error = match (reply, live) {
            (Ok(written), _) => {
                // A Secret's data is not held on the chance that it will be needed.
                if id.is_secret() && target.need(claimant, Some(&written)) != Need::Repair {
                    self.memory.children.forget_write(id);
                } else {
                    self.memory.children.wrote(&target.manifest, &written);
                }
                self.memory.children.note(&written, claimant);
                self.announce(child, if live.is_none() { WriteOutcome::Created } else { WriteOutcome::Updated }, None);
                return Ok(Attempt::Applied(written));
            }
            (Err(error), None) => {
                if error.is_transient() {
                    self.memory.unanswered.insert(id.clone(), (*kind).clone());
                }
                error
            }
            (Err(error), Some(live)) => match check_recreation(api, child, write, live, claimant, error).await {
                Ok(()) => {
                    self.parent.confirm().await?;
                    if !child.options.generate.is_empty() {
                        self.memory.replaced.insert(id.clone(), live.clone());
                    }
                    self.memory.recreating.insert(id.clone());
                    match self.delete(kind, live, child.options.keep_dependents).await {
                        Ok(lingering) => return Ok(Attempt::PlanAgain(lingering)),
                        Err(error) => error,
                    }
                }
                Err(error) => error,
            },
        };
        if error.is_conflict() {
            return Ok(Attempt::PlanAgain(self.runtime.reread(kind, id).await?));
        }
        let outcome = if live.is_none() { WriteOutcome::CreateFailed } else { WriteOutcome::UpdateFailed };
        self.announce(child, outcome, Some(&error.message));
        if error.is_immutable() {
            let fields = error.fields.join(", ");
            let message = format!("applying {id}: {fields} is immutable, so delete or rename the child ({error})");
            return Err(Problem::new(reason::CHILD_REJECTED, message).into());
        }
        Err(error.problem(format_args!("applying {id}"), reason::CHILD_REJECTED).into())
    }

    /// The patch is written as a restore is, so the host takes its fields over from there once it has applied them.
    async fn clear(&mut self, write: &Write<'_>, live: &Live, clearance: Clearance) -> Result<Attempt, Halt> {
        let (kind, id) = (write.kind, &live.id);
        let written = match self.runtime.api.edit(kind, id, RESTORED_MANAGER, &clearance.patch).await {
            Ok(written) => written,
            Err(error) if error.is_conflict() => return Ok(Attempt::PlanAgain(self.runtime.reread(kind, id).await?)),
            Err(error) => return Err(error.problem(format_args!("applying {id}"), reason::CHILD_REJECTED).into()),
        };
        let paths: Vec<&str> = clearance.extras.iter().map(|extra| &*extra.path).collect();
        if !paths.is_empty() {
            let message = format!("removed {} from {id}, since the manifest is invalid beside that", paths.join(", "));
            self.events.add_write(Event {
                warning: false,
                reason: reason::OBSTACLE_REMOVED.into(),
                message,
                about: None,
            });
        }
        self.memory.children.forget_write(id);
        Ok(Attempt::PlanAgain(Some(self.wrote_child(written))))
    }

    /// Waits if the child needs a slot and none is free.
    async fn reserve_slot(&mut self, child: &Wanted) -> Result<Option<Reservation>, Halt> {
        let Some(slot @ (pool, limit)) = &child.options.slot else { return Ok(None) };
        let cache = &self.runtime.cache;
        cache.waker().tracker.add(&self.parent.id, Interest::Pool(pool.clone()));
        let reservation = self.runtime.slots.reserve(cache, slot, &self.parent.id, &child.id).await;
        reservation.map(Some).ok_or_else(|| {
            self.notes.awaited_slots.insert((pool.clone(), child.id.namespace.clone()));
            // A slot that was held for a creation that never happened comes free with no event.
            self.notes.run_again_in(slots::DOUBT);
            let message = format!("{} waits for one of the {limit} slots of the pool {pool}", child.id);
            Problem::new(reason::WAITING, message).into()
        })
    }

    fn announce(&mut self, child: &Wanted, outcome: WriteOutcome, error: Option<&str>) {
        for (_, event) in child.options.events.iter().filter(|(on, _)| *on == outcome) {
            match error {
                Some(error) => {
                    let message = format!("{}: {error}", event.message);
                    self.events.add_states([Event { message, ..event.clone() }]);
                }
                None => self.events.add_write(event.clone()),
            }
        }
    }
}
