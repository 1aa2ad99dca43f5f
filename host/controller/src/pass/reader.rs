//! Answers a hook's imports from the cache, within the plugin's grants, and notes what was read.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use rehook_core::{
    Problem, git,
    git::{ObjectQuery, Objects, Refs, Repository},
    krm,
    krm::FunctionOutput,
    object::{ApiKind, ObjectId, ObjectRef, ServedKind, labels, labels::Selector, live::Live, manifest},
    policy::{
        grants::{Scope, Verbs},
        limits::Limits,
    },
    ports::{ArtifactQuery, BoxFuture, ListQuery, Reader, Unanswered},
    problem::truncate,
    reason,
};

use crate::{
    cache::{Interest, Purpose, Read, Watch},
    revision::secrets,
    runtime::{
        Pinned, Runtime,
        fetch::{Content, GitAccess, Question, missing_login},
        functions::FunctionCall,
    },
};

pub struct ClusterReader {
    runtime: Arc<Runtime>,
    parent: ObjectId,
    limits: Limits,
    pinned: Pinned,
    /// Imports are called from a thread of their own.
    tasks: tokio::runtime::Handle,
    reads: Mutex<Reads>,
}

#[derive(Default)]
pub struct Reads {
    pub objects: Vec<Arc<Live>>,
    pub awaited: Option<BoxFuture<'static, ()>>,
    pub failed: bool,
    waited: Duration,
}

fn invalid(message: String) -> Problem {
    Problem::new(reason::INVALID_REQUEST, message)
}

impl ClusterReader {
    pub fn new(runtime: Arc<Runtime>, parent: ObjectId, limits: Limits, pinned: Pinned) -> Self {
        Self { runtime, parent, limits, pinned, tasks: tokio::runtime::Handle::current(), reads: Mutex::default() }
    }

    pub fn finish(&self) -> Reads {
        std::mem::take(&mut self.reads.lock())
    }

    fn track(&self, interest: Interest) {
        self.runtime.cache.waker().tracker.add(&self.parent, interest);
    }

    fn pending(&self, answer: impl Future + Send + 'static) -> Unanswered {
        self.reads.lock().awaited = Some(Box::pin(async move { drop(answer.await) }));
        Unanswered::Pending
    }

    /// One watch serves every parent: the widest that the grants allow.
    fn watch(&self, kind: &ApiKind, scope: &Scope) -> Result<Arc<Watch>, Unanswered> {
        let grants = self.runtime.grants();
        grants
            .check(Verbs::READ, kind, scope, &self.parent.namespace)
            .map_err(|problem| problem.about(format_args!("looking up {kind}")))?;
        let widest = grants.watch_scopes(kind, Verbs::READ).into_iter().find(|granted| granted.contains(scope));
        let _inside = self.tasks.enter();
        let watch = self.runtime.cache.watch(Purpose::Lookups, kind, widest.as_ref().unwrap_or(scope));
        match watch.health() {
            Some(health) => health.map(|()| watch).map_err(Unanswered::from),
            None => Err(self.pending(async move { watch.synced().await })),
        }
    }

    /// Waits a moment for the answer that the call lacks. Ending the call at each would make many reads quadratic.
    fn await_briefly(&self) -> bool {
        const MOMENT: Duration = Duration::from_millis(100);
        let may_wait =
            self.reads.lock().waited + MOMENT <= Duration::from_millis(u64::from(self.limits.time_millis / 10));
        let Some(mut answer) = self.reads.lock().awaited.take_if(|_| may_wait) else { return false };
        let began = std::time::Instant::now();
        let is_in = self.tasks.block_on(async { tokio::time::timeout(MOMENT, &mut answer).await }).is_ok();
        let mut reads = self.reads.lock();
        reads.waited += began.elapsed();
        reads.awaited = (!is_in).then_some(answer);
        is_in
    }

