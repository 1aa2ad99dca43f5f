//! What going back to an earlier module would not bring back, and whose doing that is. Every rule about it is here.

#[cfg(test)]
mod tests;
mod values;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fmt,
    sync::Arc,
};

use rehook_core::{
    digest::fingerprint,
    object::{
        ApiKind, Name, ObjectId, Readiness,
        claim::{Claim, Disposal, Tenure},
        fields,
        live::Live,
    },
    ownership::{
        removal::{self, Occasion},
        target::Need,
    },
    policy::description::ParentKind,
    result::validate::{Action, Valid, Wanted},
};

pub(super) use self::values::lost_stated_values;
use self::values::lost_values;
use super::{ChangeSet, Pruning, Step};
use crate::observation::Observation;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// Tells it from every other loss, that of a later namesake included. An approval is a set of these.
    pub id: String,
    child: Option<ObjectId>,
    harm: Harm,
    /// Whether it only takes away what an undone candidate added.
    is_undoing: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Harm {
    Deleted,
    Recreated,
    /// The generated value under this key is dropped or replaced.
    Value(String),
    /// It was made with the seed of this mark, which is lost. The value under the key changes, or else the child goes.
    Reseeded {
        mark: Name,
        key: Option<String>,
    },
    /// What someone else set at this path is replaced.
    Overwritten(String),
    /// It was retained, and would now go with its parent.
    Unretained,
    /// Once the parent is deleted, it would go too.
    DeletedWithParent,
    /// Something that is no child, in words.
    Other(String),
}

/// The losses of one result, and what it shows of a Secret's keys.
#[derive(Default)]
pub struct Losses {
    found: Vec<Loss>,
    /// The keys whose values the hook states itself.
    stated: HashMap<ObjectId, Vec<String>>,
}

/// What only a server dry run can tell of a result.
#[derive(Default)]
pub struct Forecast {
    /// The objects that need replacing.
    pub recreated: Vec<Arc<Live>>,
    /// The values that someone else has set, and a write would replace.
    pub overwritten: Vec<(Arc<Live>, fields::Path)>,
}

impl Loss {
    /// How many characters an id has.
    pub const ID_LENGTH: usize = 12;

    fn new(owner: &str, child: Option<&Live>, harm: Harm) -> Self {
        let (word, detail) = match &harm {
            Harm::Deleted => ("deleted", ""),
            Harm::Recreated => ("recreated", ""),
            Harm::Value(key) => ("value", &**key),
            Harm::Reseeded { mark, key } => (&**mark, key.as_deref().unwrap_or_default()),
            Harm::Overwritten(path) => ("overwritten", &**path),
            Harm::Unretained => ("unretained", ""),
            Harm::DeletedWithParent => ("deleted with parent", ""),
            Harm::Other(what) => ("other", &**what),
        };
        // One rotation of a value is not the next.
        let rotations: String =
            child.iter().flat_map(|it| &it.claims).filter_map(|it| it.rotation.as_deref()).collect();
        let mut id =
            fingerprint(format!("{owner}/{}/{word}/{detail}/{rotations}", child.map_or("", |child| &child.uid)));
        id.truncate(Self::ID_LENGTH);
        Self { id, child: child.map(|child| child.id.clone()), harm, is_undoing: false }
    }

    /// A destructive change to a CRD.
    pub fn of_crd(change: String) -> Self {
        Self::new("", None, Harm::Other(change))
    }

    /// What a candidate's webhooks would do to a stored object.
    pub fn of_stored_object(uid: &str, what: String) -> Self {
        Self::new(uid, None, Harm::Other(what))
    }

    /// That nothing could be learnt about a parent. Going on without knowing is approved as a loss is.
    pub fn of_certainty(parent_uid: &str) -> Self {
        Self::new(parent_uid, None, Harm::Other("its rehearsal".into()))
    }

    /// That of a `finalize` hook which no longer runs. It is one loss for the whole kind.
    pub fn of_finalize(finalized: Option<&ApiKind>, candidate: Option<&ParentKind>) -> Option<Self> {
        let dropped = finalized.filter(|_| !candidate.is_some_and(|kind| kind.finalize))?;
        Some(Self::new(
            &format!("{}.{}", dropped.plural, dropped.group()),
            None,
            Harm::Other("its finalize hook".into()),
        ))
    }

