//! Puts each of a hook's reads into words, for its span and for `rehook explain`.

use std::sync::Arc;

use parking_lot::Mutex;
use rehook_core::{
    Problem,
    git::{ObjectQuery, Objects, Refs, Repository},
    krm::FunctionOutput,
    object::{ObjectRef, ServedKind},
    ports::{ArtifactPart, ArtifactQuery, ListQuery, Reader, Unanswered},
    problem::truncate,
};
use serde::Serialize;

use crate::monitor::{fail, span};

/// A hook may read in a loop for as long as its call lasts.
const MOST_KEPT: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Asked {
    pub question: String,
    /// Never the content.
    pub answer: String,
}

pub struct Asking<R> {
    pub reader: R,
    asked: Mutex<Vec<Asked>>,
}

impl<R: Reader> Asking<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, asked: Mutex::default() }
    }

    pub fn take_asked(&self) -> Vec<Asked> {
        std::mem::take(&mut self.asked.lock())
    }

    fn ask<T>(
        &self,
        question: String,
        read: impl FnOnce(&R) -> Result<T, Unanswered>,
        summary: impl FnOnce(&T) -> String,
    ) -> Result<T, Unanswered> {
        if self.asked.lock().len() >= MOST_KEPT {
            return read(&self.reader);
        }
        let question = truncate(&question, 300);
        let span = span!("lookup", question, answer = tracing::field::Empty);
        let found = span.in_scope(|| read(&self.reader));
        let answer = match &found {
            Ok(found) => summary(found),
            Err(Unanswered::Pending) => "no answer yet".to_owned(),
            Err(Unanswered::Problem(Problem { reason, .. })) => {
                fail(&span, reason);
                reason.clone()
            }
        };
        span.record("answer", &answer);
        self.asked.lock().push(Asked { question, answer });
        found
    }
}

fn presence<T>(found: &Option<T>) -> String {
    if found.is_some() { "found" } else { "absent" }.to_owned()
}

/// A URL from a parent may have a password in it.
fn without_login(repository: &Repository) -> &str {
    repository.url.rsplit('@').next().unwrap_or_default()
}

impl<R: Reader> Reader for Asking<R> {
    fn get(&self, target: &ObjectRef) -> Result<Option<Arc<str>>, Unanswered> {
        let place = target.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        self.ask(format!("get {} {place}{}", target.kind, target.name), |it| it.get(target), presence)
    }

    fn list(&self, query: &ListQuery) -> Result<Vec<Arc<str>>, Unanswered> {
        let place = query.namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        let selector = if query.selector.is_empty() { String::new() } else { format!(" with {}", query.selector) };
        let question = format!("list {}{place}{selector}", query.kind);
        self.ask(question, |it| it.list(query), |found| format!("{} found", found.len()))
    }

    fn find_kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered> {
        self.ask(format!("the kind {kind} in {api_version}"), |it| it.find_kind(api_version, kind), presence)
    }

    fn artifact(&self, query: &ArtifactQuery) -> Result<Option<Arc<[u8]>>, Unanswered> {
        let part = match &query.part {
            ArtifactPart::Digest => "the digest",
            ArtifactPart::Manifest => "the manifest",
            ArtifactPart::Layer(_) => "a layer",
            ArtifactPart::File { path, .. } => path,
        };
        self.ask(format!("{part} of the artifact {}", query.reference), |it| it.artifact(query), presence)
    }

    fn git_resolve(&self, repository: &Repository, reference: &str) -> Result<String, Unanswered> {
        let question = format!("{reference} in {}", without_login(repository));
        self.ask(question, |it| it.git_resolve(repository, reference), String::clone)
    }

    fn git_refs(&self, repository: &Repository) -> Result<Arc<Refs>, Unanswered> {
        self.ask(format!("the refs of {}", without_login(repository)), |it| it.git_refs(repository), |_| "found".into())
    }

    fn git_objects(&self, repository: &Repository, query: ObjectQuery) -> Result<Arc<Objects>, Unanswered> {
        let part = match &query {
            ObjectQuery::History { commit, .. } => format!("the history of {commit}"),
            ObjectQuery::Tree { commit, path, .. } => format!("{commit}:{path}"),
        };
        let count = |found: &Arc<Objects>| match &**found {
            Objects::History(commits) => format!("{} found", commits.len()),
            Objects::Tree(entries) => format!("{} found", entries.len()),
        };
        self.ask(format!("{part} in {}", without_login(repository)), |it| it.git_objects(repository, query), count)
    }

    fn run_function(&self, image: &str, resource_list: &str) -> Result<Arc<FunctionOutput>, Unanswered> {
        self.ask(format!("the function {image}"), |it| it.run_function(image, resource_list), |_| "ran".into())
    }
}
