//! The part of a Plugin that a runtime is built on.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{ApiKind, ServedKind},
    policy::{description::Description, grants::Grants, selection::Selected},
    reason,
};

/// What a runtime is made for. A change to any of it takes a new one, since an open watch outlives a revoked right.
#[derive(Clone, PartialEq)]
pub struct Charter {
    /// Those of every revision that may run. Each is held to its own.
    pub grants: Arc<Grants>,
    /// Of the Plugin.
    pub uid: String,
    pub parent_kinds: Vec<ApiKind>,
    /// Those of `parent_kinds` that another controller serves.
    pub attached_kinds: Vec<ApiKind>,
    pub selected: Selected,
}

impl Charter {
    pub fn new(uid: &str, selected: Selected, grants: Grants, served: &Description) -> Self {
        Self {
            grants: grants.into(),
            uid: uid.to_owned(),
            parent_kinds: served.parents.iter().map(|parent| parent.kind.clone()).collect(),
            attached_kinds: served.parents.iter().filter(|it| it.attach).map(|parent| parent.kind.clone()).collect(),
            selected,
        }
    }
}

pub fn check_confinable(kind: &ServedKind, selected: &Selected) -> Result<(), Problem> {
    if kind.namespaced || selected.namespaces.is_empty() {
        return Ok(());
    }
    let message = format!("{} has no namespace; use spec.parents.selector, not spec.parents.namespaces", kind.api);
    Err(Problem::new(reason::INVALID_CONFIG, message))
}
