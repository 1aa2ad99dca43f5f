//! `rehook status`. It reads only what is stored, so it needs no host.

use std::{cmp::Reverse, collections::BTreeMap};

use anyhow::{Context, Result};
use rehook_api::{Phase, Plugin, Rollout};
use rehook_controller::{Api, served_parents};
use rehook_core::{
    Problem,
    names::SHARD_LABEL,
    object::{live::Live, readiness, text_at},
    problem::truncate,
    reason,
};
use rehook_install::rollout::wording;
use serde::Serialize;
use serde_json::json;

use super::Global;
use crate::{
    console,
    page::{Page, Piece, Tone, plain},
    settings::parse_plugin_name,
};

const COMMONEST: usize = 3;

#[derive(clap::Args)]
pub struct Status {
    /// Show only this Plugin
    #[arg(value_parser = parse_plugin_name)]
    name: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    name: String,
    shard: Option<String>,
    ready: bool,
    /// Why it is not ready.
    problem: Option<Problem>,
    version: Option<String>,
    digest: Option<String>,
    rollout: Option<Rollout>,
    parents: Parents,
    /// The commonest first.
    errors: Vec<Error>,
    /// Why its parents could not be counted.
    unread: Option<String>,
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
struct Error {
    reason: String,
    count: usize,
    /// The first parent that has it, and its message.
    parent: String,
    message: String,
}

impl Status {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let cluster = global.cluster().await?;
        let plugins = match &self.name {
            None => cluster.plugins().await?,
            Some(name) => vec![cluster.installed_plugin(name).await?],
        };
        let (api, mut summaries) = (Api::new(cluster.client()), Vec::new());
        for plugin in &plugins {
            let mut summary = Summary::of(plugin);
            match served_parents(&api, plugin, global.namespace.as_deref()).await {
                Ok(parents) => summary.count(plugin, &parents),
                Err(problem) => summary.unread = Some(problem.message),
            }
            summaries.push(summary);
        }
        global.console().print_page(json!({ "items": summaries }), &page(&summaries))?;
        let is_whole = summaries.iter().all(|summary| summary.unread.is_none());
        is_whole
            .then_some(())
            .context("some parents could not be listed; run this as someone who may, or narrow it with -n")
    }
}

enum State {
    Ready,
    Waiting,
    Failing(Problem),
}

fn state_of(parent: &Live) -> State {
    let object = parent.value();
    let [synced, ready] = ["Synced", "Ready"].map(|type_| readiness::condition(&object, type_).unwrap_or_default());
    let problem = |condition| Problem::new(text_at(condition, "/reason"), text_at(condition, "/message"));
    let is_current = object["status"]["observedGeneration"] == parent.generation;
    let waits = [reason::WAITING, reason::SUSPENDED].contains(&text_at(synced, "/reason"));
    match () {
        () if !is_current => State::Waiting,
        () if synced["status"] == "False" && !waits => State::Failing(problem(synced)),
        () if ready["reason"] == reason::CHILD_FAILED => State::Failing(problem(ready)),
        () if ready["status"] == "True" => State::Ready,
        () => State::Waiting,
    }
}

impl Summary {
    fn of(plugin: &Plugin) -> Self {
        let status = plugin.status.clone().unwrap_or_default();
        let problem = match status.conditions.iter().find(|condition| condition.type_ == "Ready") {
            Some(ready) => (ready.status != "True").then(|| Problem::new(&ready.reason, &ready.message)),
            None => Some(Problem::new("NoHost", wording::no_host(plugin))),
        };
        Self {
            name: plugin.metadata.name.clone().unwrap_or_default(),
            shard: plugin.metadata.labels.as_ref().and_then(|labels| labels.get(SHARD_LABEL)).cloned(),
            ready: problem.is_none(),
            problem,
            version: status.active.and_then(|active| active.version),
            digest: status.active_digest,
            rollout: status.rollout,
            parents: Parents::default(),
            errors: Vec::new(),
            unread: None,
        }
    }