    /// What a parent's deletion would take under the candidate, and not under the serving module. A hook that waits is
    /// taken to end with the disposals that it states now.
    pub fn on_deletion(seen: &Observation, serving: &ChangeSet, candidate: &ChangeSet) -> Vec<Self> {
        let uid = &seen.parent.uid;
        let in_the_end = |changes: &ChangeSet| {
            let result = Valid { wait: None, ..changes.result.clone() };
            let leaving = removal::leaving(&result, &seen.claimant, &seen.children, Occasion::Finalize);
            let deleted = leaving.into_iter().flatten().filter(|it| removal::loses(it, &seen.claimant));
            let children = deleted.map(|it| Self::new(uid, Some(&it.child), Harm::DeletedWithParent));
            let destroyed = changes.destroyed();
            let outside =
                destroyed.map(|what| Self::new(uid, None, Harm::Other(format!("{what} (once it is deleted)"))));
            Losses { found: children.chain(outside).collect(), ..Losses::default() }
        };
        let skipped = serving.result.wait.as_ref().filter(|_| candidate.result.wait.is_none());
        let skipped = skipped.map(|wait| Harm::Other(format!("its finalize hook's wait for {}", wait.reason)));
        let mut more = in_the_end(candidate).beyond(&[Some(in_the_end(serving))]);
        // To prune while it waits takes a child before whatever the wait is for.
        let due: HashSet<&ObjectId> = serving.deletions(seen).map(|child| &child.id).collect();
        let early =
            candidate.deletions(seen).filter(|child| candidate.result.wait.is_some() && !due.contains(&child.id));
        more.extend(
            early.map(|child| Self::new(uid, None, Harm::Other(format!("{} (before finalize has ended)", child.id)))),
        );
        // A last action is often a backup, or the removal of something outside.
        let dropped = serving.open_actions().filter(|old| candidate.actions.iter().all(|new| new.key != old.key));
        more.extend(
            dropped.map(|it| Self::new(uid, None, Harm::Other(format!("its finalize hook's action {}", it.key)))),
        );
        skipped.map(|harm| Self::new(uid, None, harm)).into_iter().chain(more).collect()
    }

    /// Whether a pass has caused it. `now` gives a child as it is after the pass, and `is_applied` says that the pass
    /// has done all of its result.
    pub fn has_happened(
        &self,
        seen: &Observation,
        now: impl Fn(&ObjectId) -> Option<Arc<Live>>,
        is_applied: bool,
    ) -> bool {
        let Some(id) = &self.child else { return is_applied };
        let (before, now) = (seen.child(id), now(id).filter(|now| !now.deleting));
        let is_replaced = before.is_some_and(|before| now.as_ref().is_none_or(|now| now.uid != before.uid));
        let claim = |child: Option<&Arc<Live>>| child.and_then(|child| child.claim_of(&seen.claimant).cloned());
        match self.harm {
            Harm::Deleted | Harm::Recreated | Harm::DeletedWithParent => is_replaced,
            _ => is_replaced || claim(before) != claim(now.as_ref()),
        }
    }

    /// Whether the parent's randomness has changed. Every module would cause that, and no user asked for it.
    pub fn is_of_seed(&self) -> bool {
        matches!(self.harm, Harm::Reseeded { .. })
    }

    /// Whether this takes all that `other`, a loss of the same child, does.
    fn includes(&self, other: &Self) -> bool {
        match (&self.harm, &other.harm) {
            (Harm::Deleted, _) | (Harm::Recreated, Harm::Value(_) | Harm::Overwritten(_)) => true,
            (this, other) => this == other,
        }
    }
}

impl Losses {
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// For a rollback, where a child only gets its old disposal and its old manifest back.
    pub fn of_data(mut self) -> Self {
        self.found.retain(|loss| !matches!(loss.harm, Harm::Unretained | Harm::Overwritten(_)));
        self
    }

    /// For a module that has been replaced. What its successors added was not undone, so that it never knew of a child
    /// does not make the child expendable.
    pub fn in_hindsight(mut self) -> Self {
        self.found.iter_mut().for_each(|loss| loss.is_undoing = false);
        self
    }

    /// Those that a change of module is to blame for. A loss that every `earlier` module would cause too follows from
    /// the parent, so it is what the user asked for. One that cannot tell, given as `None`, excuses nothing.
    pub fn beyond(self, earlier: &[Option<Self>]) -> Vec<Loss> {
        let by_child: Vec<_> = earlier.iter().map(|losses| losses.as_ref().map(Self::by_child)).collect();
        let is_excused = |loss: &Loss| {
            let shared = by_child.iter().map(|losses| {
                losses.as_ref()?.get(&loss.child)?.iter().copied().find(|other: &&Loss| other.includes(loss))
            });
            let is_stated = |losses: &Option<Self>| losses.as_ref().is_some_and(|losses| losses.states(loss));
            shared.clone().flatten().any(|other| other.is_undoing)
                || (!earlier.is_empty() && shared.zip(earlier).all(|(other, it)| other.is_some() || is_stated(it)))
        };
        self.found.into_iter().filter(|loss| loss.is_of_seed() || (!loss.is_undoing && !is_excused(loss))).collect()
    }

