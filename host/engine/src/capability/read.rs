//! One question of a hook.

use futures::future::BoxFuture;
use rehook_core::{
    Problem,
    object::{ObjectId, labels},
    reason,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::Reader;

/// A typed request that carries its own grant check. [`Reader::read`] is the only way to have it answered.
pub trait Read {
    /// Its serde form is what recordings and `reads.yaml` hold.
    type Answer: Serialize + DeserializeOwned;
    /// What [`Self::check`] works out on the way.
    type Checked;
    /// The arguments that say how to read and not what. They are recorded only where they changed the answer.
    const OPTIONS: &[&str] = &[];

    /// Its name in recordings.
    fn name(&self) -> &'static str;

    /// Its arguments in recordings, with defaults filled in.
    fn arguments(&self, parent: &ObjectId) -> Value;

    /// For spans and `rehook explain`. It must hold no login.
    fn describe(&self) -> String;

    /// An answer in a few words, never its content.
    fn summarize(&self, answer: &Self::Answer) -> String;

    /// Checks the arguments and the grants, in a cluster and offline alike.
    fn check(&self, reader: &Reader) -> Result<Self::Checked, Unanswered>;

    fn ask(&self, checked: Self::Checked, reader: &Reader) -> Result<Self::Answer, Unanswered>;
}

/// Ends when the answer that a call lacked is in.
pub struct Pending(pub BoxFuture<'static, ()>);

impl Pending {
    pub fn on(answer: impl Future + Send + 'static) -> Self {
        Self(Box::pin(async move { drop(answer.await) }))
    }

    pub async fn wait(self) {
        self.0.await;
    }
}

/// Why a read gave no value.
pub enum Unanswered {
    /// Ends the call, which is made again later.
    Pending(Pending),
    /// Goes to the hook.
    Problem(Problem),
    /// Goes to the hook, which also runs again with backoff, since no event will tell when the problem has passed.
    Transient(Problem),
    /// The run is offline, and its files do not say.
    Unknown,
}

impl From<Problem> for Unanswered {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl Unanswered {
    /// Makes a problem [`Self::Transient`] if it may pass.
    pub fn retried_if(self, may_pass: impl FnOnce(&Problem) -> bool) -> Self {
        match self {
            Self::Problem(problem) => {
                if may_pass(&problem) {
                    Self::Transient(problem)
                } else {
                    Self::Problem(problem)
                }
            }
            other => other,
        }
    }

    /// What to wait for, or else the problem to report.
    pub fn into_pending(self, question: &str) -> Result<Pending, Problem> {
        match self {
            Self::Pending(pending) => Ok(pending),
            Self::Problem(problem) | Self::Transient(problem) => Err(problem),
            Self::Unknown => {
                let message = format!("this run is offline, and has no answer for {question}; add one to its `reads`");
                Err(Problem::new(reason::UNAVAILABLE, message))
            }
        }
    }
}

/// Discovery. It is the engine's own read, since results are validated by it too.
pub struct FindKind<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
}

#[derive(Serialize, Deserialize)]
pub struct KindInfo {
    pub plural: String,
    pub namespaced: bool,
}

impl FindKind<'_> {
    pub const NAME: &'static str = "kind";

    pub(super) fn discover(&self, reader: &Reader) -> Result<Option<KindInfo>, Unanswered> {
        let served = reader.source.kind(self.api_version, self.kind)?;
        Ok(served.map(|served| KindInfo { plural: served.api.plural, namespaced: served.namespaced }))
    }
}

impl Read for FindKind<'_> {
    type Answer = Option<KindInfo>;
    type Checked = ();

    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        json!({ "apiVersion": self.api_version, "kind": self.kind })
    }

    fn describe(&self) -> String {
        format!("the kind {} in {}", self.kind, self.api_version)
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        if answer.is_some() { "found" } else { "absent" }.into()
    }

    fn check(&self, reader: &Reader) -> Result<(), Unanswered> {
        if !labels::is_api_version(self.api_version) {
            let message = format!("{:?} is not an apiVersion; write one such as v1 or apps/v1", self.api_version);
            return Err(Problem::new(reason::INVALID_REQUEST, message).into());
        }
        reader.source.track_kind(self.api_version, self.kind);
        Ok(())
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        self.discover(reader)
    }
}
