//! Makes one exchange with a server, for a read or an action alike.

use std::{
    any::Any,
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use http::{HeaderMap, HeaderName, HeaderValue, Method as Verb, StatusCode, header};
use parking_lot::Mutex;
use rehook_core::{
    Problem,
    object::{Name, ObjectId, mask::Mask},
    reason,
};
use rehook_engine::{
    capability::{Attempt, Capability, PluginContext},
    semaphore::FairSemaphore,
};
use rehook_formats::reference::authority;
use rehook_sources::{
    Options,
    http::{Fetch, OwnTls, Transport},
    keyed_semaphore::KeyedSemaphore,
    network::Reach,
};
use serde_json::Value;
use tokio::time::Instant;
use url::form_urlencoded;

use super::{
    login::{Login, basic},
    pacing::{Pauses, retry_after},
    request::{Method, Request, parse_url},
};

/// For one plugin and one host: so many reads, and so many actions. Namespaces take turns.
const AT_ONCE: usize = 16;
const TOKEN_REPLY_BYTES: u64 = 256 << 10;

pub struct Http {
    transport: Transport,
    slots: Mutex<HashMap<String, Weak<FairSemaphore>>>,
    pauses: Pauses,
    /// By plugin and login, with when each is no longer used.
    tokens: Mutex<HashMap<String, (String, Instant)>>,
    exchanges: KeyedSemaphore,
}

pub struct Exchange<'a> {
    pub plugin: &'a PluginContext,
    /// Whose turn it takes.
    pub namespace: &'a Name,
    pub request: &'a Request,
    pub secret: Option<ObjectId>,
    /// For an action: its attempt, its method and its body.
    pub action: Option<(&'a Attempt, Verb, Vec<u8>)>,
    pub most_bytes: u64,
}

#[derive(Default)]
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Absent if it is too long.
    pub body: Option<Vec<u8>>,
    pub mask: Mask,
    pub retry_after: Option<Duration>,
}

impl Answer {
    pub fn masked_body(&self) -> Option<Vec<u8>> {
        let body = self.body.as_ref()?;
        // Text that is not UTF-8 throughout can still repeat a login.
        let masked =
            |part: std::str::Utf8Chunk<'_>| [self.mask.hide_in(part.valid()).as_bytes(), part.invalid()].concat();
        Some(if self.mask.is_empty() { body.clone() } else { body.utf8_chunks().flat_map(masked).collect() })
    }
}

impl Capability for Http {
    fn connect(self: Arc<Self>, _: &Value) -> Result<Arc<dyn Any + Send + Sync>, Problem> {
        Ok(self)
    }
}

impl Http {
    pub fn new(options: &Options) -> anyhow::Result<Self> {
        let (slots, pauses, tokens) = Default::default();
        Ok(Self { transport: Transport::new(options)?, slots, pauses, tokens, exchanges: KeyedSemaphore::new(1) })
    }

