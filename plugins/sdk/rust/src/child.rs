//! How the host treats one child.

use crate::{Certificate, Endpoint, Event, Generated, HttpRequest, KeyAlgorithm, ObjectRef, Piece, Readiness};

/// What becomes of a child that is left out, or whose parent is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposal {
    /// It is deleted. This is the default, except for Namespaces, CRDs, volumes and their claims.
    Delete,
    /// It stays, and is no longer a child.
    Retain,
}

/// How the host's attempt to write a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteOutcome {
    /// It was created.
    Created,
    /// It was changed.
    Updated,
    /// It could not be created.
    CreateFailed,
    /// It could not be changed.
    UpdateFailed,
}

/// When a child counts as ready.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReadyWhen {
    /// By the host's rules for its kind.
    #[default]
    BuiltIn,
    /// When this condition is true for its current generation.
    Condition(String),
    /// When the hook says so.
    Judged(Readiness),
}

/// A key of a Secret that a server's answer fills.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fill {
    /// The key to fill.
    pub key: String,
    /// What to GET.
    pub from: Endpoint,
    /// A JSON pointer into the body. If absent, the whole body.
    pub pointer: Option<String>,
}

/// Options for one child. Hooks chain the methods, and tests read the fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChildOptions {
    /// See [`Self::in_stage`].
    pub stage: u32,
    /// When it counts as ready.
    pub ready_when: ReadyWhen,
    /// See [`Self::set_disposal`].
    pub disposal: Option<Disposal>,
    /// See [`Self::share`].
    pub shared: bool,
    /// See [`Self::owned_by`].
    pub owned_by: Option<ObjectRef>,
    /// See [`Self::also_owned_by`].
    pub also_owned_by: Vec<ObjectRef>,
    /// See [`Self::adopt`].
    pub adopt: bool,
    /// See [`Self::recreate`].
    pub recreate: bool,
    /// See [`Self::recreate_keeping_dependents`].
    pub recreate_keeping_dependents: bool,
    /// See [`Self::roll_with`].
    pub roll_with: Option<(String, u32)>,
    /// See [`Self::with_status`].
    pub with_status: bool,
    /// See [`Self::keep_nulls`].
    pub keep_nulls: bool,
    /// See [`Self::initial_only`].
    pub initial_only: Vec<String>,
    /// See [`Self::take_slot`].
    pub slot: Option<(String, u32)>,
    /// See [`Self::emit_on`].
    pub events: Vec<(WriteOutcome, Event)>,
    /// The values that the host is to generate.
    pub generated: Vec<Generated>,
    /// See [`Self::fill`].
    pub fills: Vec<Fill>,
    /// See [`Self::compose`].
    pub composed: Vec<(String, Vec<Piece>)>,
    /// See [`Self::rotate_on`].
    pub rotate_on: Option<String>,
}

impl ChildOptions {
    /// Stages go in rising order, each once all before it are ready, and are removed in reverse. The default is 0.
    pub fn in_stage(&mut self, stage: u32) -> &mut Self {
        self.stage = stage;
        self
    }

    /// It is ready as soon as it has been applied. Short for `set_readiness(Readiness::Ready)`.
    pub fn ready_when_applied(&mut self) -> &mut Self {
        self.set_readiness(Readiness::Ready)
    }

    /// It is ready when this condition is true for its current generation.
    pub fn ready_when_condition(&mut self, type_: impl Into<String>) -> &mut Self {
        self.ready_when = ReadyWhen::Condition(type_.into());
        self
    }

    /// The hook's own verdict.
    pub fn set_readiness(&mut self, verdict: Readiness) -> &mut Self {
        self.ready_when = ReadyWhen::Judged(verdict);
        self
    }

    /// What becomes of it later. This is recorded on the child, so clean-up needs no hook.
    pub fn set_disposal(&mut self, how: Disposal) -> &mut Self {
        self.disposal = Some(how);
        self
    }

    /// Other parents may return it too. Each is a plain owner, and it goes with the last of them.
    pub fn share(&mut self) -> &mut Self {
        self.shared = true;
        self
    }

    /// Its controller is an earlier child of this result, not the parent. It is shared if that child is.
    pub fn owned_by(&mut self, owner: ObjectRef) -> &mut Self {
        self.owned_by = Some(owner);
        self
    }

