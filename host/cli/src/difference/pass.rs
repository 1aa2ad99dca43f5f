//! What one pass would do to one parent, with Secrets' values masked.

use rehook_controller::rehearsal::{Change, Finding, Impact};
use rehook_core::{object::ObjectId, text::one_line};
use serde_json::{Value, json};

use super::{masking::Secrets, objects::Edit};
use crate::console;

pub struct Pass {
    pub parent: ObjectId,
    /// What would be lost, or why it would fail.
    pub causes: Vec<String>,
    pub unchecked: Vec<String>,
    pub edits: Vec<Edit>,
}

impl Pass {
    pub fn new(Finding { parent, impact, changes, unchecked, secrets, .. }: Finding) -> Self {
        let causes = match impact {
            Impact::Unchanged | Impact::Changed => Vec::new(),
            Impact::Destructive(lost) => lost.iter().map(|loss| format!("loses {loss}")).collect(),
            Impact::Unknown(problem) | Impact::NewlyFailing(problem) => vec![console::explain(&problem)],
        };
        let seen: Vec<Value> = secrets.iter().map(|secret| secret.value()).collect();
        let changed = changes.iter().filter(|change| change.id.is_secret());
        let secrets = Secrets::among(changed.flat_map(|change| change.before.iter().chain(&change.after)).chain(&seen));
        let edit = |Change { id, before, after }| match id == parent {
            true => Edit::of_parent(id, before, after),
            false => Edit::of_object(id, before, after),
        };
        let mut edits: Vec<Edit> = changes.into_iter().filter_map(edit).collect();
        edits.iter_mut().for_each(|edit| secrets.mask(edit));
        let [causes, unchecked] = [causes, unchecked].map(|lines| lines.iter().map(|it| secrets.hide_in(it)).collect());
        Self { parent, causes, unchecked, edits }
    }

    pub fn is_idle(&self) -> bool {
        self.causes.is_empty() && self.unchecked.is_empty() && self.edits.is_empty()
    }

    /// The workloads whose Pods would be replaced.
    pub fn restarts(&self) -> impl Iterator<Item = &ObjectId> {
        let differs = |edit: &&Edit| {
            let sides = edit.before.as_ref().zip(edit.after.as_ref()).filter(|_| edit.id.group == "apps");
            sides.is_some_and(|(before, after)| before["spec"]["template"] != after["spec"]["template"])
        };
        self.edits.iter().filter(differs).map(|edit| &edit.id)
    }

    pub fn diffs(&self) -> impl Iterator<Item = String> {
        self.edits.iter().map(Edit::unified)
    }

    pub fn lines(&self) -> Vec<String> {
        let causes = self.causes.iter().map(|cause| format!("! {}", one_line(cause)));
        let restarts = self.restarts().map(|id| format!("! the Pods of {id} are replaced"));
        let unchecked = self.unchecked.iter().map(|why| format!("? unchecked: {}", one_line(why)));
        self.diffs().chain(causes).chain(restarts).chain(unchecked).collect()
    }

    pub fn to_json(&self) -> Value {
        json!({
            "parent": self.parent.to_string(),
            "causes": self.causes,
            "unchecked": self.unchecked,
            "restarts": self.restarts().map(ToString::to_string).collect::<Value>(),
            "changes": self.edits.iter().map(Edit::to_json).collect::<Value>(),
        })
    }
}