    fn by_child(&self) -> HashMap<&Option<ObjectId>, Vec<&Loss>> {
        let mut by_child: HashMap<_, Vec<_>> = HashMap::new();
        self.found.iter().for_each(|loss| by_child.entry(&loss.child).or_default().push(loss));
        by_child
    }

    /// Whether the value was no generated one after all.
    fn states(&self, loss: &Loss) -> bool {
        let (Some(secret), Harm::Value(key)) = (&loss.child, &loss.harm) else { return false };
        self.stated.get(secret).is_some_and(|keys| keys.contains(key))
    }
}

impl ChangeSet {
    /// Says whose result this is. A rollback lets go of what the candidate adopted, or made to hold data.
    pub fn set_tenure(&mut self, tenure: Tenure, seen: &Observation) {
        if let Pruning::Due(removals) = &mut self.pruning {
            for removal in removals {
                let Some(claim) = removal.child.claim_of(&seen.claimant) else { continue };
                let is_precious = claim.created_at_generation.is_none() || removal.child.id.holds_data();
                if is_precious && tenure.undoes(claim).is_some_and(|mark| mark.whole) {
                    removal.disposal = Disposal::Retain;
                }
            }
        }
        self.tenure = tenure;
    }

    /// The children that are gone once it is applied, if their other sharers do the same.
    pub fn deletions<'a>(&'a self, seen: &'a Observation) -> impl Iterator<Item = &'a Arc<Live>> {
        self.removals().iter().filter(|it| removal::loses(it, &seen.claimant)).map(|it| &it.child)
    }

    /// Whether it may replace a child, or someone else's value. Only the server can tell if it will.
    pub fn needs_forecast(&self, seen: &Observation) -> bool {
        let may_overwrite = |child: &Wanted| match seen.child(&child.id) {
            Some(live) => live.has_foreign_fields(),
            None => child.options.adopt || matches!(child.action, Action::Contribute(_)),
        };
        self.children().iter().any(|child| child.options.recreate || may_overwrite(child))
    }

    /// Leaves the right to replace a child to these alone, and to finished Jobs.
    pub fn limit_recreation(&mut self, seen: &Observation, allowed: &[ObjectId]) {
        for child in &mut self.result.children {
            child.options.recreate &=
                allowed.contains(&child.id) || seen.child(&child.id).is_some_and(|it| is_spent(it));
        }
    }

    pub fn losses(&self, seen: &Observation, Forecast { recreated, overwritten }: &Forecast) -> Losses {
        let mut losses = Losses::default();
        let mut lose = |child: &Live, harm: Harm| {
            let mark = child.claim_of(&seen.claimant).and_then(|claim| Some((claim, self.tenure.undoes(claim)?)));
            let is_undoing = mark.is_some_and(|(claim, mark)| match &harm {
                Harm::Value(key) if mark.keys.contains(key) => true,
                _ => mark.whole && claim.created_at_generation.is_some(),
            });
            losses.found.push(Loss { is_undoing, ..Loss::new(&seen.parent.uid, Some(child), harm) });
        };
        let is_worth_keeping = |child: &&Arc<Live>| !child.deleting && !is_spent(child);
        self.deletions(seen).filter(is_worth_keeping).for_each(|child| lose(child, Harm::Deleted));
        recreated.iter().filter(is_worth_keeping).for_each(|child| lose(child, Harm::Recreated));
        overwritten.iter().for_each(|(object, path)| lose(object, Harm::Overwritten(path.to_string())));
        for child in self.children() {
            let (Action::Apply(manifest), Some(live)) = (&child.action, seen.child(&child.id)) else { continue };
            let Some(claim) = live.claim_of(&seen.claimant) else { continue };
            if claim.disposal == Disposal::Retain && child.disposal() == Disposal::Delete {
                lose(live, Harm::Unretained);
            }
            // A result that waits drops no value.
            let is_dropped =
                |key: &String| manifest["data"][key].is_null() && child.generated_keys().all(|it| it != key);
            let is_spared = |key: &String| self.result.wait.is_some() && claim.generated.is_some() && is_dropped(key);
            if child.id.is_secret() && !live.deleting && recreated.iter().all(|other| other.id != child.id) {
                lost_values(child, live, claim)
                    .into_iter()
                    .filter(|key| !is_spared(key))
                    .for_each(|key| lose(live, Harm::Value(key)));
                if claim.generated.is_none() {
                    let keys = manifest["data"].as_object().into_iter().flat_map(|data| data.keys().cloned());
                    losses.stated.insert(child.id.clone(), keys.collect());
                }
            }
        }
        losses.found.extend(self.losses_of_seed(seen));
        let destroyed = self.destroyed();
        losses.found.extend(destroyed.map(|what| Loss::new(&seen.parent.uid, None, Harm::Other(what))));
        losses
    }

