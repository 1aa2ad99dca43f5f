//! The one path of every read: check, trace, replay or ask, and record.

#[cfg(test)]
mod tests;

use std::{ops::Range, sync::Arc};

use parking_lot::Mutex;
use rehook_core::{
    Problem,
    key::HostKey,
    object::{ApiKind, ObjectId, ServedKind, live::Live, mask::Mask, seed::Seed},
    policy::{
        description::{Description, Request},
        grants::Grants,
        limits::Limits,
    },
    problem::truncate,
    reason,
    result::outcomes::{Outcome, Outcomes},
};
use serde::Serialize;
use serde_json::{Value, json};
use tracing::Span;

use super::{
    AnyFetch, Exchange, Fetch, FindKind, KindInfo, Pending, Query, Read, Source, Unanswered, exchange::Transcript,
    parse,
};
use crate::{observation::Observation, span, spans::fail};

/// A hook may read in a loop for as long as its call lasts.
const MOST_TRACES: usize = 1000;
/// How far back a repeated look-up is recognized. One that is not only costs a request before a push.
const RECENT_QUERIES: usize = 16;

/// Answers the reads of one call.
pub struct Reader {
    pub parent: ObjectId,
    pub grants: Arc<Grants>,
    pub limits: Limits,
    pub seed: Seed,
    /// An admission has none.
    outcomes: Option<Result<Outcomes, Problem>>,
    host_key: Option<Arc<HostKey>>,
    pub(super) source: Box<dyn Source>,
    /// The kinds that the module cannot do without.
    required: Vec<ApiKind>,
    given: Vec<Exchange>,
    /// Where in `given` the exchanges of a real call begin.
    first_recorded: usize,
    transcript: Option<Mutex<Transcript>>,
    log: Mutex<ReadLog>,
    pending: Mutex<Option<Pending>>,
    /// For spans, with the Secrets that it has yet to learn.
    mask: Mutex<(Mask, Vec<Arc<Live>>)>,
}

/// What a call read.
#[derive(Default)]
pub struct ReadLog {
    pub traces: Vec<Trace>,
    /// The objects that it looked up.
    pub objects: Vec<Arc<Live>>,
    /// Each look-up, and which of `objects` it found.
    pub queries: Vec<(ApiKind, Query, Range<usize>)>,
    /// What the source answered, if the reader was recording.
    pub exchanges: Vec<Exchange>,
    /// See [`Unanswered::Transient`].
    pub has_transient_failure: bool,
}

/// A read in words.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trace {
    pub question: String,
    /// Never the content.
    pub answer: String,
}

/// Unwinds the guest when a read has no answer yet.
#[derive(Debug, thiserror::Error)]
#[error("a read has no answer yet")]
pub struct AnswerPending;

impl Reader {
    pub fn new(parent: ObjectId, grants: Arc<Grants>, limits: Limits, source: impl Source + 'static) -> Self {
        let (log, pending, mask, seed) = Default::default();
        Self {
            parent,
            grants,
            limits,
            source: Box::new(source),
            outcomes: None,
            host_key: None,
            required: Vec::new(),
            given: Vec::new(),
            first_recorded: 0,
            transcript: None,
            log,
            pending,
            mask,
            seed,
        }
    }

    pub(crate) fn for_module(self, module: &Description) -> Self {
        let required = module.requests.iter().filter(|request| !request.optional).filter_map(Request::kind);
        Self { required: required.cloned().collect(), ..self }
    }

    pub(crate) fn for_call(self, module: &Description, seen: &Observation) -> Self {
        self.note_secrets(seen.children.iter().chain([&seen.parent]));
        let (outcomes, host_key) = (Some(seen.outcomes(module)), seen.claimant.host_key.clone());
        Self { seed: seen.claimant.seed.clone(), outcomes, host_key, ..self.for_module(module) }
    }

    pub fn outcome(&self, key: &str) -> Result<Option<Outcome>, Problem> {
        let none = || Problem::new(reason::INVALID_REQUEST, "only `reconcile` and `finalize` are shown outcomes");
        let outcomes = self.outcomes.as_ref().ok_or_else(none)?;
        outcomes.as_ref().map_err(Problem::clone)?.verified(key, self.host_key.as_deref())
    }

