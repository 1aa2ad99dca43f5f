//! Answers hooks' network reads from memory. What is missing is fetched, and what is polled is refreshed, in the
//! background, once for all the parents that ask.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use rehook_core::{Problem, object::ObjectId};
use rehook_engine::capability::{AnyFetch, Effect, EffectError, Fetched, Lifetime, Pending, Performed, PluginContext};
use tokio::time::Instant;

use crate::cache::{Interest, Waker};

/// How long a failure, or an answer that can change, serves other parents.
const BRIEFLY: Duration = Duration::from_secs(2);
/// How long an answer that cannot change is kept in memory.
const IMMUTABLE_LIFE: Duration = Duration::from_secs(60);

pub type Answer = Result<Fetched, Problem>;
type InFlight = Shared<BoxFuture<'static, Answer>>;

/// The answers that one parent has had or waited for. They hold until its pass ends, however long later reads take.
#[derive(Clone, Default)]
pub struct Pinned(Arc<Mutex<HashMap<PinKey, Pin>>>, Option<Instant>);

impl Pinned {
    /// Takes no answer that can change and was asked for before this.
    pub fn since(instant: Instant) -> Self {
        Self(Arc::default(), Some(instant))
    }
}

/// The address of a cache, a request to it, and the seconds between its polls.
type PinKey = (usize, AnyFetch, Option<u32>);

enum Pin {
    Had(Answer),
    Awaited(InFlight),
}

pub struct FetchCache {
    plugin: Arc<PluginContext>,
    waker: Arc<Waker>,
    entries: Mutex<HashMap<AnyFetch, Entry>>,
    /// When each parent last acted on a subject, for as long as an answer is older.
    actions: Mutex<HashMap<(ObjectId, String), Instant>>,
    hasher: RandomState,
}

#[derive(Default)]
struct Entry {
    latest: Option<(Answer, Instant)>,
    fetch: Option<InFlight>,
    /// When the host last changed the answer. A fetch that began before then is out of date.
    outdated_at: Option<Instant>,
    /// When the fetch of `latest` began.
    asked_at: Option<Instant>,
    /// The intervals, in seconds, at which parents want it polled.
    polls: BTreeSet<u32>,
}

impl Entry {
    fn age(&self) -> Duration {
        self.latest.as_ref().map_or(Duration::MAX, |(_, at)| at.elapsed())
    }

    fn is_polled(&self) -> bool {
        !self.polls.is_empty() && matches!(self.latest, Some((Ok(_), _)))
    }

    fn is_fresh(&self, request: &AnyFetch) -> bool {
        let is_lasting = request.lifetime() == Lifetime::Immutable && matches!(self.latest, Some((Ok(_), _)));
        self.age() < if is_lasting { IMMUTABLE_LIFE } else { BRIEFLY }
    }
}

impl FetchCache {
    pub fn new(plugin: PluginContext, waker: Arc<Waker>) -> Arc<Self> {
        Arc::new(Self {
            plugin: Arc::new(plugin),
            waker,
            entries: Mutex::default(),
            actions: Mutex::default(),
            hasher: RandomState::new(),
        })
    }

    /// The answer, or else a future that ends when it is in. With `poll_seconds`, a new answer runs the parent again.
    pub fn read(
        self: &Arc<Self>,
        parent: &ObjectId,
        request: &AnyFetch,
        poll_seconds: Option<u32>,
        pinned: &Pinned,
    ) -> Result<Answer, Pending> {
        let poll_seconds = poll_seconds.map(|seconds| seconds.max(1));
        if let Some(seconds) = poll_seconds {
            self.waker.tracker.add(parent, self.interest(request, seconds));
        }
        let mut pins = pinned.0.lock();
        let mut entries = self.entries.lock();
        let entry = entries.entry(request.clone()).or_default();
        let is_kept_fresh =
            entry.is_polled() && poll_seconds.is_some_and(|wanted| entry.polls.range(..=wanted).next().is_some());
        entry.polls.extend(poll_seconds);
        let since = pinned.1.filter(|_| request.lifetime() != Lifetime::Immutable);
        if let Some(acted) = self.last_action(parent, request).max(since).filter(|acted| entry.asked_at < Some(*acted))
        {
            entry.outdated_at = entry.outdated_at.max(Some(acted));
            return Err(Pending::on(self.fetch(request, entry)));
        }
        let pin = pins.entry((Arc::as_ptr(self).addr(), request.clone(), poll_seconds)).or_insert_with(|| match &entry
            .latest
        {
            Some((answer, _)) if is_kept_fresh || entry.is_fresh(request) => Pin::Had(answer.clone()),
            _ => Pin::Awaited(self.fetch(request, entry)),
        });
        let answer = match pin {
            Pin::Had(answer) => answer.clone(),
            Pin::Awaited(fetch) => fetch.peek().cloned().ok_or_else(|| Pending::on(fetch.clone()))?,
        };
        // A poll may have moved on since this was pinned, and its call to run again may have been spent on this pass.
        Ok(entry.latest.as_ref().filter(|_| poll_seconds.is_some()).map_or(answer, |(latest, _)| latest.clone()))
    }

