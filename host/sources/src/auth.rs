//! Answers a registry's login challenge, and remembers the answer.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use parking_lot::Mutex;
use rehook_core::{Digest, Problem, reason};
use reqwest::{
    Method, Request,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, WWW_AUTHENTICATE},
};
use serde::Deserialize;
use url::{Url, form_urlencoded};

use crate::{
    credentials::Login,
    http::{Fetch, successful},
    reference::authority,
};

const MAX_TOKEN_REPLY_BYTES: u64 = 256 << 10;
const MAX_REMEMBERED: usize = 1024;
/// What the token protocol says to assume.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(60);
const LONGEST_LIFETIME: Duration = Duration::from_secs(3600);

/// An `Authorization` header.
#[derive(Clone)]
pub struct Authorization {
    pub header: HeaderValue,
    expires: Instant,
}

/// Authorizations by a hash of the repository, the scope and the login.
#[derive(Default)]
pub struct Authorizations(Mutex<HashMap<Digest, Authorization>>);

impl Authorizations {
    pub fn get(&self, key: &Digest) -> Option<Authorization> {
        self.0.lock().get(key).filter(|known| known.expires > Instant::now()).cloned()
    }

    pub fn remember(&self, key: Digest, authorization: Authorization) {
        let mut all = self.0.lock();
        if all.len() >= MAX_REMEMBERED {
            all.clear();
        }
        all.insert(key, authorization);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Challenge {
    Basic,
    Bearer { realm: Url, service: Option<String>, scope: Option<String> },
}

#[derive(Deserialize)]
struct TokenReply {
    token: Option<String>,
    access_token: Option<String>,
    expires_in: Option<u64>,
}

impl Challenge {
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let offered = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| Self::parse(value.to_str().ok()?));
        offered.max_by_key(|challenge| *challenge != Self::Basic)
    }

    fn parse(text: &str) -> Option<Self> {
        let (scheme, parameters) = text.trim().split_once(' ').unwrap_or((text, ""));
        match scheme.to_ascii_lowercase().as_str() {
            "basic" => Some(Self::Basic),
            "bearer" => Some(Self::Bearer {
                realm: parameter(parameters, "realm")?.parse().ok()?,
                service: parameter(parameters, "service").map(str::to_owned),
                scope: parameter(parameters, "scope").map(str::to_owned),
            }),
            _ => None,
        }
    }

    /// `None` if the login has nothing to answer with.
    pub async fn answer(self, fetch: &Fetch<'_>, login: &Login, scope: &str) -> Result<Option<Authorization>, Problem> {
        let (header, lifetime) = match (self, login) {
            (_, Login::AccessToken(token)) => (secret_header(&format!("Bearer {token}")), LONGEST_LIFETIME),
            (Self::Basic, _) => (basic(login), LONGEST_LIFETIME),
            (Self::Bearer { realm, service, .. }, _) => {
                let (header, lifetime) = token(fetch, token_request(realm, service.as_deref(), login, scope))
                    .await
                    .map_err(|problem| problem.about("asking for a token"))?;
                (Some(header), lifetime)
            }
        };
        Ok(header.map(|header| Authorization { header, expires: Instant::now() + lifetime }))
    }
}

fn parameter<'a>(parameters: &'a str, wanted: &str) -> Option<&'a str> {
    let mut quoted = false;
    let pairs = parameters.split(|c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    });
    let (_, value) =
        pairs.filter_map(|pair| pair.split_once('=')).find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?;
    Some(value.trim().trim_matches('"'))
}

fn token_request(realm: Url, service: Option<&str>, login: &Login, scope: &str) -> Request {
    let parameters = service.map(|service| ("service", service)).into_iter().chain([("scope", scope)]);
    let mut request = Request::new(Method::GET, realm);
    if let Login::RefreshToken(token) = login {
        let grant = [("grant_type", "refresh_token"), ("client_id", "rehook"), ("refresh_token", token)];
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters.chain(grant)).finish();
        *request.method_mut() = Method::POST;
        *request.body_mut() = Some(form.into());
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    } else {
        request.url_mut().query_pairs_mut().extend_pairs(parameters);
        request.headers_mut().extend(basic(login).map(|header| (AUTHORIZATION, header)));
    }
    request
}

async fn token(fetch: &Fetch<'_>, request: Request) -> Result<(HeaderValue, Duration), Problem> {
    let host = authority(request.url());
    let body = fetch.read(successful(fetch.send(request).await?)?, MAX_TOKEN_REPLY_BYTES).await?;
    let body = body.ok_or_else(|| {
        let message = format!("{host} sent no usable token: its reply is over {} KiB", MAX_TOKEN_REPLY_BYTES >> 10);
        Problem::new(reason::UNAVAILABLE, message + "; check the server")
    })?;
    let usable = serde_json::from_slice(&body).ok().and_then(|reply: TokenReply| {
        let token = reply.token.into_iter().chain(reply.access_token).find(|token| !token.is_empty())?;
        let lifetime = reply.expires_in.map_or(DEFAULT_LIFETIME, Duration::from_secs).min(LONGEST_LIFETIME);
        Some((secret_header(&format!("Bearer {token}"))?, lifetime))
    });
    usable.ok_or_else(|| Problem::new(reason::UNAVAILABLE, format!("{host} sent no usable token; check the server")))
}

fn basic(login: &Login) -> Option<HeaderValue> {
    let Login::Password { user, password } = login else { return None };
    secret_header(&format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))))
}

fn secret_header(text: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::from_str(text).ok()?;
    header.set_sensitive(true);
    Some(header)
}

#[cfg(test)]
mod tests {
    use super::Challenge;

    #[test]
    fn challenges_are_parsed_with_commas_inside_quotes() {
        let text = r#"bearer scope="repository:a:pull,realm=x", Realm="https://t.example/token?a=b",service=r"#;
        let realm = "https://t.example/token?a=b".parse().unwrap();
        assert_eq!(
            Challenge::parse(text),
            Some(Challenge::Bearer {
                realm,
                service: Some("r".into()),
                scope: Some("repository:a:pull,realm=x".into())
            })
        );
        assert_eq!(Challenge::parse("Basic"), Some(Challenge::Basic));
        assert_eq!(Challenge::parse("Bearer service=r"), None);
    }
}
