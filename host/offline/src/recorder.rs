//! Captures a live call as a scene.

use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rehook_core::{
    Problem, json,
    object::manifest,
    policy::{description::Description, limits::Limits},
    ports::{Call, Ending, Hook, Hooks, Input, ObservedChild, Reader, Unanswered},
    result::desired::{Child as Returned, Intent},
};

use crate::{Child, Read, Scene, masking::mask_scene, reads::Tap};

/// Stands in for a module, and keeps what its last call saw.
pub struct Recorder {
    module: Arc<dyn Hooks>,
    last: Mutex<Option<Seen>>,
}

struct Seen {
    input: Arc<Input>,
    reads: Vec<Read>,
    limits: Limits,
}

impl Recorder {
    pub fn new(module: Arc<dyn Hooks>) -> Self {
        Self { module, last: Mutex::default() }
    }

    /// With Secrets' values masked.
    pub fn scene(&self) -> Result<Scene> {
        let Seen { input, reads, limits } = self.last.lock().take().context("the hook was not called")?;
        let child = |child: &ObservedChild| {
            Ok(Child { object: json::parse(&child.object.text())?, created_at_generation: child.created_at_generation })
        };
        mask_scene(Scene {
            now: input.now,
            server_version: input.server_version.to_string(),
            config: serde_json::from_str(&input.config)?,
            limits,
            parent: json::parse(&input.parent)?,
            children: input.children.iter().map(child).collect::<Result<_>>()?,
            reads,
            ..Scene::default()
        })
    }
}

impl Hooks for Recorder {
    fn contract_version(&self) -> &str {
        self.module.contract_version()
    }

    fn exports(&self, hook: Hook) -> bool {
        self.module.exports(hook)
    }

    fn describe(&self, config: &str, limits: &Limits) -> Result<Description, Problem> {
        self.module.describe(config, limits)
    }

    fn call(&self, hook: Hook, input: Arc<Input>, reader: Arc<dyn Reader>, limits: &Limits) -> Call {
        let tap = Arc::new(Tap::new(reader, &input.parent_id.namespace, Vec::new()));
        let call = self.module.call(hook, input.clone(), tap.clone(), limits);
        // The host judges a result by the kinds that the server has, so a replay needs them too.
        let is_unknown_yet = |child: &Returned| {
            let target = match &child.intent {
                Intent::Apply(text) | Intent::Contribute(text) => manifest::parse(text).ok().map(|(target, _)| target),
                Intent::Keep(target) => Some(target.clone()),
            };
            target.is_some_and(|it| matches!(tap.find_kind(&it.api_version, &it.kind), Err(Unanswered::Pending)))
        };
        if call.desired.children.iter().any(is_unknown_yet) {
            return Call { ending: Ending::Pending, ..call };
        }
        *self.last.lock() = Some(Seen { input, reads: tap.noted(), limits: *limits });
        call
    }
}
