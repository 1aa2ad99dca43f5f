//! What a hook hands back.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;

use crate::{
    Action, ChildOptions, Condition, Disposal, Event, Failure, HttpRequest, ObjectRef, Piece, Problem, Push,
    Repository, Result, Task, descriptor::owned, host::whole_seconds,
};

/// The result under construction. Nothing happens until the hook has returned and the host has validated all of it.
#[derive(Debug, Default)]
pub struct Desired {
    pub(crate) children: Vec<(Write, ChildOptions)>,
    pub(crate) offered: Vec<ObjectRef>,
    pub(crate) disposals: Vec<(ObjectRef, Disposal)>,
    pub(crate) pushes: Vec<Push>,
    pub(crate) actions: Vec<Action>,
    pub(crate) wait: Option<Problem>,
    pub(crate) allow_empty: bool,
    pub(crate) prune_while_waiting: bool,
    pub(crate) status: Option<String>,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) annotations: BTreeMap<String, String>,
    pub(crate) events: Vec<Event>,
    pub(crate) run_again_after: Option<u32>,
    /// The trace of a [`Machine`](crate::Machine).
    pub(crate) steps: Vec<String>,
    /// The first value that had no JSON form. It fails the call, so that no setter needs a `?`.
    unwritable: Option<Failure>,
}

#[derive(Debug)]
pub(crate) enum Write {
    Apply(String),
    Contribute(String),
    Keep(ObjectRef),
}

impl Desired {
    /// A child to create or update: a k8s-openapi value or plain JSON, with `apiVersion`, `kind` and `metadata.name`.
    /// The namespace defaults to the parent's. Owner references are the host's to write.
    pub fn apply(&mut self, manifest: impl Serialize) -> &mut ChildOptions {
        let manifest = self.encode("a child", manifest).unwrap_or_default();
        self.add(Write::Apply(manifest))
    }

    /// Leaves a child as it is, if it exists. Of its options, only the stage and readiness count.
    pub fn keep(&mut self, target: ObjectRef) -> &mut ChildOptions {
        self.add(Write::Keep(target))
    }

    /// Applies fields to an object that exists and is never created or deleted. They are released once they are left
    /// out. Of its options, only the stage, readiness, events and `with_status` count.
    pub fn contribute(&mut self, manifest: impl Serialize) -> &mut ChildOptions {
        let manifest = self.encode("a contribution", manifest).unwrap_or_default();
        self.add(Write::Contribute(manifest))
    }

    /// Leaves a child as it is, but gives up control, so that another parent can adopt it with no gap.
    pub fn offer(&mut self, target: ObjectRef) {
        self.offered.push(target);
    }

    /// For a child that this result leaves out, overrides the disposal that it was applied with.
    /// To delete a Pod that is no child is refused: use [`Self::evict`].
    pub fn dispose(&mut self, target: ObjectRef, how: Disposal) {
        self.disposals.push((target, how));
    }

    /// Starts an atomic push, which the host makes before it writes anything else. Return it only while the refs that
    /// were read show that it is still needed: once it has moved a ref, the hook runs again.
    pub fn push(&mut self, target: &Repository) -> &mut Push {
        let (url, secret) = (target.url.clone(), target.secret.borrow().clone());
        self.pushes.push_mut(Push { url, secret, commits: Vec::new(), updates: Vec::new() })
    }

    /// Sends a request, once for this key. 2xx and 303 are successes, and no redirect is followed.
    pub fn send(
        &mut self,
        key: impl Into<String>,
        method: impl Into<String>,
        target: &HttpRequest,
        body: impl IntoIterator<Item = Piece>,
    ) -> &mut Action {
        let (target, body) = (target.endpoint.clone(), body.into_iter().collect());
        self.act(key.into(), Task::Send { method: method.into(), target, body })
    }

