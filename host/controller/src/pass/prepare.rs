//! Works out the write that one child needs, for a real pass and for a rehearsal alike.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{
        ObjectId, ObjectRef,
        claim::Role,
        group_of,
        live::{Live, OwnerReference},
    },
    ownership::target::{Need, Target},
    reason,
    result::validate::Wanted,
};
use serde_json::Value;

use super::{evaluate::Observation, generate};

/// The objects that a child may refer to.
pub struct Surroundings<'a> {
    pub seen: &'a Observation,
    pub looked_up: &'a [Arc<Live>],
    /// The children before it in the result, as they now are.
    pub earlier: HashMap<ObjectId, Arc<Live>>,
    /// Of the objects that the parent holds, and does not merely contribute to.
    pub observed_uids: HashSet<&'a str>,
}

pub struct Prepared {
    pub target: Target,
    pub need: Need,
    /// When a generated certificate falls due.
    pub renew_at: Option<Timestamp>,
    pub request: Option<Value>,
}

impl<'a> Surroundings<'a> {
    pub fn new(seen: &'a Observation, looked_up: &'a [Arc<Live>]) -> Self {
        let is_held = |child: &&Arc<Live>| {
            child.claim_of(&seen.claimant).is_some_and(|claim| matches!(claim.role, Role::Owner | Role::Sharer))
        };
        let observed_uids = seen.children.iter().filter(is_held).map(|child| &*child.uid).collect();
        Self { seen, looked_up, earlier: HashMap::new(), observed_uids }
    }

    /// Gives nothing for a child that is only kept.
    pub async fn prepare(&self, child: &Wanted, live: Option<&Arc<Live>>) -> Result<Option<Prepared>, Problem> {
        let (claimant, options) = (&self.seen.claimant, &child.options);
        let mut owners = Vec::new();
        for (target, controller) in
            options.owned_by.iter().map(|by| (by, true)).chain(options.also_owned_by.iter().map(|by| (by, false)))
        {
            let owner = self.owner(&child.id, target, controller)?;
            if owners.iter().all(|known: &OwnerReference| known.uid != owner.uid) {
                owners.push(owner);
            }
        }
        let current = live.map(|live| &**live);
        let Some(mut target) = Target::new(child, claimant, &owners, current) else { return Ok(None) };

        let generates = !options.generate.is_empty();
        let mut filled = generate::Filled::default();
        if generates {
            let token_changed = current
                .and_then(|live| live.claim_of(claimant))
                .is_some_and(|claim| target.claim.rotation.is_some() && claim.rotation != target.claim.rotation);
            let issuer =
                |name: &str| self.earlier.get(&ObjectId { name: name.into(), ..child.id.clone() }).map(|it| it.value());
            let job =
                generate::Job::new(&options.generate, current.map(Live::value), issuer, token_changed, self.seen.now);
            filled = job.run(&mut target.manifest).await.map_err(|problem| problem.about(&child.id))?;
        }
        let need = match target.need(claimant, current) {
            Need::Nothing if generates && current.is_some_and(|live| target.is_overridden(live)) => {
                filled.renew_at = None;
                Need::Nothing
            }
            Need::Nothing | Need::Repair if filled.is_new => Need::Update,
            need => need,
        };
        let request = (need != Need::Nothing)
            .then(|| target.request(current, claimant, generates || !options.initial_only.is_empty()));
        Ok(Some(Prepared { target, need, renew_at: filled.renew_at, request }))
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
