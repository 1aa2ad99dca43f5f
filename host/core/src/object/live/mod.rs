//! An object as the server last showed it, kept as text with the facts that the host needs often.

mod managers;
mod read;
mod text;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock, atomic::AtomicU64},
};

pub use managers::{Drift, Part};
use serde::{Deserialize, Serialize};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
pub use text::Packer;
use text::Text;

use crate::{
    json,
    object::{
        Name, ObjectId, Readiness,
        claim::{Claim, Claimant},
        labels::Labels,
        readiness, secret,
    },
};

#[derive(Debug)]
pub struct Live {
    pub id: ObjectId,
    pub api_version: Name,
    pub uid: String,
    pub resource_version: Name,
    pub generation: u64,
    pub deleting: bool,
    pub suspended: bool,
    /// A hash of the annotation that asks for a reconcile.
    pub reconcile_request: u32,
    /// For selectors. A watch that has a selector keeps only those that it names.
    pub labels: Labels,
    pub finalizers: Vec<String>,
    /// Only those that the host's field manager wrote on this object. A `ClaimVerifier` checks their signatures.
    pub claims: Vec<Claim>,
    pub readiness: Readiness,
    text: Text,
    /// A hash of each owner's UID.
    owner_marks: Box<[u64]>,
    /// A hash of who wrote each entry of `managedFields`, so that asking for one that is not there costs no parse.
    managers: Box<[u64]>,
    /// A hash of the last manifest that had not drifted.
    found_intact: AtomicU64,
    /// See [`Shown::cached_text`].
    looked_up: OnceLock<Box<Arc<str>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: bool,
    pub block_owner_deletion: bool,
}

impl OwnerReference {
    /// A Namespace that can never be deleted. The garbage collector spares a child that it owns too, so that a
    /// foreground deletion cannot take the child before `finalize` has run.
    pub const ANCHOR: &str = "kube-system";

    pub fn is_anchor(&self) -> bool {
        self.kind == "Namespace" && self.name == Self::ANCHOR && !self.controller
    }
}

/// Whether a hook may see a Secret's values. It sees any other object whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Whole,
    Redacted,
}

/// An object as a hook may see it. Its text is made only if the hook asks for it.
#[derive(Clone, Debug)]
pub struct Shown {
    pub object: Arc<Live>,
    pub visibility: Visibility,
}

impl Shown {
    /// Its keys are sorted, so that it is the same in a cluster and in a replay.
    pub fn text(&self) -> Arc<str> {
        let text = self.object.text.read();
        // Whether a part that is too deep for the host matters is for the hook's own parser to say.
        let mut object = match serde_json::from_str::<Value>(&text) {
            Ok(object) => object,
            Err(_) if self.visibility == Visibility::Whole => return without_entries(&text).into(),
            Err(_) => self.object.value(),
        };
        object.get_mut("metadata").and_then(Value::as_object_mut).and_then(|metadata| metadata.remove("managedFields"));
        if self.visibility == Visibility::Redacted {
            secret::redact(&mut object);
        }
        // A hook's type for the status may have required fields.
        if let Some(fields) = object.as_object_mut().filter(|it| it.get("status").is_some_and(readiness::is_unobserved))
        {
            fields.remove("status");
        }
        json::text(&object).into()
    }

    /// As [`Self::text`], but the text is kept, since many calls look up the same object. A Secret's never is.
    pub fn cached_text(&self) -> Arc<str> {
        if self.object.id.is_secret() {
            return self.text();
        }
        Arc::clone(self.object.looked_up.get_or_init(|| Box::new(self.text())))
    }
}

/// Leaves out `managedFields`, and reads nothing else.
fn without_entries(text: &str) -> String {
    type Fields<'a> = BTreeMap<String, &'a RawValue>;
    let mut object: Fields<'_> = serde_json::from_str(text).unwrap_or_default();
    let mut metadata: Fields<'_> =
        object.get("metadata").and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
    metadata.remove("managedFields");
    let metadata = to_raw_value(&metadata).unwrap_or_default();
    object.insert("metadata".into(), &metadata);
    serde_json::to_string(&object).unwrap_or_default()
}

impl Live {
    /// The same object under another verdict.
    pub fn judged(&self, readiness: Readiness) -> Self {
        Self {
            readiness,
            claims: self.claims.clone(),
            ..Self::parse(&self.text.read()).unwrap_or_else(|_| self.outline())
        }
    }

    /// Absent if it has none, or if it is no string.
    pub fn annotation(&self, key: &str) -> Option<String> {
        // Most objects have none of the host's notes, and that is found without a parse.
        self.text.read().contains(key).then(|| self.value()["metadata"]["annotations"][key].as_str().map(Into::into))?
    }

    /// The same object in less memory. A Secret stays as it is, since a sample may outlive its object.
    pub fn packed(mut self, packer: &mut Packer) -> Self {
        if !self.id.is_secret() {
            packer.pack(&mut self.text);
        }
        self
    }

    pub fn is_outline(&self) -> bool {
        self.text.is_empty()
    }

    /// The object without `managedFields`.
    pub fn value(&self) -> Value {
        self.value_and_entries().0
    }

    fn value_and_entries(&self) -> (Value, Value) {
        let mut object = json::parse(&self.text.read()).unwrap_or_default();
        let entries = object.get_mut("metadata").and_then(Value::as_object_mut).and_then(|m| m.remove("managedFields"));
        (object, entries.unwrap_or_default())
    }

    pub fn owners(&self) -> Vec<OwnerReference> {
        if self.owner_marks.is_empty() {
            return Vec::new();
        }
        Deserialize::deserialize(&self.value()["metadata"]["ownerReferences"]).unwrap_or_default()
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        self.owner_marks.contains(&managers::mark(uid))
    }

    pub fn claim_of(&self, claimant: &Claimant) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.uid == claimant.uid && claim.plugin == claimant.plugin)
    }

    /// The pools in which it holds a slot.
    pub fn pools(&self) -> impl Iterator<Item = &str> {
        let is_unfinished = matches!(self.readiness, Readiness::Pending(_));
        self.claims.iter().filter(move |_| is_unfinished).filter_map(|claim| claim.pool.as_deref())
    }

    /// The resource version as a number, for telling which of two sightings is later.
    pub fn revision(&self) -> Option<u64> {
        self.resource_version.parse().ok()
    }

    /// The least that an apply can say: it names this very object, and so cannot create one.
    pub fn bare_manifest(&self) -> Value {
        let mut metadata = json!({ "name": self.id.name, "uid": self.uid });
        if !self.id.namespace.is_empty() {
            metadata["namespace"] = json!(self.id.namespace);
        }
        json!({ "apiVersion": self.api_version, "kind": self.id.kind, "metadata": metadata })
    }

    /// A reference to this object as an owner.
    pub fn as_owner(&self, controller: bool) -> OwnerReference {
        OwnerReference {
            api_version: self.api_version.to_string(),
            kind: self.id.kind.to_string(),
            name: self.id.name.to_string(),
            uid: self.uid.clone(),
            controller,
            block_owner_deletion: false,
        }
    }
}
