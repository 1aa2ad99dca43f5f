//! Keeps the parent's record of the Jobs that have run.

use std::{collections::HashSet, time::Duration};

use rehook_core::ownership::jobs::{self, Outcome};
use rehook_engine::changeset::{ChangeSet, Planner};

use super::Applier;
use crate::triggers::reconcile::notes::Halt;

impl Applier<'_, '_> {
    /// Only a Job that `planner` has applied is known to be the run that the result asks for.
    pub(super) async fn record_jobs(&mut self, changes: &ChangeSet, planner: &Planner<'_>) -> Result<(), Halt> {
        let (mut record, mut wanted) = (planner.finished_jobs().clone(), HashSet::new());
        let mut is_complete = changes.result.wait.is_none();
        for child in changes.children().iter().filter(|child| child.id.is("batch", "Job")) {
            is_complete &= child.manifest().is_some();
            let Some((run, manifest)) = jobs::run_of(&self.parent.id, child).zip(child.manifest()) else { continue };
            match planner.applied_child(&child.id).map(|job| Outcome::of(job, manifest)) {
                Some(Some(outcome)) if jobs::wants_ttl(child) => drop(record.0.insert(run.clone(), outcome)),
                Some(_) => drop(record.0.remove(&run)),
                None => {}
            }
            wanted.insert(run);
        }
        record.0.retain(|run, _| !is_complete || wanted.contains(run));
        self.memory.finished_jobs = record.to_annotation();
        if record != *planner.finished_jobs() {
            self.parent.note(&planner.finished_jobs_annotation(), record.to_annotation().as_deref()).await?;
            // To give the Job its TTL.
            self.notes.run_again_in(Duration::ZERO);
        }
        Ok(())
    }
}
