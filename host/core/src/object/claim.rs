//! How a child records who it belongs to.
//!
//! A claim is an annotation. It counts only while the host's field manager owns it, it names the object that it is on,
//! and the host has signed it. So a copy of a child's metadata is no child, and the children are their own inventory.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    digest::fingerprint,
    key::HostKey,
    names,
    object::{
        Name, ObjectId,
        live::{Live, OwnerReference},
        seed::Seed,
    },
};

pub const FOREGROUND_FINALIZER: &str = "foregroundDeletion";

/// A parent, acting through a plugin.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub plugin: String,
    pub parent: ObjectId,
    pub api_version: String,
    pub uid: String,
    pub generation: u64,
    /// The annotation that holds its claims.
    pub key: String,
    /// Whether it is being deleted in the foreground, which takes its reference off each child that has an anchor.
    pub is_cascading: bool,
    /// Absent offline, and for a command whose user may not read it.
    pub host_key: Option<Arc<HostKey>>,
    pub seed: Seed,
}

impl Claimant {
    pub fn new(plugin: &str, parent: &Live) -> Self {
        Self {
            plugin: plugin.to_owned(),
            parent: parent.id.clone(),
            api_version: parent.api_version.to_string(),
            uid: parent.uid.clone(),
            generation: parent.generation,
            key: claim_key(plugin, &parent.uid),
            host_key: None,
            seed: Seed::public(&parent.uid),
            is_cascading: parent.deleting
                && (parent.finalizers.iter().any(|name| name == FOREGROUND_FINALIZER)
                    || parent.annotation(names::FOREGROUND_ANNOTATION).is_some_and(|uid| uid == parent.uid)),
        }
    }

    /// Whether an owner reference from `child` to the parent is legal.
    pub fn may_own(&self, child: &ObjectId) -> bool {
        self.parent.namespace.is_empty() || self.parent.namespace == child.namespace
    }

    /// Whether its own claim on a child has lapsed. See [`Claim::is_severed`].
    pub fn has_lost(&self, claim: &Claim, child: &Live) -> bool {
        claim.is_severed(child) && !(self.is_cascading && child.owners().iter().any(OwnerReference::is_anchor))
    }

    /// Whether the child was made with a seed that the parent no longer has. To leave a public seed is no such loss.
    pub fn has_lost_seed_of(&self, claim: &Claim) -> bool {
        let is_other = claim.seed.is_some() && claim.seed.as_ref() != self.seed.mark();
        self.host_key.is_some() && (is_other || claim.seed_origin() != self.seed.origin)
    }

    pub fn sign(&self, claim: Claim) -> Claim {
        claim.signed(self.host_key.as_deref())
    }

    /// Whether `claim` was made for an earlier parent of the same name.
    pub fn succeeds(&self, claim: &Claim) -> bool {
        claim.plugin == self.plugin && claim.parent == self.parent.path()
    }
}

fn claim_key(plugin: &str, parent_uid: &str) -> String {
    format!("{}{}", names::CLAIM_PREFIX, fingerprint(format!("{plugin}/{parent_uid}")))
}

/// Grows only by optional fields, and never by a new role or disposal: a claim that a host cannot read counts as none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    pub plugin: Name,
    /// See [`ObjectId::path`]. It outlives a restore from backup, which changes the UID.
    pub parent: String,
    pub uid: String,
    /// See [`seal`].
    pub seal: Name,
    /// Of the manifest that was applied.
    pub hash: Name,
    pub role: Role,
    pub disposal: Disposal,
    pub stage: u32,
    /// Whether the child was given an owner reference to the parent.
    pub bound: bool,
    /// Whether it was given other plain owners, which keep it after the parent is deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub co_owned: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_at_generation: Option<u64>,
    /// A hash of the token that the child's generated values answer to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotation: Option<String>,
    /// The pool in which the child holds a slot while it is unfinished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    /// For a Secret, the keys whose values the host generates. A claim of release 0.1.0 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canary: Option<Box<CanaryMark>>,
    /// See [`Seed::mark`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<Name>,
    /// [`Seed::origin`], unless that is `uid`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed_uid: Option<Box<str>>,
    /// Whether it was found with no valid signature, and the hook has not applied the child since. It deletes nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unconfirmed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Name>,
}

/// What a candidate added in its canary, so that a rollback can tell that from what was there before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CanaryMark {
    /// See [`Tenure::plugin`].
    pub plugin: Name,
    pub rollout: u32,
    /// Whether it made or adopted the child itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
    /// The keys whose values it generated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
}

/// Where a module stands among its Plugin's rollouts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tenure {
    /// A hash of the Plugin's UID, since a Plugin that is installed again counts its rollouts from 1.
    pub plugin: Name,
    pub rollout: u32,
    pub is_candidate: bool,
}

