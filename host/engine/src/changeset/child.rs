//! The write that one child needs, for a real pass and for a server dry run alike.

use std::{
    borrow::Cow,
    cell::LazyCell,
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use rehook_core::{
    Problem,
    digest::fingerprint,
    names,
    object::{
        ApiKind, Name, ObjectId, ObjectRef, Readiness,
        claim::{Claimant, Role},
        group_of,
        live::{Live, OwnerReference},
    },
    ownership::{
        adoption::written_claims,
        jobs::{self, FinishedJobs},
        takeover,
        target::{self, Need, Target},
    },
    reason,
    result::validate::{Action, Wanted},
};
use serde_json::Value;

use super::{ChangeSet, loss::lost_stated_values};
use crate::{
    generate::{Composition, Generation},
    observation::Observation,
};

/// Plans the children of one result, in order.
pub struct Planner<'a> {
    seen: &'a Observation,
    looked_up: &'a [Arc<Live>],
    changes: &'a ChangeSet,
    /// As the parent has them on record.
    finished_jobs: OnceLock<FinishedJobs>,
    /// What a child that is being made again was, so that its generated values pass to the new one.
    replaced: Mutex<HashMap<ObjectId, Arc<Live>>>,
    /// The children before the present one, as they now are.
    earlier: HashMap<ObjectId, Arc<Live>>,
    /// Of the objects that the parent holds, and does not merely contribute to.
    held_uids: HashSet<&'a str>,
}

pub enum Step<'a> {
    /// It is only kept, as it is.
    Keep,
    Blocked(Blocker),
    /// A Job that has run, and that its TTL has removed.
    Finished(Readiness),
    /// It is as it should be, until its certificate falls due.
    Unchanged {
        renew_at: Option<Timestamp>,
    },
    Write(Box<Write<'a>>),
}

/// Why a child cannot be written yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocker {
    KindNotServed,
    NothingToContributeTo,
    BeingDeleted,
}

pub struct Write<'a> {
    pub kind: &'a ApiKind,
    pub target: Target,
    /// Never [`Need::Nothing`].
    pub need: Need,
    pub title: Title,
    pub renew_at: Option<Timestamp>,
    /// The keys of a Secret that held generated values, and that get new ones though nobody asked.
    pub lost_keys: Vec<String>,
    /// The values that have yet to be made.
    generation: Option<Generation>,
    /// The keys that are built from those.
    composition: Option<Composition>,
    /// Whether the manifest holds values that were taken from the live object.
    builds_on_live: bool,
}

/// Whether the parent may write the object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Title {
    Clear,
    /// It is this very parent's child under another Plugin. It passes to this one if that Plugin served the parent
    /// before, and is refused if that one is only attached to the parent.
    Inherited {
        plugin: Name,
        refusal: Problem,
    },
    Refused(Problem),
}

impl<'a> Planner<'a> {
    pub(super) fn new(changes: &'a ChangeSet, seen: &'a Observation, looked_up: &'a [Arc<Live>]) -> Self {
        let is_held = |child: &&Arc<Live>| {
            child.claim_of(&seen.claimant).is_some_and(|claim| matches!(claim.role, Role::Owner | Role::Sharer))
        };
        let held_uids = seen.children.iter().filter(is_held).map(|child| &*child.uid).collect();
        let (finished_jobs, replaced, earlier) = Default::default();
        Self { seen, looked_up, changes, finished_jobs, replaced, earlier, held_uids }
    }

    /// Notes that a child has been deleted only to be made again.
    pub fn replaces(&self, old: Arc<Live>) {
        self.replaced.lock().insert(old.id.clone(), old);
    }

    pub fn finished_jobs_annotation(&self) -> String {
        names::finished_jobs_annotation(self.changes.is_attached.then_some(&self.seen.claimant.plugin))
    }

    pub fn finished_jobs(&self) -> &FinishedJobs {
        let recorded = || self.seen.parent.annotation(&self.finished_jobs_annotation()).unwrap_or_default();
        self.finished_jobs.get_or_init(|| FinishedJobs::parse(&recorded()))
    }

    pub fn applied_child(&self, id: &ObjectId) -> Option<&Arc<Live>> {
        self.earlier.get(id)
    }

    /// The children so far, as they now are.
    pub fn applied_children(&self) -> impl Iterator<Item = &Arc<Live>> {
        self.earlier.values()
    }

