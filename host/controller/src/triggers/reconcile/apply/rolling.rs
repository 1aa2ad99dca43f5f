//! Holds back the members of a rolling group whose turn has not come, and brings back those that go meanwhile.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use rehook_core::{
    Problem, names,
    object::{
        ApiKind, ObjectId, Readiness, list_at,
        live::{Live, Part},
        text_at,
    },
    ownership::{
        blockers::STARTING_TIME,
        rolling::{self, Member},
        target::{self, MUST_NOT_EXIST},
    },
    reason,
    result::validate::{Action, Wanted},
};
use rehook_engine::{
    call::Evaluation,
    changeset::{ChangeSet, Planner, Step},
    sealed,
};
use serde_json::{Map, Value, json};

use super::Applier;
use crate::{cache::Purpose, triggers::reconcile::notes::Halt};

/// Of the manifests of the members that wait, once they are compressed.
const MOST_BYTES: usize = 100 << 10;

/// The members of one stage that are not written in this pass.
#[derive(Default)]
pub struct Held {
    pub members: HashSet<ObjectId>,
    pub why: Option<Problem>,
}

/// By path, the manifests that the members which wait were last given.
type Waiting = Map<String, Value>;

impl Applier<'_, '_> {
    /// For the groups among `children`. Unless their stage `is_reached`, no member gets its turn.
    pub(super) async fn hold_members(
        &mut self,
        (changes, call): (&ChangeSet, &Evaluation),
        children: &[Wanted],
        is_reached: bool,
    ) -> Result<Held, Halt> {
        let mut groups: BTreeMap<&(String, u32), Vec<&Wanted>> = BTreeMap::new();
        for child in children.iter().filter(|child| child.action != Action::Keep) {
            child.options.rolling.iter().for_each(|group| groups.entry(group).or_default().push(child));
        }
        let (mut held, name) = (Held::default(), names::rolling_annotation(self.parent.attached()));
        let stored = self.parent.annotation(&name);
        let Some(key) = self.seen.claimant.host_key.as_ref().filter(|_| !groups.is_empty() || stored.is_some()) else {
            return Ok(held);
        };
        let before = stored.as_ref().and_then(|text| sealed::open(key, &self.parent.uid, text));
        let mut waiting: Waiting = before.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
        let members: HashSet<String> =
            changes.children().iter().filter(|it| it.options.rolling.is_some()).map(|it| it.id.path()).collect();
        waiting.retain(|path, _| members.contains(path) || changes.result.wait.is_some());

        // A member's owner may be a child that this pass has yet to reach.
        let mut planner = changes.planner(self.seen, &call.reads.objects);
        self.seen.children.iter().for_each(|child| planner.applied(&child.id, child.clone()));
        for ((group, at_once), members) in groups {
            let at_once = if is_reached { *at_once as usize } else { 0 };
            self.hold_group((group, at_once), &members, &planner, &mut waiting, &mut held).await?;
        }

        let waiting = (!waiting.is_empty()).then_some(Value::Object(waiting));
        if waiting != before || waiting.is_some() != stored.is_some() {
            let message = "the members that wait for their turn do not fit onto the parent; use smaller groups";
            let seal = |it| sealed::seal(key, &self.parent.uid, it).filter(|text| text.len() <= MOST_BYTES);
            let text = waiting.as_ref().map(|it| seal(it).ok_or_else(|| Problem::new(reason::LIMIT_EXCEEDED, message)));
            self.parent.note(&name, text.transpose()?.as_deref()).await?;
        }
        Ok(held)
    }

