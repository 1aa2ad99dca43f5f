//! Runs hooks natively, under plain `cargo test`.
//!
//! A [`Scenario`] holds what a hook can observe, and an [`Outcome`] holds what it returned. Neither checks grants or
//! validates manifests: that is the host's work.

mod answers;
mod canned;
mod image;
mod outcome;
mod repository;
mod review;
mod selector;
mod served;

use std::collections::BTreeMap;

pub use image::Image;
pub use outcome::{Outcome, WantedChild};
pub use repository::{Remote, RepositoryRead};
pub use review::{Admission, Request};
pub(crate) use review::{CannedConversion, CannedReview};
use serde::Serialize;
use serde_json::{Value, json};
pub(crate) use served::CannedCall;
pub use served::Served;

use self::answers::LiveChild;
use crate::{
    ApiKind, Descriptor, Desired, Endpoint, FunctionOutput, Observed, Plugin, Problem, Readiness, Result,
    k8s_openapi::jiff::Timestamp,
};

/// Runs the `describe` hook with this config. The error is the message that would refuse the config.
pub fn describe<P: Plugin>(config: impl Serialize) -> Result<Descriptor, String> {
    Descriptor::collect(json!(config).to_string(), P::describe)
}

/// A parent, and all that its hook can see. Objects are k8s-openapi values or plain JSON, and are taken as given:
/// one with no namespace is cluster-scoped.
#[derive(Clone, Debug)]
#[must_use]
pub struct Scenario {
    parent: Value,
    config: Value,
    children: Vec<LiveChild>,
    objects: Vec<Value>,
    kinds: Vec<(ApiKind, bool)>,
    problems: Vec<(String, Problem)>,
    images: Vec<(String, Result<Image, Problem>)>,
    remotes: BTreeMap<String, Result<Remote, Problem>>,
    functions: BTreeMap<String, answers::Function>,
    canned: canned::Canned,
    server_version: String,
    now: Timestamp,
}

impl Scenario {
    /// A parent with no children, on an empty cluster of version `v1.34.0`, at the Unix epoch.
    pub fn new(parent: impl Serialize) -> Self {
        Self {
            parent: json!(parent),
            config: json!({}),
            children: Vec::new(),
            objects: Vec::new(),
            kinds: Vec::new(),
            problems: Vec::new(),
            images: Vec::new(),
            remotes: BTreeMap::new(),
            functions: BTreeMap::new(),
            canned: canned::Canned::default(),
            server_version: "v1.34.0".into(),
            now: Timestamp::UNIX_EPOCH,
        }
    }

    /// The Plugin's `spec.config`.
    pub fn config(self, config: impl Serialize) -> Self {
        Self { config: json!(config), ..self }
    }

    /// A live child that was there before the parent took it. Look-ups find it too.
    pub fn child(mut self, object: impl Serialize, readiness: Readiness) -> Self {
        self.children.push(LiveChild { object: json!(object), readiness, created_at_generation: None });
        self
    }

    /// A live child that the parent created at this generation. Look-ups find it too.
    pub fn created_child(mut self, object: impl Serialize, readiness: Readiness, generation: u64) -> Self {
        self.children.push(LiveChild { object: json!(object), readiness, created_at_generation: Some(generation) });
        self
    }

    /// An object for look-ups to find.
    pub fn object(mut self, object: impl Serialize) -> Self {
        self.objects.push(json!(object));
        self
    }

    /// A kind for [`Observed::find_kind`] to find.
    pub fn served_kind(mut self, kind: ApiKind, namespaced: bool) -> Self {
        self.kinds.push((kind, namespaced));
        self
    }

    /// Every look-up of this kind, such as `Secret`, ends in this problem. So does a dry run of it.
    pub fn failing_look_up(mut self, kind: impl Into<String>, problem: Problem) -> Self {
        self.problems.push((kind.into(), problem));
        self
    }

    /// An artifact at exactly this reference, and at its digest in the same repository. Any other is `NotFound`.
    pub fn artifact(mut self, reference: impl Into<String>, image: Image) -> Self {
        self.images.push((reference.into(), Ok(image)));
        self
    }