    /// Notes how a child turned out, for those that it owns or signs.
    pub fn applied(&mut self, child: &ObjectId, live: Arc<Live>) {
        self.earlier.insert(child.clone(), live);
    }

    /// `live` is the object of the child's name. `was_child` says whether an earlier pass saw an object as the parent's.
    pub fn plan<'c>(
        &self,
        child: &'c Wanted,
        live: Option<&Live>,
        was_child: impl FnOnce(&Live) -> bool,
    ) -> Result<Step<'c>, Problem> {
        let (claimant, options) = (&self.seen.claimant, &child.options);
        if let Some(problem) = &options.unfilled {
            return Err(problem.clone().about(&child.id));
        }
        let (claim, was_child) = (live.and_then(|live| live.claim_of(claimant)), live.is_some_and(was_child));
        let mut stated = Cow::Borrowed(child);
        if let Some(run) = jobs::run_of(&claimant.parent, child) {
            let outcome = self.finished_jobs().0.get(&run);
            let verdict = outcome.and_then(|it| it.readiness(self.seen.now, &self.finished_jobs_annotation()));
            match (live.filter(|live| !live.deleting), verdict) {
                (None, Some(verdict)) => return Ok(Step::Finished(verdict)),
                (Some(live), _) if jobs::has_ttl(live) => {}
                (Some(live), _) if outcome.is_some() && !matches!(live.readiness, Readiness::Pending(_)) => {}
                _ if !jobs::wants_ttl(child) => {}
                _ => stated = Cow::Owned(jobs::without_ttl(child)),
            }
        }
        let kind = match (&child.action, &child.kind, live) {
            (Action::Keep, ..) => return Ok(Step::Keep),
            (_, None, _) => return Ok(Step::Blocked(Blocker::KindNotServed)),
            (Action::Contribute(_), _, None) => return Ok(Step::Blocked(Blocker::NothingToContributeTo)),
            (_, _, Some(live)) if live.deleting && claim.is_some() => return Ok(Step::Blocked(Blocker::BeingDeleted)),
            (_, Some(kind), _) => &kind.api,
        };
        let Some(mut target) = Target::new(&stated, claimant, &self.changes.tenure, &self.owners(child)?, live) else {
            return Ok(Step::Keep);
        };
        target.anchor(self.seen.anchor.as_deref().filter(|_| self.changes.has_finalize), live);
        let replaced = self.replaced.lock().get(&child.id).cloned();
        let store = live.or(replaced.as_deref()).filter(|_| child.id.is_secret());
        let old_claim = store.and_then(|store| store.claim_of(claimant));
        // A token that is left out for a while, and comes back, is no new one.
        target.claim.rotation = target.claim.rotation.take().or_else(|| old_claim?.rotation.clone());
        let has_carried = store
            .is_some_and(|store| keep_values(&mut target, store, claimant) | self.carry_values(&mut target, store));
        let earlier =
            |name: &str| self.earlier.get(&ObjectId { name: name.into(), ..child.id.clone() }).map(|it| it.value());
        let generation = (!options.generate.is_empty()).then(|| {
            let token_changed = old_claim.is_some_and(|claim| target.claim.rotates(claim));
            Generation::plan(
                &options.generate,
                store.map(Live::value),
                earlier,
                token_changed,
                self.seen.now,
                &mut target.manifest,
            )
        });
        let (mut composition, is_due) =
            (Composition::of(child, earlier), generation.as_ref().is_some_and(Generation::is_due));
        composition.take_if(|_| !is_due).map(|it| it.fill(&mut target.manifest)).transpose()?;
        let is_stale =
            |(key, _): &(String, _)| live.is_some_and(|it| it.value()["data"][key] != target.manifest["data"][key]);
        let renew_at = generation.as_ref().and_then(|generation| generation.renew_at);
        let mut lost_keys = generation.as_ref().map(Generation::missing_keys).unwrap_or_default();
        lost_keys.retain(|key| match old_claim {
            Some(claim) => claim.generated.as_ref().is_none_or(|keys| keys.contains(key)),
            None => store.is_none() || was_child,
        });
        let builds_on_live = has_carried || generation.is_some() || !options.initial_only.is_empty();
        let need = match target.need(claimant, live) {
            // The sharer that wrote last looks after the values.
            Need::Nothing if generation.is_some() && live.is_some_and(|live| target.is_overridden(live)) => {
                return Ok(Step::Unchanged { renew_at: None });
            }
            Need::Nothing | Need::Repair if is_due => Need::Update,
            Need::Nothing if options.compose.iter().any(is_stale) => Need::Update,
            Need::Nothing => return Ok(Step::Unchanged { renew_at }),
            need => need,
        };
        let title = live.map_or(Title::Clear, |live| match self.title(child, live, was_child) {
            refused @ Title::Refused(_) => refused,
            title => self.check_seed(child, live).map_or_else(Title::Refused, |()| title),
        });
        let generation = generation.filter(Generation::is_due);
        Ok(Step::Write(Box::new(Write {
            kind,
            target,
            need,
            title,
            renew_at,
            lost_keys,
            generation,
            composition,
            builds_on_live,
        })))
    }

    /// Restates the generated values that the result leaves out, but that another sharer wants, or that a result which
    /// waits may want yet. Gives whether there are any.
    fn carry_values(&self, target: &mut Target, secret: &Live) -> bool {
        let (claimant, is_waiting) = (&self.seen.claimant, self.changes.result.wait.is_some());
        let Some(own_keys) = &mut target.claim.generated else { return false };
        let (stored, mut has_carried) = (LazyCell::new(|| secret.value()), false);
        for claim in &secret.claims {
            let is_own = secret.claim_of(claimant) == Some(claim);
            let is_wanted = if is_own { is_waiting } else { claim.role == Role::Sharer && !claim.is_severed(secret) };
            for key in claim.generated.iter().flatten().filter(|_| is_wanted) {
                if !own_keys.contains(key) && target.manifest["data"][key].is_null() && stored["data"][key].is_string()
                {
                    target.manifest["data"][key] = stored["data"][key].clone();
                    own_keys.extend(is_own.then(|| key.clone()));
                    has_carried = true;
                }
            }
        }
        target.restate_claim(claimant);
        has_carried
    }

    fn title(&self, child: &Wanted, live: &Live, was_child: bool) -> Title {
        let claimant = &self.seen.claimant;
        // Some objects are served in two groups, and their claim is proven in only one.
        let is_known = was_child || self.held_uids.contains(&*live.uid);
        // What an attached parent controls is the work of its own controller.
        let is_controlled = || live.owners().iter().any(|owner| owner.controller && owner.uid == claimant.uid);
        let is_known = is_known || (!self.changes.is_attached && is_controlled());
        let Err(refusal) = target::check_takeover(child, claimant, live, is_known) else { return Title::Clear };
        let owner = live.claims.iter().find(|claim| claim.role == Role::Owner && claim.uid == claimant.uid);
        match owner.filter(|claim| claim.plugin != claimant.plugin && !self.changes.is_attached) {
            Some(claim) => Title::Inherited { plugin: claim.plugin.clone(), refusal },
            None => Title::Refused(refusal),
        }
    }

    /// For a Secret that the parent takes back: from its former Plugin, with a claim that the migration never saw, or by
    /// an adoption since the pass began. Such a claim had no say in the seed.
    fn check_seed(&self, child: &Wanted, live: &Live) -> Result<(), Problem> {
        let claimant = &self.seen.claimant;
        let own = live.claim_of(claimant);
        let had_no_say =
            own.is_none_or(|claim| claim.unconfirmed && claim.seed.is_none()) || self.seen.child(&child.id).is_none();
        let is_taken_back = child.id.is_secret() && claimant.host_key.is_some() && had_no_say;
        let earlier = if is_taken_back && !self.seen.may_reseed() { written_claims(&live.value()) } else { Vec::new() };
        let mut stale = earlier.iter().filter(|it| it.uid == claimant.uid && it.seed.as_ref() != claimant.seed.mark());
        let Some((claim, key)) = stale.find_map(|claim| Some((claim, lost_stated_values(child, live, claim).next()?)))
        else {
            return Ok(());
        };
        let or_keep = if own.is_none() && claimant.succeeds(claim) { ", or keep it with `rehook adopt`" } else { "" };
        let message = format!(
            "the value {key:?} of {} would change with the parent's seed; to allow that, annotate the parent with \
             {}=true{or_keep}",
            child.id,
            names::RESEED_ANNOTATION,
        );
        Err(Problem::new(reason::NEEDS_APPROVAL, message))
    }

    /// The child's owners other than the parent.
    fn owners(&self, child: &Wanted) -> Result<Vec<OwnerReference>, Problem> {
        let controller = child.options.owned_by.iter().map(|by| (by, true));
        let mut owners: Vec<OwnerReference> = Vec::new();
        for (target, is_controller) in controller.chain(child.options.also_owned_by.iter().map(|by| (by, false))) {
            let owner = self.owner(&child.id, target, is_controller)?;
            if owners.iter().all(|known| known.uid != owner.uid) {
                owners.push(owner);
            }
        }
        Ok(owners)
    }

    /// Only the host writes owner references, and only to objects that it has seen, where they are legal.
    fn owner(&self, child: &ObjectId, target: &ObjectRef, controller: bool) -> Result<OwnerReference, Problem> {
        let parent = &self.seen.parent;
        let earlier = target.candidates(&parent.id.namespace).iter().find_map(|id| self.earlier.get(id));
        let found = earlier
            .or_else(|| self.looked_up.iter().find(|live| target.names(&live.id, &parent.id.namespace)))
            .map(|live| (live.as_owner(controller), &live.id.namespace));
        let found = found.or_else(|| {
            let is_target = |owner: &&OwnerReference| {
                owner.name == target.name
                    && owner.kind == target.kind
                    && group_of(&owner.api_version) == group_of(&target.api_version)
            };
            let owner = parent.owners().iter().find(is_target)?.clone();
            Some((OwnerReference { controller, block_owner_deletion: false, ..owner }, &parent.id.namespace))
        });
        let why = match found {
            Some((owner, namespace)) if namespace.is_empty() || *namespace == child.namespace => return Ok(owner),
            Some(_) => "is in another namespace, where it cannot own this child",
            None => "is not an owner of the parent, an earlier child that exists, or an object that was looked up",
        };
        Err(Problem::new(reason::INVALID_RESULT, format!("{child}: its owner {} {} {why}", target.kind, target.name)))
    }
}

