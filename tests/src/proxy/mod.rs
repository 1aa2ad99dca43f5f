//! Stands between a host and the real API server, records what passes, and disturbs it on request.

mod relay;
mod request;
mod watch;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::{CancellationToken, DropGuard};
use watch::{OpenWatch, Order};

use crate::{Request, block_on, cluster, ensure, eventually};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Delay(Duration),
    /// The request goes on once the fault is lifted, even if its sender has died.
    Hold,
    /// The connection closes, and the server never hears of the request.
    Drop,
    /// The proxy answers with this status in the server's place.
    Answer(u16),
    /// It answers 429, with a `Retry-After` of so many seconds.
    Throttle(u64),
    /// The server acts, and the connection closes before its reply.
    LoseReply,
    /// The server acts, and its reply waits until the fault is lifted.
    HoldReply,
    /// A watch stays open, and its events wait until the fault is lifted. It also hits those that are open already.
    FreezeWatch,
}

type Choice = Box<dyn Fn(&Request) -> Option<Fault> + Send + Sync>;

struct Rule {
    choose: Choice,
    hits: AtomicUsize,
    lifted: CancellationToken,
}

/// A fault that lasts until this is dropped.
#[must_use]
pub struct Injection(Arc<Rule>);

impl Injection {
    /// How many requests have met it. A frozen watch counts once for each time that it holds events back.
    pub fn hits(&self) -> usize {
        self.0.hits.load(Ordering::SeqCst)
    }

    #[track_caller]
    pub fn wait_hit(&self) {
        self.wait_hits(1);
    }

    #[track_caller]
    pub fn wait_hits(&self, count: usize) {
        eventually(&format!("{count} requests have met the fault"), || ensure(self.hits() >= count, self.hits()));
    }
}

impl Drop for Injection {
    fn drop(&mut self) {
        self.0.lifted.cancel();
    }
}

#[derive(Default)]
struct Shared {
    rules: Mutex<Vec<Arc<Rule>>>,
    requests: Mutex<Vec<Request>>,
    watches: Mutex<Vec<Weak<OpenWatch>>>,
    writes_in_flight: AtomicUsize,
}

impl Shared {
    /// The oldest fault that `applies`, and what tells that it was lifted.
    fn fault_for(&self, request: &Request, applies: fn(Fault) -> bool) -> Option<(Fault, CancellationToken)> {
        let mut rules = self.rules.lock();
        rules.retain(|rule| !rule.lifted.is_cancelled());
        rules.iter().find_map(|rule| {
            let fault = (rule.choose)(request).filter(|fault| applies(*fault))?;
            rule.hits.fetch_add(1, Ordering::SeqCst);
            Some((fault, rule.lifted.clone()))
        })
    }
}

pub struct Proxy {
    shared: Arc<Shared>,
    kubeconfig: PathBuf,
    _running: DropGuard,
}

impl Proxy {
    /// Writes a kubeconfig that leads the host's ServiceAccount through the proxy.
    pub(crate) fn start(kubeconfig: PathBuf) -> Self {
        let direct = fs::read(&cluster().host_kubeconfig).expect("the host's kubeconfig");
        let mut config: Value = serde_json::from_slice(&direct).expect("a kubeconfig in JSON");
        let (shared, stop) = (Arc::<Shared>::default(), CancellationToken::new());
        let address = block_on(relay::start(shared.clone(), stop.clone())).expect("a proxy");
        config["clusters"][0]["cluster"] = json!({ "server": format!("http://{address}") });
        fs::write(&kubeconfig, config.to_string()).expect("a writable kubeconfig");
        Self { shared, kubeconfig, _running: stop.drop_guard() }
    }

    pub(crate) fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    pub fn inject(&self, hits: impl Fn(&Request) -> bool + Send + Sync + 'static, fault: Fault) -> Injection {
        self.inject_with(move |request| hits(request).then_some(fault))
    }

    /// Only the first request that matches meets the fault.
    pub fn inject_once(&self, hits: impl Fn(&Request) -> bool + Send + Sync + 'static, fault: Fault) -> Injection {
        let seen = AtomicUsize::new(0);
        self.inject(move |request| hits(request) && seen.fetch_add(1, Ordering::SeqCst) == 0, fault)
    }

    /// `choose` is asked once for each request, and again before each event of a watch.
    pub fn inject_with(&self, choose: impl Fn(&Request) -> Option<Fault> + Send + Sync + 'static) -> Injection {
        let rule = Arc::new(Rule { choose: Box::new(choose), hits: 0.into(), lifted: CancellationToken::new() });
        self.shared.rules.lock().push(rule.clone());
        Injection(rule)
    }

    /// The server takes `count` more writes, the last with no reply, and none after them. Once this is hit, killing
    /// the host is a crash at just that point. Leases are exempt.
    pub fn stop_after_write(&self, count: usize) -> Injection {
        let writes = AtomicUsize::new(0);
        self.inject_with(move |request| {
            let is_counted = request.is_write() && !request.is_lease();
            let number = is_counted.then(|| writes.fetch_add(1, Ordering::SeqCst) + 1)?;
            (number >= count).then_some(if number == count { Fault::LoseReply } else { Fault::Drop })
        })
    }

    /// Waits until every write that was passed on has its answer.
    #[track_caller]
    pub fn wait_writes_done(&self) {
        eventually("no write is in flight", || {
            let writes = self.shared.writes_in_flight.load(Ordering::SeqCst);
            ensure(writes == 0, writes)
        });
    }

    /// All that has arrived, in order. The code is 0 until there is an answer.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().clone()
    }

    pub fn open_watches(&self) -> Vec<Request> {
        self.watches().iter().map(|watch| watch.request.clone()).collect()
    }

    /// These watches fall silent for good, and their sockets stay open. Gives how many there were.
    pub fn stall_watches(&self, hits: impl Fn(&Request) -> bool) -> usize {
        self.order(hits, Order::Stall)
    }

    /// Their connections break, and events that were held back are lost.
    pub fn cut_watches(&self, hits: impl Fn(&Request) -> bool) -> usize {
        self.order(hits, Order::Cut)
    }

    /// They end with 410 Gone, and events that were held back are lost.
    pub fn expire_watches(&self, hits: impl Fn(&Request) -> bool) -> usize {
        self.order(hits, Order::Expire)
    }

    fn order(&self, hits: impl Fn(&Request) -> bool, order: Order) -> usize {
        let mut watches = self.watches();
        watches.retain(|watch| hits(&watch.request));
        for watch in &watches {
            watch.order.send_replace(Some(order));
        }
        watches.len()
    }

    fn watches(&self) -> Vec<Arc<OpenWatch>> {
        let mut watches = self.shared.watches.lock();
        watches.retain(|watch| watch.strong_count() > 0);
        watches.iter().filter_map(Weak::upgrade).collect()
    }
}

/// A failure, as the API server words one.
fn status(code: u16) -> Value {
    let message = format!("the fault proxy answered {code}");
    json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": message })
}
