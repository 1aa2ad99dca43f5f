//! Brings the parent's record of its actions up to date, before its hook is called.

use futures::FutureExt;
use jiff::Timestamp;
use rehook_core::{
    names::{self, RETRY_ACTION_ANNOTATION},
    result::{
        desired::Event,
        outcomes::{ActionProgress, Outcome, Outcomes},
    },
};
use serde_json::json;
use tokio::time::Instant;

use super::{LONGEST_BACKOFF, Pass, notes::Halt};
use crate::backoff::backoff;

impl Pass<'_> {
    pub(super) async fn record_outcomes(&mut self) -> Result<(), Halt> {
        let (runtime, name) = (self.runtime, names::actions_annotation(self.parent.attached()));
        let (written, known) = (self.parent.annotation(&name), runtime.attempts.record_of(&self.parent));
        let mut outcomes =
            match (known, written.as_ref().and_then(|_| Outcomes::of(&self.parent, self.parent.attached()).ok())) {
                // `kubectl replace`, or an apply of a saved copy, takes the record back. Actions would be performed again.
                (Some(mut known), found) => {
                    found.into_iter().for_each(|found| known.merge(found));
                    known
                }
                (None, Some(found)) => found,
                // A damaged record is reported by the call that needs it.
                (None, None) => return Ok(()),
            };
        let (before, now) = (outcomes.clone(), Timestamp::now().as_second().unsigned_abs());
        let (mut running, mut ended) = (runtime.attempts.of(&self.parent), None);
        if let Some(ending) = running.as_ref().and_then(|it| it.ending.clone().now_or_never())
            && let Some(attempt) = running.take()
        {
            let cut_short =
                || (Outcome::new(ActionProgress::Unknown, "the host lost its Lease while it ran", now), None);
            let (outcome, pause) = ending.unwrap_or_else(cut_short);
            if outcomes.get(&attempt.key) == attempt.record.as_ref() {
                outcomes.record(&attempt.key, outcome, runtime.api.verifier().map(|it| &*it.key));
            }
            ended = Some((attempt.key, pause));
        }
        let running_key = running.as_ref().map(|it| &*it.key);
        outcomes.give_up_on_all_but(running_key, now);
        self.notes.action = running.clone();

        let mut annotations = json!({});
        // Another plugin on the same parent may be the one that is meant.
        let asked = self.parent.annotation(RETRY_ACTION_ANNOTATION).filter(|key| outcomes.get(key).is_some());
        if let Some(key) = asked.filter(|key| running_key != Some(key)) {
            outcomes.forget(&key);
            (annotations[RETRY_ACTION_ANNOTATION], self.memory.retry) = (json!(null), None);
        }
        if outcomes.to_annotation() != written {
            annotations[name] = json!(outcomes.to_annotation());
            self.parent.annotate(json!({ "uid": self.parent.uid, "annotations": annotations })).await?;
        }
        runtime.attempts.remember(&self.parent, outcomes.clone());

        let Some((key, pause)) = ended else { return Ok(()) };
        runtime.attempts.end(&self.parent.id);
        if !outcomes.has_succeeded(&key) {
            for retry in self.memory.retry.iter_mut().filter(|retry| retry.key == key) {
                retry.failures += 1;
                retry.due =
                    Some(Instant::now() + backoff(retry.failures + 2, LONGEST_BACKOFF).max(pause.unwrap_or_default()));
            }
        } else if self.memory.retry.take_if(|retry| retry.key == key).is_some() && !before.has_succeeded(&key) {
            let message = format!("the action {key} has succeeded");
            self.events.add_write(Event {
                warning: false,
                reason: rehook_core::reason::PERFORMED.into(),
                message,
                about: None,
            });
        }
        Ok(())
    }
}