    fn interest(&self, request: &AnyFetch, seconds: u32) -> Interest {
        Interest::Remote(self.hasher.hash_one(request), seconds)
    }

    fn fetch(self: &Arc<Self>, request: &AnyFetch, entry: &mut Entry) -> InFlight {
        let start = || {
            let (plugin, cache, request) = (self.plugin.clone(), Arc::downgrade(self), request.clone());
            let fetch = async move {
                loop {
                    let (began, answer) = (Instant::now(), request.fetch(&plugin).await);
                    if cache.upgrade().is_none_or(|cache| cache.record(&request, &answer, began)) {
                        return answer;
                    }
                }
            };
            let fetch = fetch.boxed().shared();
            // It goes on even if the parent that asked loses interest.
            tokio::spawn(fetch.clone());
            fetch
        };
        entry.fetch.get_or_insert_with(start).clone()
    }

    /// Gives whether the answer still holds.
    fn record(&self, request: &AnyFetch, answer: &Answer, began: Instant) -> bool {
        let mut entries = self.entries.lock();
        let entry = entries.entry(request.clone()).or_default();
        if entry.outdated_at.is_some_and(|at| at > began) {
            return false;
        }
        (entry.fetch, entry.asked_at) = (None, Some(began));
        let before = entry.latest.replace((answer.clone(), Instant::now()));
        if before.map_or(entry.outdated_at.is_some(), |(before, _)| before != *answer) {
            self.wake_pollers(request, entry);
        }
        true
    }

    fn wake_pollers(&self, request: &AnyFetch, entry: &Entry) {
        for &seconds in &entry.polls {
            self.waker.wake(self.waker.tracker.interested_in(&self.interest(request, seconds)));
        }
    }

    pub async fn perform(&self, effect: &dyn Effect, parent: &ObjectId) -> Result<Performed, EffectError> {
        effect.perform(&self.plugin, parent).await
    }

    /// No answer about an effect's subject that was fetched before it is served after it.
    pub fn outdate(&self, effect: &dyn Effect, outcome: &Result<Performed, EffectError>) {
        // A refusal changed nothing, and running its parents again at once would defeat their backoff.
        if matches!(outcome, Err(EffectError::Failed(_))) {
            return;
        }
        let outdated = Lifetime::Changing { subject: effect.subject() };
        for (request, entry) in self.entries.lock().iter_mut().filter(|(request, _)| request.lifetime() == outdated) {
            (entry.latest, entry.outdated_at) = (None, Some(Instant::now()));
            if matches!(outcome, Ok(Performed::Changed(_))) {
                self.wake_pollers(request, entry);
            }
        }
    }

    pub fn plugin(&self) -> &Arc<PluginContext> {
        &self.plugin
    }

    /// This parent gets no answer about the subject that was asked for before now. A server has too many others for all.
    pub fn note_action(&self, subject: String, parent: &ObjectId) {
        self.actions.lock().insert((parent.clone(), subject), Instant::now());
    }

    fn last_action(&self, parent: &ObjectId, request: &AnyFetch) -> Option<Instant> {
        let (Lifetime::Changing { subject }, actions) = (request.lifetime(), self.actions.lock()) else { return None };
        actions.get(&(parent.clone(), subject.to_owned())).copied()
    }

    /// Starts the polls that are due, and forgets what no one needs. A failure is not polled.
    pub fn tend(self: &Arc<Self>) {
        self.entries.lock().retain(|request, entry| {
            entry.polls.retain(|&seconds| self.waker.tracker.is_wanted(&self.interest(request, seconds)));
            let interval = entry.polls.first().map(|&seconds| Duration::from_secs(seconds.into()));
            if entry.is_polled() && interval.is_some_and(|interval| entry.age() >= interval) {
                drop(self.fetch(request, entry));
            }
            entry.fetch.is_some() || !entry.polls.is_empty() || entry.is_fresh(request)
        });
        // An entry whose first fetch is under way has no time, and counts as the oldest.
        let oldest = self.entries.lock().values().map(|entry| entry.asked_at).min();
        self.actions.lock().retain(|_, acted| oldest.is_some_and(|oldest| oldest < Some(*acted)));
    }
}
