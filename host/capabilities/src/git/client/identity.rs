//! Workload identity: the host's ServiceAccount token, exchanged for an access token as RFC 8693 describes.

use std::time::Duration;

use anyhow::{Context, ensure};
use futures::future::BoxFuture;
use rehook_core::{Problem, reason};
use rehook_sources::{Options, http::Transport, network::Reach};
use reqwest::{
    Method, Request,
    header::{CONTENT_TYPE, HeaderValue},
};
use serde::Deserialize;
use tokio::{sync::Mutex, time::Instant};
use url::{Url, form_urlencoded};

use super::{
    GitUrl,
    credentials::{Credential, Resolver, unusable},
    grant,
};
use crate::git::{GitOptions, Login, TokenExchange};

/// The name that kpt gave this type, so that existing Secrets work as they are.
pub const SECRET_TYPE: &str = "kpt.dev/workload-identity-auth";
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
const MAX_REPLY_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct WorkloadIdentity(Option<Exchanger>);

struct Exchanger {
    settings: TokenExchange,
    endpoint: Url,
    transport: Transport,
    /// Held during an exchange, so that many reads cost one.
    latest: Mutex<Option<Outcome>>,
}

struct Outcome {
    token: Result<String, Problem>,
    at: Instant,
    lasts: Duration,
}

#[derive(Deserialize)]
struct Reply {
    access_token: String,
    expires_in: Option<u32>,
}

impl WorkloadIdentity {
    pub fn new(options: &Options, own: &GitOptions) -> anyhow::Result<Self> {
        let Some(settings) = own.token_exchange.clone() else { return Ok(Self(None)) };
        let endpoint = settings.url.parse().context("--token-exchange-url is not a URL")?;
        ensure!(!settings.git_hosts.is_empty(), "--token-exchange-url needs --token-exchange-git-host");
        Ok(Self(Some(Exchanger { settings, endpoint, transport: Transport::new(options)?, latest: Mutex::default() })))
    }
}

impl Resolver for WorkloadIdentity {
    fn secret_type(&self) -> &'static str {
        SECRET_TYPE
    }

    fn resolve<'a>(&'a self, login: &'a Login, url: &'a GitUrl) -> BoxFuture<'a, Result<Credential, Problem>> {
        Box::pin(async {
            let unset = || unusable(login, "asks for workload identity, which needs the host's --token-exchange-url");
            let exchanger = self.0.as_ref().ok_or_else(unset)?;
            // The URL is a tenant's choice, and the token is the operator's.
            grant::judge(url, &exchanger.settings.git_hosts).map_err(|_| {
                let message = "the workload identity is not for this host; add it with --token-exchange-git-host";
                Problem::new(reason::NOT_GRANTED, message)
            })?;
            let user = login.data.get("username").map_or(&b"oauth2accesstoken"[..], |user| user.trim_ascii());
            Ok(Credential::Password { user: user.to_vec(), password: exchanger.token().await?.into_bytes() })
        })
    }
}

impl Exchanger {
    async fn token(&self) -> Result<String, Problem> {
        let mut latest = self.latest.lock().await;
        if let Some(outcome) = latest.as_ref().filter(|outcome| outcome.at.elapsed() < outcome.lasts) {
            return outcome.token.clone();
        }
        let at = Instant::now();
        let reply = self.exchange().await.map_err(|problem| problem.about("exchanging the ServiceAccount token"));
        let lasts = match (&reply, latest.as_ref()) {
            // A tenth of its life is left for the git command that it is handed to.
            (Ok(reply), _) => Duration::from_secs(reply.expires_in.unwrap_or(60).into()) * 9 / 10,
            (Err(_), Some(Outcome { token: Err(_), lasts, .. })) => (*lasts * 2).min(LONGEST_RETRY),
            (Err(_), _) => FIRST_RETRY,
        };
        latest.insert(Outcome { token: reply.map(|reply| reply.access_token), at, lasts }).token.clone()
    }

    async fn exchange(&self) -> Result<Reply, Problem> {
        let TokenExchange { token_file, audience, scope, .. } = &self.settings;
        // Read each time, since the kubelet rotates it.
        let subject = tokio::fs::read_to_string(token_file).await.map_err(|error| {
            let message = format!("cannot read {}: {error}; check --token-exchange-token-file", token_file.display());
            Problem::new(reason::UNAVAILABLE, message)
        })?;
        let fields = [
            ("grant_type", Some("urn:ietf:params:oauth:grant-type:token-exchange")),
            ("requested_token_type", Some("urn:ietf:params:oauth:token-type:access_token")),
            ("subject_token_type", Some("urn:ietf:params:oauth:token-type:jwt")),
            ("subject_token", Some(subject.trim())),
            ("audience", audience.as_deref()),
            ("scope", scope.as_deref()),
        ];
        let given = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let mut request = Request::new(Method::POST, self.endpoint.clone());
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        *request.body_mut() = Some(form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish().into());

        let fetch = self.transport.begin(Reach::Anywhere);
        let response = fetch.send(request).await?;
        let status = response.status();
        if !status.is_success() {
            let reason =
                if matches!(status.as_u16(), 400 | 401 | 403) { reason::LOGIN_REFUSED } else { reason::UNAVAILABLE };
            return Err(Problem::new(
                reason,
                format!("the endpoint answered {status}; check its trust in the ServiceAccount"),
            ));
        }
        let body = fetch.read(response, MAX_REPLY_BYTES).await?.ok_or_else(|| {
            let message = format!("the reply is over {} MiB; check --token-exchange-url", MAX_REPLY_BYTES >> 20);
            Problem::new(reason::UNAVAILABLE, message)
        })?;
        serde_json::from_slice(&body)
            .map_err(|_| Problem::new(reason::UNAVAILABLE, "the reply has no access_token; check --token-exchange-url"))
    }
}