    fn slots_of(&self, key: String) -> Arc<FairSemaphore> {
        let mut all = self.slots.lock();
        all.retain(|_, slots| slots.strong_count() > 0);
        let slots = all.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| FairSemaphore::new(AT_ONCE).into());
        all.insert(key, Arc::downgrade(&slots));
        slots
    }

    pub async fn exchange(
        &self,
        Exchange { plugin, namespace, request, secret, action, most_bytes }: Exchange<'_>,
    ) -> Result<Answer, Problem> {
        let (url, remote) = (parse_url(&request.url)?, &plugin.grants.remote);
        let (host, granted) =
            (authority(&url), if action.is_some() { &remote.http_actions } else { &remote.http_hosts });
        let place = format!("{} {host}", plugin.name);
        // A server may throttle one login, which is no reason to stop another tenant's.
        let caller = format!("{place} {}", secret.as_ref().map(ObjectId::path).unwrap_or_default());
        if let Some(left) = self.pauses.left(&caller) {
            return Ok(Answer { status: StatusCode::TOO_MANY_REQUESTS, retry_after: Some(left), ..Answer::default() });
        }

        let mut outgoing = reqwest::Request::new(action.as_ref().map_or(Verb::GET, |(_, verb, _)| verb.clone()), url);
        let parsed =
            |(name, value): &(String, String)| HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        outgoing.headers_mut().extend(request.headers.iter().filter_map(parsed));
        let (mut tls, mut mask, mut token_key) = (OwnTls::default(), Mask::default(), None);
        if let Some((id, (_, how))) = secret.zip(request.login.as_ref()) {
            let login = Login::read(plugin, id, how, &host, granted).await?;
            token_key = (*how == Method::ClientCredentials).then(|| format!("{} {}", plugin.name, login.version));
            let token = match &token_key {
                Some(key) => Some(self.token(plugin, &login, key).await?),
                None => None,
            };
            let header = login.header(how, token.as_deref())?;
            (tls, mask) = (login.tls(how)?, login.mask(header.as_ref().map(|(_, value)| value)));
            header.map(|(name, value)| outgoing.headers_mut().insert(name, value));
        }

        if action.as_ref().is_some_and(|(attempt, ..)| attempt.is_retry) {
            self.pauses.await_turn(&place).await;
        }
        let slots = self.slots_of(format!("{place} {}", action.is_some()));
        let _slot = slots.acquire(namespace).await;
        let fetch = self.transport.begin(Reach::Http(granted.clone())).with_tls(tls);
        let fetch = if action.is_some() { fetch.unhurried() } else { fetch };
        let response = match action {
            Some((attempt, _, body)) => send_action(&fetch, attempt, outgoing, body).await?,
            None => fetch.send(outgoing).await?,
        };
        let (status, headers) = (response.status(), response.headers().clone());
        let retry_after = retry_after(&headers).filter(|_| status.is_client_error() || status.is_server_error());
        retry_after.into_iter().for_each(|pause| self.pauses.begin(caller.clone(), pause));
        token_key.filter(|_| status == StatusCode::UNAUTHORIZED).map(|key| self.tokens.lock().remove(&key));
        Ok(Answer { status, headers, body: fetch.read(response, most_bytes).await?, mask, retry_after })
    }

    /// An access token for client credentials (RFC 6749, section 4.4). The Secret itself says where they go.
    async fn token(&self, plugin: &PluginContext, login: &Login, key: &str) -> Result<String, Problem> {
        let _turn = self.exchanges.acquire(key.to_owned()).await;
        self.tokens.lock().retain(|_, (_, until)| *until > Instant::now());
        if let Some((token, _)) = self.tokens.lock().get(key) {
            return Ok(token.clone());
        }
        let (url, remote) = (parse_url(&login.text("token-url")?)?, &plugin.grants.remote);
        let refused =
            |why: String| Problem::new(reason::LOGIN_REFUSED, format!("{} {why}; check {}", authority(&url), login.id));
        let [id, secret] = ["client-id", "client-secret"]
            .map(|key| login.text(key).map(|it| String::from_iter(form_urlencoded::byte_serialize(it.as_bytes()))));
        let scope = login.text("scope").ok().map(|scope| ("scope", scope));
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .extend_pairs(scope)
            .finish();
        let outgoing =
            http::Request::post(url.as_str()).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let outgoing = outgoing
            .header(header::ACCEPT, "application/json")
            .header(header::AUTHORIZATION, basic(&id?, &secret?))
            .body(form);
        let outgoing =
            outgoing.ok().and_then(|it| it.try_into().ok()).ok_or_else(|| refused("cannot be asked".into()))?;

        let hosts = [&remote.http_hosts[..], &remote.http_actions].concat();
        let fetch = self.transport.begin(Reach::Http(hosts)).with_tls(login.tls(&Method::Anonymous)?);
        let response = fetch.send_once(outgoing).await?;
        let status = response.status();
        let reply: Value = fetch
            .read(response, TOKEN_REPLY_BYTES)
            .await?
            .and_then(|body| serde_json::from_slice(&body).ok())
            .unwrap_or_default();
        let token = reply["access_token"].as_str().filter(|_| status.is_success());
        let token = token.ok_or_else(|| refused(format!("answered {status}, and gave no access token")))?;
        let lifetime = Duration::from_secs(reply["expires_in"].as_u64().unwrap_or(300).min(86_400));
        self.tokens.lock().insert(key.to_owned(), (token.to_owned(), Instant::now() + lifetime.mul_f32(0.9)));
        Ok(token.to_owned())
    }
}

async fn send_action(
    fetch: &Fetch<'_>,
    attempt: &Attempt,
    mut outgoing: reqwest::Request,
    body: Vec<u8>,
) -> Result<reqwest::Response, Problem> {
    if let Ok(key) = HeaderValue::try_from(&attempt.idempotency_key) {
        outgoing.headers_mut().entry("idempotency-key").or_insert(key);
    }
    *outgoing.body_mut() = Some(body.into());
    attempt.set_begun(true);
    fetch.send_once(outgoing).await.inspect_err(|_| attempt.set_begun(fetch.has_connected()))
}