    /// What `find` finds, each in full. What the watch holds only in outline is fetched first.
    fn in_full(
        &self,
        watch: &Arc<Watch>,
        read: &Read,
        find: impl Fn() -> Vec<Arc<Live>>,
    ) -> Result<Vec<Arc<str>>, Unanswered> {
        loop {
            let found = find();
            let outlines: Vec<Arc<Live>> = found.iter().filter(|object| object.is_outline()).cloned().collect();
            if outlines.is_empty() {
                return Ok(found.into_iter().map(|object| self.show(object)).collect());
            }
            if let Some(problem) = watch.fetch_failure() {
                self.reads.lock().failed = true;
                return Err(problem.into());
            }
            let (watch, api, read) = (watch.clone(), self.runtime.api.clone(), read.clone());
            let pending = self.pending(self.tasks.spawn(async move { watch.fill_in(&api, read, outlines).await }));
            if !self.await_briefly() {
                return Err(pending);
            }
        }
    }

    fn show(&self, object: Arc<Live>) -> Arc<str> {
        let text = self.runtime.grants().show(&object).cached_text();
        self.reads.lock().objects.push(object);
        text
    }

    fn ask(&self, question: &Question, poll_seconds: Option<u32>) -> Result<Content, Unanswered> {
        let _inside = self.tasks.enter();
        let answer = self.runtime.remote.read(&self.parent, question, poll_seconds, &self.pinned);
        Ok(answer.map_err(|fetch| self.pending(fetch))??)
    }

    pub fn git_access(&self, repository: &Repository) -> Result<GitAccess, Unanswered> {
        let url = repository.url.clone();
        let Some(name) = repository.secret.clone() else { return Ok(GitAccess { url, secret: None }) };
        let id = ObjectId::new("", "Secret", &self.parent.namespace, &name);
        if id.namespace.is_empty() || !labels::is_dns_name(&id.name) {
            return Err(invalid(format!("{:?} does not name a Secret in the parent's namespace", id.name)).into());
        }
        self.track(Interest::kind("v1", "Secret"));
        self.track(Interest::Object(id.clone()));
        let secret =
            self.watch(&secrets(), &Scope::new(&id.namespace, &id.name))?.get(&id).ok_or_else(|| missing_login(&id))?;
        Ok(GitAccess { url, secret: Some((id, secret.resource_version.to_string())) })
    }

    /// The query with each pull secret's namespace filled in, if the plugin may use them all.
    fn with_logins(&self, query: &ArtifactQuery) -> Result<ArtifactQuery, Problem> {
        let (grants, mut query) = (self.runtime.grants(), query.clone());
        for (namespace, name) in &mut query.pull_secrets {
            let namespace = namespace.get_or_insert_with(|| self.parent.namespace.to_string());
            if !labels::is_dns_label(namespace) || !labels::is_dns_name(name) {
                return Err(invalid(format!(
                    "{namespace:?} and {name:?} do not name a pull secret; give its namespace and name"
                )));
            }
            let checked = grants.check(&["get"], &secrets(), &Scope::new(namespace, name), &self.parent.namespace);
            checked.map_err(|problem| problem.about(format_args!("the pull secret {namespace}/{name}")))?;
        }
        Ok(query)
    }
}

impl Reader for ClusterReader {
    fn find_kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered> {
        if !labels::is_api_version(api_version) {
            return Err(
                invalid(format!("{api_version:?} is not an apiVersion; write one such as v1 or apps/v1")).into()
            );
        }
        self.track(Interest::kind(api_version, kind));
        let discovery = self.runtime.cache.discovery.clone();
        if let Some(answer) = discovery.known(api_version, kind) {
            return Ok(answer?);
        }
        let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
        Err(self.pending(async move { discovery.find(&api_version, &kind).await }))
    }

    fn get(&self, target: &ObjectRef) -> Result<Option<Arc<str>>, Unanswered> {
        manifest::check_reference(target).map_err(invalid)?;
        let Some(kind) = self.find_kind(&target.api_version, &target.kind)? else { return Ok(None) };
        let id = target.resolve(kind.namespaced, &self.parent.namespace);
        if kind.namespaced && id.namespace.is_empty() {
            return Err(invalid(format!("looking up {id} needs a namespace, and the parent has none to lend")).into());
        }
        self.track(Interest::Object(id.clone()));
        let watch = self.watch(&kind.api, &Scope::new(&id.namespace, &id.name))?;
        Ok(self.in_full(&watch, &Read::Object(id.clone()), || Vec::from_iter(watch.get(&id)))?.pop())
    }

