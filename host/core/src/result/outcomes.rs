//! A parent's record of its actions. It is an annotation, so it outlives the host and goes into a backup.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Digest, Problem,
    key::HostKey,
    names::{self, RETRY_ACTION_ANNOTATION},
    object::{Name, live::Live},
    reason,
};

/// Of one output, once it is escaped.
pub const MOST_OUTPUT_BYTES: usize = 8 << 10;
pub const MOST_ACTIONS: usize = 64;
/// Half of what the server allows for all annotations, less room for one more outcome.
const MOST_BYTES: usize = 116 << 10;
/// The keys that are remembered, with those that the hook no longer returns.
const MOST_KEYS: usize = 2 * MOST_ACTIONS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ActionProgress {
    Running,
    Succeeded,
    Failed,
    Unknown,
}

/// `wit/actions.wit` documents each item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub progress: ActionProgress,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(default)]
    pub time: u64,
    /// Whether a failed attempt certainly changed nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_no_effect: bool,
    /// Of the output. Whoever may edit the parent could otherwise have a hook act on someone else's resource.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Name>,
}

impl Outcome {
    pub fn new(progress: ActionProgress, message: impl Into<String>, time: u64) -> Self {
        Self {
            progress,
            code: None,
            output: None,
            message: message.into(),
            time,
            had_no_effect: false,
            signature: None,
        }
    }

