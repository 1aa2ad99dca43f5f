//! A scene that a module has been run on.

use std::sync::Arc;

use anyhow::{Result, bail};
use rehook_core::{object::ObjectId, problem::truncate, reason};
use rehook_engine::{call::Evaluation, capability::Exchange, changeset::ChangeSet, hooks::Hooks};
use rehook_offline::{Offline, Reviewed, Scene, mask_result};
use serde_json::{Value, json};

use crate::console;

pub struct Played {
    pub offline: Offline,
    /// As the API server would have completed it.
    pub scene: Scene,
    /// Present if the module has a webhook for the object, and the object is not one that was stored already.
    pub reviewed: Option<Reviewed>,
    /// Absent if no parent would be stored.
    pub evaluation: Option<Evaluation>,
}

impl Played {
    pub fn new(hooks: &Arc<dyn Hooks>, scene: Scene, namespace: Option<&str>) -> Result<Self> {
        tokio::task::block_in_place(|| {
            let offline = Offline::new(hooks.clone(), &scene).map_err(console::failure)?;
            let metadata = &scene.parent["metadata"];
            let is_stored =
                (scene.origin.is_some() && !metadata["uid"].is_null()) || !metadata["deletionTimestamp"].is_null();
            let reviewed = (offline.kinds().description.reviews(&ObjectId::of(&scene.parent)) && !is_stored)
                .then(|| offline.review(&scene, namespace))
                .transpose()?;
            let parent = reviewed.as_ref().map_or(Some(&scene.parent), |reviewed| {
                let id = ObjectId::of(&scene.parent);
                reviewed.object.as_ref().filter(|_| offline.kinds().description.parent(&id.group, &id.kind).is_some())
            });
            let Some(parent) = parent.cloned() else { return Ok(Self { offline, scene, reviewed, evaluation: None }) };
            let scene = offline.complete(Scene { parent, ..scene }, namespace)?;
            Ok(Self { evaluation: Some(offline.run(&scene)), offline, scene, reviewed })
        })
    }

    /// In its written form.
    pub fn result(&self) -> Value {
        let mut result = self.evaluation.as_ref().map_or_else(|| json!({}), rehook_offline::to_json);
        self.reviewed.iter().for_each(|reviewed| reviewed.add_to(&mut result));
        if self.scene.origin.is_some() { mask_result(result) } else { result }
    }

    /// Absent if no parent would be stored, and that is no refusal.
    pub fn changes(&self) -> Result<Option<&ChangeSet>> {
        if let Some(Reviewed { refusals, failure, .. }) = &self.reviewed {
            failure.clone().map_or(Ok(()), |problem| Err(console::failure(problem)))?;
            if !refusals.is_empty() {
                bail!("it is refused: {}", refusals.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "));
            }
        }
        let outcome = self.evaluation.as_ref().map(|evaluation| evaluation.outcome.as_ref()).transpose();
        let changes = outcome.map_err(|failure| console::failure(failure.problem().clone()))?;
        let unfilled = changes.iter().flat_map(|it| it.children()).find_map(|child| child.options.unfilled.clone());
        unfilled.map_or(Ok(changes), |problem| Err(console::failure(problem)))
    }

    pub fn note_unanswered(&self) {
        let Some(evaluation) = &self.evaluation else { return };
        let is_unanswered = |read: &&Exchange| read.problem.as_ref().is_some_and(|it| it.reason == reason::UNAVAILABLE);
        for read in evaluation.reads.exchanges.iter().filter(is_unanswered) {
            console::note(format!("note: there is no answer for {}", truncate(&read.question(), 500)));
        }
        let is_refused = evaluation.reads.traces.iter().any(|trace| trace.answer == reason::NOT_GRANTED);
        if is_refused || evaluation.problem().is_some_and(|problem| problem.reason == reason::NOT_GRANTED) {
            console::note(
                "note: a right is missing; have the module ask for it in `describe`, or grant it here as an operator \
                 would, with `grants` in a case's recording.yaml or the flags of `render`",
            );
        }
    }
}
