//! What a swap would do to one parent.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{ObjectId, live::Live},
    ownership::removal,
    policy::canary,
    problem::truncate,
};
use rehook_engine::{
    call::Evaluation,
    changeset::{Forecast, Loss},
    observation::Observation,
};
use serde_json::{Value, json};

use super::dry_run::DryRunReport;

#[derive(Clone, Debug)]
pub struct Finding {
    pub parent: ObjectId,
    pub parent_uid: String,
    /// Whether a canary could tell anything from it. One that is suspended, leaving or unready is excused there.
    pub can_be_judged: bool,
    pub impact: Impact,
    pub changes: Vec<Change>,
    /// Why some children could not be tried on the server.
    pub unchecked: Vec<String>,
    /// The Secrets that either module could have copied into the changes.
    pub secrets: Vec<Arc<Live>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Impact {
    Unchanged,
    Changed,
    Destructive(Vec<Loss>),
    NewlyFailing(Problem),
    /// The cluster did not answer for it, however often it was asked.
    Unknown(Problem),
}

/// An object as it is and as it would be, Secrets unmasked. For the parent, only what the hook sets on it.
#[derive(Clone, Debug)]
pub struct Change {
    pub id: ObjectId,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Finding {
    pub(super) fn new(parent: &Live, impact: Impact) -> Self {
        let is_unready = canary::unmet_since(&parent.value(), "Ready").is_some();
        Self {
            parent: parent.id.clone(),
            parent_uid: parent.uid.clone(),
            can_be_judged: !(parent.suspended || parent.deleting || is_unready),
            impact,
            changes: Vec::new(),
            unchecked: Vec::new(),
            secrets: Vec::new(),
        }
    }

    /// For one module alone. `NewlyFailing` then stands for any failure.
    pub(crate) fn of_pass(seen: &Observation, evaluation: &Evaluation, tried: DryRunReport) -> Self {
        let DryRunReport { mut changes, unchecked, forecast, refusal } = tried;
        let mut lost = Vec::new();
        if let Ok(planned) = &evaluation.outcome {
            // To undo a change by hand is what a pass is for, and the diff shows it.
            lost = planned.losses(seen, &Forecast { overwritten: Vec::new(), ..forecast }).beyond(&[]);
            let released = planned.removals().iter().filter(|it| !removal::loses(it, &seen.claimant));
            let mut besides = json!({ "releases": released.map(|it| it.child.id.to_string()).collect::<Value>() });
            planned.add_effects_to(&mut besides, |effect| effect.summary());
            besides["actions"] = planned.open_actions().map(|action| action.to_json()).collect();
            let parent = seen.parent.value();
            for (field, wanted) in [("labels", &planned.result.labels), ("annotations", &planned.result.annotations)] {
                let news = wanted.iter().filter(|(key, value)| parent["metadata"][field][*key] != **value);
                news.for_each(|(key, value)| besides["metadata"][field][key] = json!(value));
            }
            changes.push(Change { id: seen.parent.id.clone(), before: Some(json!({})), after: Some(besides) });
        }
        let impact = match refusal {
            Some(problem) => Impact::NewlyFailing(problem),
            None if lost.is_empty() => Impact::Changed,
            None => Impact::Destructive(lost),
        };
        let mut finding = Self { changes, unchecked, ..Self::new(&seen.parent, impact) };
        finding.note_secrets(seen, [evaluation]);
        finding
    }

    pub(super) fn note_secrets<'a>(&mut self, seen: &'a Observation, calls: impl IntoIterator<Item = &'a Evaluation>) {
        let looked_up = calls.into_iter().flat_map(|evaluation| &evaluation.reads.objects);
        self.secrets.extend(looked_up.chain(&seen.children).filter(|object| object.id.is_secret()).cloned());
    }

    /// One bounded line for the Plugin's status.
    pub fn summary(&self) -> String {
        let what = match &self.impact {
            Impact::Unchanged => "is unchanged".to_owned(),
            Impact::Changed if self.changes.is_empty() => {
                "changes its finalizer, its status or its finalize hook".to_owned()
            }
            Impact::Changed => format!("changes {}", first_few(self.changes.iter().map(|change| &change.id))),
            Impact::Destructive(lost) => format!("loses {}", first_few(lost.iter())),
            Impact::NewlyFailing(problem) => format!("fails with {}: {problem}", problem.reason),
            Impact::Unknown(problem) => format!("could not be checked: {problem}"),
        };
        truncate(&format!("{} {what}", self.parent), 600)
    }
}

fn first_few(items: impl Iterator<Item = impl ToString>) -> String {
    items.take(5).map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
