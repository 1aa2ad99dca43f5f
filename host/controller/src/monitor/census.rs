//! Counts a plugin's parents by state.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use rehook_core::{
    object::{Readiness, live::Live, readiness, text_at},
    result::state::State,
};

use crate::runtime::Runtime;

#[derive(Default)]
pub struct Census {
    counts: BTreeMap<&'static str, i64>,
    pub longest_unready: Duration,
}

impl Census {
    /// An attached parent's status is another controller's, so it is in no state.
    pub fn of(runtime: &Runtime) -> Self {
        let (mut census, now) = (Self::default(), Timestamp::now());
        for parent in runtime.parents().iter().filter(|parent| runtime.attached_to(&parent.id).is_none()) {
            // Most are ready, and that is known without a parse.
            let is_ready = parent.readiness == Readiness::Ready && !parent.suspended;
            let state = if is_ready { State::Ready } else { State::of(parent) };
            *census.counts.entry(state.word()).or_default() += 1;
            if matches!(state, State::Waiting(_) | State::Failing(_)) {
                let age = unready_since(parent).and_then(|since| now.duration_since(since).try_into().ok());
                census.longest_unready = census.longest_unready.max(age.unwrap_or_default());
            }
        }
        census
    }

    pub fn count(&self, state: &str) -> i64 {
        self.counts.get(state).copied().unwrap_or_default()
    }
}

fn unready_since(parent: &Live) -> Option<Timestamp> {
    let object = parent.value();
    let since = match readiness::condition(&object, "Ready") {
        Some(ready) if ready["status"] == "True" => return None,
        Some(ready) => text_at(ready, "/lastTransitionTime"),
        None => text_at(&object, "/metadata/creationTimestamp"),
    };
    since.parse().ok()
}
