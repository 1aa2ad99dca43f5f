//! What a hook tells people.

use crate::ObjectRef;

/// The status of a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    /// It holds.
    True,
    /// It does not.
    False,
    /// It cannot be told yet.
    Unknown,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

/// One of the parent's conditions. The host adds the transition time and the generation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// Such as `Healthy`. `Synced` is the host's own, and is refused.
    pub type_: String,
    /// Whether it holds.
    pub status: Truth,
    /// One CamelCase word.
    pub reason: String,
    /// For people. May be empty.
    pub message: String,
}

impl Condition {
    /// A condition with no message. The status is a `bool` or a [`Truth`].
    pub fn new(type_: impl Into<String>, status: impl Into<Truth>, reason: impl Into<String>) -> Self {
        Self { type_: type_.into(), status: status.into(), reason: reason.into(), message: String::new() }
    }

    /// The same, with a message.
    pub fn because(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }
}

/// A Kubernetes event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// A Warning, or else Normal.
    pub warning: bool,
    /// One CamelCase word.
    pub reason: String,
    /// For people.
    pub message: String,
    /// The object that it is about, if not the parent.
    pub about: Option<ObjectRef>,
}

impl Event {
    /// A Normal event on the parent.
    pub fn normal(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { warning: false, reason: reason.into(), message: message.into(), about: None }
    }

    /// A Warning event on the parent.
    pub fn warning(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { warning: true, ..Self::normal(reason, message) }
    }

    /// The same, on another object.
    pub fn about(self, object: ObjectRef) -> Self {
        Self { about: Some(object), ..self }
    }
}
