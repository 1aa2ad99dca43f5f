//! What a hook does for one parent.

use std::{collections::BTreeMap, time::Duration};

use rehook_sdk::{log::Level, prelude::*};

use crate::{
    action::Action,
    child::Child,
    misbehaviour::Misbehaviour,
    read::{Answers, Read},
    terms::{self, Ref},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Script {
    /// Each answer goes to `status.answers.NAME`, and replaces the string `$NAME` in manifests, labels and annotations.
    reads: BTreeMap<String, Read>,
    /// Keeps the answers out of the status.
    hide_answers: bool,
    children: Vec<Child>,
    /// A child to apply or keep so many times, with `-0`, `-1` and so on after its name.
    copies: Vec<(u32, Child)>,
    offer: Vec<Ref>,
    dispose: Vec<(Ref, terms::Disposal)>,
    /// Files that a repository's branches are to hold.
    git: Option<crate::git::Branches>,
    actions: Vec<Action>,
    wait: Option<terms::Problem>,
    /// Names a read. The wait ends once that finds something.
    until: Option<String>,
    allow_empty: bool,
    prune_while_waiting: bool,
    status: Option<Value>,
    conditions: Vec<terms::Condition>,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    events: Vec<terms::Event>,
    run_again_seconds: Option<u64>,
    /// Such as `[{ info: hello }]`.
    log: Vec<Line>,
    /// Puts the answers into a log line, a condition, an event and a failure, as a careless hook would.
    blurt: bool,
    /// Happens after all of the above.
    misbehave: Option<Misbehaviour>,
    /// Ends the hook, after all of the above.
    fail: Option<terms::Problem>,
    /// Whether `fail` is permanent.
    permanent: bool,

    /// The script of the `finalize` hook.
    pub finalize: Option<Box<Script>>,
    /// Whole scripts, one of which the config's `variant` may choose.
    pub variants: BTreeMap<String, Script>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    Debug(String),
    Info(String),
    Warn(String),
    Error(String),
}

impl Script {
    pub fn run(mut self, seen: &Observed, wanted: &mut Desired) -> Result {
        let answers = Answers::to(self.reads, seen)?;
        self.children.into_iter().try_for_each(|child| child.add_to(seen, wanted, &answers))?;
        for (count, child) in self.copies {
            (0..count).try_for_each(|number| child.numbered(number).add_to(seen, wanted, &answers))?;
        }
        self.offer.into_iter().for_each(|target| wanted.offer(target.into()));
        self.dispose.into_iter().for_each(|(target, how)| wanted.dispose(target.into(), how.into()));
        self.git.map_or(Ok(()), |branches| branches.push(seen, wanted))?;
        self.actions.into_iter().try_for_each(|action| action.add_to(seen, wanted, &answers))?;
        let is_over = self.until.is_some_and(|name| !answers.0[&name].is_null());
        if let Some(cause) = self.wait.filter(|_| !is_over) {
            wanted.wait(cause.reason, cause.message);
        }
        if self.prune_while_waiting {
            wanted.prune_while_waiting();
        }
        if self.allow_empty {
            wanted.allow_empty();
        }

        self.labels.into_iter().for_each(|(key, value)| wanted.set_label(key, answers.fill_in_text(value)));
        self.annotations.into_iter().for_each(|(key, value)| wanted.set_annotation(key, answers.fill_in_text(value)));
        let blurted = self.blurt.then(|| format!("blurted {}", Value::from(answers.0.clone())));
        if !answers.0.is_empty() && !self.hide_answers {
            self.status.get_or_insert_default()["answers"] = answers.0.into();
        }
        if let Some(status) = self.status {
            wanted.set_status(status);
        }
        self.conditions.into_iter().for_each(|condition| wanted.set_condition(condition.into()));
        self.events.into_iter().for_each(|event| wanted.emit(event.into()));
        if let Some(seconds) = self.run_again_seconds {
            wanted.run_again_after(Duration::from_secs(seconds));
        }
        self.log.into_iter().for_each(Line::write);

        if let Some(message) = blurted {
            log::write(Level::Error, &message);
            let (reason, status) = ("Blurted".to_owned(), rehook_sdk::Truth::False);
            let (type_, about) = (reason.clone(), None);
            wanted.set_condition(rehook_sdk::Condition {
                type_,
                status,
                reason: reason.clone(),
                message: message.clone(),
            });
            wanted.emit(rehook_sdk::Event { warning: true, reason: reason.clone(), message: message.clone(), about });
            self.fail = Some(terms::Problem { reason, message });
        }
        if let Some(misbehaviour) = self.misbehave {
            misbehaviour.commit(wanted);
        }
        match self.fail {
            Some(cause) if self.permanent => Err(Failure::permanent(cause.reason, cause.message)),
            Some(cause) => Err(Failure::retryable(cause.reason, cause.message)),
            None => Ok(()),
        }
    }
}

impl Line {
    fn write(self) {
        match self {
            Self::Debug(text) => log::write(Level::Debug, text),
            Self::Info(text) => log::write(Level::Info, text),
            Self::Warn(text) => log::write(Level::Warn, text),
            Self::Error(text) => log::write(Level::Error, text),
        }
    }
}
