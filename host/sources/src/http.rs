//! HTTP with deadlines, size limits, and every redirect judged before it is followed.

use std::{
    collections::HashMap,
    error::Error,
    fs, io, iter,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use rehook_connect::tls;
use rehook_core::{Problem, reason};
use reqwest::{
    Client, Method, Request, Response, StatusCode,
    header::{AUTHORIZATION, LOCATION},
    redirect,
};
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::{
    Options,
    network::{self, Addresses, NoPublicAddress, PublicOnly, Reach},
    reference::{authority, registry_name},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const MAX_REDIRECTS: usize = 5;

/// The connection pools, each built when it is first needed.
pub struct Transport {
    plain_http: Vec<String>,
    extra_roots: tls::Roots,
    timeout: Duration,
    clients: Mutex<HashMap<Route, Client>>,
}

/// Routes share no connections, so one to a private address is never reused under a wildcard.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Route {
    addresses: Addresses,
    tls: bool,
    proxied: bool,
}

/// The requests of one fetch, which share a grant and a deadline.
pub struct Fetch<'a> {
    transport: &'a Transport,
    reach: Reach,
    deadline: Instant,
    /// For the host of the first request alone.
    own_tls: Option<OwnTls>,
    has_connected: AtomicBool,
}

/// What a Secret adds to a connection, as PEM text.
#[derive(Clone, Default)]
pub struct OwnTls {
    pub authorities: Option<Vec<u8>>,
    /// A certificate and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Transport {
    pub fn new(options: &Options) -> anyhow::Result<Self> {
        ensure!(!options.timeout.is_zero(), "--fetch-timeout must be more than 0");
        let host = |text: &String| {
            registry_name(text).with_context(|| format!("--plain-http {text:?} is not a host; write host or host:port"))
        };
        let mut extra_roots = Vec::new();
        if let Some(path) = &options.ca_file {
            let flag = format!("--ca-file {}", path.display());
            let pem = fs::read(path).with_context(|| format!("cannot read {flag}"))?;
            extra_roots = tls::roots_in(&pem);
            ensure!(!extra_roots.is_empty(), "{flag} holds no PEM certificate");
        }
        Ok(Self {
            plain_http: options.plain_http.iter().map(host).collect::<Result<_, _>>()?,
            extra_roots,
            timeout: options.timeout.min(LONGEST_TIMEOUT),
            clients: Mutex::default(),
        })
    }

    pub fn begin(&self, reach: Reach) -> Fetch<'_> {
        Fetch {
            transport: self,
            reach,
            deadline: Instant::now() + self.timeout,
            own_tls: None,
            has_connected: false.into(),
        }
    }

    pub fn is_plain(&self, authority: &str) -> bool {
        let same_host = |rest: &str| rest.is_empty() || rest.starts_with(':');
        self.plain_http.iter().any(|host| authority.strip_prefix(host.as_str()).is_some_and(same_host))
    }

    fn client(&self, route: Route) -> Result<Client, Problem> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let client = self.new_client(route, &OwnTls::default())?;
        clients.insert(route, client.clone());
        Ok(client)
    }

    fn new_client(&self, route: Route, own: &OwnTls) -> Result<Client, Problem> {
        let mut builder = Client::builder()
            .user_agent(concat!("rehook/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        let no_tls = |cause: String| {
            let remedy = "install the system's CA certificates or pass --ca-file";
            Problem::new(reason::UNAVAILABLE, format!("cannot set up TLS: {cause}; {remedy}"))
        };
        let config = || {
            let roots = own.authorities.iter().flat_map(|pem| tls::roots_in(pem)).chain(self.extra_roots.clone());
            let config = tls::client_config(&roots.collect())?;
            own.identity
                .iter()
                .try_fold(config, |config, (certificate, key)| tls::with_identity(config, certificate, key))
        };
        builder = match route.tls.then(config) {
            Some(config) => builder.tls_backend_preconfigured(config.map_err(|error| no_tls(error.to_string()))?),
            None => builder.tls_certs_only([]),
        };
        if route.addresses == Addresses::Public {
            builder = builder.dns_resolver(PublicOnly);
        }
        if !route.proxied {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| no_tls(root_cause(&error)))
    }
}

