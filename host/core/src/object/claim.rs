//! How a child records who it belongs to.
//!
//! A claim is an annotation. It counts only while the host's field manager owns it and it names the object that it is
//! on, so a copy of a child's metadata is no child. That makes the children their own inventory.

use serde::{Deserialize, Serialize};

use crate::{
    digest::fingerprint,
    names,
    object::{Name, ObjectId, live::Live},
};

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
        }
    }

    /// Whether an owner reference from `child` to the parent is legal.
    pub fn may_own(&self, child: &ObjectId) -> bool {
        self.parent.namespace.is_empty() || self.parent.namespace == child.namespace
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
        }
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
        self.is_severed(child) && self.role == Role::Owner && !self.co_owned && child.owners().is_empty()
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