/// Restates the values that a takeover has kept, in place of the hook's. Gives whether there are any.
fn keep_values(target: &mut Target, secret: &Live, claimant: &Claimant) -> bool {
    if secret.annotation(names::KEEP_VALUES_ANNOTATION).is_none() {
        return false;
    }
    let stored = secret.value();
    let kept: Vec<&str> =
        takeover::kept_keys(&stored).filter(|key| target.manifest["data"][*key].is_string()).collect();
    kept.iter().for_each(|key| target.manifest["data"][*key] = stored["data"][*key].clone());
    // So that a key which leaves the list gets the hook's value.
    target.claim.hash = fingerprint(format!("{}{}", target.claim.hash, kept.join(","))).into();
    target.restate_claim(claimant);
    true
}

impl Write<'_> {
    /// Makes the generated values that are due, and gives the body of the apply. `live` is as it was planned for.
    pub async fn request(&mut self, live: Option<&Live>, claimant: &Claimant) -> Result<Value, Problem> {
        if let Some(generation) = self.generation.take() {
            let manifest = &mut self.target.manifest;
            generation.run(manifest).await.map_err(|problem| problem.about(ObjectId::of(manifest)))?;
            self.composition.take().map(|it| it.fill(manifest)).transpose()?;
        }
        Ok(self.target.request(live, claimant, self.builds_on_live))
    }
}

impl Blocker {
    /// What the parent reports.
    pub fn problem(self, Wanted { id, api_version, .. }: &Wanted) -> Problem {
        let message = match self {
            Self::KindNotServed => format!("{id} waits for the server to serve {} in {api_version}", id.kind),
            Self::NothingToContributeTo => format!("{id} does not exist, so nothing can be contributed to it"),
            Self::BeingDeleted => format!("{id} is being deleted, and is made again once it has gone"),
        };
        Problem::new(reason::WAITING, message)
    }

    /// Why a rehearsal cannot try the child.
    pub fn excuse(self) -> &'static str {
        match self {
            Self::KindNotServed => "its kind is not served yet",
            Self::NothingToContributeTo => "it does not exist yet",
            Self::BeingDeleted => "it is being deleted",
        }
    }
}
