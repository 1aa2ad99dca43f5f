//! A change outside the cluster. A hook returns it, a rehearsal shows it, and only a real pass performs it.

use std::{any::Any, fmt::Debug};

use futures::future::BoxFuture;
use rehook_core::{Problem, object::ObjectId, policy::grants::Grants};
use serde_json::Value;

use super::PluginContext;

pub trait Effect: Any + Debug + Send + Sync {
    /// The field of a written result that lists effects of its sort.
    fn field(&self) -> &'static str;

    /// Its whole written form. Two effects are the same if this is.
    fn to_json(&self) -> Value;

    /// Its form in a diff, without bulky content.
    fn summary(&self) -> Value;

    /// What it does, to follow "would".
    fn describe(&self) -> String;

    /// Checks the arguments and the grants, with the rest of the result.
    fn check(&self, grants: &Grants, parent: &ObjectId) -> Result<(), Problem>;

    /// What it destroys, each in a few words.
    fn destroys(&self) -> Vec<String>;

    /// What it changes. No fetch of this subject that began before it is served after it.
    fn subject(&self) -> &str;

    /// The Secret that it logs in with. A change to that runs the hook again.
    fn login(&self, parent: &ObjectId) -> Option<ObjectId>;

    /// Must be safe to repeat, since the hook returns it again after a crash.
    fn perform<'a>(
        &'a self,
        plugin: &'a PluginContext,
        parent: &'a ObjectId,
    ) -> BoxFuture<'a, Result<Performed, EffectError>>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Performed {
    /// With a line for the log. The hook then runs again, since the rest of its result rests on how things were.
    Changed(String),
    AlreadyDone,
}

#[derive(Debug)]
pub enum EffectError {
    /// The subject has changed since the hook read it.
    Conflict(Problem),
    Failed(Problem),
}

impl PartialEq for dyn Effect {
    fn eq(&self, other: &Self) -> bool {
        self.field() == other.field() && self.to_json() == other.to_json()
    }
}
