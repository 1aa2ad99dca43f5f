//! Decides what becomes of the children that a parent no longer wants.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Problem, names,
    object::{
        ObjectId,
        claim::{Claim, Claimant, Disposal, Role},
        is_custom_group,
        live::{Live, OwnerReference, Part},
    },
    ownership::target::other_sharers,
    result::validate::{Valid, invalid},
};

/// Why children are leaving.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// A complete result left them out.
    Prune,
    /// The parent is being deleted.
    Finalize,
    /// The parent is being deleted, and its children are to stay.
    Orphan,
}

#[derive(Clone, Debug)]
pub struct Removal {
    pub child: Arc<Live>,
    pub stage: u32,
    /// What the hook, or else the claim, asks for.
    pub disposal: Disposal,
}

impl Removal {
    /// Children with the same turn go together, and each turn waits for the one before.
    pub fn turn(&self) -> impl Ord + use<> {
        (Reverse(self.stage), !awaits_operator(&self.child))
    }
}

/// Whether it can only go while its operator runs, which may be a sibling.
pub fn awaits_operator(child: &Live) -> bool {
    is_custom_group(&child.id.group) && !child.finalizers.is_empty()
}

/// The other parent that waits to adopt a child, as an [`ObjectId::path`].
pub fn awaited_by(child: &Live) -> Option<String> {
    child.field_set(names::ADOPTER_MANAGER, Part::Main)?;
    let adopter = child.annotation(names::AWAITED_BY_ANNOTATION)?;
    child.claims.iter().all(|claim| claim.parent != adopter).then_some(adopter)
}

/// Whether the parent is being deleted with `--cascade=orphan`.
pub fn is_orphaning(parent: &Live) -> bool {
    parent.deleting && parent.finalizers.iter().any(|name| name == "orphan")
}

/// The children that are to go, in turn.
pub fn leaving(
    result: &Valid,
    claimant: &Claimant,
    children: &[Arc<Live>],
    occasion: Occasion,
) -> Result<Vec<Removal>, Problem> {
    let namespace = &claimant.parent.namespace;
    let offered: Vec<ObjectId> = result.offers.iter().flat_map(|offer| offer.candidates(namespace)).collect();
    let mut named = result.ids();
    named.extend(&offered);
    let disposals: HashMap<ObjectId, Disposal> =
        result.disposals.iter().flat_map(|(target, how)| target.candidates(namespace).map(|id| (id, *how))).collect();

    let mut removals = Vec::new();
    for child in children {
        let Some(claim) = child.claim_of(claimant) else { continue };
        let asked = disposals.get(&child.id).copied();
        if occasion == Occasion::Prune || result.wait.is_some() {
            if named.contains(&child.id) {
                continue;
            } else if asked.is_none() {
                check_is_meant(result, child)?;
            }
        }
        if occasion == Occasion::Finalize && claim.unconfirmed && is_left_to_the_collector(child, claim) {
            continue;
        }
        let disposal = match (occasion, asked) {
            (Occasion::Orphan, _) => Disposal::Retain,
            _ if claim.unconfirmed || awaited_by(child).is_some() => Disposal::Retain,
            (_, Some(asked)) => asked,
            (Occasion::Finalize, None) => by_claim_alone(child, claim),
            (Occasion::Prune, None) => claim.disposal,
        };
        removals.push(Removal { child: child.clone(), stage: claim.stage, disposal });
    }
    removals.sort_by_key(Removal::turn);
    Ok(removals)
}

/// The Pods that a result asks to delete, and that are not among the parent's children.
pub fn foreign_pods(result: &Valid, namespace: &str, children: &[Arc<Live>]) -> Vec<ObjectId> {
    let deleted = result.disposals.iter().filter(|(_, how)| *how == Disposal::Delete);
    let pods = deleted.map(|(target, _)| target.resolve(true, namespace)).filter(|id| id.is("", "Pod"));
    pods.filter(|id| children.binary_search_by(|child| child.id.cmp(id)).is_err()).collect()
}

pub fn not_a_child(pod: &ObjectId) -> Problem {
    invalid(format!("{pod} is no child, so `dispose` cannot delete it; return the action `evict` instead"))
}

/// Whether the child goes with its parent by its owner reference alone.
fn is_left_to_the_collector(child: &Live, claim: &Claim) -> bool {
    child.is_owned_by(&claim.uid) && !child.owners().iter().any(OwnerReference::is_anchor)
}

/// What becomes of a child of a deleted parent, if no hook says. The garbage collector removes the reference to an owner
/// that went first.
fn by_claim_alone(child: &Live, claim: &Claim) -> Disposal {
    let is_another = |owner: &OwnerReference| owner.uid != claim.uid && !owner.is_anchor();
    if claim.co_owned && child.owners().iter().any(is_another) { Disposal::Retain } else { claim.disposal }
}

