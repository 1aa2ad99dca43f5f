//! Answers hooks' network reads from memory. What is missing is fetched, and what is polled is refreshed, in the
//! background, once for all the parents that ask.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use futures::{FutureExt, future::Shared};
use parking_lot::Mutex;
use rehook_core::{Problem, object::ObjectId, ports::BoxFuture, push::Push, reason};
use tokio::time::Instant;

use super::fetch::{Content, Fetcher, GitAccess, Question};
use crate::cache::{Interest, Waker};

/// How long a failure, or an answer that can change, serves other parents.
const BRIEFLY: Duration = Duration::from_secs(2);
/// How long an answer that cannot change is kept in memory.
const IMMUTABLE_LIFE: Duration = Duration::from_secs(60);

pub type Answer = Result<Content, Problem>;
type Fetch = Shared<BoxFuture<'static, Answer>>;

/// The answers that one parent has had or waited for. They hold until its pass ends, however long later reads take.
#[derive(Clone, Default)]
pub struct Pinned(Arc<Mutex<HashMap<Read, Pin>>>);

/// A question, and the seconds between its polls.
type Read = (Question, Option<u32>);

enum Pin {
    Had(Answer),
    Awaited(Fetch),
}

pub struct Remote {
    fetcher: Arc<Fetcher>,
    waker: Arc<Waker>,
    entries: Mutex<HashMap<Question, Entry>>,
    hasher: RandomState,
}

#[derive(Default)]
struct Entry {
    latest: Option<(Answer, Instant)>,
    fetch: Option<Fetch>,
    /// When the host last changed the answer. A fetch that began before then is out of date.
    outdated_at: Option<Instant>,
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

    fn is_fresh(&self, question: &Question) -> bool {
        let is_lasting = question.is_immutable() && matches!(self.latest, Some((Ok(_), _)));
        self.age() < if is_lasting { IMMUTABLE_LIFE } else { BRIEFLY }
    }
}

impl Remote {
    pub fn new(fetcher: Fetcher, waker: Arc<Waker>) -> Arc<Self> {
        Arc::new(Self { fetcher: Arc::new(fetcher), waker, entries: Mutex::default(), hasher: RandomState::new() })
    }

    /// The answer, or else a future that ends when it is in. With `poll_seconds`, a new answer runs the parent again.
    pub fn read(
        self: &Arc<Self>,
        parent: &ObjectId,
        question: &Question,
        poll_seconds: Option<u32>,
        pinned: &Pinned,
    ) -> Result<Answer, BoxFuture<'static, ()>> {
        let poll_seconds = poll_seconds.map(|seconds| seconds.max(1));
        if let Some(seconds) = poll_seconds {
            self.waker.tracker.add(parent, self.interest(question, seconds));
        }
        let mut pins = pinned.0.lock();
        let mut entries = self.entries.lock();
        let entry = entries.entry(question.clone()).or_default();
        let is_kept_fresh =
            entry.is_polled() && poll_seconds.is_some_and(|wanted| entry.polls.range(..=wanted).next().is_some());
        entry.polls.extend(poll_seconds);
        let pin = pins.entry((question.clone(), poll_seconds)).or_insert_with(|| match &entry.latest {
            Some((answer, _)) if is_kept_fresh || entry.is_fresh(question) => Pin::Had(answer.clone()),
            _ => Pin::Awaited(self.fetch(question, entry)),
        });
        let answer = match pin {
            Pin::Had(answer) => answer.clone(),
            Pin::Awaited(fetch) => fetch.peek().cloned().ok_or_else(|| fetch.clone().map(drop).boxed())?,
        };
        // A poll may have moved on since this was pinned, and its call to run again may have been spent on this pass.
        Ok(entry.latest.as_ref().filter(|_| poll_seconds.is_some()).map_or(answer, |(latest, _)| latest.clone()))
    }

    fn interest(&self, question: &Question, seconds: u32) -> Interest {
        Interest::Remote(self.hasher.hash_one(question), seconds)
    }

    fn fetch(self: &Arc<Self>, question: &Question, entry: &mut Entry) -> Fetch {
        let start = || {
            let (fetcher, remote, question) = (self.fetcher.clone(), Arc::downgrade(self), question.clone());
            let fetch = async move {
                loop {
                    let (began, answer) = (Instant::now(), fetcher.fetch(&question).await);
                    if remote.upgrade().is_none_or(|remote| remote.record(&question, &answer, began)) {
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
    fn record(&self, question: &Question, answer: &Answer, began: Instant) -> bool {
        let mut entries = self.entries.lock();
        let entry = entries.entry(question.clone()).or_default();
        if entry.outdated_at.is_some_and(|at| at > began) {
            return false;
        }
        entry.fetch = None;
        let before = entry.latest.replace((answer.clone(), Instant::now()));
        if before.map_or(entry.outdated_at.is_some(), |(before, _)| before != *answer) {
            self.wake_pollers(question, entry);
        }
        true
    }

    fn wake_pollers(&self, question: &Question, entry: &Entry) {
        for &seconds in &entry.polls {
            self.waker.wake(self.waker.tracker.interested_in(&self.interest(question, seconds)));
        }
    }

    /// Gives whether any ref had yet to move. No refs that were read before the push are served after it.
    pub async fn push(&self, access: &GitAccess, push: Push) -> Result<bool, Problem> {
        let outcome = self.fetcher.push(access, push).await;
        // A refusal changed nothing, and running its parents again at once would defeat their backoff.
        if !outcome.as_ref().is_err_and(|problem| problem.reason != reason::REF_MOVED) {
            for (question, entry) in &mut *self.entries.lock() {
                if matches!(question, Question::GitRefs(other) if other.url == access.url) {
                    (entry.latest, entry.outdated_at) = (None, Some(Instant::now()));
                    if outcome == Ok(true) {
                        self.wake_pollers(question, entry);
                    }
                }
            }
        }
        outcome
    }

    /// Starts the polls that are due, and forgets what no one needs. A failure is not polled.
    pub fn tend(self: &Arc<Self>) {
        self.entries.lock().retain(|question, entry| {
            entry.polls.retain(|&seconds| self.waker.tracker.is_wanted(&self.interest(question, seconds)));
            let interval = entry.polls.first().map(|&seconds| Duration::from_secs(seconds.into()));
            if entry.is_polled() && interval.is_some_and(|interval| entry.age() >= interval) {
                drop(self.fetch(question, entry));
            }
            entry.fetch.is_some() || !entry.polls.is_empty() || entry.is_fresh(question)
        });
    }
}
