//! A pass's writes to the parent itself: its finalizer, labels, status and events. Each only when it has changed.

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;
use rehook_core::{
    Problem,
    digest::fingerprint,
    json, names,
    object::{
        ApiKind, ObjectId, Readiness,
        live::{Live, Part},
    },
    problem::truncate,
    reason,
    result::{desired::Event, report::Report, status, status::Progress, validate::Valid},
};
use serde_json::{Value, json};

use super::{Halt, Pass, Telling, evaluate::Observation};
use crate::{
    api::ApiError,
    cache::{Purpose, is_orphaning},
    finalizers,
};

/// For the last try at a status, in case it is the message that does not fit.
const SHORTEST_MESSAGE_BYTES: usize = 256;

/// What a status keeps where an incomplete pass says nothing.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    Reported,
    Nothing,
}

fn halt(error: &ApiError, doing: &str, refusal: &str) -> Halt {
    if error.is_conflict() || error.is_missing() { Halt::Stale } else { error.problem(doing, refusal).into() }
}

impl Pass<'_> {
    /// Checks with the server that the parent is still the one that was evaluated. Done before anything is destroyed.
    pub(super) async fn confirm_parent(&mut self) -> Result<(), Halt> {
        if !self.confirmed {
            let live = self.reread(&self.kind.kind, &self.parent.id).await?;
            // A request to orphan moves neither the generation nor the deletion time.
            let is_news = |live: &Live| is_orphaning(live) && !self.runtime.cache.waker().saw_orphaning(&self.parent);
            self.confirmed = live.is_some_and(|live| self.is_as_evaluated(&live) && !is_news(&live));
        }
        if self.confirmed { Ok(()) } else { Err(Halt::Stale) }
    }

    fn is_as_evaluated(&self, live: &Live) -> bool {
        let gist = |it: &Live| (it.generation, it.deleting, it.suspended);
        live.uid == self.parent.uid && gist(live) == gist(&self.parent) && self.runtime.serves(live)
    }

    /// The reply may carry someone else's edit, which the pass must not take for the spec that it evaluated.
    fn wrote_parent(&mut self, written: Arc<Live>) -> Result<(), Halt> {
        self.wrote_anything = true;
        if !self.is_as_evaluated(&written) {
            return Err(Halt::Stale);
        }
        self.parent = written;
        Ok(())
    }

    pub(super) fn is_held(&self) -> bool {
        self.parent.finalizers.contains(&names::parent_finalizer(&self.runtime.plugin))
    }

    pub(super) async fn set_finalizer(&mut self, present: bool) -> Result<(), Halt> {
        if self.is_held() == present {
            return Ok(());
        }
        let finalizer = names::parent_finalizer(&self.runtime.plugin);
        let written = finalizers::set(&self.runtime.api, &self.kind.kind, &self.parent, &finalizer, present).await;
        match written.map_err(|error| halt(&error, "editing the parent's finalizers", reason::UNAVAILABLE))? {
            Some(written) => self.wrote_parent(self.runtime.cache.wrote(Purpose::Parents, written, &self.parent.id)),
            None => {
                self.runtime.cache.deleted(Purpose::Parents, &self.parent, &self.parent.id);
                if present { Err(Halt::Stale) } else { Ok(()) }
            }
        }
    }

    pub(super) async fn set_metadata(&mut self, result: &Valid) -> Result<(), Halt> {
        let manager = names::parent_manager(&self.runtime.plugin);
        let before = self.parent.applied_by(&manager, Part::Main);
        let mut body = if result.wait.is_some() { before.clone() } else { self.parent.bare_manifest() };
        for (field, entries) in [("labels", &result.labels), ("annotations", &result.annotations)] {
            for (key, value) in entries {
                body["metadata"][field][key] = json!(value);
            }
        }
        if body == before {
            return Ok(());
        }
        let refused = |error: &ApiError| halt(error, "labelling the parent", reason::INVALID_RESULT);
        self.apply_to_parent(Part::Main, &manager, body, refused).await
    }

    async fn apply_to_parent(
        &mut self,
        part: Part,
        manager: &str,
        body: Value,
        refused: impl Fn(&ApiError) -> Halt,
    ) -> Result<(), Halt> {
        let (cache, id) = (&self.runtime.cache, &self.parent.id);
        let writing = cache.writing(Purpose::Parents, id, id);
        let (api, kind) = (&self.runtime.api, &self.kind.kind);
        let reply = match part {
            Part::Main => api.apply_for_text(kind, manager, &body).await,
            Part::Status => api.apply_status(kind, manager, body, Some(&self.parent.resource_version)).await,
        };
        let written = reply.and_then(|text| cache.wrote_text(Purpose::Parents, id, &text, id));
        self.wrote_parent(written.map_err(|error| refused(&error))?)?;
        writing.replied(&self.parent);
        Ok(())
    }

    /// Gives the progress as reported: a status that the server refuses is itself a failure.
    pub(super) async fn report(&mut self, report: &Report, progress: Progress) -> Result<Progress, Halt> {
        self.write_report(report, progress).await.inspect(|reported| self.progress = Some(reported.clone()))
    }

    /// A parent that was ready stays so for as long as its children do.
    pub(super) async fn report_suspension(&mut self, seen: &Observation) -> Result<(), Halt> {
        let ObjectId { kind, namespace, name, .. } = &self.parent.id;
        let place = if namespace.is_empty() { String::new() } else { format!(" -n {namespace}") };
        let waiting = if self.parent.deleting { "its clean-up waits" } else { "its children are left as they are" };
        let message = format!("it is suspended, so {waiting}; run `rehook resume {kind}/{name}{place}`");
        let children_ready = seen.children.iter().all(|child| child.readiness == Readiness::Ready);
        let progress = Progress::Failed { problem: Problem::new(reason::SUSPENDED, message), children_ready };
        self.report(&Report::default(), progress).await.map(drop)
    }

    async fn write_report(&mut self, report: &Report, mut progress: Progress) -> Result<Progress, Halt> {
        if let (Progress::Failed { problem, .. }, true) = (&mut progress, self.parent.deleting) {
            *problem = finalizers::with_way_out(problem.clone(), &self.runtime.plugin, Some(&self.parent.id));
        }
        if self.kind.attach {
            if let Progress::Failed { problem: Problem { reason, message }, .. } = progress.clone() {
                self.events.push((Event { warning: true, reason, message, about: None }, Telling::Once));
            }
            return Ok(progress);
        }
        let is_refusal = |problem: &Problem| problem.reason == reason::STATUS_REJECTED;
        let mut problem = match self.set_status(report, &progress, Basis::Reported).await {
            Err(Halt::Problem(problem)) if is_refusal(&problem) => problem,
            other => return other.map(|()| progress),
        };
        let failed = |problem: &Problem| Progress::Failed { problem: problem.clone(), children_ready: false };
        let written = match self.set_status(&Report::default(), &failed(&problem), Basis::Reported).await {
            Err(Halt::Problem(again)) if is_refusal(&again) => {
                problem.message = truncate(&problem.message, SHORTEST_MESSAGE_BYTES);
                self.set_status(&Report::default(), &failed(&problem), Basis::Nothing).await
            }
            other => other,
        };
        written.map(|()| failed(&problem))
    }

    async fn set_status(&mut self, report: &Report, progress: &Progress, basis: Basis) -> Result<(), Halt> {
        let before = status::applied(&self.parent);
        let kept = if basis == Basis::Reported { &before } else { &Value::Null };
        let next = status::compose(&self.parent.value(), kept, report, progress, Timestamp::now());
        if status::is_unchanged(&before, &next) {
            self.memory.last_status = None;
            return Ok(());
        }
        // The server may not keep all that it is sent, and would make no more of it a second time.
        let sent = fingerprint(json::text(&next));
        if self
            .memory
            .last_status
            .as_ref()
            .is_some_and(|(last, reply)| *last == sent && status::applied(reply) == before)
        {
            return Ok(());
        }
        let mut body = self.parent.bare_manifest();
        body["status"] = next;
        let refused = |error: &ApiError| {
            let doing = match error.is_transient() || error.is_denied() {
                true => "writing the status",
                false => "the server refused the status; fix the hook or the parent's CRD",
            };
            halt(error, doing, reason::STATUS_REJECTED)
        };
        self.apply_to_parent(Part::Status, names::FIELD_MANAGER, body, refused).await?;
        self.memory.last_status = Some((sent, self.parent.clone()));
        Ok(())
    }

    /// `finished` says that these events are all that the hook now has to say.
    pub(super) async fn emit_events(&mut self, finished: bool) {
        let events = std::mem::take(&mut self.events);
        // After a restart, a pass that wrote nothing has nothing new to tell. That does not hold for an attached
        // parent's warnings, which are its only report.
        let is_known = |event: &Event| match &self.memory.events {
            Some(known) => known.contains(event),
            None => !(self.wrote_anything || (self.kind.attach && event.warning)),
        };
        let is_news = |(event, telling): &&(Event, Telling)| *telling == Telling::EachTime || !is_known(event);
        let news: Vec<&Event> = events.iter().filter(is_news).map(|(event, _)| event).collect();
        let mut sent = HashSet::new();
        for event in news.into_iter().filter(|event| sent.insert(*event)) {
            if let Err(error) =
                self.runtime.api.create(&ApiKind::new("v1", "Event", "events"), &self.event_object(event)).await
            {
                tracing::debug!(plugin = self.runtime.plugin, parent = %self.parent.id, %error, "an event was not recorded");
            }
        }
        let standing = events.into_iter().filter(|(_, telling)| *telling == Telling::Once).map(|(event, _)| event);
        if finished {
            self.memory.events = Some(standing.collect());
        } else if self.memory.events.is_some() || self.wrote_anything {
            self.memory.events.get_or_insert_default().extend(standing);
        }
    }

    fn event_object(&self, event: &Event) -> Value {
        let (parent, cache) = (&self.parent, &self.runtime.cache);
        let (api_version, mut id, uid) = match &event.about {
            None => (&*parent.api_version, parent.id.clone(), Some(parent.uid.clone())),
            Some(target) => {
                let served = cache.discovery.known(&target.api_version, &target.kind).and_then(|known| known.ok()?);
                let id = target
                    .resolve(served.map_or(target.kind != "Namespace", |kind| kind.namespaced), &parent.id.namespace);
                let known = cache.find(Purpose::Children, &id).or_else(|| cache.find(Purpose::Lookups, &id));
                (&*target.api_version, id, known.map(|live| live.uid.clone()))
            }
        };
        // So that an event about a namespace shows up in it.
        if id.is("", "Namespace") {
            id.namespace = id.name.clone();
        }
        let now = format!("{:.0}", Timestamp::now());
        json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {
                "generateName": format!("{}-", names::plugin_id(&self.runtime.plugin)),
                "namespace": if id.namespace.is_empty() { "default" } else { &id.namespace },
            },
            "involvedObject": { "apiVersion": api_version, "kind": id.kind, "namespace": id.namespace, "name": id.name, "uid": uid },
            "type": if event.warning { "Warning" } else { "Normal" },
            "reason": event.reason,
            "message": truncate(&event.message, 1024),
            "source": { "component": self.runtime.plugin },
            "reportingComponent": "rehook",
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        })
    }
}