    /// What it changes of the children that were made with a seed which is lost. Their names may be random too.
    pub fn losses_of_seed(&self, seen: &Observation) -> Vec<Loss> {
        let stale = |child: &Live| {
            child.claim_of(&seen.claimant).filter(|claim| seen.claimant.has_lost_seed_of(claim)).cloned()
        };
        let loss = |child: &Live, claim: &Claim, key| {
            let mark = claim.seed.clone().unwrap_or_default();
            Loss::new(&seen.parent.uid, Some(child), Harm::Reseeded { mark, key })
        };
        let leaving = self.removals().iter().map(|it| &it.child).filter(|child| !child.deleting && !is_spent(child));
        // A parent that still has its public seed has lost none, whatever a stray claim says.
        let leaving = leaving.filter(|_| seen.claimant.seed.mark().is_some());
        let mut losses: Vec<Loss> = leaving.filter_map(|child| Some(loss(child, &stale(child)?, None))).collect();
        for child in self.children().iter().filter(|child| child.id.is_secret()) {
            if let Some((live, claim)) = seen.child(&child.id).and_then(|live| Some((live, stale(live)?))) {
                losses.extend(lost_stated_values(child, live, &claim).map(|key| loss(live, &claim, Some(key))));
            }
        }
        losses
    }

    /// Leaves alone the Secrets whose values a lost seed would change. A parent that is being deleted cannot be held.
    pub(super) fn keep_reseeded_secrets(&mut self, seen: &Observation) {
        let losses = self.losses_of_seed(seen);
        for child in &mut self.result.children {
            if losses.iter().any(|loss| loss.child.as_ref() == Some(&child.id)) {
                child.action = Action::Keep;
            }
        }
    }

    /// The loss of a Secret's data, for a hook that has read it, may no longer see it, and would change a child. To the
    /// hook it looks empty, and nothing tells whether the change rests on that. `hidden` is that Secret.
    pub fn loss_of_sight(&self, seen: &Observation, looked_up: &[Arc<Live>], hidden: &Live) -> Option<Loss> {
        let planner = self.planner(seen, looked_up);
        let is_updated = |child: &Wanted| match planner.plan(child, seen.child(&child.id).map(|it| &**it), |_| false) {
            Ok(Step::Write(write)) => write.need == Need::Update,
            planned => planned.is_err(),
        };
        let what = format!("the data of {}, which its hook reads and may not see", hidden.id);
        self.children().iter().any(is_updated).then(|| Loss::new(&seen.parent.uid, None, Harm::Other(what)))
    }

    /// Takes out what would cause these losses, and leaves the rest. Gives whether that can be done.
    pub fn withhold(&mut self, losses: &[Loss]) -> bool {
        let is_at_risk = |id: &ObjectId| losses.iter().any(|loss| loss.child.as_ref() == Some(id));
        self.prune_only(|child| !is_at_risk(&child.id));
        for child in self.result.children.iter_mut().filter(|child| is_at_risk(&child.id)) {
            child.action = Action::Keep;
        }
        self.occasion == Occasion::Prune && losses.iter().all(|loss| loss.child.is_some())
    }
}

/// A finished Job or Pod has done its work, and holds nothing.
fn is_spent(child: &Live) -> bool {
    let has_ended = || matches!(child.value()["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
    (child.id.is("batch", "Job") && !matches!(child.readiness, Readiness::Pending(_)))
        || (child.id.is("", "Pod") && has_ended())
}

/// Names exactly these losses, in a swap from the module of the rollout `serving`. So it approves no later swap.
pub fn token<'a>(serving: u32, losses: impl IntoIterator<Item = &'a str>) -> String {
    let ids: BTreeSet<&str> = losses.into_iter().collect();
    format!("loss-{}", fingerprint(format!("{serving}/{}", String::from_iter(ids))))
}

/// Names what is lost.
impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let child = self.child.as_ref().map(ToString::to_string).unwrap_or_default();
        match &self.harm {
            Harm::Deleted => f.write_str(&child),
            Harm::Recreated => write!(f, "{child} (recreated)"),
            Harm::Value(key) => write!(f, "the generated value {key:?} of {child}"),
            Harm::Reseeded { key: Some(key), .. } => write!(f, "the value {key:?} of {child} (its seed is lost)"),
            Harm::Reseeded { key: None, .. } => write!(f, "{child} (its seed is lost)"),
            Harm::Overwritten(path) => write!(f, "the value that someone else set at {path} of {child}"),
            Harm::Unretained => write!(f, "the retention of {child}"),
            Harm::DeletedWithParent => write!(f, "{child} (once the parent is deleted)"),
            Harm::Other(what) => f.write_str(what),
        }
    }
}