impl Tenure {
    /// What a later module added to a child. That one was undone, or this one would not be running.
    pub fn undoes<'a>(&self, claim: &'a Claim) -> Option<&'a CanaryMark> {
        claim.canary.as_deref().filter(|mark| mark.plugin == self.plugin && mark.rollout > self.rollout)
    }

    /// The mark for the claim `new`, which replaces `old`.
    pub(crate) fn mark(&self, old: Option<&Claim>, new: &Claim, live: Option<&Live>) -> Option<Box<CanaryMark>> {
        let kept = old.filter(|old| self.undoes(old).is_none()).and_then(|old| old.canary.clone());
        if !self.is_candidate {
            return kept;
        }
        let is_rotated = old.is_some_and(|old| new.rotates(old));
        let is_made = |key: &&String| is_rotated || live.is_some_and(|live| live.value()["data"][*key].is_null());
        let keys: Vec<String> = new.generated.iter().flatten().filter(is_made).cloned().collect();
        if old.is_some() && keys.is_empty() {
            return kept;
        }
        let fresh =
            CanaryMark { plugin: self.plugin.clone(), rollout: self.rollout, whole: old.is_none(), keys: vec![] };
        let is_own = |mark: &CanaryMark| mark.plugin == self.plugin && mark.rollout == self.rollout;
        let mut mark = kept.filter(|mark| is_own(mark)).unwrap_or_else(|| fresh.into());
        mark.keys.extend(keys);
        mark.keys.sort();
        mark.keys.dedup();
        Some(mark)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    Owner,
    Sharer,
    Contributor,
    /// An owner that lets another parent take over.
    Offering,
}

/// Ties a claim to the object that it was written on.
pub fn seal(child: &ObjectId) -> Name {
    fingerprint(child.path()).into()
}

impl Claim {
    /// That of a sole owner with no options, before anything was applied.
    pub fn of_owner(claimant: &Claimant, child: &ObjectId) -> Self {
        Self {
            plugin: claimant.plugin.as_str().into(),
            parent: claimant.parent.path(),
            uid: claimant.uid.clone(),
            seal: seal(child),
            hash: Name::default(),
            role: Role::Owner,
            disposal: Disposal::default_for(child),
            stage: 0,
            bound: false,
            co_owned: false,
            created_at_generation: None,
            rotation: None,
            pool: None,
            generated: None,
            canary: None,
            seed: None,
            seed_uid: None,
            unconfirmed: false,
            signature: None,
        }
    }

    /// Whether writing this over `old` has the generated values made again.
    pub fn rotates(&self, old: &Self) -> bool {
        self.rotation.is_some() && self.rotation != old.rotation
    }

    /// Whether this need not be written over `old`. Whoever has no key takes the old signature on trust.
    pub fn repeats(&self, old: &Self) -> bool {
        self == old || (self.signature.is_none() && Self { signature: old.signature.clone(), ..self.clone() } == *old)
    }

    pub fn seed_origin(&self) -> &str {
        self.seed_uid.as_deref().unwrap_or(&self.uid)
    }

    pub fn signed(self, key: Option<&HostKey>) -> Self {
        Self { signature: key.map(|key| key.sign(&self.signed_part())), ..self }
    }

    pub fn is_signed_with(&self, key: &HostKey) -> bool {
        self.signature.as_ref().is_some_and(|signature| key.has_signed(&self.signed_part(), signature))
    }

    /// This list never changes, so that a host can check a claim that has fields which it does not know.
    fn signed_part(&self) -> impl Serialize {
        let canary = self.canary.as_ref().map(|it| (&it.plugin, it.rollout, it.whole, &it.keys));
        (
            ("claim", &self.plugin, &self.parent, &self.uid, &self.seal, &self.hash),
            (self.role, self.disposal, self.stage, self.bound, self.co_owned, self.created_at_generation),
            (&self.rotation, &self.pool, &self.generated, canary, &self.seed, &self.seed_uid, self.unconfirmed),
        )
    }

    pub fn key(&self) -> String {
        claim_key(&self.plugin, &self.uid)
    }

    /// A contribution has a manager of its own, so that it can be withdrawn alone.
    pub fn manager(&self) -> String {
        match self.role {
            Role::Contributor => {
                format!("{}/{}", names::FIELD_MANAGER, fingerprint(format!("{}/{}", self.plugin, self.parent)))
            }
            _ => names::FIELD_MANAGER.to_owned(),
        }
    }

    pub fn to_annotation(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Whether the owner reference is gone: the parent was deleted, or someone orphaned the child.
    pub fn is_severed(&self, child: &Live) -> bool {
        self.bound && !child.is_owned_by(&self.uid)
    }

    /// Whether the child was orphaned. The garbage collector also severs a child that has other owners, when it
    /// deletes a parent in the foreground, so that proves nothing.
    pub fn is_orphaned(&self, child: &Live) -> bool {
        self.is_severed(child)
            && self.role == Role::Owner
            && !self.co_owned
            && child.owners().iter().all(OwnerReference::is_anchor)
    }
}

/// What becomes of a child that its parent gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Disposal {
    Delete,
    Retain,
}

impl Disposal {
    pub fn default_for(child: &ObjectId) -> Self {
        if child.holds_data() { Self::Retain } else { Self::Delete }
    }
}