/// The apply that records what `finalize` has decided for a child, unless its claim says that already.
pub fn redispose(Removal { child, disposal, .. }: &Removal, claimant: &Claimant) -> Option<Value> {
    let claim = child.claim_of(claimant).filter(|claim| claim.role != Role::Contributor && !child.deleting)?;
    (!claim.unconfirmed && by_claim_alone(child, claim) != *disposal).then(|| {
        let (mut manifest, claim) =
            (restated(child, claim), claimant.sign(Claim { disposal: *disposal, co_owned: false, ..claim.clone() }));
        manifest["metadata"]["annotations"][claim.key()] = json!(claim.to_annotation());
        manifest
    })
}

/// A result that names nothing at all is more often a bug than a wish to remove everything.
fn check_is_meant(result: &Valid, child: &Live) -> Result<(), Problem> {
    if result.children.is_empty() && result.offers.is_empty() && !result.allow_empty && !child.deleting {
        return Err(invalid(format!(
            "the hook returned no children, which would remove {}; if that is meant, call `allow-empty`",
            child.id
        )));
    }
    Ok(())
}

/// Whether the child itself is deleted, and not merely this parent's claim on it.
pub fn deletes(child: &Live, claimant: &Claimant, disposal: Disposal) -> bool {
    let Some(claim) = child.claim_of(claimant) else { return false };
    let controlled_by_other =
        claim.bound && child.owners().iter().any(|owner| owner.controller && owner.uid != claim.uid);
    disposal == Disposal::Delete
        && !claim.unconfirmed
        && claim.role != Role::Contributor
        && !claimant.has_lost(claim, child)
        && !controlled_by_other
        && other_sharers(child, claimant).next().is_none()
}

/// Whether the child would be gone if all its sharers did the same.
pub fn loses(removal: &Removal, claimant: &Claimant) -> bool {
    removal.disposal == Disposal::Delete
        && removal.child.claim_of(claimant).is_some_and(|claim| claim.role != Role::Contributor)
}

/// The apply that takes a claim off a child, and leaves everything else as it is.
pub fn release(child: &Live, claim: &Claim) -> Value {
    let mut manifest = restated(child, claim);
    let remaining: Vec<&Claim> =
        child.claims.iter().filter(|other| *other != claim && other.manager() == claim.manager()).collect();
    let metadata = &mut manifest["metadata"];
    let mut remove =
        |field: &str, key: &str| metadata.get_mut(field).and_then(Value::as_object_mut).map(|map| map.remove(key));
    remove("annotations", &claim.key());
    remove("labels", names::PARENT_UID_LABEL);
    if !remaining.iter().any(|other| other.plugin == claim.plugin) {
        remove("labels", &names::child_label(&claim.plugin));
    }
    if remaining.is_empty() && claim.role != Role::Contributor {
        remove("annotations", names::SHARED_ANNOTATION);
        metadata["annotations"][names::RELEASED_BY_ANNOTATION] = json!(claim.parent);
    }
    if let Some(owners) = metadata.get_mut("ownerReferences").and_then(Value::as_array_mut) {
        // Another child that controls it would still take it along.
        let is_for_claims =
            |owner: &Value| OwnerReference::deserialize(owner).is_ok_and(|it| it.controller || it.is_anchor());
        owners.retain(|owner| owner["uid"] != claim.uid && !(remaining.is_empty() && is_for_claims(owner)));
    }
    manifest
}

/// The apply that gives up control of a child. Nothing is needed unless the parent is its sole owner.
pub fn offer(child: &Live, claimant: &Claimant) -> Option<Value> {
    let claim = child.claim_of(claimant).filter(|claim| claim.role == Role::Owner && !child.deleting)?;
    let mut manifest = restated(child, claim);
    let metadata = &mut manifest["metadata"];
    metadata["annotations"][claim.key()] =
        json!(claimant.sign(Claim { role: Role::Offering, ..claim.clone() }).to_annotation());
    let owners = metadata.get_mut("ownerReferences").and_then(Value::as_array_mut);
    for owner in owners.into_iter().flatten().filter(|owner| owner["uid"] == claim.uid) {
        owner["controller"] = json!(false);
    }
    Some(manifest)
}

pub(super) fn restated(child: &Live, claim: &Claim) -> Value {
    let mut manifest = child.applied_by(&claim.manager(), Part::Main);
    manifest["metadata"]["resourceVersion"] = json!(child.resource_version);
    manifest
}