    /// Every read of this reference ends in this problem.
    pub fn failing_artifact(mut self, reference: impl Into<String>, problem: Problem) -> Self {
        self.images.push((reference.into(), Err(problem)));
        self
    }

    /// A git repository at exactly this address, or the problem that every read of it ends in. Any other is `NotFound`.
    pub fn repository(mut self, url: impl Into<String>, remote: Result<Remote, Problem>) -> Self {
        self.remotes.insert(url.into(), remote);
        self
    }

    /// A KRM function of exactly this image, from a ResourceList to its answer. Any other is `UnknownImage`.
    pub fn function(
        mut self,
        image: impl Into<String>,
        run: impl Fn(&str) -> Result<FunctionOutput, Problem> + Send + Sync + 'static,
    ) -> Self {
        self.functions.insert(image.into(), answers::Function(std::sync::Arc::new(run)));
        self
    }

    /// A canned answer, as in a case's `reads.yaml`. It is for each question that has all the fields in `of`, and the
    /// first that fits counts.
    ///
    /// | `read` | `of` | `answer` | With none |
    /// |---|---|---|---|
    /// | `http` | `url`, `secret` | `{status, headers, body}` | `Unavailable` |
    /// | `httpValue`, for `fill` | `url`, `secret`, `pointer` | Any text | It is filled |
    /// | `outcome` | `key` | `{progress, code, output, message, time}` | Not started |
    ///
    /// # Panics
    ///
    /// If `read`, or a field of `of`, is none of these.
    #[track_caller]
    pub fn answer(mut self, read: &str, of: impl Serialize, answer: impl Serialize) -> Self {
        self.canned.add(read, json!(of), Ok(json!(answer)));
        self
    }

    /// As [`Self::answer`], but the read ends in this problem.
    #[track_caller]
    pub fn failing_answer(mut self, read: &str, of: impl Serialize, problem: Problem) -> Self {
        self.canned.add(read, json!(of), Err(problem));
        self
    }

    /// The API server's version.
    pub fn server_version(self, version: impl Into<String>) -> Self {
        Self { server_version: version.into(), ..self }
    }

    /// The time of the call.
    pub fn now(self, now: Timestamp) -> Self {
        Self { now, ..self }
    }

    /// Runs the `reconcile` hook.
    pub fn reconcile<P: Plugin>(&self) -> Outcome {
        self.run(P::reconcile)
    }

    /// Runs the `finalize` hook.
    pub fn finalize<P: Plugin>(&self) -> Outcome {
        self.run(P::finalize)
    }

    /// Runs any function that has the shape of a hook, such as one step of a larger one.
    pub fn run(&self, hook: impl FnOnce(&Observed, &mut Desired) -> Result) -> Outcome {
        let answers = answers::Answers::new(self);
        let (wanted, result) = Desired::collect(|wanted| {
            hook(&Observed::new(&answers), wanted)?;
            let mut fills = wanted.children.iter().flat_map(|(_, options)| &options.fills);
            Ok(fills.try_for_each(|fill| self.canned.check_fill(fill))?)
        });
        Outcome::new(wanted, result.err(), answers.reads.take())
    }
}

/// What a hook asked of the host, where that changes how the host behaves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reads {
    /// Whether it asked for any child, so that a change to one runs it again.
    pub children: bool,
    /// The artifacts that it opened, in order.
    pub artifacts: Vec<ArtifactRead>,
    /// The git repositories that it opened, in order.
    pub repositories: Vec<RepositoryRead>,
    /// The image and the ResourceList of each KRM function that it ran, in order.
    pub functions: Vec<(String, String)>,
    /// The HTTP requests that it read, in order.
    pub requests: Vec<Endpoint>,
}

/// An artifact that a hook opened, and the options that it gave.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArtifactRead {
    /// As the hook gave it.
    pub reference: String,
    /// The namespace and name of each pull secret.
    pub logins: Vec<(Option<String>, String)>,
    /// How often the tag is to be resolved again.
    pub refresh_every: Option<std::time::Duration>,
    /// Whether only the host's cache may answer.
    pub cached_only: bool,
}
