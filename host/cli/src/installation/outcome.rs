//! Following a Plugin's status until its rollout has a result.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use rehook_api::{Phase, Plugin, PluginStatus, Revision, Rollout};
use rehook_core::{
    names::{ABORT_ANNOTATION, APPROVE_ANNOTATION, SHARD_LABEL},
    text::one_line,
};
use tokio::time::{Instant, sleep};

use crate::{
    cluster::{Cluster, POLL, status_code},
    console::{self, Console},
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
    Held(Rollout),
    Failed { rollout: Rollout, old_serves: bool },
}

/// Whether the host takes them for one revision. Unlike the key, this tells a module's sources apart.
pub fn is_same(a: &Revision, b: &Revision) -> bool {
    a.module == b.module && a.config == b.config
}

/// Whether the annotation names the Plugin's latest rollout.
pub fn is_asked(plugin: &Plugin, annotation: &str) -> bool {
    let rollout = plugin.status.as_ref().and_then(|status| status.rollout.as_ref());
    let asked = plugin.metadata.annotations.as_ref().and_then(|annotations| annotations.get(annotation));
    rollout.is_some_and(|rollout| Some(&rollout.id) == asked)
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
        let is_answered = is_asked(plugin, APPROVE_ANNOTATION) || is_asked(plugin, ABORT_ANNOTATION);
        match self.outcome(status) {
            Some(Outcome::Held(rollout)) if is_answered => {
                Err(format!("Rollout {}: waiting for the host to act on the answer", rollout.number))
            }
            outcome => outcome.ok_or_else(|| self.progress(status).unwrap_or_default()),
        }
    }

    /// The status, once it speaks of this change.
    fn status<'a>(&self, plugin: &'a Plugin) -> Option<&'a PluginStatus> {
        let status = plugin.status.as_ref().filter(|status| status.observed_generation >= Some(self.generation))?;
        (self.after_rollout == 0 || self.is_active(status) || self.rollout(status).is_some()).then_some(status)
    }

    fn is_active(&self, status: &PluginStatus) -> bool {
        status.active.as_ref().is_some_and(|active| is_same(active, &self.revision))
    }

    fn rollout<'a>(&self, status: &'a PluginStatus) -> Option<&'a Rollout> {
        let is_awaited = |last: &&Rollout| last.number > self.after_rollout && is_same(&last.candidate, &self.revision);
        status.rollout.as_ref().filter(is_awaited)
    }

    fn outcome(&self, status: &PluginStatus) -> Option<Outcome> {
        let is_ready = status.conditions.iter().any(|c| c.type_ == "Ready" && c.status == "True");
        if is_ready && self.is_active(status) {
            return Some(Outcome::Serving);
        }
        let rollout = self.rollout(status)?.clone();
        match rollout.phase {
            Phase::Held => Some(Outcome::Held(rollout)),
            phase => phase.has_failed().then(|| Outcome::Failed { rollout, old_serves: status.active.is_some() }),
        }
    }

    fn progress(&self, status: &PluginStatus) -> Option<String> {
        if let Some(rollout) = self.rollout(status).filter(|rollout| !rollout.phase.has_ended()) {
            return Some(progress(rollout));
        }
        let unready = status.conditions.iter().find(|c| c.type_ == "Ready" && c.status != "True")?;
        Some(format!("Not ready: {}: {}", unready.reason, one_line(&unready.message)))
    }
}

/// Prints each change of state until there is a result.
pub async fn wait(cluster: &Cluster, console: Console, awaited: &Awaited, timeout: Duration) -> Result<Outcome> {
    const HOST_PATIENCE: Duration = Duration::from_secs(5);
    let (name, start) = (&awaited.name, Instant::now());
    let mut shown = None;
    loop {
        let (elapsed, mut state) = (start.elapsed(), None);
        match cluster.plugin(name).await {
            // The rollout goes on while the API server is away, so the wait does too.
            Err(error) if status_code(&error).is_none_or(|code| code >= 500) => state = Some(format!("{error:#}")),
            plugin => {
                let plugin = plugin?.filter(|plugin| plugin.metadata.deletion_timestamp.is_none());
                let plugin = plugin.with_context(|| format!("someone deleted the Plugin {name} in the meantime"))?;
                if !is_same(&plugin.spec.revision(), &awaited.revision) {
                    bail!("superseded: someone gave the Plugin {name} another module or config in the meantime");
                }
                match awaited.look(&plugin) {
                    Ok(outcome) => return Ok(outcome),
                    Err(_) if awaited.status(&plugin).is_none() && elapsed < HOST_PATIENCE.min(timeout) => {}
                    Err(line) => state = Some(line).filter(|line| !line.is_empty()),
                }
            }
        }
        if elapsed >= timeout {
            bail!(
                "timed out after {} s. {}\nThe Plugin stays applied: `kubectl get plugin {name} -o yaml` shows its \
                 state, and running this command again resumes the wait",
                timeout.as_secs(),
                state.unwrap_or_default(),
            );
        }
        if let Some(line) = state.as_ref().filter(|_| state != shown) {
            console.say(format!("  {line}"));
        }
        shown = state;
        sleep(POLL).await;
    }
}

