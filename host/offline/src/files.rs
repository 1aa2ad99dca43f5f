//! Answers reads from a list of objects, as the host does from its caches.

use std::sync::Arc;

use rehook_core::{
    object::{ApiKind, ObjectId, ServedKind, live::Live},
    policy::{description::Description, limits::Limits},
};
use rehook_engine::capability::{AnyFetch, Fetched, Query, Reader, Source, Unanswered};

use crate::kinds::Kinds;

pub struct Files {
    pub kinds: Kinds,
    /// Sorted by id. Absent if what the cluster holds is not known.
    pub objects: Option<Vec<Arc<Live>>>,
}

impl Source for Files {
    fn kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered> {
        Ok((!kind.is_empty() || self.kinds.has_version(api_version)).then(|| self.kinds.kind(api_version, kind)))
    }

    fn track_kind(&self, _: &str, _: &str) {}

    fn objects(&self, _: &ApiKind, query: &Query) -> Result<Vec<Arc<Live>>, Unanswered> {
        let objects = self.objects.as_ref().ok_or(Unanswered::Unknown)?;
        Ok(objects.iter().filter(|object| query.matches(object)).cloned().collect())
    }

    fn secret_version(&self, _: &ObjectId) -> Result<Option<String>, Unanswered> {
        Err(Unanswered::Unknown)
    }

    fn fetch(&self, _: AnyFetch, _: Option<u32>) -> Result<Fetched, Unanswered> {
        Err(Unanswered::Unknown)
    }
}

/// A reader with no grants, for a hook that reads nothing.
pub fn no_reads(parent: ObjectId) -> Reader {
    Reader::new(
        parent,
        Arc::default(),
        Limits::default(),
        Files { kinds: Kinds::new(Description::default()), objects: None },
    )
}