    /// Adds a plain owner, which keeps the child alive after the parent is deleted. It must be one of the parent's own
    /// owners, an earlier child, or an object that this call looked up.
    pub fn also_owned_by(&mut self, owner: ObjectRef) -> &mut Self {
        self.also_owned_by.push(owner);
        self
    }

    /// It may be taken over if it exists and has no controller, or if its parent offers it.
    pub fn adopt(&mut self) -> &mut Self {
        self.adopt = true;
        self
    }

    /// If the server refuses a change because a field is immutable, the child is deleted and made again.
    /// Not for Namespaces, CRDs, volumes, their claims or retained children.
    pub fn recreate(&mut self) -> &mut Self {
        self.recreate = true;
        self
    }

    /// As [`Self::recreate`], but what the child owns stays, for the new one to adopt. A StatefulSet's Pods do.
    pub fn recreate_keeping_dependents(&mut self) -> &mut Self {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_upkeep();
        self.recreate_keeping_dependents = true;
        self
    }

    /// The children of this group, all of one stage, change in the order given, and only `at_once` at a time. Each must
    /// be ready before the next. One that goes before its turn comes back as it was. Not for Secrets.
    pub fn roll_with(&mut self, group: impl Into<String>, at_once: u32) -> &mut Self {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_upkeep();
        self.roll_with = Some((group.into(), at_once));
        self
    }

    /// For a contribution: the manifest's `status` is applied too. That needs `patch` on the status subresource.
    pub fn with_status(&mut self) -> &mut Self {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_upkeep();
        self.with_status = true;
        self
    }

    /// The nulls in a custom resource are applied as values. Without this they are dropped.
    pub fn keep_nulls(&mut self) -> &mut Self {
        self.keep_nulls = true;
        self
    }

    /// The field at this JSON pointer, such as `/spec/replicas`, is set once and then left to others.
    pub fn initial_only(&mut self, pointer: impl Into<String>) -> &mut Self {
        self.initial_only.push(pointer.into());
        self
    }

    /// It is created only while fewer than `limit` of the plugin's children in this pool are unfinished.
    pub fn take_slot(&mut self, pool: impl Into<String>, limit: u32) -> &mut Self {
        self.slot = Some((pool.into(), limit));
        self
    }

    /// Emits this event whenever a write ends so. After a failure, the server's message is appended.
    pub fn emit_on(&mut self, outcome: WriteOutcome, event: Event) -> &mut Self {
        self.events.push((outcome, event));
        self
    }

    /// For a Secret: fills `key` with this many random letters and digits, once.
    pub fn generate_password(&mut self, key: impl Into<String>, length: u32) -> &mut Self {
        self.generated.push(Generated::Password { key: key.into(), length });
        self
    }

    /// For a Secret: fills two keys with a PEM key pair, once.
    pub fn generate_key_pair(
        &mut self,
        private_key: impl Into<String>,
        public_key: impl Into<String>,
        algorithm: KeyAlgorithm,
    ) -> &mut Self {
        let (private_key, public_key) = (private_key.into(), public_key.into());
        self.generated.push(Generated::KeyPair { private_key, public_key, algorithm });
        self
    }

    /// For a Secret: fills `tls.crt`, `tls.key` and `ca.crt`. They are issued again before they expire, and when the
    /// names or the issuer change.
    pub fn generate_certificate(&mut self, certificate: Certificate) -> &mut Self {
        self.generated.push(Generated::Certificate(certificate));
        self
    }

    /// For a Secret: fills `key` with the body of a GET, or only the value at a JSON pointer in it. No hook and no
    /// recording sees it. Unless the server gives it, this child fails, and stays as it is.
    pub fn fill(&mut self, key: impl Into<String>, from: &HttpRequest, pointer: Option<&str>) -> &mut Self {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_fills();
        self.fills.push(Fill { key: key.into(), from: from.endpoint.clone(), pointer: pointer.map(Into::into) });
        self
    }

    /// For a Secret: builds `key` from text, and from values of this Secret or of earlier children in its namespace.
    pub fn compose(&mut self, key: impl Into<String>, pieces: impl IntoIterator<Item = Piece>) -> &mut Self {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_composed();
        self.composed.push((key.into(), pieces.into_iter().collect()));
        self
    }

    /// For a Secret: generates its values again whenever this token changes.
    pub fn rotate_on(&mut self, token: impl Into<String>) -> &mut Self {
        self.rotate_on = Some(token.into());
        self
    }
}
