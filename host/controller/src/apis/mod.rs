//! Kinds that plugins serve through the aggregation layer. `docs/served-apis.md` gives the rules.
//!
//! Each replica keeps a `view` of what the hooks list, in a `catalog`. The `handler` answers requests from that, once the
//! `front_proxy` has vouched for the user. The leader keeps the `api_service`, and has stored objects `carry_over`.

pub mod api_service;
mod caller;
pub mod carry_over;
mod catalog;
mod discovery;
mod form;
mod front_proxy;
mod handler;
mod patch;
mod read;
mod received;
mod reply;
mod request;
mod view;
mod watch;
mod write;

pub use self::{
    caller::Served,
    front_proxy::AnyClient,
    handler::{ApiHandler, Views},
    reply::{Body, whole},
    view::View,
};
