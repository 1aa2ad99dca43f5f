//! Connects where kubectl does: through its proxies, with its logins, and to the certificates that it trusts.
//!
//! kube reads the kubeconfig and adds the headers. Its own client differs from kubectl in all three.

mod client;
mod proxy;
pub mod tls;
mod token_file;

use std::error::Error;

pub use self::{client::client, proxy::config};

/// The innermost cause of a failed request. The outer ones say little more than "client error".
pub fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}
