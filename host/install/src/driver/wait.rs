//! Follows a Plugin's status.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use rehook_api::{Phase, Plugin, Rollout};
use tokio::time::{Instant, sleep};

use super::{Caller, Driver};
use crate::{
    cluster::{POLL, status_code},
    rollout::{Awaited, Outcome, latest},
};

impl<C: Caller> Driver<'_, C> {
    /// Reports each change of state until there is a result.
    pub async fn wait(&self, awaited: &Awaited, timeout: Duration) -> Result<Outcome> {
        const HOST_PATIENCE: Duration = Duration::from_secs(5);
        let (name, start) = (&awaited.name, Instant::now());
        let _waiting = self.caller.waiting("Waiting for the rollout");
        let mut shown = None;
        loop {
            let (elapsed, mut state) = (start.elapsed(), None);
            match self.cluster.plugin(name).await {
                // The rollout goes on while the API server is away, so the wait does too.
                Err(error) if status_code(&error).is_none_or(|code| code >= 500) => state = Some(format!("{error:#}")),
                plugin => {
                    let plugin = plugin?.filter(|plugin| plugin.metadata.deletion_timestamp.is_none());
                    let plugin =
                        plugin.with_context(|| format!("someone deleted the Plugin {name} in the meantime"))?;
                    // An abort in another terminal narrows the grants.
                    let has_failed = latest(&plugin).is_some_and(|last| last.phase.has_failed());
                    let wanted = plugin.spec.revision();
                    if !(wanted.is_same(&awaited.revision) || (has_failed && wanted.has_code_of(&awaited.revision))) {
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
                self.caller.progress(format!("  {line}"));
            }
            shown = state;
            sleep(POLL).await;
        }
    }

    /// Gives whether the host observed the Plugin's spec, and finished the last rollout, in time.
    pub async fn wait_until_observed(&self, name: &str, patience: Duration) -> Result<bool> {
        let deadline = Instant::now() + patience;
        let lags = |plugin: Plugin| {
            let status = plugin.status.unwrap_or_default();
            let is_moving = |last: Rollout| !last.phase.has_ended() && last.phase != Phase::Held;
            status.observed_generation < plugin.metadata.generation
                || status.finishing
                || status.rollout.is_some_and(is_moving)
        };
        while self.cluster.plugin(name).await?.is_some_and(lags) {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            sleep(POLL).await;
        }
        Ok(true)
    }
}
