//! Lists and watches one kind, and recovers from whatever ends that.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures::TryStreamExt;
use rehook_core::{object::live::Live, reason};
use tokio::time::Instant;

use super::{Change, State, Watch};
use crate::{
    api::{Api, ApiError, WatchEvent, collection_path, with_query},
    backoff::backoff,
};

const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// How long past its time the server may take to end a watch, unless the watch is shorter than this itself.
const GRACE: Duration = Duration::from_secs(10);

/// For how long after the server last confirmed the right to watch, news is taken in unchecked.
const TRUST: Duration = Duration::from_secs(5);
const TRUST_FOR_SECRETS: Duration = Duration::from_secs(1);

impl Watch {
    pub(super) async fn run(&self, api: &Api, tell: &(dyn Fn(Change<'_>) + Sync)) {
        let (mut resume_from, mut failures) = (None, 0);
        loop {
            let began = Instant::now();
            let attempt = match &mut resume_from {
                Some(version) => self.follow(api, version, tell).await.map(|()| failures = 0),
                None => self.relist(api, tell).await.map(|version| resume_from = Some(version)),
            };
            if began.elapsed() > LONGEST_RETRY {
                failures = 0;
            }
            let Err(error) = attempt else { continue };
            *self.failed_at.lock() = Instant::now();
            tracing::debug!(kind = %self.kind(), idle_ms = self.idle_for().as_millis() as u64, %error, "a watch broke off");
            if error.is_missing() {
                // First, so that no reader takes the emptied store for the truth.
                self.enter(State::KindGone, tell);
                let vanished = self.store.lock().listed(Vec::new(), None);
                return tell(Change::Objects(&vanished));
            }
            // A store that is only behind is still a true picture of some moment, so a lost connection keeps it.
            // And the server turns lists away for a moment while it fills its cache of a new kind.
            let is_warming_up = error.code == 429 && failures < 5;
            if (resume_from.is_none() && !is_warming_up) || error.is_denied() {
                tracing::warn!(kind = %self.kind(), %error, "cannot watch");
                let problem = error.problem(format_args!("watching {}", self.kind()), reason::UNAVAILABLE);
                self.enter(State::Failed(problem), tell);
            }
            if error.code != 0 && error.code != 429 {
                resume_from = None;
            }
            failures += 1;
            tokio::time::sleep(backoff(failures, LONGEST_RETRY)).await;
        }
    }

    fn enter(&self, state: State, tell: &dyn Fn(Change<'_>)) {
        let before = self.state.send_replace(state.clone());
        let is_first_sync = before == State::Listing && state == State::Synced;
        if before != state && !is_first_sync {
            tell(Change::Availability { kind_gone: state == State::KindGone });
        }
    }

    /// Whether a hook could see this news after the right to it has gone. An outline is filled in by a request.
    fn is_in_doubt(&self, object: &Live, confirmed_at: Instant) -> bool {
        let trust = if self.kind().is_secret() { TRUST_FOR_SECRETS } else { TRUST };
        confirmed_at.elapsed() > trust && !object.is_outline() && self.held_as(object).is_none()
    }

    fn name_selector(&self) -> String {
        let escape = |name: &String| name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        self.subject.scope.name.as_ref().map(|name| format!("metadata.name={}", escape(name))).unwrap_or_default()
    }

    async fn relist(&self, api: &Api, tell: &(dyn Fn(Change<'_>) + Sync)) -> Result<String, ApiError> {
        let selectors = [("labelSelector", &*self.subject.selector), ("fieldSelector", &self.name_selector())];
        let outline = |object| {
            let object = Live::new(object);
            self.held_as(&object).unwrap_or_else(|| Arc::new(object.outline()))
        };
        let (objects, version) = match self.lookups() {
            Some(_) => api.list_metadata(self.kind(), self.namespace(), &selectors, outline).await?,
            None => api.list(self.kind(), self.namespace(), &selectors, |object| self.pack(object)).await?,
        };
        let changed = self.store.lock().listed(objects, version.parse().ok());
        let is_first = !self.has_listed.swap(true, Ordering::AcqRel);
        self.note_activity();
        tell(if is_first { Change::FirstList(&changed) } else { Change::Objects(&changed) });
        self.enter(State::Synced, tell);
        Ok(version)
    }

    async fn follow(
        &self,
        api: &Api,
        version: &mut String,
        tell: &(dyn Fn(Change<'_>) + Sync),
    ) -> Result<(), ApiError> {
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &api.timing.watch.as_secs().to_string()),
            ("resourceVersion", version),
            ("labelSelector", &self.subject.selector),
            ("fieldSelector", &self.name_selector()),
        ];
        let began = Instant::now();
        let mut events = pin!(api.watch(&with_query(&collection_path(self.kind(), self.namespace()), &query)).await?);
        let mut confirmed_at = began;
        let deadline = Instant::now() + api.timing.watch + GRACE.min(api.timing.watch);
        loop {
            let next = tokio::time::timeout_at(deadline, events.try_next()).await;
            let idle_ms = self.idle_for().as_millis() as u64;
            let Ok(event) = next else {
                tracing::warn!(kind = %self.kind(), idle_ms, "a watch outlived its time, and is replaced");
                break;
            };
            let event = event?;
            self.note_activity();
            let Some(event) = event else {
                let (objects, in_full) = {
                    let store = self.store();
                    (store.count(), store.in_full().len())
                };
                tracing::debug!(kind = %self.kind(), idle_ms, objects, in_full, "renewing a watch");
                break;
            };
            let (object, is_removal) = match event {
                WatchEvent::Stored(text) => (self.parse(&text)?, false),
                WatchEvent::Deleted(text) => (self.parse(&text)?, true),
                WatchEvent::Bookmark(reached) => {
                    *version = reached;
                    continue;
                }
            };
            if self.is_in_doubt(&object, confirmed_at) {
                confirmed_at = Instant::now();
                // The next watch resumes before this event, unless the server refuses it.
                if !api.may_watch(self.kind(), &self.subject.scope).await.unwrap_or(false) {
                    break;
                }
            }
            *version = object.resource_version.to_string();
            let _telling = self.telling.lock();
            let changed = if is_removal { self.store().watched_removal(&object) } else { self.store().watched(object) };
            tell(Change::Objects(&changed));
        }
        // A server that closes every watch at once must not be asked in a tight loop.
        tokio::time::sleep_until(began + Duration::from_millis(250)).await;
        Ok(())
    }
}
