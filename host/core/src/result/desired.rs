//! A hook's result as it left the sandbox, not yet validated. `wit/output.wit` documents each item.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Problem,
    object::{ObjectRef, Readiness, claim::Disposal, mask::Mask},
    result::pieces::Piece,
};

#[derive(Clone, Debug, Default)]
pub struct Desired {
    pub children: Vec<Child>,
    pub offers: Vec<ObjectRef>,
    pub disposals: Vec<(ObjectRef, Disposal)>,
    pub wait: Option<Problem>,
    pub allow_empty: bool,
    pub prune_while_waiting: bool,
    /// JSON text.
    pub status: Option<String>,
    pub conditions: Vec<Condition>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub events: Vec<Event>,
    pub run_again_seconds: Option<u32>,
}

impl Desired {
    /// Hides Secrets' values in all that it says to people. Manifests and status fields are data, and stay as given.
    pub fn hide_in_messages(&mut self, mask: &Mask) {
        if mask.is_empty() {
            return;
        }
        let hide = |message: &mut String| *message = mask.hide_in(message);
        self.wait.iter_mut().for_each(|problem| hide(&mut problem.message));
        self.conditions.iter_mut().for_each(|condition| hide(&mut condition.message));
        self.events.iter_mut().for_each(|event| hide(&mut event.message));
        for options in self.children.iter_mut().map(|child| &mut child.options) {
            options.events.iter_mut().for_each(|(_, event)| hide(&mut event.message));
            if let ReadyWhen::Judged(Readiness::Pending(why) | Readiness::Failed(why)) = &mut options.ready_when {
                hide(why);
            }
        }
    }

    /// The manifests that may be of Secrets, found without a parse.
    pub fn possible_secrets(&self) -> impl Iterator<Item = &String> {
        self.children.iter().filter_map(|child| match &child.intent {
            Intent::Apply(text) | Intent::Contribute(text) => Some(text).filter(|text| text.contains("\"Secret\"")),
            Intent::Keep(_) => None,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Child {
    pub intent: Intent,
    pub options: ChildOptions,
}

/// Manifests are JSON text.
#[derive(Clone, Debug)]
pub enum Intent {
    Apply(String),
    Keep(ObjectRef),
    Contribute(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChildOptions {
    pub stage: u32,
    pub ready_when: ReadyWhen,
    pub disposal: Option<Disposal>,
    pub shared: bool,
    pub owned_by: Option<ObjectRef>,
    pub also_owned_by: Vec<ObjectRef>,
    pub adopt: bool,
    pub recreate: bool,
    /// With `recreate`.
    pub keep_dependents: bool,
    /// The group, and how many of it may change at once.
    pub rolling: Option<(String, u32)>,
    pub with_status: bool,
    pub keep_nulls: bool,
    pub initial_only: Vec<String>,
    /// The pool and its limit.
    pub slot: Option<(String, u32)>,
    pub events: Vec<(WriteOutcome, Event)>,
    pub generate: Vec<Generator>,
    pub rotate_on: Option<String>,
    /// Why a Secret lacks a value that it was to be filled with. It is then not written.
    pub unfilled: Option<Problem>,
    /// Each key of a Secret with what it is built from.
    pub compose: Vec<(String, Vec<Piece>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ReadyWhen {
    #[default]
    BuiltIn,
    Condition(String),
    Judged(Readiness),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteOutcome {
    Created,
    Updated,
    CreateFailed,
    UpdateFailed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Truth {
    True,
    False,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub type_: String,
    pub status: Truth,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub warning: bool,
    pub reason: String,
    pub message: String,
    pub about: Option<ObjectRef>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Generator {
    Password { key: String, length: u32 },
    KeyPair { private_key: String, public_key: String, algorithm: KeyAlgorithm },
    Certificate(Certificate),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Certificate {
    pub usage: CertificateUsage,
    pub common_name: String,
    pub dns_names: Vec<String>,
    pub issuer: Option<String>,
    pub valid_seconds: u64,
    pub algorithm: KeyAlgorithm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum CertificateUsage {
    Authority,
    Server,
    Client,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum KeyAlgorithm {
    EcdsaP256,
    Ed25519,
    Rsa2048,
}

impl Generator {
    /// The keys of the Secret that it fills.
    pub fn keys(&self) -> Vec<&str> {
        match self {
            Self::Password { key, .. } => vec![key],
            Self::KeyPair { private_key, public_key, .. } => vec![private_key, public_key],
            Self::Certificate(_) => vec!["tls.crt", "tls.key", "ca.crt"],
        }
    }
}
