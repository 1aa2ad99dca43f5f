//! Takes, renews and releases the Lease. No clock but this machine's is trusted.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use kube::api::{PostParams, WatchParams};
use rehook_core::names::{HOST_NAMESPACE, WEBHOOK_URL_ANNOTATION};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};

use super::{Candidacy, Role};
use crate::{api::ApiError, term::Term};

const RETRY: Duration = Duration::from_millis(250);

pub struct Elector {
    pub webhook_url: Option<String>,
    leases: kube::Api<Lease>,
    name: String,
    candidacy: Candidacy,
    role: watch::Sender<Role>,
    /// When this process first asked for the Lease. It tells its own hold from that of a namesake.
    since: MicroTime,
    has_looked: bool,
    rival: Option<Rival>,
    /// As last written, during a term.
    held: Option<Lease>,
}

/// Another host's hold.
struct Rival {
    identity: String,
    lease_version: Option<String>,
    expires: Instant,
}

impl Elector {
    pub fn new(client: kube::Client, name: String, candidacy: Candidacy, role: watch::Sender<Role>) -> Self {
        let leases = kube::Api::namespaced(client, HOST_NAMESPACE);
        Self {
            webhook_url: None,
            leases,
            name,
            candidacy,
            role,
            since: now(),
            has_looked: false,
            rival: None,
            held: None,
        }
    }

    pub async fn run(&mut self) {
        loop {
            let term = self.campaign().await;
            tracing::info!(lease = self.name, identity = self.candidacy.identity, "leading");
            self.role.send_replace(Role::Leader(term.clone()));
            term.during(self.keep_renewing(&term)).await;
            term.end();
            tracing::warn!(lease = self.name, "lost the Lease, and stopped writing");
            self.role.send_replace(Role::Standby);
        }
    }

    pub async fn release(&mut self) {
        let Role::Leader(term) = self.role.send_replace(Role::Standby) else { return };
        term.end();
        let release = async {
            // A renewal that was cut short may still land.
            while let Some(mut lease) = self.leases.get_opt(&self.name).await?.filter(|lease| self.is_mine(lease)) {
                lease.spec.get_or_insert_default().holder_identity = None;
                match self.write(&lease).await {
                    Err(error) if error.is_conflict() => {}
                    other => return other.map(drop),
                }
            }
            Ok(())
        };
        match self.promptly(release).await {
            Ok(()) => tracing::info!(lease = self.name, "released the Lease"),
            Err(error) => tracing::warn!(lease = self.name, %error, "cannot release the Lease, so it will expire"),
        }
    }

    /// The time from then until a standby takes over is left for writes in flight to land, and for clocks that differ in pace.
    fn deadline(&self, renewal_sent: Instant) -> Instant {
        renewal_sent + self.candidacy.lease_time * 2 / 3
    }

    /// Between renewals.
    fn interval(&self) -> Duration {
        self.candidacy.lease_time / 5
    }

    /// Gives up on a request while there is still time for another.
    async fn promptly<T>(&self, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        timeout(self.interval(), request).await.map_err(ApiError::no_reply)?
    }

    async fn campaign(&mut self) -> Term {
        let mut told = String::new();
        loop {
            let began = Instant::now();
            let attempt = timeout_at(self.deadline(began), self.try_to_take()).await;
            let attempt = attempt.map_err(ApiError::no_reply).flatten();
            let news = match (&attempt, &self.rival) {
                (Ok(true), _) => return Term::until(self.deadline(began)),
                (Ok(false), rival) => rival.as_ref().map(|rival| format!("{} holds it", rival.identity)),
                (Err(error), _) if error.is_conflict() => None,
                (Err(error), _) => Some(explain(error)),
            };
            self.role.send_replace(Role::Standby);
            if let Some(news) = news.filter(|news| *news != told) {
                tracing::info!(lease = self.name, cause = news, "standing by");
                told = news;
            }
            match self.rival.as_ref().filter(|_| attempt.is_ok()) {
                Some(rival) => {
                    let until = rival.expires.min(Instant::now() + self.interval() * 2);
                    let _ = timeout_at(until, self.changed_since(rival.lease_version.as_deref())).await;
                }
                None => sleep(RETRY).await,
            }
        }
    }

