//! What `validate` and `mutate` are given.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    ApiKind, Failure, Observed, Result,
    host::AnyReview,
    json::{parse, parse_object},
};

/// What a request does to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// It is new.
    Create,
    /// It is changed.
    Update,
    /// It is deleted.
    Delete,
}

/// Who makes a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct User {
    /// Such as `system:serviceaccount:team:deployer`.
    pub username: String,
    /// Empty if the server knows none.
    pub uid: String,
    /// The groups that the user is in.
    pub groups: Vec<String>,
    /// What else the login tells.
    pub extra: BTreeMap<String, Vec<String>>,
}

/// One request that the API server has yet to carry out. It is allowed unless the hook refuses it, or fails.
pub struct Review<'a> {
    pub(crate) seen: &'a Observed<'a>,
    pub(crate) host: &'a AnyReview<'a>,
}

impl Review<'_> {
    /// What the request does.
    pub fn operation(&self) -> Operation {
        self.host.operation()
    }

    /// The object as it would be stored, or the one that is to be deleted.
    pub fn object<T: DeserializeOwned>(&self) -> Result<T> {
        self.seen.parent()
    }

    /// The object as it is stored. Absent if it is new.
    pub fn old_object<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.host.old_object().as_deref().map(parse_object).transpose().map_err(Failure::Permanent)
    }

    /// Who asks.
    pub fn user(&self) -> User {
        parse(&self.host.user()).unwrap_or_default()
    }

    /// Refuses the request, for a field such as `spec.replicas`, or for the whole object if that is empty.
    pub fn refuse(&mut self, field: &str, message: impl AsRef<str>) {
        self.host.refuse(field, message.as_ref());
    }

    /// Shows a warning to whoever asks.
    pub fn warn(&mut self, message: impl AsRef<str>) {
        self.host.warn(message.as_ref());
    }
}

/// An admission hook for one kind, and its options. One for a kind that the plugin's CRDs do not define is a grant,
/// and needs a selector.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Webhook {
    /// The kind.
    pub kind: ApiKind,
    /// See [`Self::on`].
    pub operations: Vec<Operation>,
    /// See [`Self::select`].
    pub selector: String,
    /// See [`Self::select_namespaces`].
    pub namespace_selector: String,
    /// See [`Self::fail_closed`].
    pub fail_closed: bool,
}

impl Webhook {
    pub(crate) fn new(kind: ApiKind) -> Self {
        let (operations, selector, namespace_selector) = Default::default();
        Self { kind, operations, selector, namespace_selector, fail_closed: false }
    }

    /// Runs for these operations, in place of `Create` and `Update`.
    pub fn on(&mut self, operations: impl IntoIterator<Item = Operation>) -> &mut Self {
        self.operations.extend(operations);
        self
    }

    /// Only for objects that match this label selector.
    pub fn select(&mut self, selector: impl Into<String>) -> &mut Self {
        self.selector = selector.into();
        self
    }

    /// Only in namespaces that match this label selector.
    pub fn select_namespaces(&mut self, selector: impl Into<String>) -> &mut Self {
        self.namespace_selector = selector.into();
        self
    }

    /// Refuses requests while the hook fails or the host is down. That is always so for the plugin's own kinds.
    pub fn fail_closed(&mut self) -> &mut Self {
        self.fail_closed = true;
        self
    }
}
