//! The authority that signs the webhooks' certificates. All hosts share it through a Secret, and any may make it.
//!
//! When it is replaced, the API server is first told to trust both, then the certificates change, and then the old one
//! is dropped. So no request fails.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use rehook_core::{
    Digest, Problem,
    names::{self, HOST_NAMESPACE, WEBHOOK_CA_SECRET},
    object::{ApiKind, ObjectId, secret, text_at},
    ownership::target::MUST_NOT_EXIST,
    policy::grants::Scope,
    reason,
    result::desired::{Certificate, CertificateUsage, Generator, KeyAlgorithm},
};
use rehook_engine::Generation;
use rehook_install::webhooks::{self, Endpoint};
use serde_json::{Value, json};
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    api::Api,
    backoff::backoff,
    cache::{Subject, Watch},
};

const LIFETIME: Duration = Duration::from_secs(10 * 365 * 86_400);
/// How long after a replacement the certificates and tokens change, and how long the old ones still count.
const SWITCH: Duration = Duration::from_secs(20);
const OVERLAP: Duration = Duration::from_secs(45);
const TICK: Duration = Duration::from_millis(250);

/// The data of the Secret.
#[derive(Clone, PartialEq)]
pub struct Authority(Arc<Value>);

#[derive(Clone, PartialEq)]
pub struct Trust {
    /// The one whose certificates and tokens are in use.
    pub issuing: Authority,
    /// Its successor or its predecessor, for a while.
    other: Option<Authority>,
}

/// What a host that serves webhooks tells the API server.
#[derive(Clone)]
pub struct Identity {
    pub endpoint: Endpoint,
    pub trust: watch::Receiver<Result<Trust, Problem>>,
}

impl Authority {
    /// The API server sends no credentials unless it is set up to, so a secret in the path tells its requests apart.
    fn token(&self, path: &str) -> String {
        Digest::of(format!("{}{path}", text_at(&self.0, "/tls.key")).as_bytes()).hex()[..32].to_owned()
    }

    /// Gives the data of a TLS Secret, and when to renew it.
    pub async fn issue(&self, server_names: &[String], lifetime: Duration) -> Result<(Value, Timestamp), Problem> {
        let request = Certificate {
            usage: CertificateUsage::Server,
            common_name: "rehook".into(),
            dns_names: server_names.into(),
            issuer: Some(WEBHOOK_CA_SECRET.into()),
            ..request(lifetime)
        };
        let (issuer, mut made) = (|_: &str| Some(json!({ "data": *self.0 })), json!({}));
        let generation =
            Generation::plan(&[Generator::Certificate(request)], None, issuer, false, Timestamp::now(), &mut made);
        let renew_at = generation.renew_at.unwrap_or(Timestamp::MAX);
        generation.run(&mut made).await.map(|()| (made["data"].take(), renew_at))
    }
}

fn request(lifetime: Duration) -> Certificate {
    Certificate {
        usage: CertificateUsage::Authority,
        common_name: WEBHOOK_CA_SECRET.into(),
        dns_names: Vec::new(),
        issuer: None,
        valid_seconds: lifetime.as_secs(),
        algorithm: KeyAlgorithm::EcdsaP256,
    }
}

impl Trust {
    fn all(&self) -> impl Iterator<Item = &Authority> {
        [&self.issuing].into_iter().chain(&self.other)
    }

    pub fn accepts(&self, path: &str, token: &str) -> bool {
        // The time that it takes to compare digests tells nothing of the token.
        self.all().any(|authority| Digest::of(authority.token(path).as_bytes()) == Digest::of(token.as_bytes()))
    }

    pub fn client_config(&self, endpoint: &Endpoint, hook: &str, plugin: &str) -> Value {
        let path = webhooks::path(hook, plugin);
        let mut config = endpoint.client_config(&format!("{path}/{}", self.issuing.token(&path)));
        config["caBundle"] = self.bundle();
        config
    }

    /// The `caBundle`.
    pub fn bundle(&self) -> Value {
        let certificates = self.all().filter_map(|authority| secret::decode(&authority.0["tls.crt"]));
        secret::encode(certificates.collect::<Vec<_>>().join(&b'\n'))
    }
}

