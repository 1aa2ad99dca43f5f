//! Writes the Plugin's status, when it has changed.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use rehook_api::{Phase, Revision, Rollout};
use rehook_core::{Problem, names, problem::truncate, reason, result::report::MAX_MESSAGE_BYTES};
use rehook_install::rollout::wording;
use serde_json::json;

use super::Plugin;
use crate::{api::plugins, finalizers, meters::PluginState, stored};

/// The time as the server stores it.
pub fn whole_second() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_second(now.as_second()).unwrap_or(now)
}

impl Plugin {
    /// `health` says whether a module is serving.
    pub(super) async fn publish(&mut self, health: Result<(), Problem>) -> Result<(), Problem> {
        let is_wanted = self.state.status.active.as_ref().is_some_and(|active| self.request.wants(active));
        let synced = match &self.state.status.rollout {
            _ if is_wanted && self.state.status.finishing && health.is_ok() => {
                let finishing =
                    || Problem::new(reason::FINISHING, "it serves, and its CRDs and rights are being finished");
                Err(self.finish.problem.clone().unwrap_or_else(finishing))
            }
            _ if is_wanted => Ok(()),
            Some(rollout) => Err(rollout.problem.clone().unwrap_or_else(|| {
                Problem::new(format!("{:?}", rollout.phase), "a rollout is under way; see `rehook rollout status`")
            })),
            None => health.clone(),
        };
        let health = match self.state.status.active {
            _ if self.spec.suspend => health,
            Some(_) => health.map_err(|problem| finalizers::with_way_out(problem, &self.name, None)),
            None => synced.clone(),
        };
        let phase = self.state.status.rollout.as_ref().map(|rollout| rollout.phase);
        self.monitor.meters.set_state(PluginState { is_ready: health.is_ok(), is_suspended: self.spec.suspend, phase });
        self.set_condition("Ready", "Serving", health);
        self.set_abnormal(&synced);
        self.set_condition("Synced", reason::APPLIED, synced);
        self.state.status.observed_generation = Some(self.live.generation as i64);
        self.state.status.active_digest = self.state.status.active.as_ref().map(|active| active.module.digest.clone());
        self.write_status().await
    }

    /// Tells of a problem that keeps the task from going on, if the server can be reached at all.
    pub(super) async fn publish_problem(&mut self, problem: &Problem) {
        if problem.reason != reason::UNAVAILABLE && self.state.status == self.published {
            self.set_condition("Synced", reason::APPLIED, Err(problem.clone()));
            let _ = self.write_status().await;
        }
    }

    /// `Ready` stays true while the old module serves. These two tell Helm and Flux that the new one does not.
    fn set_abnormal(&mut self, synced: &Result<(), Problem>) {
        let status = &self.state.status;
        let has_stopped = |last: &Rollout| last.phase == Phase::Held || last.phase.has_failed();
        let abnormal = match (synced, &status.held) {
            (Err(problem), _) if problem.reason == reason::FINISHING => Some(("Reconciling", problem.clone())),
            (Err(problem), _) if status.rollout.as_ref().is_some_and(has_stopped) => Some(("Stalled", problem.clone())),
            (Err(problem), _) => Some(("Reconciling", problem.clone())),
            (Ok(()), Some(held)) => Some(("Stalled", wording::withheld(&self.name, held))),
            (Ok(()), None) => None,
        };
        let is_over = |type_: &str| abnormal.as_ref().is_none_or(|(holding, _)| *holding != type_);
        self.state
            .status
            .conditions
            .retain(|it| !(matches!(&*it.type_, "Reconciling" | "Stalled") && is_over(&it.type_)));
        if let Some((type_, problem)) = abnormal {
            self.put_condition(type_, "True", problem);
        }
    }

    fn set_condition(&mut self, type_: &str, success: &str, state: Result<(), Problem>) {
        let status = if state.is_ok() { "True" } else { "False" };
        self.put_condition(type_, status, state.err().unwrap_or_else(|| Problem::new(success, "")));
    }

    fn put_condition(&mut self, type_: &str, status: &str, Problem { reason, message }: Problem) {
        let conditions = &mut self.state.status.conditions;
        let unchanged = conditions.iter().find(|old| old.type_ == type_ && old.status == status);
        let condition = Condition {
            type_: type_.to_owned(),
            status: status.to_owned(),
            reason,
            message: truncate(&message, MAX_MESSAGE_BYTES),
            observed_generation: Some(self.live.generation as i64),
            last_transition_time: unchanged
                .map_or_else(|| Time(whole_second()), |old| old.last_transition_time.clone()),
        };
        conditions.retain(|old| old.type_ != type_);
        conditions.push(condition);
        conditions.sort_by(|a, b| a.type_.cmp(&b.type_));
    }

    pub(super) async fn write_status(&mut self) -> Result<(), Problem> {
        if self.state.status == self.published {
            return Ok(());
        }
        let mut body = self.live.bare_manifest();
        body["status"] = json!(self.state.status);
        let written = self.services.api.apply_status(&plugins(), names::FIELD_MANAGER, body, None).await;
        written.map_err(|error| error.problem("writing the Plugin's status", reason::UNAVAILABLE))?;
        self.published = self.state.status.clone();
        self.announce().await;
        Ok(())
    }

    /// See [`stored::keep`].
    pub(super) async fn keep_modules(&self, revision: &Revision) -> Result<(), Problem> {
        for module in revision.modules().filter(|module| module.url.is_none()) {
            stored::keep(&self.services.api, &self.name, &module.digest.parse()?).await?;
        }
        Ok(())
    }

    /// Deletes the stored modules that nothing refers to any more.
    pub(super) async fn collect_modules(&mut self) {
        for digest in std::mem::take(&mut self.released) {
            let status = &self.state.status;
            let revisions = status
                .active
                .iter()
                .chain(status.rollout.iter().map(|it| &it.candidate))
                .chain(status.history.iter().map(|it| &it.revision));
            if revisions
                .chain([&self.request.revision])
                .flat_map(Revision::modules)
                .any(|module| module.digest == digest.to_string())
            {
                continue;
            }
            if let Err(problem) = stored::delete(&self.services.api, &self.name, Some(&digest)).await {
                tracing::warn!(plugin = self.name, %problem, "a stored module stays until the plugin is uninstalled");
            }
        }
    }
}