    fn note_secrets<'a>(&self, objects: impl Iterator<Item = &'a Arc<Live>>) {
        self.mask.lock().1.extend(objects.filter(|object| object.id.is_secret()).cloned());
    }

    fn masked(&self, text: &str) -> String {
        let (mask, unlearnt) = &mut *self.mask.lock();
        unlearnt.drain(..).for_each(|secret| mask.learn(&secret.value(), &[]));
        mask.hide_in(text)
    }

    /// Also notes each answer of the source, in [`ReadLog::exchanges`].
    pub fn recording(self) -> Self {
        Self { transcript: Some(Mutex::default()), ..self }
    }

    /// Answers from these before it asks the source. A `canned` answer is given only to a read that passes its check. A
    /// `recorded` one has been through the check, by a host that knew the cluster's kinds.
    pub fn replaying(self, canned: &[Exchange], recorded: &[Exchange]) -> Self {
        Self { given: [canned, recorded].concat(), first_recorded: canned.len(), ..self }
    }

    /// The inner result goes to the hook.
    pub fn read<R: Read>(&self, request: &R) -> Result<Result<R::Answer, Problem>, AnswerPending> {
        let question = truncate(&request.describe(), 300);
        let is_traced = self.log.lock().traces.len() < MOST_TRACES;
        let span = if is_traced {
            span!("lookup", question = self.masked(&question), answer = tracing::field::Empty)
        } else {
            Span::none()
        };
        let found =
            span.in_scope(|| self.exchange(request, || request.check(self), |checked| request.ask(checked, self)));
        self.log.lock().has_transient_failure |= matches!(found, Err(Unanswered::Transient(_)));
        let (answer, outcome) = match found.map_err(|why| why.into_pending(&question)) {
            Ok(found) => (request.summarize(&found), Ok(Ok(found))),
            Err(Ok(pending)) => {
                *self.pending.lock() = Some(pending);
                ("no answer yet".to_owned(), Err(AnswerPending))
            }
            Err(Err(problem)) => {
                fail(&span, &problem.reason);
                (problem.reason.clone(), Ok(Err(problem)))
            }
        };
        span.record("answer", &answer);
        self.log.lock().traces.extend(is_traced.then_some(Trace { question, answer }));
        outcome
    }

    /// Discovery for a check. It is recorded and replayed, but is no read of the hook's.
    pub fn kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered> {
        let request = FindKind { api_version, kind };
        let found = self.exchange(&request, || Ok(()), |()| request.discover(self))?;
        Ok(found.map(|KindInfo { plural, namespaced }| ServedKind {
            api: ApiKind { api_version: api_version.into(), kind: kind.into(), plural },
            namespaced,
        }))
    }

    /// Fails unless a kind that is not served in this version can be taken to have no objects.
    pub fn check_absent(&self, api_version: &str, kind: &str) -> Result<(), Unanswered> {
        let remedy = match self.source.other_version(api_version, kind)? {
            Some(other) => format!("have the plugin read {other}, or serve this version again"),
            None if self.required.iter().any(|it| it.api_version == api_version && it.kind == kind) => {
                "restore its CRD, or have the plugin mark the kind `optional`".into()
            }
            None => return Ok(()),
        };
        let message = format!("{kind} is not served in {api_version}, so its objects cannot be seen; {remedy}");
        Err(Problem::new(reason::UNAVAILABLE, message).into())
    }

    /// The objects that match, as the hook may see them.
    pub fn objects(&self, kind: &ApiKind, query: &Query) -> Result<Vec<Arc<str>>, Unanswered> {
        let found = self.source.objects(kind, query)?;
        let texts = found.iter().map(|object| self.grants.show(object).cached_text()).collect();
        self.note_secrets(found.iter());
        let log = &mut *self.log.lock();
        let start = log.objects.len();
        log.objects.extend(found);
        if !log.queries.iter().rev().take(RECENT_QUERIES).any(|(_, earlier, _)| earlier == query) {
            log.queries.push((kind.clone(), query.clone(), start..log.objects.len()));
        }
        Ok(texts)
    }

    /// See [`Source::secret_version`].
    pub fn secret_version(&self, id: &ObjectId) -> Result<Option<String>, Unanswered> {
        self.source.secret_version(id)
    }

    /// See [`Source::fetch`].
    pub fn fetch<F: Fetch>(&self, request: F, refresh_seconds: Option<u32>) -> Result<Arc<F::Output>, Unanswered> {
        self.source.fetch(AnyFetch::new(request), refresh_seconds)?.downcast().ok_or(Unanswered::Unknown)
    }

    pub(crate) fn take_pending(&self) -> Pending {
        self.pending.lock().take().unwrap_or_else(|| Pending::on(async {}))
    }

    pub fn take_log(&self) -> ReadLog {
        let transcript = self.transcript.as_ref().map(|transcript| std::mem::take(&mut *transcript.lock()));
        let exchanges = transcript.unwrap_or_default().into_exchanges();
        ReadLog { exchanges, ..std::mem::take(&mut *self.log.lock()) }
    }

    fn exchange<R: Read, C>(
        &self,
        request: &R,
        check: impl FnOnce() -> Result<C, Unanswered>,
        ask: impl FnOnce(C) -> Result<R::Answer, Unanswered>,
    ) -> Result<R::Answer, Unanswered> {
        if self.given.is_empty() && self.transcript.is_none() {
            return ask(check()?);
        }
        let arguments = request.arguments(&self.parent);
        if let Some(index) = self.given.iter().position(|given| given.fits(request.name(), &arguments)) {
            if index < self.first_recorded {
                check()?;
            }
            let Exchange { answer, problem, .. } = self.given[index].clone();
            let misfit = |error| Problem::new(reason::INVALID_REQUEST, format!("reads[{index}].answer: {error:#}"));
            return Ok(problem.map_or_else(|| parse(answer).map_err(misfit), Err)?);
        }
        let outcome = check().and_then(ask);
        let Some(transcript) = &self.transcript else { return outcome };
        let (answer, problem) = match &outcome {
            Ok(answer) => (json!(answer), None),
            Err(Unanswered::Pending(_)) => return outcome,
            Err(Unanswered::Problem(problem) | Unanswered::Transient(problem)) => (Value::Null, Some(problem.clone())),
            Err(Unanswered::Unknown) => (Value::Null, Unanswered::Unknown.into_pending(&request.describe()).err()),
        };
        let of = arguments.as_object().cloned().unwrap_or_default();
        transcript.lock().add(Exchange { read: request.name().into(), of, answer, problem }, R::OPTIONS);
        outcome
    }
}
