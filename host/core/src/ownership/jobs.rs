//! Remembers the Jobs that have run, since `ttlSecondsAfterFinished` removes the only other proof.
//!
//! The record is an annotation on the parent. A Job gets its TTL only once it is in there, so that it cannot finish and
//! vanish while no host looks.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    digest::fingerprint,
    object::{ObjectId, Readiness, list_at, live::Live, text_at},
    result::validate::{Action, Wanted},
};

const TTL: &str = "ttlSecondsAfterFinished";
/// How far the clock of the TTL controller may be ahead.
const CLOCK_SKEW_SECONDS: i64 = 60;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FinishedJobs(pub BTreeMap<String, Outcome>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Complete,
    /// Whoever deletes it before its TTL does so at this Unix time wants another try.
    Failed {
        expires: i64,
    },
}

/// Names one run, if the child is a Job. Another template is another run, and another label is not.
pub fn run_of(parent: &ObjectId, child: &Wanted) -> Option<String> {
    let Action::Apply(manifest) = &child.action else { return None };
    let run = || fingerprint(format!("{}/{}/{}", parent.path(), child.id.path(), manifest["spec"]["template"]));
    child.id.is("batch", "Job").then(run)
}

pub fn wants_ttl(child: &Wanted) -> bool {
    child.id.is("batch", "Job") && child.manifest().is_some_and(|manifest| manifest["spec"][TTL].is_number())
}

/// Whether only its TTL keeps a Job from making room for the next run.
pub fn is_expiring(live: &Live) -> bool {
    live.id.is("batch", "Job") && !matches!(live.readiness, Readiness::Pending(_)) && has_ttl(live)
}

pub fn has_ttl(job: &Live) -> bool {
    job.value()["spec"][TTL].is_number()
}

pub fn without_ttl(child: &Wanted) -> Wanted {
    let mut child = child.clone();
    if let Action::Apply(manifest) = &mut child.action {
        manifest["spec"].as_object_mut().and_then(|spec| spec.remove(TTL));
    }
    child
}

impl Outcome {
    /// Absent while it runs.
    pub fn of(job: &Live, manifest: &Value) -> Option<Self> {
        let object = job.value();
        let conditions = list_at(&object, "/status/conditions").iter().filter(|it| it["status"] == "True");
        let end = conditions.into_iter().find(|it| it["type"] == "Complete" || it["type"] == "Failed")?;
        let ended = text_at(end, "/lastTransitionTime").parse().map_or(0, Timestamp::as_second);
        let expires = ended.saturating_add(manifest["spec"][TTL].as_i64().unwrap_or_default());
        Some(if end["type"] == "Complete" { Self::Complete } else { Self::Failed { expires } })
    }

    /// How a Job that has gone counts. Absent if it is to run again.
    pub fn readiness(self, now: Timestamp, annotation: &str) -> Option<Readiness> {
        match self {
            Self::Complete => Some(Readiness::Ready),
            Self::Failed { expires } if now.as_second() + CLOCK_SKEW_SECONDS < expires => None,
            Self::Failed { .. } => Some(Readiness::Failed(format!(
                "it has failed, and its TTL has removed it; to run it again, change its template, or set the parent's \
                 annotation {annotation} to nothing"
            ))),
        }
    }
}

impl FinishedJobs {
    /// Entries are `RUN`, or `RUN:failed:EXPIRES`, with commas between them.
    pub fn parse(text: &str) -> Self {
        let entry = |entry: &str| match entry.split_once(":failed:") {
            Some((run, expires)) => (run.to_owned(), Outcome::Failed { expires: expires.parse().unwrap_or_default() }),
            None => (entry.to_owned(), Outcome::Complete),
        };
        Self(text.split(',').filter(|entry| !entry.is_empty()).map(entry).collect())
    }

    /// Absent if there are none.
    pub fn to_annotation(&self) -> Option<String> {
        let entry = |(run, outcome): (&String, &Outcome)| match outcome {
            Outcome::Complete => run.clone(),
            Outcome::Failed { expires } => format!("{run}:failed:{expires}"),
        };
        (!self.0.is_empty()).then(|| self.0.iter().map(entry).collect::<Vec<_>>().join(","))
    }
}
