//! What the handles that a guest holds stand for.

/// An index into the description's parents.
pub struct ParentPosition(pub(crate) usize);

/// An index into the description's requests.
pub struct RequestPosition(pub(crate) usize);

/// An index into the input's children.
pub struct ObservedPosition(pub(crate) usize);

/// An index into the result's children.
pub struct ChildPosition(pub(crate) usize);

/// An index into the result's effects.
pub struct EffectPosition(pub(crate) usize);

/// In the description's webhooks.
pub struct WebhookPosition(pub usize);

/// Of an action among those of the result.
pub struct ActionPosition(pub(crate) usize);

/// In the description's served kinds.
pub struct ApiPosition(pub(crate) usize);
