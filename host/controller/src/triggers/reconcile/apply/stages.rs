//! Brings a result's children into line, stage by stage.

use std::{sync::Arc, time::Duration};

use rehook_core::{
    Problem,
    object::{Name, ObjectId, Readiness, live::Live, text_at, workload},
    ownership::{blockers, target},
    reason,
    result::validate::Wanted,
};
use rehook_engine::{
    call::Evaluation,
    changeset::{ChangeSet, Planner},
};

use super::{Applier, actions::waits_for, children::Outcome};
use crate::triggers::reconcile::notes::Halt;

/// How far the children got.
pub enum Applied {
    Whole {
        /// Tells of the first child that is not ready.
        unready: Option<Problem>,
        /// The namespaces where Pods of an earlier template may still run.
        in_rollout: Vec<Name>,
    },
    UpTo(Problem),
}

impl Applier<'_, '_> {
    pub(super) async fn apply_children(&mut self, changes: &ChangeSet, call: &Evaluation) -> Result<Applied, Halt> {
        let mut planner = changes.planner(self.seen, &call.reads.objects);
        self.memory.replaced.retain(|id, _| changes.children().iter().any(|child| child.id == *id));
        let mut later = changes.children();
        let applied = self.apply_stages((changes, call), &mut planner, &mut later).await;
        if matches!(applied, Ok(_) | Err(Halt::Problem(_))) {
            self.record_jobs(changes, &planner).await?;
            self.hold_members((changes, call), later, false).await?;
        }
        applied
    }

    /// Leaves in `later` the children of the stages that it did not reach.
    async fn apply_stages(
        &mut self,
        (changes, call): (&ChangeSet, &Evaluation),
        planner: &mut Planner<'_>,
        later: &mut &[Wanted],
    ) -> Result<Applied, Halt> {
        let mut stages = changes.children().chunk_by(|a, b| a.options.stage == b.options.stage).peekable();
        let mut unready: Option<Problem> = None;
        while let Some(stage) = stages.next() {
            if let Some(problem) = self.advance_actions((changes, call), |it| it < stage[0].options.stage, None).await?
            {
                return Ok(Applied::UpTo(problem));
            }
            *later = &later[stage.len()..];
            let held = self.hold_members((changes, call), stage, true).await?;
            let (mut refusals, mut blocked) = (Vec::new(), held.why);
            for child in stage.iter().filter(|child| !held.members.contains(&child.id)).collect::<Vec<_>>() {
                // A large parent at rest would otherwise hold the thread, which other plugins share.
                tokio::task::consume_budget().await;
                let outcome = self.apply_child(child, planner).await;
                if let Err(Halt::Problem(problem)) = &outcome {
                    self.make_way(changes, |old| blockers::explains(old, child, problem)).await?;
                }
                match outcome {
                    Ok(Outcome::Present(live)) => {
                        let live = self.take_restored_fields(child, live).await?;
                        let live = self.runtime.judge(self.contribute_status(child, live).await?).await;
                        unready = unready.or_else(|| why_unready(child, target::readiness_of(child, &live)));
                        self.note_adopted(child, &live);
                        planner.applied(&child.id, live);
                    }
                    Ok(Outcome::Finished(readiness)) => unready = unready.or_else(|| why_unready(child, readiness)),
                    Ok(Outcome::Absent) => {}
                    Err(Halt::Problem(problem)) if [reason::WAITING, reason::CONTESTED].contains(&&*problem.reason) => {
                        blocked = blocked.or(Some(problem))
                    }
                    // Its owner or its issuer may be the child that is waited for.
                    Err(Halt::Problem(problem)) if blocked.is_some() && problem.reason == reason::INVALID_RESULT => {}
                    // One bad child does not hold up the rest of its stage, but an outage of the server does.
                    Err(Halt::Problem(problem)) if problem.reason != reason::UNAVAILABLE => refusals.push(problem),
                    Err(halt) => return Err(halt),
                }
            }
            if let Some(mut first) = refusals.first().cloned() {
                if refusals.len() > 1 {
                    first.message = format!("{} (and {} more children failed)", first.message, refusals.len() - 1);
                }
                return Err(first.into());
            }
            if let Some(problem) = blocked {
                // The member that has changed may be ready at once, and then no event would follow.
                if !held.members.is_empty() && self.notes.wrote_children {
                    self.notes.run_again_in(Duration::ZERO);
                }
                return Ok(Applied::UpTo(problem));
            }
            if let Some((cause, next)) = unready.as_ref().zip(stages.peek()) {
                self.relieve(changes, planner).await?;
                let message = format!("stage {} waits for {}", next[0].options.stage, cause.message);
                return Ok(Applied::UpTo(Problem::new(waits_for(cause), message)));
            }
        }
        if let Some(problem) = self.advance_actions((changes, call), |_| true, unready.as_ref()).await? {
            return Ok(Applied::UpTo(problem));
        }
        self.notes.wanted_uids = planner.applied_children().map(|live| live.uid.clone()).collect();
        let may_matter = changes.removals().iter().any(|removal| workload::is_needed_by_pods(&removal.child.id));
        let in_rollout = planner.applied_children().filter(|live| may_matter && workload::has_old_pods(live));
        let in_rollout = in_rollout.map(|live| live.id.namespace.clone()).collect();
        Ok(Applied::Whole { unready, in_rollout })
    }

    /// Removes an old workload that holds what a new one has long been waiting for.
    async fn relieve(&mut self, changes: &ChangeSet, planner: &Planner<'_>) -> Result<(), Halt> {
        let (seen, is_pending) = (self.seen, |live: &&Arc<Live>| matches!(live.readiness, Readiness::Pending(_)));
        let runs_pods = |live: &Live| workload::pod_spec_pointer(&live.value()).is_some();
        if !changes.removals().iter().any(|old| runs_pods(&old.child)) {
            return Ok(());
        }
        for new in planner.applied_children().filter(is_pending) {
            let is_shared = |name: &str| {
                let claim = seen.child(&ObjectId::new("", "PersistentVolumeClaim", &new.id.namespace, name));
                claim.is_some_and(|claim| claim.value()["spec"]["accessModes"].to_string().contains("Many"))
            };
            let created = text_at(&new.value(), "/metadata/creationTimestamp").parse().unwrap_or(seen.now);
            let age = seen.now.duration_since(created).try_into().unwrap_or_default();
            match blockers::STARTING_TIME.checked_sub(age) {
                Some(left) => self.notes.run_again_in(left),
                None => self.make_way(changes, |old| blockers::starves(old, new, is_shared)).await?,
            }
        }
        Ok(())
    }
}

fn why_unready(child: &Wanted, readiness: Readiness) -> Option<Problem> {
    let (reason, why) = match readiness {
        Readiness::Ready => return None,
        Readiness::Pending(why) => (reason::CHILD_PENDING, why),
        Readiness::Failed(why) => (reason::CHILD_FAILED, why),
    };
    Some(Problem::new(reason, format!("{}: {why}", child.id)))
}
