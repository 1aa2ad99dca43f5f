//! Calls the hook as if the objects in its way were the parent's already. Nothing is written.

use std::sync::Arc;

use rehook_api::Plugin;
use rehook_core::{
    Problem, names,
    object::{ApiKind, ObjectId, claim::Claim, live::Live, seed::Seed, workload},
    ownership::{takeover, target},
    policy::limits::Limits,
    reason,
    result::validate::{Action, Wanted},
};
use rehook_engine::{
    call::Evaluation,
    changeset::{ChangeSet, Step},
    observation::Observation,
};
use serde_json::Value;

use super::{Foreign, Plan, values};
use crate::{
    Api, Backends, LoadedRevision,
    call::Caller,
    explain,
    rehearsal::{Finding, ServerDryRun},
    runtime::Runtime,
};

/// A hook may ask for more children once it has the first. One that never stops is cut short.
const MOST_ROUNDS: usize = 20;

/// Acts as the installed plugin and within its grants.
pub struct Previewer<'a> {
    runtime: Arc<Runtime>,
    revision: &'a LoadedRevision,
    limits: Limits,
}

impl<'a> Previewer<'a> {
    pub async fn new(
        api: &Api,
        backends: &Backends,
        plugin: &Plugin,
        revision: &'a LoadedRevision,
    ) -> Result<Self, Problem> {
        let runtime = explain::open(api, backends, plugin, revision).await?;
        Ok(Self { runtime, revision, limits: plugin.spec.limits.unwrap_or_default() })
    }

    async fn call(&self, seen: &Observation) -> Evaluation {
        Caller::new(&self.runtime, self.limits).evaluate_patiently(self.revision, seen).await
    }

    pub async fn plan(&self, parent: &ObjectId) -> Result<Plan, Problem> {
        let own = explain::observe_parent(&self.runtime, parent).await?;
        let (mut objects, mut refusals) = (Vec::new(), Vec::new());
        for _ in 0..MOST_ROUNDS {
            let (seen, known) = (with(&own, &objects), objects.len());
            refusals.clear();
            for child in changes_of(&self.call(&seen).await)?.children() {
                let Some((kind, object)) = self.in_the_way(&seen, child).await? else { continue };
                let (id, claim) = (child.id.clone(), Claim::of_owner(&own.claimant, &child.id));
                match takeover::refusal(&object, &own.claimant) {
                    Some(why) => refusals.push(format!("{id}: {why}")),
                    None => objects.push(Foreign { id, object, kept: Vec::new(), kind, claim }),
                }
            }
            if objects.len() == known {
                break;
            }
        }

        let mut seen = with(&own, &objects);
        let evaluation = self.call(&seen).await;
        // What it wanted only while it lacked the others would be pruned as soon as it was taken.
        let wanted = changes_of(&evaluation)?.result.ids();
        objects.retain(|foreign| wanted.contains(&foreign.id));
        seen.claimant.seed = Seed::public("another");
        let otherwise = self.call(&seen).await;
        refusals.extend(values::keep_random(&mut objects, changes_of(&evaluation)?, changes_of(&otherwise)?));
        self.settle_claims(&own, &mut objects).await?;

        let (seen, ids) = (with(&own, &objects), Vec::from_iter(objects.iter().map(|it| it.id.clone())));
        let evaluation = self.call(&seen).await;
        let tried = ServerDryRun::new(&self.runtime, &seen).taking_over(&ids).run(&evaluation).await;
        let recreated = tried.forecast.recreated.iter().filter(|child| ids.contains(&child.id));
        refusals
            .extend(recreated.map(|it| format!("{}: an immutable field differs, so it would be made again", it.id)));
        if refusals.is_empty() && !objects.is_empty() {
            refusals.extend(tried.refusal.iter().map(Problem::explain));
        }
        let replaced_values = values::replaced(tried.changes.iter().filter(|change| ids.contains(&change.id)));
        // The host runs as soon as it has the first, and a workload's manifest may follow from any other child.
        objects.sort_by_key(|it| (!it.id.is_secret(), workload::pod_spec_pointer(&it.object).is_some()));
        let (children, pass) = (self.as_sent(&own).await?, Finding::of_pass(&seen, &evaluation, tried));
        Ok(Plan { objects, children, pass, refusals, replaced_values })
    }

