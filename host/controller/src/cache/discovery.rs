//! Learns how the server serves each kind. Only the groups in use are asked for, so a broken one troubles no other.

use serde_json::Value;
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use rehook_core::{
    Problem,
    object::{ApiKind, ServedKind, group_of, list_at, text_at},
    reason,
};
use tokio::{sync::Notify, time::Instant};

use crate::{
    api::{Api, ApiError, version_path},
    backoff::backoff,
};

const ANY_VERSION: &str = "/*";
const SLOWEST_POLL: Duration = Duration::from_secs(5);

/// Absent kinds are polled, since a plugin's account may not watch CRDs.
#[derive(Clone)]
pub struct Discovery(Arc<Inner>);

struct Inner {
    api: Api,
    known: Mutex<HashMap<(String, String), Entry>>,
    /// Held during a request, so that many parents that need one kind cost one request.
    in_flight: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
    poll_changed: Notify,
}

struct Entry {
    answer: Answer,
    polls: u32,
    asked: Instant,
}

/// `Ok(None)` is a kind that is not served. An error means unknown, never gone.
pub type Answer = Result<Option<ServedKind>, Problem>;

pub struct ApiResource {
    pub kind: ServedKind,
    pub has_status: bool,
}

impl Entry {
    /// No watch tells when a kind goes that is served only in another version.
    fn next_poll(&self, api_version: &str) -> Option<Instant> {
        (api_version.ends_with(ANY_VERSION) || !matches!(self.answer, Ok(Some(_))))
            .then(|| self.asked + backoff(self.polls, SLOWEST_POLL))
    }
}

/// An `apiVersion` that finds a kind in whichever version of the group has it.
pub fn in_any_version(api_version: &str) -> String {
    format!("{}{ANY_VERSION}", group_of(api_version))
}

fn key(api_version: &str, kind: &str) -> (String, String) {
    (api_version.to_owned(), kind.to_owned())
}

impl Discovery {
    pub fn new(api: Api) -> Self {
        Self(Arc::new(Inner { api, known: Mutex::default(), in_flight: Mutex::default(), poll_changed: Notify::new() }))
    }

    pub fn known(&self, api_version: &str, kind: &str) -> Option<Answer> {
        self.0.known.lock().get(&key(api_version, kind)).map(|entry| entry.answer.clone())
    }

    pub async fn find(&self, api_version: &str, kind: &str) -> Answer {
        if let Some(answer) = self.known(api_version, kind) {
            return answer;
        }
        let gate = self.0.in_flight.lock().entry(api_version.to_owned()).or_default().clone();
        let _lock = gate.lock().await;
        if let Some(answer) = self.known(api_version, kind) {
            return answer;
        }
        let answer = self.ask(api_version, kind).await;
        self.record(api_version, kind, answer.clone(), 0);
        answer
    }

    /// The kind in whichever version of its group has it now.
    pub async fn any_version(&self, kind: &ApiKind) -> Result<Option<ApiKind>, Problem> {
        let found = self.search(kind.group(), &kind.kind).await?;
        found.iter().for_each(|served| self.record(&served.api.api_version, &kind.kind, Ok(found.clone()), 0));
        Ok(found.map(|served| served.api))
    }

    async fn search(&self, group: &str, kind: &str) -> Answer {
        let listing = self.0.api.get_path(&format!("/apis/{group}")).await;
        let listing =
            listing.map_err(|error| error.problem(format_args!("discovering {group}"), reason::UNAVAILABLE))?;
        for version in list_at(&listing.unwrap_or_default(), "/versions") {
            if let Some(resource) = self.resource(text_at(version, "/groupVersion"), kind).await? {
                return Ok(Some(resource.kind));
            }
        }
        Ok(None)
    }

    pub fn mark_absent(&self, api_version: &str, kind: &str) {
        self.0.known.lock().remove(&key(&in_any_version(api_version), kind));
        self.record(api_version, kind, Ok(None), 0);
    }

    /// Polls quickly again for a kind that is expected at any moment.
    pub fn expect(&self, api_version: &str, kind: &str) {
        if let Some(entry) = self.0.known.lock().get_mut(&key(api_version, kind)) {
            entry.polls = 0;
        }
        self.0.poll_changed.notify_one();
    }

