//! A hook as a row of named steps, each with a condition of its own.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde::Deserialize;
use serde_json::Value;

use crate::{Condition, Desired, Event, Observed, Result, Truth, desired::Write, log};

/// One step of a [`Machine`].
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// For the trace.
    pub name: &'static str,
    /// The type of the condition that it sets.
    pub condition: &'static str,
    /// The kinds of its children, such as `Job`. No other step may make these.
    pub kinds: &'static [&'static str],
}

/// How a step ended.
#[derive(Clone, Debug)]
#[must_use]
pub struct Verdict<T> {
    output: Option<T>,
    status: Truth,
    reason: String,
    message: String,
    quiet: bool,
}

impl<T> Verdict<T> {
    /// The condition is true, and later steps get `output`.
    pub fn go_on(output: T, reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { output: Some(output), status: Truth::True, ..Self::wait(reason, message) }
    }

    /// The condition is unknown. Children of this step that it left out are pruned.
    pub fn wait(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { output: None, status: Truth::Unknown, reason: reason.into(), message: message.into(), quiet: false }
    }

    /// The condition is false. Children of this step that it left out are kept.
    pub fn fail(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { status: Truth::False, ..Self::wait(reason, message) }
    }

    /// Emits no event: for a state that the next write ends, or that `emit_on` tells of.
    pub fn quietly(self) -> Self {
        Self { quiet: true, ..self }
    }
}

/// A condition as it stands on the parent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reported {
    /// What it says.
    pub condition: Condition,
    /// When its status last changed.
    pub since: Option<Timestamp>,
}

/// Runs steps in order. It holds no state between calls: each step judges afresh from what it observes.
pub struct Machine<'a> {
    seen: &'a Observed<'a>,
    wanted: &'a mut Desired,
    reported: Vec<Reported>,
    first_halt: Option<Condition>,
}

impl<'a> Machine<'a> {
    /// A machine that has taken no step yet.
    pub fn new(seen: &'a Observed<'a>, wanted: &'a mut Desired) -> Result<Self> {
        let parent: Value = seen.parent()?;
        let conditions = parent["status"]["conditions"].as_array().into_iter().flatten();
        Ok(Self { seen, wanted, reported: conditions.map(read_condition).collect(), first_halt: None })
    }

    /// The step's condition from before this call.
    pub fn reported(&self, step: &Step) -> Option<Reported> {
        self.reported.iter().find(|reported| reported.condition.type_ == step.condition).cloned()
    }

    /// Runs a step on `input`, most often what an earlier step gave, and gives its output if it goes on.
    /// With no input it is skipped: its children are kept, and its condition stays. An error fails the whole call.
    pub fn step<In, Out>(
        &mut self,
        step: &Step,
        input: Option<In>,
        run: impl FnOnce(In, &mut Desired) -> Result<Verdict<Out>>,
    ) -> Result<Option<Out>> {
        let before = self.reported(step).map(|reported| reported.condition);
        let Some(input) = input else {
            let pending =
                Condition::new(step.condition, Truth::Unknown, "Pending").because("an earlier step is not done");
            self.trace(step, "is skipped");
            self.keep_children(step);
            self.first_halt.get_or_insert(pending.clone());
            self.wanted.set_condition(before.unwrap_or(pending));
            return Ok(None);
        };
        let Verdict { output, status, reason, message, quiet } = run(input, self.wanted)
            .inspect_err(|failure| self.trace(step, &format!("ends the call: {}", failure.problem().reason)))?;
        let how = match status {
            Truth::True => "goes on",
            Truth::Unknown => "waits",
            Truth::False => "fails",
        };
        self.trace(step, &format!("{how}: {reason}"));
        if status == Truth::False {
            self.keep_children(step);
        }
        let condition = Condition::new(step.condition, status, &reason).because(&message);
        if !quiet && before.as_ref() != Some(&condition) {
            self.wanted.emit(Event { warning: status == Truth::False, ..Event::normal(reason, message) });
        }
        if output.is_none() {
            self.first_halt.get_or_insert(condition.clone());
        }
        self.wanted.set_condition(condition);
        Ok(output)
    }

    /// Sets `Ready`: true if every step went on, and else false with the reason of the first that did not.
    pub fn finish(self) {
        let ready = match self.first_halt {
            None => Condition::new("Ready", true, "StepsDone"),
            Some(halt) => {
                // A first step may well wait before there is any child.
                self.wanted.allow_empty();
                Condition::new("Ready", false, halt.reason).because(halt.message)
            }
        };
        self.wanted.set_condition(ready);
    }

    fn trace(&mut self, step: &Step, what: &str) {
        let line = format!("{} {what}", step.name);
        log::debug(format_args!("step {line}"));
        self.wanted.steps.push(line);
    }

    fn keep_children(&mut self, step: &Step) {
        let live = self.seen.children().into_iter().map(|child| child.reference());
        for child in live.filter(|child| step.kinds.contains(&child.kind.as_str())) {
            let is_it = |kind: &str, namespace: Option<&str>, name: &str| {
                kind == child.kind
                    && name == child.name
                    && (namespace.is_none() || namespace == child.namespace.as_deref())
            };
            let is_returned = self.wanted.children.iter().any(|(write, _)| match write {
                Write::Keep(target) => is_it(&target.kind, target.namespace.as_deref(), &target.name),
                Write::Apply(json) | Write::Contribute(json) => {
                    let manifest: Value = serde_json::from_str(json).unwrap_or_default();
                    let metadata = &manifest["metadata"];
                    is_it(text(&manifest["kind"]), metadata["namespace"].as_str(), text(&metadata["name"]))
                }
            });
            if !is_returned {
                self.wanted.keep(child);
            }
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn read_condition(stored: &Value) -> Reported {
    let status = match text(&stored["status"]) {
        "True" => Truth::True,
        "False" => Truth::False,
        _ => Truth::Unknown,
    };
    Reported {
        condition: Condition::new(text(&stored["type"]), status, text(&stored["reason"]))
            .because(text(&stored["message"])),
        since: Time::deserialize(&stored["lastTransitionTime"]).ok().map(|time| time.0),
    }
}
