//! Reading from HTTP servers.

use std::{collections::BTreeMap, time::Duration};

use serde::de::DeserializeOwned;

#[cfg(target_arch = "wasm32")]
use crate::host::Host;
use crate::{
    Problem,
    host::{AnyHost, whole_seconds},
};

/// A URL and how to ask for it, from [`Observed::http`](crate::Observed::http). Read it with [`Self::get`], or give it
/// to [`ChildOptions::fill`](crate::ChildOptions::fill) or [`Desired::send`](crate::Desired::send).
#[derive(Clone)]
#[must_use]
pub struct HttpRequest<'a> {
    host: &'a AnyHost<'a>,
    pub(crate) endpoint: Endpoint,
}

/// An [`HttpRequest`] as plain data, for tests to read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Endpoint {
    /// As the hook gave it.
    pub url: String,
    /// In the order given.
    pub headers: Vec<(String, String)>,
    /// The Secret to log in with, and how.
    pub login: Option<(String, Login)>,
    /// See [`HttpRequest::refresh_every`].
    pub refresh_every: Option<Duration>,
}

/// Which keys of a Secret make the login. With each, the Secret's `ca.crt` is trusted, if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Login {
    /// `token`, as a bearer token.
    Bearer,
    /// `username` and `password`.
    Basic,
    /// `token`, in the header of this name.
    Header(String),
    /// `tls.crt` and `tls.key`.
    ClientCertificate,
    /// OAuth 2 client credentials: `client-id`, `client-secret`, `token-url`, and `scope` if there is one.
    ClientCredentials,
    /// None.
    Anonymous,
}

/// What a server answered. 401, 403, 408, 429 and 5xx are problems instead.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// Such as 200 or 404.
    pub status: u16,
    /// Those of `content-type`, `etag`, `last-modified`, `link` and `location` that it has.
    pub headers: BTreeMap<String, String>,
    /// With any copy of the login masked.
    pub body: Vec<u8>,
}

impl<'a> HttpRequest<'a> {
    pub(crate) fn new(host: &'a AnyHost<'a>, url: String) -> Self {
        Self { host, endpoint: Endpoint { url, ..Endpoint::default() } }
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.endpoint.headers.push((name.into(), value.into()));
        self
    }

    /// Logs in with a Secret of the parent's namespace, which the hook never sees.
    pub fn log_in_with(mut self, secret: impl Into<String>, how: Login) -> Self {
        self.endpoint.login = Some((secret.into(), how));
        self
    }

    /// Asks again at this interval, and runs the hook when the answer has changed. The default is five minutes.
    pub fn refresh_every(mut self, interval: Duration) -> Self {
        self.endpoint.refresh_every = Some(Duration::from_secs(whole_seconds(interval).into()));
        self
    }

    /// The answer to a GET. A problem's reason is `NotGranted`, `InvalidRequest`, `NotFound`, `LoginRefused`,
    /// `LimitExceeded` or `Unavailable`.
    pub fn get(&self) -> Result<Response, Problem> {
        self.host.http_get(&self.endpoint)
    }
}

impl Response {
    /// The body as JSON. One that does not fit is the problem `InvalidResponse`, which names the field.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        crate::json::parse(&self.text()).map_err(|cause| {
            let message = format!("the server's answer, with status {}, does not fit: {cause}", self.status);
            Problem::new("InvalidResponse", message)
        })
    }

    /// The body as text. Bytes that are no UTF-8 become U+FFFD.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}
