//! How a parent takes back the children of an earlier parent of its name. `docs/recovery.md` gives the rules.
//!
//! The objects here are as the server sent them, with `managedFields`. Each step is one write that says which version
//! of the child it is for, and follows from the child alone. So an adoption that was cut short goes on where it stopped.

mod managers;
#[cfg(test)]
mod tests;

pub use managers::{RESTORED_MANAGER, hand_over, has_restorer, is_hand_over_due};
use serde_json::{Value, json};

use crate::{
    names,
    object::{
        ObjectId,
        claim::{Claim, Claimant, Disposal, Role, seal},
        list_at,
        live::{Live, OwnerReference},
    },
};

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is this parent's already, or never was.
    Nothing,
    Take(Role),
    Refuse(String),
}

/// A write under [`RESTORED_MANAGER`].
#[derive(Debug, PartialEq)]
pub enum Step {
    Apply(Value),
    Merge(Value),
}

/// The claims in an object's annotations, proven or not.
pub fn written_claims(object: &Value) -> Vec<Claim> {
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    let parse = |(key, text): (&String, &Value)| {
        serde_json::from_str::<Claim>(text.as_str()?).ok().filter(|claim| claim.key() == *key)
    };
    annotations.filter(|(key, _)| key.starts_with(names::CLAIM_PREFIX)).filter_map(parse).collect()
}

/// What to tell a parent that is refused an object which it could adopt.
pub fn remedy(live: &Live, claimant: &Claimant) -> Option<String> {
    let is_title =
        |claim: &Claim| claimant.succeeds(claim) && claim.seal == seal(&live.id) && claim.role != Role::Contributor;
    written_claims(&live.value()).iter().any(is_title).then(|| {
        format!(
            "was made for an earlier parent of this name, or restored from a backup; take it back with {}, or delete it",
            command(&claimant.parent)
        )
    })
}

pub fn command(ObjectId { kind, namespace, name, .. }: &ObjectId) -> String {
    let place = if namespace.is_empty() { String::new() } else { format!(" -n {namespace}") };
    format!("`rehook adopt {}/{name}{place}`", kind.to_lowercase())
}

/// One object, and one parent that may have a claim on it.
pub struct Adoption<'a> {
    pub child: &'a Value,
    pub claimant: &'a Claimant,
    /// Whether the parent may have children outside its namespace.
    pub may_leave: bool,
    /// The UIDs among the child's owners that no object has.
    pub absent_owners: &'a [String],
}

