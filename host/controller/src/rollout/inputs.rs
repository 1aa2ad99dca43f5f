//! What the state machine is told.

use jiff::Timestamp;
use rehook_api::{PluginSpec, Rehearsal, Revision, RolloutPolicy};
use rehook_core::{Problem, names, object::live::Live, policy::canary, schema::crd};
use tokio::time::Instant;

use crate::rehearsal::{Finding, Impact};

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
    /// This and the next two are each the id of a rollout.
    pub approve: Option<String>,
    pub abort: Option<String>,
    pub retry: Option<String>,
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
            approve: annotation(names::APPROVE_ANNOTATION),
            abort: annotation(names::ABORT_ANNOTATION),
            retry: annotation(names::RETRY_ANNOTATION),
        }
    }

    pub fn wants(&self, revision: &Revision) -> bool {
        revision.module == self.revision.module && revision.config == self.revision.config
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
    pub crd_changes: crd::Changes,
    pub parents: usize,
}

/// Of the parents that have moved, those that have not passed, each with the cause.
#[derive(Default)]
pub struct Survey {
    pub failed: Vec<String>,
    pub destructive: Vec<String>,
    pub waiting: Vec<String>,
}

/// A rehearsal's findings, in bounded space but for the ranks.
#[derive(Default)]
pub struct Tally {
    pub summary: Rehearsal,
    pub failing: Vec<String>,
    pub destructive: Vec<String>,
    pub changed: Vec<String>,
    /// The changes to CRDs that would alter stored objects.
    pub crd_losses: Vec<String>,
    /// Of every parent that would see a write.
    pub ranks: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, finding: &Finding, candidate_key: &str) {
        let (count, examples) = match finding.impact {
            Impact::Unchanged => return self.summary.unchanged += 1,
            Impact::Changed => (&mut self.summary.changed, &mut self.changed),
            Impact::Destructive(_) => (&mut self.summary.destructive, &mut self.destructive),
            Impact::NewlyFailing(_) => (&mut self.summary.newly_failing, &mut self.failing),
        };
        *count += 1;
        if examples.len() < EXAMPLES {
            examples.push(finding.summary());
        }
        self.summary.unchecked += u32::from(!finding.unchecked.is_empty());
        // A step that held only suspended parents would pass untested.
        self.ranks.extend((!finding.is_suspended).then(|| canary::rank(&finding.parent_uid, candidate_key)));
    }
}