impl Fetch<'_> {
    pub fn with_tls(self, own: OwnTls) -> Self {
        Self { own_tls: (own.authorities.is_some() || own.identity.is_some()).then_some(own), ..self }
    }

    /// For a caller that has a deadline of its own.
    pub fn unhurried(self) -> Self {
        Self { deadline: Instant::now() + LONGEST_TIMEOUT, ..self }
    }

    /// Whether a request may have reached its server.
    pub fn has_connected(&self) -> bool {
        self.has_connected.load(Relaxed)
    }

    /// Sends a request and follows its redirects. Its login and body stay with the first host.
    pub async fn send(&self, mut request: Request) -> Result<Response, Problem> {
        let first = request.url().clone();
        for _ in 0..=MAX_REDIRECTS {
            let again = request.try_clone();
            let elsewhere = request.url().origin() != first.origin();
            let response = self.send_hop(request, !elsewhere).await.map_err(|problem| {
                if elsewhere {
                    problem.about(format_args!("after a redirect from {}", authority(&first)))
                } else {
                    problem
                }
            })?;
            let redirected = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let (true, Some(target), Some(again)) = (redirected, location(&response), again) else {
                return Ok(response);
            };
            request = again;
            if target.origin() != first.origin() {
                if request.method() != Method::GET {
                    return Ok(response);
                }
                let logins =
                    request.headers().iter().filter(|(_, value)| value.is_sensitive()).map(|(name, _)| name.clone());
                for name in Vec::from_iter(logins.chain([AUTHORIZATION])) {
                    request.headers_mut().remove(name);
                }
            }
            *request.url_mut() = target;
        }
        let message = format!("{} redirected more than {MAX_REDIRECTS} times; check the server", authority(&first));
        Err(Problem::new(reason::UNAVAILABLE, message))
    }

    /// Follows no redirect.
    pub async fn send_once(&self, request: Request) -> Result<Response, Problem> {
        self.send_hop(request, true).await
    }

    async fn send_hop(&self, request: Request, is_first_host: bool) -> Result<Response, Problem> {
        let host = authority(request.url());
        let addresses = self.reach.judge(&host)?;
        let tls = request.url().scheme() == "https";
        // Few Services have TLS, and this one was granted by its name.
        let name = request.url().host_str().unwrap_or_default();
        let is_service = matches!(self.reach, Reach::Http(_))
            && addresses == Addresses::Any
            && name.trim_end_matches(".cluster.local").ends_with(".svc");
        if !(tls || request.url().scheme() == "http" && (is_service || self.transport.is_plain(&host))) {
            let message = format!("{host} would be reached without HTTPS; if that is meant, pass --plain-http {host}");
            return Err(Problem::new(reason::UNAVAILABLE, message));
        }
        // A proxy resolves names itself, so it cannot serve a wildcard.
        let local = request.url().host_str() == Some("localhost")
            || network::literal_address(&host).is_some_and(|address| address.is_loopback());
        let route = Route { addresses, tls, proxied: tls && !local && !is_service && addresses == Addresses::Any };
        let client = match self.own_tls.as_ref().filter(|_| is_first_host) {
            Some(own) => self.transport.new_client(route, own)?,
            None => self.transport.client(route)?,
        };
        // An upload is silent for as long as it takes.
        let deadline = if request.body().is_some() { self.deadline } else { self.idle_deadline() };
        let response = timeout_at(deadline, client.execute(request)).await;
        self.has_connected.fetch_or(!matches!(&response, Ok(Err(error)) if error.is_connect()), Relaxed);
        response.map_err(|_| too_slow(&host))?.map_err(|error| failed(&self.reach, &host, &error))
    }

    /// The body, or `None` as soon as it is known to be longer than `limit`.
    pub async fn read(&self, mut response: Response, limit: u64) -> Result<Option<Vec<u8>>, Problem> {
        if response.content_length().is_some_and(|length| length > limit) {
            return Ok(None);
        }
        let host = authority(response.url());
        let mut body = Vec::new();
        loop {
            let chunk = timeout_at(self.idle_deadline(), response.chunk()).await.map_err(|_| too_slow(&host))?;
            let Some(chunk) = chunk.map_err(|error| failed(&self.reach, &host, &error))? else { return Ok(Some(body)) };
            if (body.len() + chunk.len()) as u64 > limit {
                return Ok(None);
            }
            body.extend_from_slice(&chunk);
        }
    }

    fn idle_deadline(&self) -> Instant {
        self.deadline.min(Instant::now() + IDLE_TIMEOUT)
    }
}

pub fn location(response: &Response) -> Option<Url> {
    response.url().join(response.headers().get(LOCATION)?.to_str().ok()?).ok()
}

/// Turns a failure status into a problem. The body is left out: it may hold request ids or repeat a login.
pub fn successful(response: Response) -> Result<Response, Problem> {
    let status = response.status();
    let (reason, remedy) = match status {
        _ if status.is_success() => return Ok(response),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            (reason::LOGIN_REFUSED, "check the name, and that a pull secret holds a valid login for this host")
        }
        StatusCode::NOT_FOUND | StatusCode::GONE => (reason::NOT_FOUND, "check the name"),
        StatusCode::TOO_MANY_REQUESTS => (reason::UNAVAILABLE, "log in or use a mirror"),
        _ => (reason::UNAVAILABLE, "check the server"),
    };
    Err(Problem::new(reason, format!("{} answered {status}; {remedy}", authority(response.url()))))
}

fn too_slow(host: &str) -> Problem {
    let message = format!("{host} timed out; check the server, or raise --fetch-timeout if it is only slow");
    Problem::new(reason::UNAVAILABLE, message)
}

fn failed(reach: &Reach, host: &str, error: &reqwest::Error) -> Problem {
    if causes(error).any(|cause| cause.is::<NoPublicAddress>()) {
        return reach.not_public(host);
    }
    if error.is_timeout() {
        return too_slow(host);
    }
    let cause = root_cause(error);
    let remedy = if cause.contains("certificate") {
        "check its certificate, or pass its CA with --ca-file"
    } else if cause.contains("corrupt message") {
        "if it has no TLS, pass --plain-http"
    } else {
        "check the name and the server"
    };
    Problem::new(reason::UNAVAILABLE, format!("the connection to {host} failed: {cause}; {remedy}"))
}

fn causes<'a>(error: &'a reqwest::Error) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(error.source(), |&cause| match cause.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as &dyn Error),
        None => cause.source(),
    })
}

/// The innermost cause. The outer ones repeat the URL, whose query may be signed.
fn root_cause(error: &reqwest::Error) -> String {
    let text = causes(error).last().map_or_else(|| "the request is invalid".to_owned(), ToString::to_string);
    // The text for a certificate that is out of date goes on with the present time.
    text.split(": verification time").next().unwrap_or_default().to_owned()
}
