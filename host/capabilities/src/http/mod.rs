//! Reads from HTTP servers, and the actions that are sent to them. `docs/http.md` gives the rules.

mod binding;
mod client;
mod login;
mod pacing;
mod reads;
mod request;
mod send;

pub use self::client::Http;
pub(crate) use self::{binding::link, pacing::retry_after, reads::READS, send::Send};
