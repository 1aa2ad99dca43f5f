//! Where the answers to reads come from: the host's caches, or files.

use std::sync::Arc;

use rehook_core::{
    object::{ApiKind, ObjectId, ServedKind, labels::Selector, live::Live},
    policy::grants::Scope,
};

use super::{AnyFetch, Fetched, Unanswered};

/// Serves one call, and never blocks for long. The grants have been checked by the time it is asked.
pub trait Source: Send + Sync {
    /// Absent if the kind is not served.
    fn kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered>;

    /// For a kind that is not served in one version: another `apiVersion` that has its objects, if any does.
    fn other_version(&self, _api_version: &str, _kind: &str) -> Result<Option<String>, Unanswered> {
        Ok(None)
    }

    /// Has the hook run again when the kind comes or goes.
    fn track_kind(&self, api_version: &str, kind: &str);

    /// The objects that match, sorted by id.
    fn objects(&self, kind: &ApiKind, query: &Query) -> Result<Vec<Arc<Live>>, Unanswered>;

    /// The resource version of a Secret to log in with, if it exists. A change to it runs the hook again.
    fn secret_version(&self, id: &ObjectId) -> Result<Option<String>, Unanswered>;

    /// With `refresh_seconds`, the fetch is repeated, and a new answer runs the hook again.
    fn fetch(&self, request: AnyFetch, refresh_seconds: Option<u32>) -> Result<Fetched, Unanswered>;
}

#[derive(Clone, PartialEq)]
pub enum Query {
    Object(ObjectId),
    List {
        /// It has no name, and no namespace if the list spans them all.
        place: ObjectId,
        selector: Selector,
        /// The selector as the server takes it.
        selector_text: String,
    },
}

impl Query {
    pub fn subject(&self) -> &ObjectId {
        let (Self::Object(subject) | Self::List { place: subject, .. }) = self;
        subject
    }

    pub fn scope(&self) -> Scope {
        Scope::new(&self.subject().namespace, &self.subject().name)
    }

    /// No list shows what is the host's own.
    pub fn matches(&self, object: &Live) -> bool {
        match self {
            Self::Object(id) => object.id == *id,
            Self::List { place, selector, .. } => {
                object.id.is(&place.group, &place.kind)
                    && (place.namespace.is_empty() || place.namespace == object.id.namespace)
                    && selector.matches(&object.labels)
                    && !object.id.is_the_hosts()
            }
        }
    }
}