    /// Whether another attempt could do the same thing twice.
    pub fn may_have_had_effect(&self) -> bool {
        !(self.progress == ActionProgress::Failed && self.had_no_effect)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcomes {
    /// See `ObjectId::path`. A copy of a parent under another name has done nothing yet.
    parent: String,
    /// The UID that the parent first had. A restore changes the UID, and not this.
    #[serde(default)]
    origin: String,
    #[serde(rename = "outcomes")]
    by_key: BTreeMap<String, Outcome>,
}

impl Outcomes {
    /// Fails if the record is damaged, since to ignore it would perform every action again.
    pub fn of(parent: &Live, attached_plugin: Option<&str>) -> Result<Self, Problem> {
        let (name, none) = (
            names::actions_annotation(attached_plugin),
            Self { parent: parent.id.path(), origin: parent.uid.clone(), ..Self::default() },
        );
        let Some(text) = parent.annotation(&name) else { return Ok(none) };
        let found: Self = serde_json::from_str(&text).map_err(|why| {
            let remedy = "restore it, or set it to {\"parent\":\"\",\"outcomes\":{}} to perform every action again";
            Problem::new(reason::ACTION_HALTED, format!("the annotation {name} is damaged ({why}); {remedy}"))
        })?;
        Ok(if found.parent == none.parent { found } else { none })
    }

    pub fn to_annotation(&self) -> Option<String> {
        (!self.by_key.is_empty()).then(|| serde_json::to_string(self).unwrap_or_default())
    }

    pub fn get(&self, key: &str) -> Option<&Outcome> {
        self.by_key.get(key)
    }

    /// The same in every attempt at an action, and for no other.
    pub fn idempotency_key(&self, key: &str) -> String {
        Digest::of(format!("{} {} {key}", self.parent, self.origin).as_bytes()).hex()[..32].to_owned()
    }

    /// Takes in what a parent has on record now, as far as that is news.
    pub fn merge(&mut self, found: Self) {
        for (key, outcome) in found.by_key {
            if self.get(&key).is_none_or(|known| known.time < outcome.time) {
                self.by_key.insert(key, outcome);
            }
        }
    }

    pub fn has_succeeded(&self, key: &str) -> bool {
        self.get(key).is_some_and(|outcome| outcome.progress == ActionProgress::Succeeded)
    }

    /// For a hook.
    pub fn verified(&self, key: &str, host_key: Option<&HostKey>) -> Result<Option<Outcome>, Problem> {
        let Some(outcome) = self.get(key) else { return Ok(None) };
        let signature = outcome.signature.as_deref().unwrap_or_default();
        if outcome.output.is_some()
            && host_key.is_some_and(|it| !it.has_signed(&self.signed_part(key, outcome), signature))
        {
            let message = format!(
                "the output of the action {key} is not signed with the host's key; restore that key, or annotate the \
                 parent with {RETRY_ACTION_ANNOTATION}={key} to perform the action again"
            );
            return Err(Problem::new(reason::ACTION_HALTED, message));
        }
        Ok(Some(Outcome { signature: None, ..outcome.clone() }))
    }

    fn signed_part<'a>(&'a self, key: &'a str, outcome: &'a Outcome) -> impl Serialize {
        ("action", &self.parent, key, &outcome.output)
    }

    /// The same outcome as before keeps its time, so that it costs no write. Of successes, the first one counts.
    pub fn record(&mut self, key: &str, mut outcome: Outcome, host_key: Option<&HostKey>) {
        if outcome.progress == ActionProgress::Succeeded && self.has_succeeded(key) {
            return;
        }
        let signer = host_key.filter(|_| outcome.output.is_some());
        outcome.signature = signer.map(|it| it.sign(&self.signed_part(key, &outcome)));
        if self.get(key).is_none_or(|old| *old != Outcome { time: old.time, ..outcome.clone() }) {
            self.by_key.insert(key.to_owned(), outcome);
        }
    }

    pub fn forget(&mut self, key: &str) {
        self.by_key.remove(key);
    }

    /// Of the actions that were started, only `running` still runs.
    pub fn give_up_on_all_but(&mut self, running: Option<&str>, now: u64) {
        let lost =
            self.by_key.iter_mut().filter(|(key, it)| it.progress == ActionProgress::Running && running != Some(key));
        lost.for_each(|(_, it)| *it = Outcome::new(ActionProgress::Unknown, "the host stopped while it ran", now));
    }

    /// Forgets the oldest keys that are not `wanted`, until another outcome fits.
    pub fn make_room(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<(), Problem> {
        // The annotation is escaped once more inside the parent, but the server counts it as it is.
        while self.by_key.len() >= MOST_KEYS || self.to_annotation().is_some_and(|text| text.len() > MOST_BYTES) {
            let oldest = self.by_key.iter().filter(|(key, _)| !is_wanted(key)).min_by_key(|(_, it)| it.time);
            let full = || Problem::new(reason::LIMIT_EXCEEDED, "the outputs of its actions fill the parent; hide some");
            self.by_key.remove(&oldest.ok_or_else(full)?.0.clone());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn on(name: &str, annotation: Option<String>) -> Result<Outcomes, Problem> {
        let metadata = json!({ "name": name, "annotations": { names::actions_annotation(None): annotation } });
        Outcomes::of(&Live::new(json!({ "apiVersion": "a.example/v1", "kind": "A", "metadata": metadata })), None)
    }

    fn done(output: &str, time: u64) -> Outcome {
        Outcome { output: Some(output.into()), ..Outcome::new(ActionProgress::Succeeded, "", time) }
    }

    #[test]
    fn an_output_counts_only_as_the_host_wrote_it_and_on_that_parent() {
        let (key, mut outcomes) = (HostKey::new(&[1; 32]), on("p", None).unwrap());
        outcomes.record("create", done("id-7", 1), key.as_ref());
        let written = outcomes.to_annotation();
        let read = |name, text| on(name, text)?.verified("create", key.as_ref());
        assert_eq!(read("p", written.clone()), Ok(Some(done("id-7", 1))));
        assert_eq!(read("copy", written.clone()), Ok(None));
        for tampered in [written.unwrap().replace("id-7", "id-8"), "{".into()] {
            assert_eq!(read("p", Some(tampered)).unwrap_err().reason, reason::ACTION_HALTED);
        }
    }

    #[test]
    fn only_keys_that_are_no_longer_wanted_make_room_and_the_oldest_first() {
        let mut outcomes = on("p", None).unwrap();
        (0..15).for_each(|time| outcomes.record(&format!("k{time}"), done(&"x".repeat(8000), time), None));
        assert!(outcomes.clone().make_room(|_| true).is_err());
        outcomes.make_room(|key| key == "k0").unwrap();
        assert_eq!(["k0", "k1", "k2"].map(|key| outcomes.has_succeeded(key)), [true, false, true]);
    }
}
