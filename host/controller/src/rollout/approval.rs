//! An approval covers the losses that were shown, and no others.

use std::{collections::BTreeSet, sync::Arc};

use rehook_api::{Held, Phase};
use rehook_core::{Problem, digest::fingerprint, problem::truncate, reason};
use rehook_engine::changeset::token;

use super::{AtRisk, inputs::EXAMPLES, machine::Machine};

/// How many ids a status keeps. After a restart, the rest are held again.
const MOST_IDS: usize = 10_000;

fn run_together(ids: &BTreeSet<String>) -> String {
    ids.iter().take(MOST_IDS).map(String::as_str).collect()
}

impl Machine<'_> {
    /// The annotation may list a token for each cluster that the same file goes to.
    fn is_approving(&self, name: &str) -> bool {
        self.request.approve.iter().flat_map(|list| list.split(',')).any(|listed| listed.trim() == name)
    }

    fn is_approving_rollout(&self) -> bool {
        self.state.status.rollout.as_ref().is_some_and(|rollout| self.is_approving(&rollout.id))
    }

    /// Approves what is held, if the operator has named it or its rollout.
    pub fn take_approval(&mut self) {
        let is_named = |held: &&Held| self.is_approving(&held.token) || self.is_approving_rollout();
        if let Some(held) = self.state.status.held.as_ref().filter(is_named).cloned() {
            self.note_hold(&held, true);
            let shown = std::mem::take(&mut self.state.shown);
            self.approve(shown);
        }
    }

    pub fn approve(&mut self, ids: impl IntoIterator<Item = String>) {
        let mut ids = ids.into_iter().peekable();
        if ids.peek().is_some() {
            Arc::make_mut(&mut self.state.approved).extend(ids);
            self.state.status.approved = run_together(&self.state.approved);
        }
        self.state.status.held = None;
    }

    pub fn forget_approvals(&mut self) {
        (self.state.approved, self.state.shown) = Default::default();
        (self.state.status.approved, self.state.status.held) = Default::default();
    }

    /// Whether all of these may go ahead. If not, the status shows those that wait.
    pub fn permits(&mut self, at_risk: &AtRisk) -> bool {
        let waiting = || at_risk.0.iter().filter(|(id, _)| !self.state.approved.contains(*id));
        let (ids, mut examples): (BTreeSet<String>, Vec<&String>) =
            waiting().map(|(id, line)| (id.clone(), line)).unzip();
        let serving = self.state.status.serving_rollout();
        // `rehook diff` also shows what has been approved.
        let [of_waiting, of_all] =
            [token(serving, ids.iter().map(String::as_str)), token(serving, at_risk.0.keys().map(String::as_str))];
        let is_approved = self.is_approving(&of_waiting) || self.is_approving(&of_all);
        examples.sort();
        let examples = examples.into_iter().take(EXAMPLES).map(|line| truncate(line, 600)).collect();
        let held = Held { token: of_waiting, count: ids.len() as u32, examples, ids: run_together(&ids) };
        if !ids.is_empty() {
            self.note_hold(&held, is_approved);
        }
        if ids.is_empty() || is_approved {
            self.approve(ids);
            return true;
        }
        // An id that is there before the losses were shown cannot be meant for them.
        if self.is_approving_rollout()
            && let Some(rollout) = &mut self.state.status.rollout
        {
            rollout.id = fingerprint(&rollout.id);
        }
        (self.state.status.held, self.state.shown) = (Some(held), ids);
        false
    }

    pub fn hold(&mut self, why: &str) {
        let plugin = &self.request.plugin;
        let way_out = match self.state.status.active {
            Some(_) => format!("`rehook rollout abort {plugin}`"),
            None => "install another module".into(),
        };
        let message = format!("{why}; run `rehook rollout approve {plugin}` or {way_out}");
        self.state.approval_seen = self.request.approve.clone();
        self.enter(Phase::Held, Some(Problem::new(reason::NEEDS_APPROVAL, message)));
    }

    /// The losses that passes have held back with no rollout under way.
    pub fn withheld(&mut self, at_risk: &AtRisk) {
        let status = &self.state.status;
        match self.state.rollout() {
            Some(_) => {}
            None if status.unproven.is_empty() && !status.finishing => self.forget_approvals(),
            None => drop(self.permits(at_risk)),
        }
    }
}
