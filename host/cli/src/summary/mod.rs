//! How each plugin stands, for `rehook status`.

mod page;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, btree_map::Entry},
};

pub use page::page;
use rehook_api::{Plugin, Rollout};
use rehook_controller::{
    Api,
    pods::{Culprit, Pods},
    served_parents,
};
use rehook_core::{Problem, names::SHARD_LABEL, object::live::Live, result::state::State};
use serde::Serialize;

use crate::cluster::Cluster;

const NO_HOST: &str = "NoHost";
const UNKNOWN: &str = "Unknown";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub name: String,
    shard: Option<String>,
    /// The identity of the host that serves it.
    host: Option<String>,
    ready: bool,
    /// Why it is not ready.
    problem: Option<Problem>,
    version: Option<String>,
    digest: Option<String>,
    rollout: Option<Rollout>,
    parents: Parents,
    /// The failing ones first.
    unready: Vec<Unready>,
    /// The commonest first.
    errors: Vec<Error>,
    /// Why its parents could not be counted.
    pub unread: Option<String>,
}

#[derive(Default, Serialize)]
struct Parents {
    total: usize,
    ready: usize,
    waiting: usize,
    failing: usize,
    suspended: usize,
}

#[derive(Serialize)]
struct Unready {
    parent: String,
    state: &'static str,
    reason: String,
    message: String,
}

#[derive(Serialize)]
struct Error {
    reason: String,
    count: usize,
    /// The first parent that has it, and its message.
    parent: String,
    message: String,
}

/// The identity of a shard's leader, or why there is none to name.
type Host = Result<String, Problem>;

pub async fn read(cluster: &Cluster, plugins: &[Plugin], namespace: Option<&str>) -> Vec<Summary> {
    let (api, mut hosts, mut summaries) = (Api::new(cluster.client()), BTreeMap::new(), Vec::new());
    let mut pods = Pods::new(&api);
    for plugin in plugins {
        let shard = shard_of(plugin);
        if let Entry::Vacant(unknown) = hosts.entry(shard) {
            unknown.insert(host_of(cluster, shard).await);
        }
        let mut summary = Summary::of(plugin, &hosts[&shard]);
        match served_parents(&api, plugin, namespace).await {
            Ok(parents) => summary.count(plugin, &parents, &mut pods).await,
            Err(problem) => summary.unread = Some(problem.message),
        }
        summaries.push(summary);
    }
    summaries
}

pub fn shard_of(plugin: &Plugin) -> Option<&str> {
    plugin.metadata.labels.as_ref()?.get(SHARD_LABEL).map(String::as_str)
}

pub async fn host_of(cluster: &Cluster, shard: Option<&str>) -> Host {
    let remedy = match shard {
        Some(shard) => format!("start one with `rehook run --shard {shard}`, or correct the label {SHARD_LABEL}"),
        None => "start one with `rehook run`, or look at the Pods in rehook-system".to_owned(),
    };
    match cluster.leader(shard).await {
        Ok(Some(identity)) => Ok(identity),
        Ok(None) => {
            Err(Problem::new(NO_HOST, format!("no host serves it, so its parents' status may be stale; {remedy}")))
        }
        Err(error) => Err(Problem::new(UNKNOWN, format!("cannot tell whether a host serves it: {error:#}"))),
    }
}

pub fn is_absent(host: &Host) -> bool {
    host.as_ref().is_err_and(|problem| problem.reason == NO_HOST)
}

/// A parent's own status ends at its child. A Pod says more, and may show that waiting will not help.
fn deepened(state: State, culprit: Option<&Culprit>) -> State {
    let Some(Culprit { id, trouble }) = culprit else { return state };
    let problem = trouble.problem.clone().about(id);
    match state {
        State::Failing(own) if own.reason != rehook_core::reason::CHILD_FAILED => State::Failing(own),
        State::Waiting(_) if !trouble.is_failure => State::Waiting(problem),
        _ => State::Failing(problem),
    }
}

impl Summary {
    fn of(plugin: &Plugin, host: &Host) -> Self {
        let status = plugin.status.clone().unwrap_or_default();
        let reported = match status.conditions.iter().find(|condition| condition.type_ == "Ready") {
            Some(ready) => (ready.status != "True").then(|| Problem::new(&ready.reason, &ready.message)),
            None => Some(Problem::new("Pending", "no host has reported on it yet")),
        };
        let problem = if is_absent(host) { host.clone().err() } else { reported.or(host.clone().err()) };
        Self {
            name: plugin.metadata.name.clone().unwrap_or_default(),
            shard: shard_of(plugin).map(str::to_owned),
            host: host.clone().ok(),
            ready: problem.is_none(),
            problem,
            version: status.active.and_then(|active| active.version),
            digest: status.active_digest,
            rollout: status.rollout,
            parents: Parents::default(),
            unready: Vec::new(),
            errors: Vec::new(),
            unread: None,
        }
    }

    pub fn lacks_host(&self) -> bool {
        self.problem.as_ref().is_some_and(|problem| problem.reason == NO_HOST)
    }

    /// An attached parent's status is another controller's, so it is never counted as ready, waiting or failing.
    async fn count(&mut self, plugin: &Plugin, parents: &[Live], pods: &mut Pods<'_>) {
        let is_own = |parent: &&Live| {
            let mut kinds = plugin.status.iter().flat_map(|status| status.own_kinds());
            kinds.any(|kind| parent.id.is(kind.group(), &kind.kind))
        };
        self.parents.total = parents.len();
        self.parents.suspended = parents.iter().filter(|parent| parent.suspended).count();
        let states = parents.iter().filter(is_own).map(|parent| (parent, State::of(parent)));
        let (ready, unready): (Vec<_>, Vec<_>) =
            states.filter(|(_, it)| *it != State::Suspended).partition(|(_, it)| *it == State::Ready);
        self.parents.ready = ready.len();
        let culprits = pods.of_parents(plugin, &unready.iter().map(|(parent, _)| *parent).collect::<Vec<_>>()).await;

        let mut errors = BTreeMap::new();
        for (parent, state) in unready {
            let (state, parent) = (deepened(state, culprits.get(&parent.uid)), parent.id.to_string());
            let (State::Waiting(problem) | State::Failing(problem)) = &state else { continue };
            let Problem { reason, message } = problem.clone();
            if matches!(state, State::Failing(_)) {
                let first =
                    Error { reason: reason.clone(), count: 0, parent: parent.clone(), message: message.clone() };
                errors.entry(reason.clone()).or_insert(first).count += 1;
                self.parents.failing += 1;
            }
            self.unready.push(Unready { parent, state: state.word(), reason, message });
        }
        self.parents.waiting = self.unready.len() - self.parents.failing;
        self.unready.sort_by_key(|parent| parent.state != "failing");
        self.errors = errors.into_values().collect();
        self.errors.sort_by_key(|error| Reverse(error.count));
    }
}
