//! Answers look-ups from a list of objects, within the grants, as the host does from its caches.

use std::sync::Arc;

use rehook_core::{
    Problem, git,
    krm::FunctionOutput,
    object::{ObjectRef, ServedKind, labels::Selector, live::Live},
    policy::grants::{Grants, Scope, Verbs},
    ports::{ArtifactQuery, ListQuery, Reader, Unanswered},
    reason,
};

use crate::Kinds;

pub struct Lookups {
    pub kinds: Arc<Kinds>,
    pub grants: Grants,
    pub parent_namespace: String,
    /// Sorted by id. Absent if what the cluster holds is not known.
    pub objects: Option<Vec<Live>>,
}

impl Lookups {
    fn within<'a>(&'a self, kind: &'a ServedKind, scope: Scope) -> Result<impl Iterator<Item = &'a Live>, Unanswered> {
        let allowed = self.grants.check(Verbs::READ, &kind.api, &scope, &self.parent_namespace);
        allowed.map_err(|problem| problem.about(format_args!("looking up {}", kind.api)))?;
        let objects = self.objects.as_ref().ok_or_else(|| unknown(&format!("this look-up of {}", kind.api)))?;
        Ok(objects.iter().filter(move |Live { id, .. }| {
            id.is(kind.api.group(), &kind.api.kind) && scope.contains(&Scope::new(&id.namespace, &id.name))
        }))
    }
}

impl Reader for Lookups {
    fn get(&self, target: &ObjectRef) -> Result<Option<Arc<str>>, Unanswered> {
        let kind = self.kinds.kind(&target.api_version, &target.kind);
        let id = target.resolve(kind.namespaced, &self.parent_namespace);
        let found = self.within(&kind, Scope::new(&id.namespace, &id.name))?.find(|object| object.id == id);
        Ok(found.map(|object| self.grants.show(&Arc::new(Live::new(object.value()))).text()))
    }

    fn list(&self, query: &ListQuery) -> Result<Vec<Arc<str>>, Unanswered> {
        let kind = self.kinds.kind(&query.api_version, &query.kind);
        let selector: Selector = query.selector.parse()?;
        let namespace = match query.namespace.as_deref() {
            _ if !kind.namespaced => "",
            Some("*") => "",
            None | Some("") => &self.parent_namespace,
            Some(namespace) => namespace,
        };
        let matching = self.within(&kind, Scope::new(namespace, ""))?.filter(|object| selector.matches(&object.labels));
        Ok(matching.map(|object| self.grants.show(&Arc::new(Live::new(object.value()))).text()).collect())
    }

    fn find_kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered> {
        Ok(Some(self.kinds.kind(api_version, kind)))
    }

    fn artifact(&self, query: &ArtifactQuery) -> Result<Option<Arc<[u8]>>, Unanswered> {
        Err(unknown(&query.reference))
    }

    fn run_function(&self, image: &str, _: &str) -> Result<Arc<FunctionOutput>, Unanswered> {
        Err(unknown(&format!("the function {image}")))
    }

    fn git_refs(&self, _: &git::Repository) -> Result<Arc<git::Refs>, Unanswered> {
        Err(unknown("a git repository's refs"))
    }

    fn git_objects(&self, _: &git::Repository, _: git::ObjectQuery) -> Result<Arc<git::Objects>, Unanswered> {
        Err(unknown("this read of a git repository"))
    }

    fn git_resolve(&self, _: &git::Repository, reference: &str) -> Result<String, Unanswered> {
        if git::is_commit_id(reference) {
            Ok(reference.to_lowercase())
        } else {
            Err(unknown("a git repository's refs"))
        }
    }
}

fn unknown(what: &str) -> Unanswered {
    let message = format!("this run is offline, and has no answer for {what}; add one to its `reads`");
    Problem::new(reason::UNAVAILABLE, message).into()
}

/// A reader with no grants, for a hook that reads nothing.
pub fn no_reads() -> Arc<dyn Reader> {
    let kinds = Arc::new(Kinds::new(Default::default()));
    Arc::new(Lookups { kinds, grants: Grants::default(), parent_namespace: String::new(), objects: None })
}
