//! What a capability implements, and what it is lent.
//!
//! A capability gives hooks typed [`Read`]s, and may take [`Effect`]s and [`Action`]s from them. What a read needs from the network is a
//! [`Fetch`]. The [`Reader`] checks, traces, records and replays every read, and the host caches every fetch.

mod action;
mod effect;
mod exchange;
mod fetch;
mod read;
mod reader;
mod source;

use std::{any::Any, sync::Arc};

use futures::future::BoxFuture;
use http::{Request, Response};
use rehook_core::{
    Problem,
    object::{
        ApiKind, ObjectId,
        claim::{Claim, Role},
        live::Live,
    },
    policy::{grants::Grants, module::Module},
    reason,
};
use serde_json::Value;

pub use self::{
    action::{Action, Attempt, Reply, Task},
    effect::{Effect, EffectError, Performed},
    exchange::{Bytes, Exchange, parse},
    fetch::{AnyFetch, Fetch, Fetched, Lifetime},
    read::{FindKind, KindInfo, Pending, Read, Unanswered},
    reader::{AnswerPending, ReadLog, Reader, Trace},
    source::{Query, Source},
};

/// A capability's part in a running host.
pub trait Capability: Send + Sync {
    /// Makes what its fetches and effects find with [`PluginContext::client`]. Called for each plugin, and again when
    /// the plugin's grants or `settings` change.
    fn connect(self: Arc<Self>, settings: &Value) -> Result<Arc<dyn Any + Send + Sync>, Problem>;
}

/// What the host reads from the cluster for a capability. None of it reaches a hook.
pub trait Account: Send + Sync {
    /// A Secret with its data, read with the plugin's own rights.
    fn secret<'a>(&'a self, id: &'a ObjectId) -> BoxFuture<'a, Result<Option<Value>, Problem>>;

    /// Any object, read with the plugin's own rights. It has only the claims that count.
    fn object<'a>(&'a self, kind: &'a ApiKind, id: &'a ObjectId) -> BoxFuture<'a, Result<Option<Live>, Problem>>;

    /// Sends a request to the API server as the plugin, with no deadline.
    fn send(&self, request: Request<Vec<u8>>) -> BoxFuture<'_, Result<ApiReply, Problem>>;

    /// The bytes of a module that the Plugin names.
    fn module<'a>(&'a self, module: &'a Module) -> BoxFuture<'a, Result<Vec<u8>, Problem>>;
}

/// A connection whose protocol was switched is in the extensions. Any other reply has its whole body.
pub type ApiReply = Response<Vec<u8>>;

/// One plugin, as its fetches and effects see it.
pub struct PluginContext {
    pub name: String,
    pub grants: Arc<Grants>,
    pub account: Box<dyn Account>,
    pub clients: Vec<Arc<dyn Any + Send + Sync>>,
}

impl PluginContext {
    /// Whether the plugin holds the object as a child: of this parent, if one is given.
    pub fn holds(&self, object: &Live, parent: Option<&Live>) -> bool {
        let is_held =
            |claim: &&Claim| claim.plugin == self.name && claim.role != Role::Contributor && !claim.unconfirmed;
        object.claims.iter().filter(is_held).any(|claim| parent.is_none_or(|parent| parent.uid == claim.uid))
    }

    pub fn client<T: Any>(&self) -> Result<&T, Problem> {
        let missing = || Problem::new(reason::UNAVAILABLE, "this host was started without that capability");
        self.clients.iter().find_map(|client| client.downcast_ref()).ok_or_else(missing)
    }
}
