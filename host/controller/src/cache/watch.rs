//! Lists and watches one kind, and recovers from whatever ends that.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::TryStreamExt;
use parking_lot::Mutex;
use rehook_core::{
    Problem,
    grants::{Grants, Scope},
    labels::Selector,
    live::Live,
    object::{ApiKind, ObjectId, text_at},
    reason, secret,
};
use serde_json::Value;
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use super::store::{Group, Store};
use crate::{
    api::{Api, ApiError, collection_path, with_query},
    queue::backoff,
};

/// The server ends each watch after this long. So a silent connection is found out, and rights are checked again.
const WATCH_SECONDS: u64 = 120;
const GRACE: Duration = Duration::from_secs(10);

pub struct Subject {
    pub kind: ApiKind,
    pub scope: Scope,
    /// A label selector, or empty.
    pub selector: String,
    /// Drop Secrets' values before they are kept, unless these grants reveal them.
    pub redact: Option<Arc<Grants>>,
}

pub enum Change<'a> {
    /// Old and new versions alike.
    Objects(&'a [Arc<Live>]),
    /// The watch failed, recovered or ended.
    Availability { kind_gone: bool },
}

#[derive(Clone, PartialEq)]
enum State {
    Listing,
    Synced,
    Failed(Problem),
    KindGone,
}

pub struct Watch {
    subject: Subject,
    selector: Selector,
    store: Mutex<Store>,
    state: watch::Sender<State>,
}

