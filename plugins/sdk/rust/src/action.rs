//! Things for the host to do once.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use crate::{Endpoint, Piece, host::whole_seconds};

/// Something that the host does once for its key. Hooks chain the methods, and tests read the fields.
///
/// A parent's actions run one at a time: by stage, and then in the order given. Each waits until the children of its
/// stage are ready and the action before it has succeeded. Later stages, pruning and the end of `finalize` wait for it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Action {
    /// Names it among the parent's actions.
    pub key: String,
    /// What is done.
    pub task: Task,
    /// See [`Self::in_stage`].
    pub stage: u32,
    /// See [`Self::destructive`].
    pub destructive: bool,
    /// See [`Self::at_most_once`].
    pub at_most_once: bool,
    /// See [`Self::repeat_every`].
    pub repeat_every: Option<Duration>,
    /// See [`Self::time_limit`].
    pub time_limit: Option<Duration>,
    /// See [`Self::hide_output`].
    pub hide_output: bool,
    /// See [`Self::accept_code`].
    pub accepted_codes: Vec<u32>,
    /// See [`Self::in_namespace`].
    pub namespace: Option<String>,
}

/// What an action does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// See [`Desired::send`](crate::Desired::send).
    Send {
        /// Such as `POST`.
        method: String,
        /// Where it goes.
        target: Endpoint,
        /// The request's body.
        body: Vec<Piece>,
    },
    /// See [`Desired::exec`](crate::Desired::exec).
    Exec {
        /// The Pod's name.
        pod: String,
        /// Empty for the Pod's only one.
        container: String,
        /// The program and its arguments.
        command: Vec<String>,
        /// Its standard input.
        input: Vec<Piece>,
    },
    /// See [`Desired::evict`](crate::Desired::evict).
    Evict {
        /// The Pod's name.
        pod: String,
        /// The Pod's UID.
        uid: String,
    },
}

/// How far an action has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has been started.
    Running,
    /// It is done, and is not performed again.
    Succeeded,
    /// Its last attempt failed.
    Failed,
    /// It was started, and the host never learnt how it ended.
    Unknown,
}

/// What the host has on record for an action's key.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ActionOutcome {
    /// How far it has got.
    pub progress: Progress,
    /// The HTTP status, or the command's exit code.
    pub code: Option<u32>,
    /// The reply's body, or the command's standard output. Absent if it is hidden, over 8 KiB or no text.
    pub output: Option<String>,
    /// Why it did not succeed.
    pub message: String,
    /// When it got this far.
    pub time: Timestamp,
}

impl Action {
    pub(crate) fn new(key: String, task: Task) -> Self {
        Self {
            key,
            task,
            stage: 0,
            destructive: false,
            at_most_once: false,
            repeat_every: None,
            time_limit: None,
            hide_output: false,
            accepted_codes: Vec::new(),
            namespace: None,
        }
    }

    /// It runs once the children of this stage are ready. The default is 0.
    pub fn in_stage(&mut self, stage: u32) -> &mut Self {
        self.stage = stage;
        self
    }

    /// It destroys something. If a swap is to blame for it, it waits for an approval.
    pub fn destructive(&mut self) -> &mut Self {
        self.destructive = true;
        self
    }

    /// A second run would do harm. It is tried again only if it certainly had no effect.
    pub fn at_most_once(&mut self) -> &mut Self {
        self.at_most_once = true;
        self
    }

    /// After a success it runs again at this interval, to repair drift. Only a new outcome is recorded.
    pub fn repeat_every(&mut self, interval: Duration) -> &mut Self {
        self.repeat_every = Some(Duration::from_secs(whole_seconds(interval).into()));
        self
    }

    /// How long one attempt may take. The default is a minute.
    pub fn time_limit(&mut self, limit: Duration) -> &mut Self {
        self.time_limit = Some(Duration::from_secs(whole_seconds(limit).into()));
        self
    }

    /// Keeps the output off the parent. That is always so if the action is given a Secret's value.
    pub fn hide_output(&mut self) -> &mut Self {
        self.hide_output = true;
        self
    }

    /// Counts this HTTP status or exit code as a success too, such as 404 for a deletion.
    pub fn accept_code(&mut self, code: u32) -> &mut Self {
        self.accepted_codes.push(code);
        self
    }

    /// For a Pod: it is in this namespace, and not the parent's.
    pub fn in_namespace(&mut self, namespace: impl Into<String>) -> &mut Self {
        self.namespace = Some(namespace.into());
        self
    }
}