fn unavailable(why: impl std::fmt::Display) -> Problem {
    let message = format!("the webhooks' authority, Secret {HOST_NAMESPACE}/{WEBHOOK_CA_SECRET}, cannot be had: {why}");
    Problem::new(reason::WEBHOOKS_NOT_SERVED, message)
}

pub fn not_yet() -> Problem {
    Problem::new(reason::UNAVAILABLE, "the host has yet to read the webhooks' authority")
}

/// Never returns. Once there is an authority, it stays in use through any outage.
pub async fn keep(api: Api, trust: watch::Sender<Result<Trust, Problem>>) {
    let (scope, stop) = (Scope::new(HOST_NAMESPACE, WEBHOOK_CA_SECRET), CancellationToken::new());
    let subject = Subject { kind: ApiKind::secrets(), scope, selector: String::new(), lookups: None };
    let (watch, _stop) = (Watch::start(api.clone(), subject, stop.clone(), |_| {}), stop.drop_guard());
    let id = ObjectId::new("", "Secret", HOST_NAMESPACE, WEBHOOK_CA_SECRET);
    let (mut latest, mut previous): (Option<Authority>, Option<(Authority, Instant)>) = (None, None);
    let (mut checked, mut renew_at, mut failures) = (None, Timestamp::MIN, 0);
    loop {
        let (health, held) = (watch.synced().await, watch.get(&id));
        let version = Some(held.as_ref().map(|held| held.resource_version.clone()));
        if version != checked || Timestamp::now() >= renew_at {
            let renewed = match health {
                Ok(()) => renew(&api, held.map(|held| held.value())).await,
                Err(problem) => Err(unavailable(problem)),
            };
            match renewed {
                Ok(Some((authority, due))) => {
                    let replaced = latest.replace(authority.clone()).filter(|old| *old != authority);
                    previous = replaced.map(|old| (old, Instant::now())).or(previous);
                    (checked, renew_at, failures) = (version, due, 0);
                }
                Ok(None) => {}
                Err(problem) => {
                    tracing::warn!(%problem, "trying again");
                    failures += 1;
                    if latest.is_none() {
                        drop(trust.send_replace(Err(problem)));
                    }
                }
            }
        }
        previous.take_if(|(_, since)| since.elapsed() > OVERLAP);
        if let Some(new) = latest.clone() {
            let now = Ok(match previous.clone() {
                Some((old, since)) if since.elapsed() < SWITCH => Trust { issuing: old, other: Some(new) },
                old => Trust { issuing: new, other: old.map(|(old, _)| old) },
            });
            if *trust.borrow() != now {
                drop(trust.send_replace(now));
            }
        }
        tokio::time::sleep(TICK.max(backoff(failures, SWITCH))).await;
    }
}

/// The authority and when it falls due. Gives nothing if it had to be written, since the watch then brings whichever
/// host's write was first.
async fn renew(api: &Api, held: Option<Value>) -> Result<Option<(Authority, Timestamp)>, Problem> {
    let version = held.as_ref().map_or(MUST_NOT_EXIST, |held| text_at(held, "/metadata/resourceVersion"));
    let metadata = json!({ "namespace": HOST_NAMESPACE, "name": WEBHOOK_CA_SECRET, "resourceVersion": version });
    let mut body = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata });
    let generators = [Generator::Certificate(request(LIFETIME))];
    let generation = Generation::plan(&generators, held, |_| None, false, Timestamp::now(), &mut body);
    if !generation.is_due() {
        return Ok(Some((Authority(body["data"].take().into()), generation.renew_at.unwrap_or(Timestamp::MAX))));
    }
    generation.run(&mut body).await.map_err(unavailable)?;
    match api.apply(&ApiKind::secrets(), names::FIELD_MANAGER, &body).await {
        Err(error) if !error.is_conflict() => {
            Err(unavailable(format_args!("{error}; see that the host's role is of this release")))
        }
        _ => Ok(None),
    }
}
