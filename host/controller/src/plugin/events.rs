//! An Event on the Plugin for each phase of a rollout.

use rehook_api::Phase;
use rehook_core::{Problem, result::desired::Event};
use serde_json::json;

use super::Plugin;
use crate::{events, rollout::Transition};

impl Plugin {
    /// Comes once the status is stored, so that no Event tells of a phase that a crash undid.
    pub(super) async fn announce(&mut self) {
        let about =
            json!({ "apiVersion": self.live.api_version, "kind": "Plugin", "name": self.name, "uid": self.live.uid });
        for Transition { number, phase, problem } in std::mem::take(&mut self.unannounced) {
            let latest = self.state.status.rollout.iter().map(|it| (it.number, &it.candidate));
            let mut all = latest.chain(self.state.status.history.iter().map(|it| (it.number, &it.revision)));
            let module = all.find(|(its, _)| *its == number).map(|(_, revision)| {
                let version = revision.version.as_ref().map(|version| format!("{version}, ")).unwrap_or_default();
                format!(" ({version}{})", revision.module.digest)
            });
            let in_words = |it: Problem| if phase == Phase::Aborted { it.message } else { it.explain() };
            let cause = problem.map(|problem| format!(": {}", in_words(problem))).unwrap_or_default();
            let event = Event {
                warning: phase == Phase::Held || phase.has_failed(),
                reason: format!("{phase:?}"),
                message: format!("Rollout {number}{} is {phase:?}{cause}", module.unwrap_or_default()),
                about: None,
            };
            if let Err(error) = events::send(&self.services.api, &self.name, about.clone(), &event).await {
                tracing::warn!(plugin = self.name, %error, "an Event was not recorded");
            }
        }
    }
}