    /// Runs a command in a Pod, once for this key, with no shell. An empty `container` is the Pod's only one.
    pub fn exec(
        &mut self,
        key: impl Into<String>,
        pod: impl Into<String>,
        container: impl Into<String>,
        command: impl IntoIterator<Item: AsRef<str>>,
        input: impl IntoIterator<Item = Piece>,
    ) -> &mut Action {
        let (command, input) = (owned(command), input.into_iter().collect());
        self.act(key.into(), Task::Exec { pod: pod.into(), container: container.into(), command, input })
    }

    /// Evicts a Pod, once for this key, as its disruption budgets allow. One that has gone counts as evicted, and so
    /// does one whose name has passed to another UID.
    pub fn evict(&mut self, key: impl Into<String>, pod: impl Into<String>, uid: impl Into<String>) -> &mut Action {
        self.act(key.into(), Task::Evict { pod: pod.into(), uid: uid.into() })
    }

    /// Marks the result as incomplete: its children are applied, nothing is pruned, and `Synced` says why.
    /// The first cause is the one that is reported.
    pub fn wait(&mut self, reason: impl Into<String>, message: impl Into<String>) {
        self.wait.get_or_insert_with(|| Problem::new(reason, message));
    }

    /// Lets a result with no children prune. Without this it is refused, as it is more often a bug.
    pub fn allow_empty(&mut self) {
        self.allow_empty = true;
    }

    /// The children are all there: those that are left out are removed though the hook still waits.
    pub fn prune_while_waiting(&mut self) {
        self.prune_while_waiting = true;
    }

    /// The parent's status, which may have `conditions`. Fields that are left out are removed.
    pub fn set_status(&mut self, fields: impl Serialize) {
        self.status = self.encode("the status", fields);
    }

    /// Sets a condition, in place of any earlier one of its type. If `Ready` is not set, it follows the children.
    pub fn set_condition(&mut self, condition: Condition) {
        match self.conditions.iter_mut().find(|earlier| earlier.type_ == condition.type_) {
            Some(earlier) => *earlier = condition,
            None => self.conditions.push(condition),
        }
    }

    /// Sets a label on the parent. It is removed once a complete result leaves it out.
    pub fn set_label(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.labels.insert(key.into(), value.into());
    }

    /// Sets an annotation on the parent. It is removed once a complete result leaves it out.
    pub fn set_annotation(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.annotations.insert(key.into(), value.into());
    }

    /// Emits an event, unless the call before this one returned the same.
    pub fn emit(&mut self, event: Event) {
        self.events.push(event);
    }

    /// Runs the hook again after this long, in whole seconds, even if nothing changes. The shortest request wins.
    pub fn run_again_after(&mut self, delay: Duration) {
        self.run_again_after = Some(whole_seconds(delay).min(self.run_again_after.unwrap_or(u32::MAX)));
    }

    /// Runs a hook. What it reported outlives a failure; its children do not.
    pub(crate) fn collect(hook: impl FnOnce(&mut Self) -> Result) -> (Self, Result) {
        let mut wanted = Self::default();
        let result = hook(&mut wanted).and(wanted.unwritable.take().map_or(Ok(()), Err));
        if result.is_err() {
            wanted.children.clear();
            wanted.pushes.clear();
            wanted.actions.clear();
        }
        (wanted, result)
    }

    fn add(&mut self, write: Write) -> &mut ChildOptions {
        &mut self.children.push_mut((write, ChildOptions::default())).1
    }

    fn act(&mut self, key: String, task: Task) -> &mut Action {
        #[cfg(target_arch = "wasm32")]
        crate::wasm::on_demand::link_actions();
        self.actions.push_mut(Action::new(key, task))
    }

    fn encode(&mut self, what: &str, value: impl Serialize) -> Option<String> {
        serde_json::to_string(&value)
            .map_err(|error| {
                let message = format!("the plugin returned {what} that has no JSON form: {error}");
                self.unwritable.get_or_insert(Failure::permanent("InvalidResult", message));
            })
            .ok()
    }
}
