//! Gathers what the engine needs to say which of a result's losses need an approval. Every route asks here: a
//! rehearsal, a canary, a rollback, and a pass after the promotion.

use std::sync::Arc;

use rehook_api::Revision;
use rehook_core::{
    object::live::{Live, Visibility},
    policy::grants::Grants,
};
use rehook_engine::{
    call::Evaluation,
    changeset::{Forecast, Loss, Losses},
    observation::Observation,
};

use super::ServerDryRun;
use crate::{
    call::Caller,
    revisions::{Routing, UnprovenRoute},
    runtime::Standings,
};

pub struct LossCheck<'a> {
    pub caller: &'a Caller<'a>,
    pub routing: &'a Routing,
    pub seen: &'a Observation,
    /// Is given if the parent has yet to have a complete pass under the serving module.
    pub unproven: Option<&'a UnprovenRoute>,
}

/// Whose result is checked.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// With the serving module's result, unless there is no such module.
    Candidate { serving: Option<&'a Evaluation> },
    /// With the candidate's result, if this one stands in for that in a canary.
    Serving { instead_of: Option<&'a Evaluation> },
}

/// A parent that is being deleted is past proving.
pub fn unproven<'a>(routing: &'a Routing, standings: &Standings, parent: &Live) -> Option<&'a UnprovenRoute> {
    let listed = routing.unproven.iter().find(|group| group.lists(parent)).filter(|_| !parent.deleting)?;
    let is_proven = routing.active.as_ref().is_some_and(|active| standings.is_proven(parent, active.number()));
    (!is_proven).then_some(listed)
}

impl LossCheck<'_> {
    /// The losses that follow from a change of module, and not from the parent.
    pub async fn run(&self, evaluation: &Evaluation, forecast: &Forecast, subject: Subject<'_>) -> Vec<Loss> {
        let hidden = self.newly_hidden(evaluation, &subject).zip(evaluation.outcome.as_ref().ok());
        let blinded = hidden.and_then(|(secret, it)| it.loss_of_sight(self.seen, &evaluation.reads.objects, secret));
        blinded.into_iter().chain(self.unexcused(evaluation, forecast, subject).await).collect()
    }

    /// A Secret that the hook has read without its data, which an earlier module was shown, or may have been.
    fn newly_hidden<'e>(&'e self, evaluation: &'e Evaluation, subject: &Subject<'_>) -> Option<&'e Arc<Live>> {
        let serving = self.routing.active.as_deref();
        let (own, mut earlier) = match subject {
            Subject::Candidate { .. } => (self.caller.candidate?, vec![serving.map(|it| it.grants.clone())]),
            Subject::Serving { .. } => (serving?, Vec::new()),
        };
        // What an undone candidate could see is not missed.
        if let Some(group) = self.unproven.filter(|group| !group.is_rollback) {
            earlier.extend(group.formers.iter().map(|former| Some(former.all_grants().into())));
            earlier.extend(group.formers.is_empty().then_some(None));
        }
        let is_shown = |grants: &Grants, object| grants.show(object).visibility == Visibility::Whole;
        let looked_up = evaluation.reads.objects.iter().map(|object| (object, true));
        let children = self.seen.children.iter().filter(|_| evaluation.read_children).map(|child| (child, false));
        let mut hidden = looked_up.chain(children).filter(|(object, _)| !is_shown(&own.grants, object));
        let was_shown = |(object, if_unknown): &(&'e Arc<Live>, bool)| {
            earlier.iter().any(|grants| grants.as_deref().map_or(*if_unknown, |grants| is_shown(grants, object)))
        };
        hidden.find(was_shown).map(|(object, _)| object)
    }

    async fn unexcused(&self, evaluation: &Evaluation, forecast: &Forecast, subject: Subject<'_>) -> Vec<Loss> {
        let Ok(changes) = &evaluation.outcome else { return Vec::new() };
        let mut losses = changes.losses(self.seen, forecast);
        if self.is_rollback(&subject) {
            losses = losses.of_data();
        }
        if losses.is_empty() {
            return Vec::new();
        }
        let mut earlier = Vec::new();
        if let Subject::Candidate { serving: other } | Subject::Serving { instead_of: other @ Some(_) } = subject {
            earlier.push(self.losses_of(other).await);
        }
        if let Some(group) = self.unproven {
            earlier.extend(group.formers.is_empty().then_some(None));
            for former in &group.formers {
                earlier.push(self.losses_of(self.evaluate(former).await.as_ref()).await.map(Losses::in_hindsight));
            }
        }
        losses.beyond(&earlier)
    }

    /// Whether the result takes the parent back from a candidate.
    pub fn is_rollback(&self, subject: &Subject<'_>) -> bool {
        let Subject::Serving { instead_of } = subject else { return false };
        self.unproven.map_or(instead_of.is_some(), |group| group.is_rollback)
    }

    async fn evaluate(&self, former: &Revision) -> Option<Evaluation> {
        let former = self.caller.runtime.former(former, self.caller.limits).await?;
        Some(self.caller.evaluate_patiently(&former, self.seen).await)
    }

    /// A module that failed, or that could not read all that it asked for, does not tell.
    async fn losses_of(&self, evaluation: Option<&Evaluation>) -> Option<Losses> {
        let evaluation = evaluation.filter(|it| !it.reads.has_transient_failure)?;
        let changes = evaluation.outcome.as_ref().ok()?;
        let forecast = ServerDryRun::new(self.caller.runtime, self.seen).forecast(evaluation).await;
        Some(changes.losses(self.seen, &forecast))
    }
}