impl Adoption<'_> {
    pub fn verdict(&self) -> Verdict {
        let (live, claimant) = (self.live(), self.claimant);
        let refuse = |why: &str| Verdict::Refuse(why.to_owned());
        let written = written_claims(self.child);
        let own = self.own_claims();
        let Some(claim) = own.first() else {
            let is_copy = written.iter().any(|claim| claimant.succeeds(claim));
            return if is_copy { refuse("it is a copy of a child, under another name") } else { Verdict::Nothing };
        };
        if own.len() == 1 && live.claim_of(claimant).is_some() && !managers::has_restorer(self.child) {
            return Verdict::Nothing;
        }
        if live.deleting {
            return refuse("it is being deleted");
        }
        if live.id.is_the_hosts() || !(self.may_leave || live.id.namespace == claimant.parent.namespace) {
            return refuse("it is where this parent may not reach");
        }
        if claim.role == Role::Contributor || live.claim_of(claimant).is_some() {
            return Verdict::Take(claim.role);
        }

        let excludes = |other: &&Claim| {
            let is_sharing = other.role == Role::Sharer && claim.role == Role::Sharer;
            !claimant.succeeds(other) && other.seal == claim.seal && other.role != Role::Contributor && !is_sharing
        };
        if let Some(other) = written.iter().find(excludes) {
            let holder = ObjectId::from_path(&other.parent).map_or_else(|| other.parent.clone(), |id| id.to_string());
            return Verdict::Refuse(format!("{holder} has a claim on it too"));
        }
        // Otherwise the hook may have named an owner for it.
        let has_no_other_controller = claim.bound || claim.disposal == Disposal::Retain;
        let holds = |owner: &&OwnerReference| {
            let is_old_parent = own.iter().any(|claim| claim.uid == owner.uid);
            owner.uid != claimant.uid
                && !self.absent_owners.contains(&owner.uid)
                && (is_old_parent || (owner.controller && has_no_other_controller))
        };
        match live.owners().iter().find(holds) {
            Some(owner) => Verdict::Refuse(format!("it is owned by {} {}, which exists", owner.kind, owner.name)),
            None => Verdict::Take(claim.role),
        }
    }

    /// The next write, unless the child is taken or refused.
    pub fn step(&self) -> Option<Step> {
        if !matches!(self.verdict(), Verdict::Take(_)) {
            return None;
        }
        let (live, own) = (self.live(), self.own_claims());
        if list_at(self.child, "/metadata/managedFields").is_empty() {
            // The first apply has the server give all fields a manager. Without one they would go with the host's.
            return Some(Step::Apply(live.bare_manifest()));
        }
        let mut claim = own.first()?.clone();
        claim.unconfirmed |= !self.is_signed(&claim);
        if claim.uid != self.claimant.uid {
            claim.seed_uid.get_or_insert_with(|| claim.uid.as_str().into());
            // The new parent counts its generations afresh.
            (claim.uid, claim.created_at_generation) = (self.claimant.uid.clone(), None);
        }
        let claim = self.claimant.sign(claim);
        let mut marks = json!({ "annotations": { claim.key(): claim.to_annotation() } });
        marks["labels"][names::child_label(&claim.plugin)] = json!("");
        if matches!(claim.role, Role::Owner | Role::Offering) {
            marks["labels"][names::PARENT_UID_LABEL] = json!(claim.uid);
        }
        let mut entries = managers::with_restorers_renamed(self.child);
        let owners = self.owners(&live, &claim);
        let is_marked = own == [claim.clone()] && owners == live.owners();
        // The server gives a changed field to the writer, so the marks are written first and moved afterwards.
        let mut metadata = if is_marked {
            managers::give_marks(&mut entries, &live.api_version, &claim, &marks);
            json!({})
        } else {
            for earlier in own.iter().filter(|earlier| earlier.uid != claim.uid) {
                marks["annotations"][earlier.key()] = Value::Null;
            }
            if owners != live.owners() {
                let as_it_was = |owner: &OwnerReference| {
                    let mut listed = list_at(self.child, "/metadata/ownerReferences").iter();
                    listed.find(|it| it["uid"] == owner.uid).cloned().unwrap_or_else(|| json!(owner))
                };
                marks["ownerReferences"] = owners.iter().map(as_it_was).collect();
            }
            marks
        };
        metadata["managedFields"] = json!(entries);
        metadata["resourceVersion"] = json!(live.resource_version);
        Some(Step::Merge(json!({ "metadata": metadata })))
    }

    /// The child, without those claims of the parent that the host would not count.
    fn live(&self) -> Live {
        let mut live = Live::new(self.child.clone());
        live.claims.retain(|claim| !self.claimant.succeeds(claim) || self.is_signed(claim));
        live
    }

    fn is_signed(&self, claim: &Claim) -> bool {
        self.claimant.host_key.as_ref().is_none_or(|key| claim.is_signed_with(key))
    }

    /// The claims that were written on this object for a parent of this name, the present one's first.
    fn own_claims(&self) -> Vec<Claim> {
        let (mut claims, seal) = (written_claims(self.child), seal(&ObjectId::of(self.child)));
        claims.retain(|claim| self.claimant.succeeds(claim) && claim.seal == seal);
        claims.sort_by_key(|claim| claim.uid != self.claimant.uid);
        claims
    }

    /// The host's next apply brings back the owners other than the parent.
    fn owners(&self, live: &Live, claim: &Claim) -> Vec<OwnerReference> {
        let mut owners = live.owners();
        if claim.role == Role::Contributor {
            return owners;
        }
        owners.retain(|owner| !self.absent_owners.contains(&owner.uid));
        if claim.bound && owners.iter().all(|owner| owner.uid != claim.uid) {
            owners.push(OwnerReference {
                api_version: self.claimant.api_version.clone(),
                kind: self.claimant.parent.kind.to_string(),
                name: self.claimant.parent.name.to_string(),
                uid: claim.uid.clone(),
                controller: claim.role == Role::Owner,
                block_owner_deletion: claim.role == Role::Owner,
            });
        }
        owners
    }
}