    /// An attached parent's status is another controller's, so it is never counted as ready, waiting or failing.
    fn count(&mut self, plugin: &Plugin, parents: &[Live]) {
        let is_own = |parent: &&Live| {
            let mut kinds = plugin.status.iter().flat_map(|status| status.own_kinds());
            kinds.any(|kind| parent.id.is(kind.group(), &kind.kind))
        };
        let mut errors = BTreeMap::new();
        self.parents.total = parents.len();
        self.parents.suspended = parents.iter().filter(|parent| parent.suspended).count();
        for parent in parents.iter().filter(is_own).filter(|parent| !parent.suspended) {
            match state_of(parent) {
                State::Ready => self.parents.ready += 1,
                State::Waiting => self.parents.waiting += 1,
                State::Failing(Problem { reason, message }) => {
                    self.parents.failing += 1;
                    let first = Error { reason: reason.clone(), count: 0, parent: parent.id.to_string(), message };
                    errors.entry(reason).or_insert(first).count += 1;
                }
            }
        }
        self.errors = errors.into_values().collect();
        self.errors.sort_by_key(|error| Reverse(error.count));
    }

    fn row(&self) -> [Piece; 9] {
        const SHORT_DIGEST: usize = "sha256:".len() + 12;
        let or_dash = |text: Option<&str>| plain(text.unwrap_or("-"));
        let number = |count: usize, tone: Tone| match count {
            _ if self.unread.is_some() => plain("?"),
            0 => plain(0),
            _ => tone.on(count),
        };
        [
            plain(&self.name),
            match &self.problem {
                None => Tone::Good.on("Serving"),
                Some(problem) if problem.reason == reason::SUSPENDED => Tone::Waiting.on(&problem.reason),
                Some(problem) => Tone::Bad.on(&problem.reason),
            },
            or_dash(self.version.as_deref()),
            or_dash(self.digest.as_ref().and_then(|digest| digest.get(..SHORT_DIGEST))),
            match self.rollout.as_ref().map(|rollout| rollout.phase) {
                None => plain("-"),
                Some(phase) if phase.has_failed() => Tone::Bad.on(format_args!("{phase:?}")),
                Some(phase) if phase.has_ended() => plain(format_args!("{phase:?}")),
                Some(phase) => Tone::Waiting.on(format_args!("{phase:?}")),
            },
            number(self.parents.total, Tone::Plain),
            number(self.parents.ready, Tone::Good),
            number(self.parents.failing, Tone::Bad),
            number(self.parents.suspended, Tone::Waiting),
        ]
    }

    fn notes(&self) -> Vec<[Piece; 2]> {
        let mut notes = Vec::new();
        let mut note = |head: Piece, text: &str| notes.push([head, plain(truncate(text, 300))]);
        self.problem.iter().for_each(|problem| note(plain("  "), &console::explain(problem)));
        let unsettled = self.rollout.iter().filter(|rollout| rollout.phase != Phase::Promoted);
        unsettled.for_each(|rollout| note(plain("  "), &wording::progress(rollout)));
        self.unread.iter().for_each(|why| note(plain("  "), why));
        for Error { reason, count, parent, message } in self.errors.iter().take(COMMONEST) {
            note(Tone::Bad.on(format_args!("  {count} × {reason}")), &format!(", such as {parent}: {message}"));
        }
        notes
    }
}

fn page(summaries: &[Summary]) -> Page {
    let mut page = Page::default();
    if summaries.is_empty() {
        page.line([plain("No plugin is installed; `rehook install` adds one")]);
        return page;
    }
    let titles = ["PLUGIN", "STATUS", "VERSION", "DIGEST", "ROLLOUT", "PARENTS", "READY", "FAILING", "SUSPENDED"];
    page.table(
        [titles.map(|title| Tone::Heading.on(title))].into_iter().chain(summaries.iter().map(Summary::row)).collect(),
    );
    for (summary, notes) in summaries.iter().map(|it| (it, it.notes())).filter(|(_, notes)| !notes.is_empty()) {
        page.heading(&summary.name);
        notes.into_iter().for_each(|note| page.line(note));
    }
    page
}
