//! Checks the signatures of claims, for one plugin. Anyone who may patch an object can write all the rest of a claim.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use serde_json::{Value, json};

use super::removal::restated;
use crate::{
    key::HostKey,
    object::{claim::Claim, live::Live},
};

#[derive(Debug)]
pub struct ClaimVerifier {
    pub key: Arc<HostKey>,
    plugin: String,
    is_migrating: AtomicBool,
}

impl ClaimVerifier {
    /// While it `is_migrating`, a claim from before this key counts as an unconfirmed one.
    pub fn new(key: Arc<HostKey>, plugin: &str, is_migrating: bool) -> Self {
        Self { key, plugin: plugin.to_owned(), is_migrating: is_migrating.into() }
    }

    pub fn is_migrating(&self) -> bool {
        self.is_migrating.load(Ordering::Acquire)
    }

    pub fn end_migration(&self) {
        self.is_migrating.store(false, Ordering::Release);
    }

    /// The object with only the claims that count.
    pub fn verified(&self, mut object: Live) -> Live {
        object.claims.retain_mut(|claim| {
            if claim.is_signed_with(&self.key) {
                return true;
            }
            (claim.unconfirmed, claim.signature) = (true, None);
            if claim.plugin == self.plugin {
                return self.is_migrating();
            }
            // That plugin may have yet to migrate. Its claim can then only keep this one from taking the object.
            claim.pool = None;
            true
        });
        object
    }

    /// Whether the child has a claim that needs [`Self::migration`].
    pub fn is_due(&self, child: &Live) -> bool {
        !child.deleting && child.claims.iter().any(|claim| self.is_unsigned(claim))
    }

    fn is_unsigned(&self, claim: &Claim) -> bool {
        claim.plugin == self.plugin && claim.signature.is_none()
    }

    /// The apply that signs a child's unsigned claims as unconfirmed ones, if it has any. It is for one field manager,
    /// which comes with it.
    pub fn migration(&self, child: &Live) -> Option<(String, Value)> {
        let is_unsigned = |claim: &&Claim| self.is_unsigned(claim);
        let first = child.claims.iter().find(is_unsigned)?;
        let mut manifest = restated(child, first);
        for claim in child.claims.iter().filter(is_unsigned).filter(|claim| claim.manager() == first.manager()) {
            manifest["metadata"]["annotations"][claim.key()] =
                json!(claim.clone().signed(Some(&self.key)).to_annotation());
        }
        Some((first.manager(), manifest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::claim::{Claimant, Disposal};

    #[test]
    fn a_claim_counts_only_as_it_was_signed_or_during_the_migration() {
        let [key, other_key] = [1, 2].map(|byte| Arc::new(HostKey::new(&[byte; 32]).unwrap()));
        let object = |kind| Live::new(json!({ "apiVersion": "v1", "kind": kind, "metadata": { "uid": "1" } }));
        let unsigned = Claim::of_owner(&Claimant::new("own", &object("App")), &object("PersistentVolumeClaim").id);
        let signed = unsigned.clone().signed(Some(&key));
        // Whether it counts, and if so whether it is confirmed.
        let verdict = |claim: &Claim, is_migrating| {
            let mut child = object("PersistentVolumeClaim");
            child.claims = vec![claim.clone()];
            ClaimVerifier::new(key.clone(), "own", is_migrating).verified(child).claims.pop().map(|it| !it.unconfirmed)
        };
        assert_eq!(verdict(&signed, false), Some(true));
        for forged in [
            unsigned.clone(),
            unsigned.clone().signed(Some(&other_key)),
            Claim { signature: Some("".into()), ..signed.clone() },
            Claim { disposal: Disposal::Delete, ..signed.clone() },
            Claim { seal: "another".into(), ..signed.clone() },
            Claim { seed_uid: Some("another".into()), ..signed.clone() },
            Claim { unconfirmed: false, ..Claim { unconfirmed: true, ..signed.clone() }.signed(Some(&key)) },
        ] {
            assert_eq!([false, true].map(|it| verdict(&forged, it)), [None, Some(false)], "{forged:?}");
        }
        assert_eq!(verdict(&Claim { plugin: "other".into(), ..unsigned }, false), Some(false));
    }
}