    /// Gives each object the claim that the host would write, so that its first pass takes nothing for a rotation.
    async fn settle_claims(&self, own: &Observation, objects: &mut [Foreign]) -> Result<(), Problem> {
        let seen = with(own, objects);
        let evaluation = self.call(&seen).await;
        let changes = changes_of(&evaluation)?;
        let mut planner = changes.planner(&seen, &evaluation.reads.objects);
        for child in changes.children() {
            let Some(live) = seen.child(&child.id) else { continue };
            if let Some(foreign) = objects.iter_mut().find(|foreign| foreign.id == child.id)
                && let Ok(Step::Write(write)) = planner.plan(child, Some(live), |_| false)
            {
                foreign.claim = write.target.claim;
            }
            planner.applied(&child.id, live.clone());
        }
        Ok(())
    }

    async fn in_the_way(&self, seen: &Observation, child: &Wanted) -> Result<Option<(ApiKind, Value)>, Problem> {
        let (Action::Apply(_), Some(kind), None) = (&child.action, &child.kind, seen.child(&child.id)) else {
            return Ok(None);
        };
        let Some(object) = self.read(&kind.api, &child.id).await? else { return Ok(None) };
        // A parent joins the other sharers of a child by itself.
        let live = self.runtime.api.verified(Live::new(object.clone()));
        let joins = child.options.shared
            && !live.claims.is_empty()
            && target::check_takeover(child, &seen.claimant, &live, false).is_ok();
        Ok((!joins).then(|| (kind.api.clone(), object)))
    }

    /// Those that it did not create itself.
    async fn as_sent(&self, own: &Observation) -> Result<Vec<(ApiKind, Value)>, Problem> {
        let mut children = Vec::new();
        for child in &own.children {
            let claim = child.claim_of(&own.claimant).filter(|claim| claim.manager() == names::FIELD_MANAGER);
            let kind = self.runtime.child_kinds.version_of(&ApiKind::new(&child.api_version, &child.id.kind, ""));
            if let Some(kind) = kind.filter(|_| claim.is_some_and(|claim| claim.created_at_generation.is_none())) {
                children.extend(self.read(&kind, &child.id).await?.map(|object| (kind, object)));
            }
        }
        Ok(children)
    }

    async fn read(&self, kind: &ApiKind, id: &ObjectId) -> Result<Option<Value>, Problem> {
        let found = self.runtime.api.get(kind, &id.namespace, &id.name).await;
        found.map_err(|error| error.problem(format_args!("reading {id}"), reason::UNAVAILABLE))
    }
}

fn changes_of(evaluation: &Evaluation) -> Result<&ChangeSet, Problem> {
    evaluation.outcome.as_ref().map_err(|failure| failure.problem().clone())
}

/// The observation, with these objects among the children.
fn with(own: &Observation, objects: &[Foreign]) -> Observation {
    let child = |foreign: &Foreign| {
        let mut object = foreign.object.clone();
        object["metadata"]["annotations"].as_object_mut().map(|all| all.remove(names::KEEP_VALUES_ANNOTATION));
        if !foreign.kept.is_empty() {
            object["metadata"]["annotations"][names::KEEP_VALUES_ANNOTATION] = foreign.kept.join(",").into();
        }
        let mut live = Live::new(object);
        live.claims.retain(|earlier| !own.claimant.succeeds(earlier));
        live.claims.push(Claim { hash: Default::default(), bound: false, ..foreign.claim.clone() });
        Arc::new(live)
    };
    let children = own.children.iter().cloned().chain(objects.iter().map(child)).collect();
    let seen = Observation::new(own.claimant.clone(), own.parent.clone(), children, own.now);
    Observation { anchor: own.anchor.clone(), ..seen }
}
