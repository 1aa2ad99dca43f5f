//! What a hook returned, as plain data.

use std::{collections::BTreeMap, time::Duration};

use serde_json::Value;

use super::{Reads, answers::reference};
use crate::{
    Action, ChildOptions, Condition, Desired, Disposal, Event, Failure, ObjectRef, Problem, Push, desired::Write,
};

/// What the host would receive from a hook. The fields mirror the methods of [`Desired`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Why there is no result. There are then no children, but all that was reported is here.
    pub failure: Option<Failure>,
    /// The children to apply, in the order given.
    pub children: Vec<WantedChild>,
    /// The fields to contribute to other objects.
    pub contributions: Vec<WantedChild>,
    /// The children to leave as they are.
    pub kept: Vec<(ObjectRef, ChildOptions)>,
    /// The children on offer to another parent.
    pub offered: Vec<ObjectRef>,
    /// Overrides for children that are left out.
    pub disposals: Vec<(ObjectRef, Disposal)>,
    /// The git updates to make.
    pub pushes: Vec<Push>,
    /// The things to do once, in the order given.
    pub actions: Vec<Action>,
    /// Why the result is incomplete.
    pub wait: Option<Problem>,
    /// Whether it may prune though it has no children.
    pub allow_empty: bool,
    /// Whether it prunes though it waits.
    pub prune_while_waiting: bool,
    /// The status fields, or null if none were set.
    pub status: Value,
    /// The conditions that the hook set itself.
    pub conditions: Vec<Condition>,
    /// For the parent.
    pub labels: BTreeMap<String, String>,
    /// For the parent.
    pub annotations: BTreeMap<String, String>,
    /// In the order given.
    pub events: Vec<Event>,
    /// The shortest delay asked for.
    pub run_again_after: Option<Duration>,
    /// The steps that a [`Machine`](crate::Machine) took, each such as `build waits: JobRunning`.
    pub steps: Vec<String>,
    /// What the hook asked of the host.
    pub reads: Reads,
}

/// A manifest that a hook returned.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WantedChild {
    /// Its identity, as the manifest gives it.
    pub reference: ObjectRef,
    /// As the hook gave it.
    pub manifest: Value,
    /// How the host is to treat it.
    pub options: ChildOptions,
}

impl Outcome {
    pub(super) fn new(wanted: Desired, failure: Option<Failure>, reads: Reads) -> Self {
        let parse = |json: &str| serde_json::from_str::<Value>(json).expect("the SDK wrote this JSON");
        let wanted_child =
            |manifest: Value, options| WantedChild { reference: reference(&manifest), manifest, options };
        let (mut children, mut contributions, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for (write, options) in wanted.children {
            match write {
                Write::Apply(json) => children.push(wanted_child(parse(&json), options)),
                Write::Contribute(json) => contributions.push(wanted_child(parse(&json), options)),
                Write::Keep(target) => kept.push((target, options)),
            }
        }
        Self {
            failure,
            children,
            contributions,
            kept,
            offered: wanted.offered,
            disposals: wanted.disposals,
            pushes: wanted.pushes,
            actions: wanted.actions,
            wait: wanted.wait,
            allow_empty: wanted.allow_empty,
            prune_while_waiting: wanted.prune_while_waiting,
            status: wanted.status.as_deref().map(parse).unwrap_or_default(),
            conditions: wanted.conditions,
            labels: wanted.labels,
            annotations: wanted.annotations,
            events: wanted.events,
            run_again_after: wanted.run_again_after.map(|seconds| Duration::from_secs(seconds.into())),
            steps: wanted.steps,
            reads,
        }
    }

    /// Each child to apply, as `Kind/name`.
    pub fn names(&self) -> Vec<String> {
        self.children.iter().map(|child| format!("{}/{}", child.reference.kind, child.reference.name)).collect()
    }

    /// The child to apply that has this kind and name.
    ///
    /// # Panics
    ///
    /// If there is none, with what the hook returned instead.
    #[track_caller]
    pub fn child(&self, kind: &str, name: &str) -> &WantedChild {
        match self.children.iter().find(|child| child.reference.kind == kind && child.reference.name == name) {
            Some(child) => child,
            None => panic!("no {kind}/{name} among {:?}; the failure is {:?}", self.names(), self.failure),
        }
    }

    /// The condition of this type, if the hook set it.
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }
}