    fn list(&self, query: &ListQuery) -> Result<Vec<Arc<str>>, Unanswered> {
        let selector: Selector = query.selector.parse()?;
        let Some(kind) = self.find_kind(&query.api_version, &query.kind)? else { return Ok(Vec::new()) };
        let namespace = match query.namespace.as_deref() {
            _ if !kind.namespaced => "",
            None | Some("") => &self.parent.namespace,
            Some("*") => self.runtime.grants().check_leaves(&self.parent.namespace).map(|()| "")?,
            Some(namespace) if labels::is_dns_label(namespace) => namespace,
            Some(other) => return Err(invalid(format!("{other:?} is not a namespace; name one, or * for all")).into()),
        };
        let place = ObjectId::new(kind.api.group(), &query.kind, namespace, "");
        self.track(Interest::List(place.clone(), selector.clone()));
        let watch = self.watch(&kind.api, &Scope::new(namespace, ""))?;
        self.in_full(&watch, &Read::List(place, query.selector.clone()), || {
            watch.list(namespace, &selector).into_iter().filter(|object| !object.id.is_the_hosts()).collect()
        })
    }

    fn artifact(&self, query: &ArtifactQuery) -> Result<Option<Arc<[u8]>>, Unanswered> {
        let mut query = self.with_logins(query)?;
        let poll_seconds = query.refresh_seconds.take();
        match self.ask(&Question::Artifact { query, limit_mib: self.limits.artifact_mib }, poll_seconds) {
            Ok(Content::Bytes(bytes)) => Ok(bytes),
            Ok(_) => Ok(None),
            Err(unanswered) => {
                self.reads.lock().failed = true;
                Err(unanswered)
            }
        }
    }

    fn run_function(&self, image: &str, resource_list: &str) -> Result<Arc<FunctionOutput>, Unanswered> {
        if !krm::is_image(image) {
            let message =
                format!("{:?} is not a function's image; write one such as example.com/check:v1", truncate(image, 80));
            return Err(Problem::new(reason::UNKNOWN_IMAGE, message).into());
        }
        match self.ask(&Question::Function(FunctionCall::new(image, resource_list, self.limits)), None) {
            Ok(Content::Output(output)) => Ok(output),
            Ok(_) => Ok(Arc::default()),
            Err(unanswered) => {
                let may_pass = matches!(&unanswered, Unanswered::Problem(it) if it.reason == reason::UNAVAILABLE);
                self.reads.lock().failed |= may_pass;
                Err(unanswered)
            }
        }
    }

    fn git_refs(&self, repository: &Repository) -> Result<Arc<Refs>, Unanswered> {
        match self.ask(&Question::GitRefs(self.git_access(repository)?), repository.refresh_seconds)? {
            Content::Refs(refs) => Ok(refs),
            _ => Ok(Arc::default()),
        }
    }

    /// Most of these come from the local copy in a moment.
    fn git_objects(&self, repository: &Repository, query: ObjectQuery) -> Result<Arc<Objects>, Unanswered> {
        query.check().map_err(invalid)?;
        let question = Question::GitObjects(self.git_access(repository)?, query);
        let mut answer = self.ask(&question, None);
        if self.await_briefly() {
            answer = self.ask(&question, None);
        }
        match answer? {
            Content::Objects(objects) => Ok(objects),
            _ => Ok(Arc::new(Objects::Tree(Vec::new()))),
        }
    }

    fn git_resolve(&self, repository: &Repository, reference: &str) -> Result<String, Unanswered> {
        if git::is_commit_id(reference) {
            return Ok(reference.to_lowercase());
        }
        let question = Question::GitRefs(self.git_access(repository)?);
        // A branch that is newer than the last poll is asked for at once.
        for poll_seconds in [repository.refresh_seconds, None] {
            if let Content::Refs(refs) = self.ask(&question, poll_seconds)?
                && let Some(commit) = git::resolve(&refs, reference)
            {
                return Ok(commit.clone());
            }
        }
        let message = format!("the repository has no branch or tag {reference:?}; name one, or a full commit id");
        Err(Problem::new(reason::NOT_FOUND, message).into())
    }
}
