//! Feeds a hook its own results, as the host would, to see whether they come to rest.

use std::collections::HashSet;

use jiff::SignedDuration;
use rehook_core::{
    object::ObjectId,
    result::{
        status,
        status::Progress,
        validate::{Action, Valid},
    },
};
use rehook_engine::call::Evaluation;
use serde_json::{Map, Value, json};

use crate::{Child, Offline, Scene, written::to_json};

/// More than any sound state machine needs while nothing else in the cluster moves.
const ROUNDS: usize = 16;

impl Offline {
    /// The last two results, if they still differ after many rounds. The clock moves on by a second in each.
    pub fn never_settles(&self, scene: &Scene, first: Evaluation) -> Option<[Value; 2]> {
        let (mut scene, mut evaluation) = (scene.clone(), first);
        // A recording knows only what the first round read, and a deletion ends.
        if scene.origin.is_some() || scene.parent["metadata"]["deletionTimestamp"].is_string() {
            return None;
        }
        let mut results = [Value::Null, to_json(&evaluation)];
        for _ in 0..ROUNDS {
            self.act_on(&mut scene, &evaluation);
            evaluation = self.run(&scene);
            results = [results[1].take(), to_json(&evaluation)];
            if results[0] == results[1] {
                return None;
            }
        }
        Some(results)
    }

    fn act_on(&self, scene: &mut Scene, evaluation: &Evaluation) {
        let before = scene.parent.clone();
        let progress = match &evaluation.outcome {
            Err(failure) => Progress::Failed { problem: failure.problem().clone(), children_ready: false },
            Ok(changes) => {
                let (valid, left_out) = (&changes.result, changes.removals().iter().map(|removal| &removal.child.id));
                let left_out: HashSet<&ObjectId> = left_out.collect();
                scene.children.retain(|child| !left_out.contains(&ObjectId::of(&child.object)));
                self.write_children(scene, valid);
                merge(
                    &mut scene.parent["metadata"],
                    &json!({ "labels": valid.labels, "annotations": valid.annotations }),
                );
                valid.wait.clone().map_or(Progress::Applied { unready: None }, Progress::Waiting)
            }
        };
        let id = ObjectId::of(&before);
        if self.kinds().description.parent(&id.group, &id.kind).is_some_and(|parent| !parent.attach) {
            scene.parent["status"] =
                status::compose(&before, &before["status"], &evaluation.report, &progress, scene.now);
        }
        count_change(&mut scene.parent, &before);
        scene.now = scene.now.saturating_add(SignedDuration::from_secs(1)).unwrap_or(scene.now);
    }

    fn write_children(&self, scene: &mut Scene, valid: &Valid) {
        let mut places: std::collections::HashMap<ObjectId, usize> =
            scene.children.iter().enumerate().map(|(place, child)| (ObjectId::of(&child.object), place)).collect();
        for wanted in &valid.children {
            match (&wanted.action, places.remove(&wanted.id)) {
                (Action::Apply(manifest) | Action::Contribute(manifest), Some(place)) => {
                    let object = &mut scene.children[place].object;
                    let before = object.clone();
                    merge(object, manifest);
                    count_change(object, &before);
                }
                (Action::Apply(manifest), None) => {
                    let created_at_generation = scene.parent["metadata"]["generation"].as_u64();
                    let stored = self.kinds().store(manifest.clone(), &wanted.id.namespace);
                    scene.children.extend(stored.map(|object| Child { object, created_at_generation }));
                }
                _ => {}
            }
        }
    }
}

fn merge(object: &mut Value, patch: &Value) {
    let Value::Object(fields) = patch else { return *object = patch.clone() };
    if !object.is_object() {
        *object = Map::new().into();
    }
    fields.iter().for_each(|(key, value)| merge(&mut object[key], value));
}

/// Moves the counters that the server moves, since a hook that echoes them never settles.
fn count_change(object: &mut Value, before: &Value) {
    if object["spec"] != before["spec"] {
        object["metadata"]["generation"] =
            before["metadata"]["generation"].as_u64().unwrap_or(1).saturating_add(1).into();
    }
    if object != before {
        let version = before["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse::<u64>().ok());
        object["metadata"]["resourceVersion"] = version.unwrap_or(1).saturating_add(1).to_string().into();
    }
}
