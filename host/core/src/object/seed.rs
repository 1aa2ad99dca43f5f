//! What a hook's randomness follows from. It is the same in every call for one parent.

use std::{fmt, sync::Arc};

use sha2::{Digest, Sha256};

use super::{
    Name, ObjectId,
    claim::{Claim, Claimant},
    live::Live,
};
use crate::key::HostKey;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Seed {
    /// The UID that the parent first had. A restore from backup changes the UID, and not this.
    pub origin: String,
    /// Without this, anyone who knows `origin` can repeat the randomness.
    keyed: Option<Keyed>,
}

#[derive(Clone, PartialEq, Eq)]
struct Keyed {
    parent: [u8; 32],
    namespace: [u8; 32],
    mark: Name,
}

impl Seed {
    /// For offline commands, and for parents whose children rest on what release 0.1.0 drew.
    pub fn public(origin: &str) -> Self {
        Self { origin: origin.to_owned(), keyed: None }
    }

    /// The seed follows a parent to another Plugin, so only a plugin that is `attached` has its own.
    pub fn keyed(key: &HostKey, parent: &ObjectId, attached: Option<&str>, origin: &str) -> Self {
        let ObjectId { group, kind, namespace, name } = parent;
        let parent = key.derive(&("seed", group, kind, namespace, name, attached, origin));
        let namespace = key.derive(&("function seed", group, kind, namespace, attached));
        let mark = hex::encode(&Sha256::new().chain_update("mark").chain_update(parent).finalize()[..4]).into();
        Self { origin: origin.to_owned(), keyed: Some(Keyed { parent, namespace, mark }) }
    }

    /// The seed that the parent's children were made with, or a keyed one if it has none.
    pub fn of(claimant: &Claimant, attached: Option<&str>, children: &[Arc<Live>]) -> Self {
        let claims = || children.iter().filter_map(|child| Some((child, child.claim_of(claimant)?)));
        // An unconfirmed claim may be forged, so it has the least say, and none over what a Secret was made with.
        let weight = |(child, claim): &(&Arc<Live>, &Claim)| {
            let is_marked = claim.seed.is_some();
            match claim.unconfirmed {
                false => (true, is_marked, true, true),
                true => (false, child.id.is_secret(), !is_marked, claim.seed_uid.is_none()),
            }
        };
        let best = claims().max_by_key(weight).map(|(_, claim)| claim);
        let origin = best.map_or(&*claimant.uid, Claim::seed_origin);
        let is_keyed = best.is_none_or(|claim| claim.seed.is_some());
        match claimant.host_key.as_ref().filter(|_| is_keyed) {
            Some(key) => Self::keyed(key, &claimant.parent, attached, origin),
            None => Self::public(origin),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.keyed.as_ref().map_or(self.origin.as_bytes(), |keyed| &keyed.parent)
    }

    /// The parents of one namespace have the same, so that they can share a function's answer.
    pub fn for_functions(&self) -> &[u8] {
        self.keyed.as_ref().map_or(&[], |keyed| &keyed.namespace)
    }

    /// How a claim names it. A public seed has no mark.
    pub fn mark(&self) -> Option<&Name> {
        self.keyed.as_ref().map(|keyed| &keyed.mark)
    }
}

impl fmt::Debug for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Seed({}, {:?})", self.origin, self.mark())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_that_may_be_forged_does_not_choose_the_seed_of_an_earlier_secret() {
        let object = |kind, name| {
            Live::new(
                serde_json::json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name, "uid": "uid" } }),
            )
        };
        let host_key = HostKey::new(&[1; 32]).map(Arc::new);
        let claimant = Claimant { host_key, ..Claimant::new("plugin", &object("App", "parent")) };
        let child = |kind, name, seed: Option<&str>, seed_uid: Option<&str>| {
            let mut child = object(kind, name);
            let (seed, seed_uid) = (seed.map(Into::into), seed_uid.map(Into::into));
            child.claims = vec![Claim { seed, seed_uid, unconfirmed: true, ..Claim::of_owner(&claimant, &child.id) }];
            Arc::new(child)
        };
        for (kind, seed, origin) in
            [("Widget", None, Some("x")), ("Secret", None, Some("x")), ("Secret", Some("x"), None)]
        {
            let children = [child("Secret", "real", None, None), child(kind, "forged", seed, origin)];
            assert_eq!(Seed::of(&claimant, None, &children), Seed::public("uid"), "{kind} {seed:?} {origin:?}");
        }
    }

    #[test]
    fn no_other_key_parent_or_attached_plugin_has_the_same_seed() {
        let [key, other_key] = [1, 2].map(|byte| HostKey::new(&[byte; 32]).unwrap());
        let [parent, neighbour, stranger] =
            [("n", "a"), ("n", "b"), ("m", "a")].map(|(namespace, name)| ObjectId::new("g", "K", namespace, name));
        let seed = Seed::keyed(&key, &parent, None, "uid");
        let others = [
            Seed::keyed(&key, &neighbour, None, "uid"),
            Seed::keyed(&key, &parent, None, "another"),
            Seed::keyed(&key, &stranger, None, "uid"),
            Seed::keyed(&key, &parent, Some("attached"), "uid"),
            Seed::keyed(&other_key, &parent, None, "uid"),
            Seed::public("uid"),
        ];
        assert!(others.iter().all(|other| other.bytes() != seed.bytes() && other.mark() != seed.mark()));
        let shared = others.map(|other| other.for_functions() == seed.for_functions());
        assert_eq!(shared, [true, true, false, false, false, false]);
    }
}
