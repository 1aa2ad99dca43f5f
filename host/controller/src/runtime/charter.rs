//! The part of a Plugin that a runtime is built on.

use std::sync::Arc;

use rehook_api::PluginSpec;
use rehook_core::{
    Problem,
    object::{ApiKind, ServedKind},
    policy::{description::Description, grants::Grants, module::Module, selection::Selected},
    reason,
};
use serde_json::Value;

/// What a runtime is made for. A change to any of it takes a new one, since an open watch outlives a revoked right.
#[derive(Clone, PartialEq)]
pub struct Charter {
    pub grants: Arc<Grants>,
    /// For the capabilities.
    pub settings: Value,
    pub helper_modules: Vec<Module>,
    pub parent_kinds: Vec<ApiKind>,
    pub selected: Selected,
}

impl Charter {
    pub fn new(spec: &PluginSpec, served: &Description) -> Result<Self, Problem> {
        Ok(Self {
            grants: spec.all_grants().into(),
            settings: spec.capability_settings(),
            helper_modules: spec.helper_modules().cloned().collect(),
            parent_kinds: served.parents.iter().map(|parent| parent.kind.clone()).collect(),
            selected: spec.parents.check()?,
        })
    }
}

pub fn check_confinable(kind: &ServedKind, selected: &Selected) -> Result<(), Problem> {
    if kind.namespaced || selected.namespaces.is_empty() {
        return Ok(());
    }
    let message = format!("{} has no namespace; use spec.parents.selector, not spec.parents.namespaces", kind.api);
    Err(Problem::new(reason::INVALID_CONFIG, message))
}
