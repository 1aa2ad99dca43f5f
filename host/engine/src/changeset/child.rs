//! The write that one child needs, for a real pass and for a server dry run alike.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{
        ApiKind, Name, ObjectId, ObjectRef,
        claim::{Claimant, Role, Tenure},
        group_of,
        live::{Live, OwnerReference},
    },
    ownership::target::{self, Need, Target},
    reason,
    result::validate::{Action, Wanted},
};
use serde_json::Value;

use crate::{generate::Generation, observation::Observation};

/// Plans the children of one result, in order.
pub struct Planner<'a> {
    seen: &'a Observation,
    looked_up: &'a [Arc<Live>],
    tenure: Tenure,
    is_attached: bool,
    /// The children before the present one, as they now are.
    earlier: HashMap<ObjectId, Arc<Live>>,
    /// Of the objects that the parent holds, and does not merely contribute to.
    held_uids: HashSet<&'a str>,
}

pub enum Step<'a> {
    /// It is only kept, as it is.
    Keep,
    Blocked(Blocker),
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
    /// The values that have yet to be made.
    generation: Option<Generation>,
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
    pub(super) fn new(seen: &'a Observation, looked_up: &'a [Arc<Live>], tenure: Tenure, is_attached: bool) -> Self {
        let is_held = |child: &&Arc<Live>| {
            child.claim_of(&seen.claimant).is_some_and(|claim| matches!(claim.role, Role::Owner | Role::Sharer))
        };
        let held_uids = seen.children.iter().filter(is_held).map(|child| &*child.uid).collect();
        Self { seen, looked_up, tenure, is_attached, earlier: HashMap::new(), held_uids }
    }

    /// Notes how a child turned out, for those that it owns or signs.
    pub fn applied(&mut self, child: &ObjectId, live: Arc<Live>) {
        self.earlier.insert(child.clone(), live);
    }

    pub fn applied_uids(&self) -> HashSet<String> {
        self.earlier.values().map(|live| live.uid.clone()).collect()
    }

    /// `live` is the object of the child's name. `was_child` says whether an earlier pass saw an object as the parent's.
    pub fn plan<'c>(
        &self,
        child: &'c Wanted,
        live: Option<&Live>,
        was_child: impl FnOnce(&Live) -> bool,
    ) -> Result<Step<'c>, Problem> {
        let (claimant, options) = (&self.seen.claimant, &child.options);
        let claim = live.and_then(|live| live.claim_of(claimant));
        let kind = match (&child.action, &child.kind, live) {
            (Action::Keep, ..) => return Ok(Step::Keep),
            (_, None, _) => return Ok(Step::Blocked(Blocker::KindNotServed)),
            (Action::Contribute(_), _, None) => return Ok(Step::Blocked(Blocker::NothingToContributeTo)),
            (_, _, Some(live)) if live.deleting && claim.is_some() => return Ok(Step::Blocked(Blocker::BeingDeleted)),
            (_, Some(kind), _) => &kind.api,
        };
        let Some(mut target) = Target::new(child, claimant, &self.tenure, &self.owners(child)?, live) else {
            return Ok(Step::Keep);
        };
        let generation = (!options.generate.is_empty()).then(|| {
            let token_changed = claim.is_some_and(|claim| target.claim.rotates(claim));
            let issuer =
                |name: &str| self.earlier.get(&ObjectId { name: name.into(), ..child.id.clone() }).map(|it| it.value());
            Generation::plan(
                &options.generate,
                live.map(Live::value),
                issuer,
                token_changed,
                self.seen.now,
                &mut target.manifest,
            )
        });
        let renew_at = generation.as_ref().and_then(|generation| generation.renew_at);
        let builds_on_live = generation.is_some() || !options.initial_only.is_empty();
        let need = match target.need(claimant, live) {
            // The sharer that wrote last looks after the values.
            Need::Nothing if generation.is_some() && live.is_some_and(|live| target.is_overridden(live)) => {
                return Ok(Step::Unchanged { renew_at: None });
            }
            Need::Nothing | Need::Repair if generation.as_ref().is_some_and(Generation::is_due) => Need::Update,
            Need::Nothing => return Ok(Step::Unchanged { renew_at }),
            need => need,
        };
        let title = live.map_or(Title::Clear, |live| self.title(child, live, was_child(live)));
        let generation = generation.filter(Generation::is_due);
        Ok(Step::Write(Box::new(Write { kind, target, need, title, renew_at, generation, builds_on_live })))
    }

    fn title(&self, child: &Wanted, live: &Live, was_child: bool) -> Title {
        let claimant = &self.seen.claimant;
        // Some objects are served in two groups, and their claim is proven in only one.
        let is_known = was_child || self.held_uids.contains(&*live.uid);
        let Err(refusal) = target::check_takeover(child, claimant, live, is_known) else { return Title::Clear };
        let owner = live.claims.iter().find(|claim| claim.role == Role::Owner && claim.uid == claimant.uid);
        match owner.filter(|claim| claim.plugin != claimant.plugin && !self.is_attached) {
            Some(claim) => Title::Inherited { plugin: claim.plugin.clone(), refusal },
            None => Title::Refused(refusal),
        }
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

impl Write<'_> {
    /// Makes the generated values that are due, and gives the body of the apply. `live` is as it was planned for.
    pub async fn request(&mut self, live: Option<&Live>, claimant: &Claimant) -> Result<Value, Problem> {
        if let Some(generation) = self.generation.take() {
            let manifest = &mut self.target.manifest;
            generation.run(manifest).await.map_err(|problem| problem.about(ObjectId::of(manifest)))?;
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