/// Gives whether the host has seen the Plugin's spec, once it has or has had its time.
pub async fn let_host_observe(cluster: &Cluster, name: &str, patience: Duration) -> Result<bool> {
    let deadline = Instant::now() + patience;
    let lags =
        |plugin: Plugin| plugin.status.and_then(|status| status.observed_generation) < plugin.metadata.generation;
    while cluster.plugin(name).await?.is_some_and(lags) {
        if Instant::now() >= deadline {
            return Ok(false);
        }
        sleep(POLL).await;
    }
    Ok(true)
}

pub fn no_host(plugin: &Plugin) -> String {
    let shard = plugin.metadata.labels.as_ref().and_then(|labels| labels.get(SHARD_LABEL));
    let flag = shard.map(|shard| format!(" --shard {shard}")).unwrap_or_default();
    format!("So far no host has answered; if none is running, start one with `rehook run{flag}`")
}

/// A rollout's state in one line.
pub fn progress(rollout: &Rollout) -> String {
    let mut line = format!("Rollout {}: {:?}", rollout.number, rollout.phase);
    if let Some(canary) = &rollout.canary
        && let Some(step) = canary.step.checked_sub(1).and_then(|index| canary.steps.get(index as usize))
    {
        line += &format!(", step {} of {}, {} moved", canary.step, canary.steps.len(), step.parents);
    }
    if let Some(found) = &rollout.rehearsal {
        line += &format!(
            " (parents: {} unchanged, {} changed, {} destructive, {} newly failing)",
            found.unchanged, found.changed, found.destructive, found.newly_failing
        );
    }
    if let Some(problem) = &rollout.problem {
        line += &format!(": {}", console::explain(problem));
    }
    line
}

/// Why a rollout is held or has failed, and what to do next.
pub fn explain(plugin: &str, rollout: &Rollout, old_serves: bool) -> String {
    let verdict = match rollout.phase {
        Phase::Held => "is held",
        Phase::RolledBack => "was rolled back",
        Phase::Aborted => "was aborted",
        _ => "was rejected",
    };
    let cause = rollout.problem.as_ref().map(|problem| format!(": {}", console::explain(problem))).unwrap_or_default();
    let mut lines = vec![format!("rollout {} of {plugin} {verdict}{cause}", rollout.number)];
    lines.extend(
        rollout.rehearsal.iter().flat_map(|found| &found.examples).map(|example| format!("  {}", one_line(example))),
    );
    lines.push(match (rollout.phase, old_serves) {
        (Phase::Held, _) => format!(
            "The previous module still serves. Go ahead with `rehook rollout approve {plugin}`, or give up with \
             `rehook rollout abort {plugin}`"
        ),
        (_, true) => format!(
            "The previous module still serves. Fix the cause and install again, or point the Plugin back at it \
             with `rehook rollout undo {plugin}`"
        ),
        (_, false) => {
            format!("Nothing serves yet. Fix the cause and install again, or run `rehook uninstall {plugin}`")
        }
    });
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn outcome(after_rollout: u32, observed: i64, active: &str, ready: &str, rollout: (&str, &str)) -> Option<Outcome> {
        let revision = |digest: &str| -> Value { json!({"module": {"digest": digest}}) };
        let plugin = json!({"metadata": {}, "spec": revision("new"), "status": {
            "observedGeneration": observed,
            "active": revision(active),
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
    fn only_news_of_this_change_ends_the_wait() {
        assert_eq!(outcome(0, 2, "new", "True", ("new", "Promoted")), Some(Outcome::Serving));
        assert!(matches!(outcome(2, 2, "old", "True", ("new", "Rejected")), Some(Outcome::Failed { .. })));
        assert!(matches!(outcome(0, 3, "old", "True", ("new", "Held")), Some(Outcome::Held(_))));

        assert_eq!(outcome(0, 1, "new", "True", ("new", "Promoted")), None, "an older generation");
        assert_eq!(outcome(0, 2, "new", "False", ("new", "Promoted")), None, "not ready");
        assert_eq!(outcome(0, 2, "old", "True", ("other", "Rejected")), None, "another candidate");
        assert_eq!(outcome(3, 2, "old", "True", ("new", "Rejected")), None, "the attempt that is being retried");
    }
}
