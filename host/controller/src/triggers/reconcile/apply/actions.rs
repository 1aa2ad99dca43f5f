//! Starts a result's actions, one at a time. An attempt runs in the background, so it holds up no worker.

use std::time::Duration;

use rehook_core::{
    Problem,
    digest::fingerprint,
    names::{self, RETRY_ACTION_ANNOTATION},
    reason,
    result::outcomes::{ActionProgress, Outcome, Outcomes},
};
use rehook_engine::{
    call::Evaluation,
    capability::{Action, Attempt},
    changeset::ChangeSet,
};
use tokio::time::Instant;

use super::Applier;
use crate::{runtime::ActionRetry, triggers::reconcile::notes::Halt};

/// Why an action that was tried has not succeeded.
fn failure(action: &Action, outcome: &Outcome) -> Problem {
    let how = if outcome.progress == ActionProgress::Failed { "failed" } else { "has no known outcome" };
    let message = format!("the action {} {how}: {}", action.key, outcome.message);
    if action.is_at_most_once && outcome.may_have_had_effect() {
        let remedy = format!("to perform it again, annotate the parent with {RETRY_ACTION_ANNOTATION}={}", action.key);
        Problem::new(reason::ACTION_HALTED, format!("{message}; it may have had an effect, so check that; {remedy}"))
    } else {
        Problem::new(reason::ACTION_FAILED, format!("{message}; it is tried again"))
    }
}

impl Applier<'_, '_> {
    /// Goes through the actions whose stage `is_due`, and gives what they wait for. `unready` tells of a child before them.
    pub(super) async fn advance_actions(
        &mut self,
        (changes, call): (&ChangeSet, &Evaluation),
        is_due: impl Fn(u32) -> bool,
        unready: Option<&Problem>,
    ) -> Result<Option<Problem>, Halt> {
        if !changes.actions.iter().any(|action| is_due(action.stage)) {
            return Ok(None);
        }
        let outcomes = Outcomes::of(self.parent, self.parent.attached())?;
        self.memory.repeated.retain(|key, _| changes.actions.iter().any(|action| action.key == *key));
        for action in Vec::from_iter(changes.actions.iter().filter(|action| is_due(action.stage))) {
            let waiting = |why: &str| Problem::new(reason::WAITING, format!("the action {} {why}", action.key));
            // A hook that reads its children is called again after a write, and may then give other actions.
            let is_current = !(call.read_children && self.notes.wrote_children);
            let is_free = is_current && unready.is_none() && self.runtime.attempts.of(self.parent).is_none();
            let failed = match outcomes.get(&action.key) {
                Some(done) if done.progress == ActionProgress::Succeeded => {
                    if self.is_due_again(action) && is_free {
                        self.start(action, (changes, call), outcomes.clone()).await?;
                    }
                    continue;
                }
                Some(it) if it.progress == ActionProgress::Running => return Ok(Some(waiting("is running"))),
                other => other.map(|outcome| failure(action, outcome)),
            };
            if let Some(halted) = failed.clone().filter(|it| it.reason == reason::ACTION_HALTED) {
                return Ok(Some(halted));
            }
            let retry = self.memory.retry.as_ref().filter(|it| it.key == action.key && it.tried == self.tried(action));
            let backoff = retry.and_then(|retry| retry.due?.checked_duration_since(Instant::now()));
            let state = match (unready, backoff) {
                (Some(cause), _) => {
                    Problem { reason: waits_for(cause).into(), ..waiting(&format!("waits for {}", cause.message)) }
                }
                (_, Some(left)) => {
                    self.notes.run_again_in(left);
                    waiting("waits for its next attempt")
                }
                _ if !is_free => waiting("waits for its turn"),
                _ => {
                    self.start(action, (changes, call), outcomes).await?;
                    waiting("is running")
                }
            };
            return Ok(failed.or(Some(state)));
        }
        Ok(None)
    }

    fn tried(&self, action: &Action) -> String {
        fingerprint(format!("{} {}", action.to_json(), self.parent.reconcile_request))
    }

    /// After a restart, a whole interval passes first.
    fn is_due_again(&mut self, action: &Action) -> bool {
        let Some(interval) = action.repeat_seconds.map(|it| Duration::from_secs(it.into())) else { return false };
        let left =
            interval.checked_sub(self.memory.repeated.entry(action.key.clone()).or_insert_with(Instant::now).elapsed());
        left.into_iter().for_each(|left| self.notes.run_again_in(left));
        left.is_none()
    }

    async fn start(
        &mut self,
        action: &Action,
        (changes, call): (&ChangeSet, &Evaluation),
        mut outcomes: Outcomes,
    ) -> Result<(), Halt> {
        if action.is_destructive || self.parent.deleting {
            self.confirm_reads(&call.reads).await?;
        }
        self.parent.confirm().await?;
        let (runtime, key) = (self.runtime, &*action.key);
        let (fetches, is_retry) =
            (runtime.fetches(self.settings)?, outcomes.get(key).is_some() && !outcomes.has_succeeded(key));
        // The intent is stored first, so that after a crash it is known that the action may have happened.
        if outcomes.get(key).is_none() || action.is_at_most_once {
            outcomes.make_room(|key| changes.actions.iter().any(|action| action.key == key))?;
            outcomes.record(
                key,
                Outcome::new(ActionProgress::Running, "", self.seen.now.as_second().unsigned_abs()),
                None,
            );
            let (name, record) = (names::actions_annotation(self.parent.attached()), outcomes.to_annotation());
            self.parent.note_if_unchanged(&name, record.as_deref()).await?;
            runtime.attempts.remember(self.parent, outcomes.clone());
        }
        tracing::info!(plugin = runtime.plugin, parent = %self.parent.id, action = key, "performing an action");
        let attempt = Attempt::new(
            action.clone(),
            fetches.plugin().clone(),
            self.parent.live.clone(),
            outcomes.idempotency_key(key),
            is_retry,
        );
        let (api, secrets, fetches) = (runtime.api.clone(), call.secrets.clone(), std::sync::Arc::downgrade(&fetches));
        let running = runtime.attempts.start(self.parent, key, outcomes.get(key).cloned(), async move {
            let ending = api.while_leading(attempt.run(&secrets)).await.ok();
            if let Some((subject, fetches)) = attempt.action.task.subject().zip(fetches.upgrade()) {
                fetches.note_action(subject, &attempt.parent.id);
            }
            ending
        });
        self.notes.action = Some(running);

        let tried = self.tried(action);
        let failures =
            self.memory.retry.take().filter(|it| it.key == key && it.tried == tried).map_or(0, |it| it.failures);
        self.memory.retry = Some(ActionRetry { key: key.to_owned(), tried, failures, due: None });
        self.memory.repeated.remove(key);
        Ok(())
    }
}

/// The reason of whatever waits for an unready child.
pub(super) fn waits_for(cause: &Problem) -> &'static str {
    if cause.reason == reason::CHILD_FAILED { reason::CHILD_FAILED } else { reason::WAITING }
}