    async fn try_to_take(&mut self) -> Result<bool, ApiError> {
        let found = self.leases.get_opt(&self.name).await?;
        self.observe(found.as_ref());
        if self.rival.as_ref().is_some_and(|rival| Instant::now() < rival.expires) {
            return Ok(false);
        }
        let transitions = found.as_ref().map(|lease| {
            let so_far = lease.spec.as_ref().and_then(|spec| spec.lease_transitions).unwrap_or_default();
            so_far.saturating_add((!self.is_mine(lease)).into())
        });
        let spec = LeaseSpec {
            holder_identity: Some(self.candidacy.identity.clone()),
            lease_duration_seconds: self.candidacy.lease_time.as_secs().try_into().ok(),
            acquire_time: Some(self.since.clone()),
            renew_time: Some(now()),
            lease_transitions: Some(transitions.unwrap_or_default()),
            ..Default::default()
        };
        let named = ObjectMeta { name: Some(self.name.clone()), ..Default::default() };
        let mut lease = Lease { metadata: found.map_or(named, |lease| lease.metadata), spec: Some(spec) };
        let annotations = lease.metadata.annotations.get_or_insert_default();
        annotations.remove(WEBHOOK_URL_ANNOTATION);
        annotations.extend(self.webhook_url.clone().map(|url| (WEBHOOK_URL_ANNOTATION.to_owned(), url)));
        self.held = Some(self.write(&lease).await?);
        self.rival = None;
        Ok(true)
    }

    fn observe(&mut self, found: Option<&Lease>) {
        let is_first_look = !std::mem::replace(&mut self.has_looked, true);
        // Whoever held a deleted Lease writes on until its deadline.
        let Some(lease) = found else { return };
        let (holder, version) = (holder(lease), &lease.metadata.resource_version);
        if holder.is_empty() || self.is_mine(lease) {
            self.rival = None;
        } else if self.rival.as_ref().is_none_or(|rival| rival.lease_version != *version) {
            let seconds = lease.spec.as_ref().and_then(|spec| u64::try_from(spec.lease_duration_seconds?).ok());
            let is_predecessor = is_first_look && holder == self.candidacy.identity;
            let left = if is_predecessor { Some(0) } else { seconds };
            // The last tenth is for getting to work, so that the whole takeover fits in the lease time.
            let expires = Instant::now() + left.map_or(self.candidacy.lease_time, Duration::from_secs) * 9 / 10;
            self.rival = Some(Rival { identity: holder.to_owned(), lease_version: version.clone(), expires });
        }
    }

    async fn changed_since(&self, version: Option<&str>) {
        let began = Instant::now();
        let only_it = WatchParams::default().fields(&format!("metadata.name={}", self.name)).disable_bookmarks();
        if let Ok(events) = self.leases.watch(&only_it, version.unwrap_or("0")).await
            && let Some(Ok(kube::api::WatchEvent::Modified(_))) = pin!(events).next().await
        {
            return;
        }
        sleep_until(began + RETRY).await;
    }

    /// Ends if the Lease turns out to be another's.
    async fn keep_renewing(&mut self, term: &Term) {
        let mut due = Instant::now() + self.interval();
        loop {
            sleep_until(due).await;
            let began = Instant::now();
            match self.renew().await {
                Ok(true) => {
                    term.extend(self.deadline(began));
                    due = began + self.interval();
                }
                Ok(false) => return,
                Err(error) => {
                    tracing::warn!(lease = self.name, %error, "cannot renew the Lease");
                    due = began + RETRY;
                }
            }
        }
    }

    async fn renew(&mut self) -> Result<bool, ApiError> {
        // Taken, so that after a failure it is read again: the write may have landed.
        let lease = match self.held.take() {
            None => self.promptly(async { Ok(self.leases.get_opt(&self.name).await?) }).await?,
            held => held,
        };
        let Some(mut lease) = lease.filter(|lease| self.is_mine(lease)) else { return Ok(false) };
        lease.spec.get_or_insert_default().renew_time = Some(now());
        self.held = Some(self.promptly(self.write(&lease)).await?);
        Ok(true)
    }

    /// Refused if anyone has written since `lease` was read.
    async fn write(&self, lease: &Lease) -> Result<Lease, ApiError> {
        let params = PostParams { field_manager: Some(rehook_core::names::FIELD_MANAGER.into()), dry_run: false };
        Ok(match lease.metadata.resource_version {
            Some(_) => self.leases.replace(&self.name, &params, lease).await?,
            None => self.leases.create(&params, lease).await?,
        })
    }

    fn is_mine(&self, lease: &Lease) -> bool {
        let since = lease.spec.as_ref().and_then(|spec| spec.acquire_time.as_ref());
        holder(lease) == self.candidacy.identity && since == Some(&self.since)
    }
}

fn holder(lease: &Lease) -> &str {
    lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
}

/// The time as the server stores it.
fn now() -> MicroTime {
    let now = Timestamp::now();
    MicroTime(Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now))
}

fn explain(error: &ApiError) -> String {
    if error.is_missing() {
        format!("there is no namespace {HOST_NAMESPACE} yet; `rehook install` creates it")
    } else if error.is_denied() {
        format!("{error}; grant the host get, watch, create and update on Leases in {HOST_NAMESPACE}")
    } else {
        error.to_string()
    }
}