    async fn hold_group(
        &mut self,
        (group, at_once): (&str, usize),
        members: &[&Wanted],
        planner: &Planner<'_>,
        waiting: &mut Waiting,
        held: &mut Held,
    ) -> Result<(), Halt> {
        let (mut lives, mut states) = (Vec::new(), Vec::new());
        for child in members {
            let live = self
                .runtime
                .cache
                .find(Purpose::Children, &child.id)
                .filter(|it| it.claim_of(&self.seen.claimant).is_some());
            states.push(self.member(child, live.as_deref(), waiting.contains_key(&child.id.path()), planner));
            lives.push(live);
        }
        let turns = rolling::turns(&states, at_once);
        for place in
            (0..members.len()).filter(|place| lives[*place].is_none() && !turns.contains(place)).collect::<Vec<_>>()
        {
            let Some(manifest) = waiting.get(&members[place].id.path()).filter(|_| states[place].is_outdated) else {
                continue;
            };
            match self.restore(members[place], manifest.clone()).await {
                // Its new manifest may be the cure.
                Err(Halt::Problem(problem)) if !problem.is_outage() => {
                    states[place].readiness = Readiness::Failed(problem.message)
                }
                restored => restored?,
            }
        }

        let turns = rolling::turns(&states, at_once);
        for (place, (child, live)) in members.iter().zip(&lives).enumerate() {
            if !states[place].is_outdated || turns.binary_search(&place).is_ok() {
                waiting.remove(&child.id.path());
                continue;
            }
            held.members.insert(child.id.clone());
            held.why.get_or_insert_with(|| explain(group, child, members, &states, turns.first()));
            // The first copy is kept, since someone may take fields over later.
            if let Some(live) = live.as_ref().filter(|live| !live.deleting) {
                waiting.entry(child.id.path()).or_insert_with(|| live.applied_by(names::FIELD_MANAGER, Part::Main));
            }
            if !states[place].is_settled && states[place].readiness != Readiness::Ready {
                // By then it may count as broken.
                self.notes.run_again_in(STARTING_TIME);
            }
        }
        Ok(())
    }

    fn member(&self, child: &Wanted, live: Option<&Live>, was_waiting: bool, planner: &Planner<'_>) -> Member {
        let live = live.filter(|live| !live.deleting);
        let planned = planner.plan(child, live, |_| true);
        let Some(live) = live else {
            let (is_outdated, readiness) = match planned {
                Ok(Step::Finished(readiness)) => (false, readiness),
                _ => (was_waiting, Readiness::Pending("it is being made".into())),
            };
            return Member { is_outdated, readiness, is_settled: false };
        };
        let (hash, object) = (live.claim_of(&self.seen.claimant).map(|claim| &claim.hash), live.value());
        let transitions = list_at(&object, "/status/conditions").iter().map(|it| text_at(it, "/lastTransitionTime"));
        let times =
            transitions.chain([text_at(&object, "/metadata/creationTimestamp")]).filter_map(|it| it.parse().ok());
        let unchanged_for = self.seen.now.duration_since(times.max().unwrap_or(self.seen.now));
        Member {
            is_outdated: planned
                .map_or(true, |step| matches!(step, Step::Write(it) if Some(&it.target.claim.hash) != hash)),
            readiness: target::readiness_of(child, live),
            is_settled: unchanged_for.try_into().is_ok_and(|time: Duration| time >= STARTING_TIME),
        }
    }

    async fn restore(&mut self, child: &Wanted, mut manifest: Value) -> Result<(), Halt> {
        let Some(kind) = &child.kind else { return Ok(()) };
        // The garbage collector's work on a deleted parent's children looks just like an eviction.
        self.parent.confirm().await?;
        manifest["metadata"].as_object_mut().map(|metadata| metadata.remove("uid"));
        manifest["metadata"]["resourceVersion"] = json!(MUST_NOT_EXIST);
        let kind = ApiKind { api_version: text_at(&manifest, "/apiVersion").into(), ..kind.api.clone() };
        match self.runtime.api.apply(&kind, names::FIELD_MANAGER, &manifest).await {
            Ok(written) => drop(self.wrote_child(written)),
            Err(error) if error.is_conflict() => return Err(Halt::Stale),
            Err(error) => {
                return Err(error.problem(format_args!("bringing back {}", child.id), reason::CHILD_REJECTED).into());
            }
        }
        Ok(())
    }
}

fn explain(group: &str, held: &Wanted, children: &[&Wanted], states: &[Member], changing: Option<&usize>) -> Problem {
    let rank = |member: &Member| match member.readiness {
        Readiness::Ready => None,
        Readiness::Pending(_) => Some((!member.is_outdated, false)),
        Readiness::Failed(_) => Some((!member.is_outdated, true)),
    };
    let worst = (0..states.len()).max_by_key(|place| rank(&states[*place])).unwrap_or_default();
    let (reason, place, why) = match (changing, &states[worst].readiness) {
        (Some(place), _) => (reason::WAITING, *place, "it is changing"),
        (_, Readiness::Failed(why)) => (reason::CHILD_FAILED, worst, &**why),
        (_, Readiness::Pending(why)) => (reason::WAITING, worst, &**why),
        (_, Readiness::Ready) => (reason::WAITING, worst, "it is changing"),
    };
    Problem::new(reason, format!("in the rolling group {group}, {} waits for {}: {why}", held.id, children[place].id))
}