impl Watch {
    pub fn start(
        api: Api,
        subject: Subject,
        stop: CancellationToken,
        tell: impl Fn(Change<'_>) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let selector = subject.selector.parse().unwrap_or_default();
        let watch =
            Arc::new(Self { subject, selector, store: Mutex::default(), state: watch::Sender::new(State::Listing) });
        let running = watch.clone();
        tokio::spawn(stop.run_until_cancelled_owned(async move { running.run(&api, &tell).await }));
        watch
    }

    /// Whether the store can be trusted, or nothing while the first list is under way.
    pub fn health(&self) -> Option<Result<(), Problem>> {
        match &*self.state.borrow() {
            State::Listing => None,
            State::Failed(problem) => Some(Err(problem.clone())),
            State::Synced | State::KindGone => Some(Ok(())),
        }
    }

    pub async fn synced(&self) -> Result<(), Problem> {
        let _ = self.state.subscribe().wait_for(|state| *state != State::Listing).await;
        self.health().unwrap_or(Ok(()))
    }

    pub fn has_ended(&self) -> bool {
        *self.state.borrow() == State::KindGone
    }

    pub fn kind(&self) -> &ApiKind {
        &self.subject.kind
    }

    pub fn spans(&self, id: &ObjectId) -> bool {
        let Subject { kind, scope, .. } = &self.subject;
        id.is(kind.group(), &kind.kind) && scope.contains(&Scope::new(&id.namespace, &id.name))
    }

    pub fn get(&self, id: &ObjectId) -> Option<Arc<Live>> {
        self.store.lock().get(id).cloned()
    }

    /// The objects in a namespace, or everywhere if that is empty.
    pub fn list(&self, namespace: &str, selector: &Selector) -> Vec<Arc<Live>> {
        let kind = self.kind();
        let first = ObjectId {
            group: kind.group().into(),
            kind: kind.kind.clone(),
            namespace: namespace.into(),
            name: String::new(),
        };
        let store = self.store.lock();
        let within = store.from(&first).take_while(|object| namespace.is_empty() || object.id.namespace == namespace);
        within.filter(|object| selector.matches(&object.labels)).cloned().collect()
    }

    pub fn claimed_by(&self, parent_uid: &str) -> Vec<Arc<Live>> {
        self.store.lock().members(&Group::ClaimedBy(parent_uid.to_owned())).cloned().collect()
    }

    pub fn in_pool(&self, pool: &str) -> Vec<ObjectId> {
        self.store.lock().members(&Group::InPool(pool.to_owned())).map(|object| object.id.clone()).collect()
    }

    pub(super) fn put(&self, object: &Arc<Live>) -> Vec<Arc<Live>> {
        self.store.lock().written(object, self.selector.matches(&object.labels))
    }

    pub(super) fn remove(&self, object: &Live) -> Vec<Arc<Live>> {
        self.store.lock().removed(object)
    }

    async fn run(&self, api: &Api, tell: &(dyn Fn(Change<'_>) + Sync)) {
        let (mut resume_from, mut failures) = (None, 0);
        loop {
            let began = Instant::now();
            let attempt = match &mut resume_from {
                Some(version) => self.follow(api, version, tell).await,
                None => self.relist(api, tell).await.map(|version| resume_from = Some(version)),
            };
            if began.elapsed() > GRACE {
                failures = 0;
            }
            let Err(error) = attempt else { continue };
            if error.is_missing() {
                let vanished = self.store.lock().listed(Vec::new(), None);
                self.enter(State::KindGone, tell);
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
            tokio::time::sleep(backoff(failures, GRACE)).await;
        }
    }

    fn enter(&self, state: State, tell: &dyn Fn(Change<'_>)) {
        let before = self.state.send_replace(state.clone());
        let is_first_sync = before == State::Listing && state == State::Synced;
        if before != state && !is_first_sync {
            tell(Change::Availability { kind_gone: state == State::KindGone });
        }
    }

    fn keep(&self, mut object: Value) -> Arc<Live> {
        let scope = || Scope::new(text_at(&object, "/metadata/namespace"), text_at(&object, "/metadata/name"));
        if self.subject.redact.as_ref().is_some_and(|grants| !grants.reveals(&scope())) {
            secret::redact(&mut object);
        }
        Arc::new(Live::new(object))
    }

    fn namespace(&self) -> &str {
        self.subject.scope.namespace.as_deref().unwrap_or_default()
    }

    fn name_selector(&self) -> String {
        let escape = |name: &String| name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        self.subject.scope.name.as_ref().map(|name| format!("metadata.name={}", escape(name))).unwrap_or_default()
    }

    async fn relist(&self, api: &Api, tell: &(dyn Fn(Change<'_>) + Sync)) -> Result<String, ApiError> {
        let selectors = [("labelSelector", &*self.subject.selector), ("fieldSelector", &self.name_selector())];
        let (objects, version) =
            api.list(self.kind(), self.namespace(), &selectors, |object| self.keep(object)).await?;
        let changed = self.store.lock().listed(objects, version.parse().ok());
        tell(Change::Objects(&changed));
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
            ("timeoutSeconds", &WATCH_SECONDS.to_string()),
            ("resourceVersion", version),
            ("labelSelector", &self.subject.selector),
            ("fieldSelector", &self.name_selector()),
        ];
        let began = Instant::now();
        let mut events = pin!(api.watch(&with_query(&collection_path(self.kind(), self.namespace()), &query)).await?);
        let deadline = began + Duration::from_secs(WATCH_SECONDS) + GRACE;
        while let Ok(event) = tokio::time::timeout_at(deadline, events.try_next()).await {
            let Some(mut event) = event? else { break };
            let object = event.get_mut("object").map(Value::take).unwrap_or_default();
            *version = text_at(&object, "/metadata/resourceVersion").to_owned();
            let changed = match text_at(&event, "/type") {
                "BOOKMARK" => continue,
                "DELETED" => {
                    let object = self.keep(object);
                    self.store.lock().watched_removal(&object)
                }
                _ => {
                    let object = self.keep(object);
                    self.store.lock().watched(object)
                }
            };
            tell(Change::Objects(&changed));
        }
        // A server that closes every watch at once must not be asked in a tight loop.
        tokio::time::sleep_until(began + Duration::from_millis(250)).await;
        Ok(())
    }
}
