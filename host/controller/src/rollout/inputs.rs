//! What the state machine is told.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rehook_api::{PluginSpec, Rehearsal, Revision, RolloutPolicy};
use rehook_core::{
    Problem, names,
    object::{ObjectId, live::Live},
    policy::canary,
    schema::crd,
};
use rehook_engine::changeset::Loss;
use tokio::time::Instant;

use crate::rehearsal::{Finding, Impact, StoredFindings};

/// How many findings the status keeps.
pub(super) const EXAMPLES: usize = 10;

pub struct Observed<'a> {
    pub request: &'a Request,
    pub now: Now,
    /// What came of the last task. Without it, the machine looks at the request.
    pub news: Option<News>,
}

/// What the operator asks for, in the Plugin's spec and annotations.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub plugin: String,
    pub uid: String,
    pub generation: u64,
    pub revision: Revision,
    pub policy: RolloutPolicy,
    /// The field manager that wrote `approve`.
    pub approver: Option<String>,
    /// This and the rest are the annotations of these names.
    pub approve: Option<String>,
    pub abort: Option<String>,
    pub retry: Option<String>,
    pub resume: Option<String>,
    pub immediate: Option<String>,
}

impl Request {
    pub fn of(plugin: &Live, spec: &PluginSpec) -> Self {
        let object = plugin.value();
        let annotation = |key: &str| object["metadata"]["annotations"][key].as_str().map(str::to_owned);
        Self {
            plugin: plugin.id.name.to_string(),
            uid: plugin.uid.clone(),
            generation: plugin.generation,
            revision: spec.revision(),
            policy: spec.rollout.clone().unwrap_or_default(),
            approver: plugin.annotator(names::APPROVE_ANNOTATION),
            approve: annotation(names::APPROVE_ANNOTATION),
            abort: annotation(names::ABORT_ANNOTATION),
            retry: annotation(names::RETRY_ANNOTATION),
            resume: annotation(names::RESUME_ANNOTATION),
            immediate: annotation(names::IMMEDIATE_ANNOTATION),
        }
    }

    pub fn wants(&self, revision: &Revision) -> bool {
        self.revision.is_same(revision)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// For timeouts, which a change of the wall clock must not move.
    pub instant: Instant,
    /// In whole seconds, as the server stores it.
    pub time: Timestamp,
}

pub enum News {
    Loaded(Result<(), Problem>),
    Inspected(Inspection),
    /// An error means that the cluster could not be read, which says nothing of the candidate.
    Rehearsed(Result<Tally, Problem>),
    Surveyed(Survey),
    /// What the passes over unproven parents have held back.
    Withheld(AtRisk),
    /// Approved losses that have happened.
    Lost(AtRisk),
    StepDue {
        fallen: Vec<String>,
    },
    /// The Plugin is suspended, so the step's time does not run.
    Suspended,
    /// The operator asked for a reconcile, so what failed to load is tried again at once.
    RetryNow,
}

/// What a loaded candidate shows before it runs on any parent.
#[derive(Default)]
pub struct Inspection {
    pub version: String,
    pub webhooks: bool,
    pub crd_changes: crd::Changes,
    pub parents: usize,
}

/// Losses in words, by their ids.
#[derive(Clone, Default)]
pub struct AtRisk(pub BTreeMap<String, String>);

impl AtRisk {
    pub fn add(&mut self, parent: &ObjectId, losses: &[Loss]) {
        self.0.extend(losses.iter().map(|loss| (loss.id.clone(), format!("{parent} loses {loss}"))));
    }
}

/// Of the parents that have moved, those that have not passed, each with the cause.
#[derive(Default)]
pub struct Survey {
    pub failed: Vec<String>,
    pub at_risk: AtRisk,
    pub waiting: Vec<String>,
    /// Whether the step under way has changed a workload.
    pub needs_soak: bool,
}

/// A rehearsal's findings. Each list has only a few examples, but for the ranks and the losses.
#[derive(Default)]
pub struct Tally {
    pub summary: Rehearsal,
    pub failing: Vec<String>,
    pub destructive: Vec<String>,
    pub changed: Vec<String>,
    /// The changes to CRDs that would alter stored objects.
    pub crd_losses: Vec<String>,
    /// What the candidate's webhooks would do to stored objects, and those that it cannot convert at all.
    pub objections: Vec<String>,
    pub unconvertible: Vec<String>,
    pub at_risk: AtRisk,
    /// The parents that the cluster did not answer for.
    pub unknown: AtRisk,
    /// Of every parent that would see a write, and that a canary can judge.
    pub ranks: Vec<String>,
}

impl Tally {
    pub fn new(crd_losses: Vec<String>) -> Self {
        let at_risk = AtRisk(crd_losses.iter().map(|line| (Loss::of_crd(line.clone()).id, line.clone())).collect());
        Self { crd_losses, at_risk, ..Self::default() }
    }

    pub fn add_stored(&mut self, found: StoredFindings) {
        self.summary.objects = found.objects;
        self.objections = found.objections.iter().take(EXAMPLES).map(|(_, line)| line.clone()).collect();
        self.unconvertible = found.unconvertible.into_iter().take(EXAMPLES).collect();
        self.changed.extend(found.changes.into_iter().take(EXAMPLES));
        self.at_risk.0.extend(found.objections.into_iter().map(|(loss, line)| (loss.id, line)));
    }

    pub fn add(&mut self, finding: &Finding, candidate_key: &str) {
        let (count, examples) = match &finding.impact {
            Impact::Unchanged => return self.summary.unchanged += 1,
            Impact::Unknown(_) => {
                self.unknown.0.insert(Loss::of_certainty(&finding.parent_uid).id, finding.summary());
                return self.summary.unchecked += 1;
            }
            Impact::Changed => (&mut self.summary.changed, &mut self.changed),
            Impact::Destructive(losses) => {
                self.at_risk.add(&finding.parent, losses);
                (&mut self.summary.destructive, &mut self.destructive)
            }
            Impact::NewlyFailing(_) => (&mut self.summary.newly_failing, &mut self.failing),
        };
        *count += 1;
        if examples.len() < EXAMPLES {
            examples.push(finding.summary());
        }
        self.summary.unchecked += u32::from(!finding.unchecked.is_empty());
        // A step that held only excused parents would pass untested.
        self.ranks.extend(finding.can_be_judged.then(|| canary::rank(&finding.parent_uid, candidate_key)));
    }
}