    fn record(&self, api_version: &str, kind: &str, answer: Answer, polls: u32) {
        self.0.known.lock().insert(key(api_version, kind), Entry { answer, polls, asked: Instant::now() });
        self.0.poll_changed.notify_one();
    }

    /// Asks the server, whatever is known.
    async fn ask(&self, api_version: &str, kind: &str) -> Answer {
        match api_version.strip_suffix(ANY_VERSION) {
            Some(group) => match self.search(group, kind).await? {
                // A kind that was absent at the last poll has no objects to hide.
                None if self.known(api_version, kind) != Some(Ok(None)) => self.check_undefined(group, kind).await,
                found => Ok(found),
            },
            None => Ok(self.resource(api_version, kind).await?.map(|resource| resource.kind)),
        }
    }

    /// Discovery cannot tell a CRD that serves no version, and keeps its objects, from none at all.
    async fn check_undefined(&self, group: &str, kind: &str) -> Answer {
        let (api, crds) = (self.0.api.as_host(), crate::api::crds());
        let hidden = async {
            let (names, _) =
                api.list_metadata(&crds, "", &[], |crd| text_at(&crd, "/metadata/name").to_owned()).await?;
            for name in names.into_iter().filter(|name| name.split_once('.').is_some_and(|(_, it)| it == group)) {
                let crd = api.get(&crds, "", &name).await?.unwrap_or_default();
                let is_served = list_at(&crd, "/spec/versions").iter().any(|version| version["served"] == true);
                if crd["spec"]["names"]["kind"] == kind && !is_served {
                    return Ok(Some(name));
                }
            }
            Ok::<_, ApiError>(None)
        };
        match hidden.await {
            Ok(Some(name)) => {
                let message = format!("the CRD {name} serves no version, so its objects cannot be seen; serve one");
                Err(Problem::new(reason::UNAVAILABLE, message))
            }
            Err(error) if api.is_the_hosts() || !error.is_denied() => {
                Err(Problem::new(reason::UNAVAILABLE, format!("looking for the CRD of {kind}: {error}")))
            }
            _ => Ok(None),
        }
    }

    /// As [`Self::ask`], with what else the server says of the kind.
    pub async fn resource(&self, api_version: &str, kind: &str) -> Result<Option<ApiResource>, Problem> {
        let listing = self.0.api.get_path(&version_path(api_version)).await;
        let listing =
            listing.map_err(|error| error.problem(format_args!("discovering {api_version}"), reason::UNAVAILABLE))?;
        let resources = listing.as_ref().map_or(&[][..], |listing| list_at(listing, "/resources"));
        let is_meant = |resource: &&Value| kind.is_empty() || resource["kind"] == kind;
        let found = resources.iter().filter(is_meant).find(|resource| !text_at(resource, "/name").contains('/'));
        Ok(found.map(|resource| {
            let plural = text_at(resource, "/name");
            ApiResource {
                kind: ServedKind {
                    api: ApiKind::new(api_version, kind, plural),
                    namespaced: resource["namespaced"] == true,
                },
                has_status: resources.iter().any(|other| other["name"] == format!("{plural}/status")),
            }
        }))
    }

    /// Never returns. Calls `changed` with each kind whose answer has changed. A group that hangs delays no other.
    pub async fn poll(&self, changed: impl Fn(&str, &str)) {
        let (mut in_flight, mut answers) = (HashSet::new(), FuturesUnordered::new());
        loop {
            let due = {
                let known = self.0.known.lock();
                let idle = known.iter().filter(|(key, _)| !in_flight.contains(*key));
                idle.filter_map(|(key, entry)| Some((entry.next_poll(&key.0)?, key.clone(), entry.polls))).min()
            };
            let next = async {
                let (at, key, polls) = due?;
                tokio::time::sleep_until(at).await;
                Some((key, polls))
            };
            tokio::select! {
                () = self.0.poll_changed.notified() => {}
                Some((key, polls)) = next => {
                    in_flight.insert(key.clone());
                    answers.push(async move { (self.ask(&key.0, &key.1).await, key, polls) });
                }
                Some((answer, key, polls)) = answers.next() => {
                    let is_news = self.known(&key.0, &key.1).as_ref() != Some(&answer);
                    self.record(&key.0, &key.1, answer, polls + 1);
                    if is_news {
                        changed(&key.0, &key.1);
                    }
                    in_flight.remove(&key);
                }
            }
        }
    }
}
