//! Whether the rollout of one change has a result yet.

use rehook_api::{Phase, Plugin, PluginStatus, Revision, Rollout};
use rehook_core::{reason, text::one_line};

use super::{
    Answer,
    wording::{no_host, progress},
};

/// The change whose result is waited for.
pub struct Awaited {
    pub name: String,
    pub revision: Revision,
    pub generation: i64,
    /// Rollouts up to this number are earlier attempts.
    pub after_rollout: u32,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Serving,
    /// It waits for an approval, or is paused.
    Held {
        rollout: Rollout,
        fallback: Fallback,
    },
    Failed {
        rollout: Rollout,
        fallback: Fallback,
    },
}

/// What serves while a candidate does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    PreviousModule,
    Nothing,
}

impl Awaited {
    /// Whatever the Plugin's spec asks for now.
    pub fn of(plugin: &Plugin) -> Self {
        Self {
            name: plugin.metadata.name.clone().unwrap_or_default(),
            revision: plugin.spec.revision(),
            generation: plugin.metadata.generation.unwrap_or_default(),
            after_rollout: 0,
        }
    }

    /// The result, or else the state in one line.
    pub fn look(&self, plugin: &Plugin) -> Result<Outcome, String> {
        let status = self.status(plugin).ok_or_else(|| no_host(plugin))?;
        let is_answered = |rollout: &Rollout| {
            let go_on = if rollout.phase == Phase::Held { Answer::Approve } else { Answer::Resume };
            // An approval that the host has taken may still wait for the candidate to load.
            go_on.is_given(plugin)
                || Answer::Abort.is_given(plugin)
                || (go_on == Answer::Approve && status.held.is_none())
        };
        match self.outcome(status) {
            Some(Outcome::Held { rollout, .. }) if is_answered(&rollout) => {
                Err(format!("Rollout {}: waiting for the host to act on the answer", rollout.number))
            }
            Some(Outcome::Serving) if status.held.is_some() && Answer::Approve.is_given(plugin) => {
                Err("Waiting for the host to act on the approval".into())
            }
            outcome => outcome.ok_or_else(|| self.progress(status).unwrap_or_default()),
        }
    }

    /// The status, once the host has observed this change.
    pub(crate) fn status<'a>(&self, plugin: &'a Plugin) -> Option<&'a PluginStatus> {
        let status = plugin.status.as_ref().filter(|status| status.observed_generation >= Some(self.generation))?;
        (self.after_rollout == 0 || self.is_active(status) || self.rollout(status).is_some()).then_some(status)
    }

    fn is_active(&self, status: &PluginStatus) -> bool {
        status.active.as_ref().is_some_and(|active| active.is_same(&self.revision))
    }

    fn rollout<'a>(&self, status: &'a PluginStatus) -> Option<&'a Rollout> {
        let is_awaited =
            |last: &&Rollout| last.number > self.after_rollout && last.candidate.has_code_of(&self.revision);
        status.rollout.as_ref().filter(is_awaited)
    }

    fn outcome(&self, status: &PluginStatus) -> Option<Outcome> {
        let is_ready = status.conditions.iter().any(|c| c.type_ == "Ready" && c.status == "True");
        if is_ready && self.is_active(status) {
            return (!status.finishing).then_some(Outcome::Serving);
        }
        let rollout = self.rollout(status)?.clone();
        let fallback = if status.active.is_some() { Fallback::PreviousModule } else { Fallback::Nothing };
        match rollout.phase {
            Phase::Progressing if rollout.problem.as_ref().is_some_and(|it| it.reason == reason::PAUSED) => {
                Some(Outcome::Held { rollout, fallback })
            }
            Phase::Held => Some(Outcome::Held { rollout, fallback }),
            phase => phase.has_failed().then_some(Outcome::Failed { rollout, fallback }),
        }
    }

    fn progress(&self, status: &PluginStatus) -> Option<String> {
        if let Some(rollout) = self.rollout(status).filter(|rollout| !rollout.phase.has_ended()) {
            return Some(progress(rollout));
        }
        let unready = status.conditions.iter().find(|c| matches!(&*c.type_, "Ready" | "Synced") && c.status != "True");
        let unready = unready.filter(|it| it.reason != reason::FINISHING)?;
        Some(format!("Not ready: {}: {}", unready.reason, one_line(&unready.message)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn outcome(after_rollout: u32, observed: i64, active: &str, ready: &str, rollout: (&str, &str)) -> Option<Outcome> {
        let revision = |digest: &str| -> Value { json!({"module": {"digest": digest}, "grants": {}}) };
        let plugin = json!({"metadata": {}, "spec": revision("new"), "status": {
            "observedGeneration": observed,
            "active": revision(active),
            "held": {},
            "conditions": [{
                "type": "Ready", "status": ready, "reason": "R", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z",
            }],
            "rollout": {"id": "x", "number": 3, "candidate": revision(rollout.0), "phase": rollout.1},
        }});
        let plugin: Plugin = serde_json::from_value(plugin).unwrap();
        Awaited { generation: 2, after_rollout, ..Awaited::of(&plugin) }.look(&plugin).ok()
    }

    #[test]
    fn a_canary_shows_its_step_only_once_one_has_begun() {
        let line = |step: u32| {
            let canary = json!({"step": step, "steps": [{"parents": 2, "cutoff": "a"}, {"parents": 9, "cutoff": "f"}]});
            let candidate = json!({"module": {"digest": "a"}});
            let rollout =
                json!({"id": "x", "number": 3, "candidate": candidate, "phase": "Progressing", "canary": canary});
            progress(&serde_json::from_value(rollout).unwrap())
        };
        assert_eq!([line(0), line(1)], ["Rollout 3: Progressing", "Rollout 3: Progressing, step 1 of 2, 2 moved"]);
    }

    #[test]
    fn only_a_status_about_this_change_ends_the_wait() {
        assert_eq!(outcome(0, 2, "new", "True", ("new", "Promoted")), Some(Outcome::Serving));
        assert!(matches!(outcome(2, 2, "old", "True", ("new", "Rejected")), Some(Outcome::Failed { .. })));
        assert!(matches!(outcome(0, 3, "old", "True", ("new", "Held")), Some(Outcome::Held { .. })));

        assert_eq!(outcome(0, 1, "new", "True", ("new", "Promoted")), None, "an older generation");
        assert_eq!(outcome(0, 2, "new", "False", ("new", "Promoted")), None, "not ready");
        assert_eq!(outcome(0, 2, "old", "True", ("other", "Rejected")), None, "another candidate");
        assert_eq!(outcome(3, 2, "old", "True", ("new", "Rejected")), None, "the attempt that is being retried");
    }
}
