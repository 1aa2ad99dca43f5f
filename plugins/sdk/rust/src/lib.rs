//! Write rehook plugins in Rust: implement [`Plugin`], and name the type in [`export!`].
//!
//! Build a plugin as a `cdylib` for `wasm32-unknown-unknown`. Its hooks also run natively, through [`testing`].

#![warn(missing_docs)]

mod action;
mod admission;
mod artifact;
mod child;
mod conversion;
mod crd;
mod descriptor;
mod desired;
mod failure;
mod function;
mod git;
mod host;
mod http;
mod json;
pub mod log;
mod machine;
mod object;
mod observed;
mod piece;
mod print;
mod push;
mod report;
mod schema;
mod secret;
mod selector;
mod served;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
#[cfg(target_arch = "wasm32")]
mod wasm;

pub use action::{Action, ActionOutcome, Progress, Task};
pub use admission::{Operation, Review, User, Webhook};
pub use artifact::Artifact;
pub use child::{ChildOptions, Disposal, Fill, ReadyWhen, WriteOutcome};
pub use conversion::Conversion;
pub use crd::Crd;
pub use descriptor::{Access, Descriptor, ParentKind, PodReach, Right, SecretAccess};
pub use desired::Desired;
pub use failure::{Failure, Problem, Result};
pub use function::FunctionOutput;
pub use git::{Authorship, Commit, Repository, TreeEntry};
pub use http::{Endpoint, HttpRequest, Login, Response};
pub use json::short_hash;
pub use k8s_openapi;
pub use machine::{Machine, Reported, Step, Verdict};
pub use object::{ApiKind, Object, ObjectRef, Readiness, ServedKind};
pub use observed::{Observed, ObservedChild};
pub use piece::{Encoding, Piece};
pub use push::{NewCommit, Push, RefUpdate};
pub use report::{Condition, Event, Truth};
pub use schemars;
pub use secret::{Certificate, CertificateUsage, Generated, KeyAlgorithm};
pub use selector::format_selector;
pub use serde_json::{self, json};
pub use served::{ApiCall, ServedApi};

/// What most plugins need. To derive `Deserialize` or `Serialize`, a plugin also depends on `serde`.
pub mod prelude {
    pub use schemars::{self, JsonSchema};
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::{self, Value, json};

    pub use crate::{
        ApiCall, ApiKind, Condition, Conversion, Crd, Descriptor, Desired, Disposal, Encoding, Event, Failure, Login,
        Object, ObjectRef, Observed, Operation, Piece, Plugin, PodReach, Problem, Readiness, Result, Review, Truth,
        k8s_openapi, log, short_hash,
    };
}

/// A plugin: functions from what was observed to what is desired. Each call runs in a fresh instance.
pub trait Plugin {
    /// Says what the plugin serves and what it needs. It runs once for each module and config, and cannot read the
    /// cluster. A failure refuses that config.
    fn describe(plugin: &mut Descriptor) -> Result;

    /// Runs when the parent, a child or anything else that the last call read has changed. On success the host applies
    /// the children stage by stage, and then prunes those that were left out.
    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result;

    /// Runs in place of `reconcile` for a parent that is being deleted, if its kind asked for that with
    /// [`ParentKind::finalize`].
    ///
    /// While the hook calls [`Desired::wait`], the children that it returns are applied and nothing is removed. Once it
    /// does not, the host removes all children in reverse stage order, and lets the parent go. It calls the hook again
    /// as they go, so the hook must not wait for a child that it has seen finish.
    fn finalize(_seen: &Observed, _wanted: &mut Desired) -> Result {
        Ok(())
    }

    /// Judges a request for a kind in [`Descriptor::validates`], before anything is stored. `seen` has the config and
    /// look-ups, and no children.
    fn validate(_seen: &Observed, _review: &mut Review) -> Result {
        Err(missing("validate"))
    }

    /// Changes an object of a kind in [`Descriptor::mutates`], before the server checks it. It is plain JSON, so that
    /// fields which the plugin does not know stay as they are.
    fn mutate(_seen: &Observed, _review: &mut Review, _object: &mut serde_json::Value) -> Result {
        Err(missing("mutate"))
    }

    /// Converts an object between the hub and a version in [`Crd::converted_version`].
    fn convert(_conversion: &mut Conversion) -> Result {
        Err(missing("convert"))
    }

    /// Divides a parent's objects of the kinds in [`Descriptor::serves_api`] into parts. It runs on fresh answers when the
    /// parent changes, and after each push.
    fn index(_seen: &Observed, _call: &mut ApiCall) -> Result {
        Err(missing("index"))
    }

    /// Shows the objects of one part. It runs again when its state, a look-up or the parent's generation changes.
    fn list_part(_seen: &Observed, _call: &mut ApiCall) -> Result {
        Err(missing("list_part"))
    }

    /// Completes an object that was listed in outline.
    fn fill(_seen: &Observed, _call: &mut ApiCall) -> Result {
        Err(missing("fill"))
    }

    /// Turns a request for a served kind into effects, which the host performs before it replies. Of `wanted`, only pushes
    /// are allowed. A failure with the reason `AlreadyExists`, `Conflict` or `Forbidden` gets the status of that name.
    fn write(_seen: &Observed, _call: &mut ApiCall, _wanted: &mut Desired) -> Result {
        Err(missing("write"))
    }

    /// Runs for each stored object of a CRD that a served kind replaces, as the parent. It stores what is to outlive the
    /// CRD. A permanent failure says that the object cannot carry over, which is a loss.
    fn carry_over(_seen: &Observed, _call: &mut ApiCall) -> Result {
        Err(missing("carry_over"))
    }
}

fn missing(hook: &str) -> Failure {
    Failure::permanent("MissingHook", format!("`describe` asks for the hook `{hook}`; implement it"))
}

/// Makes a type that implements [`Plugin`] the module's entry point. Use it once in a module.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        #[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
        #[used]
        static REHOOK_EXPORTED_PLUGIN: $crate::Hooks = $crate::Hooks {
            describe: <$plugin as $crate::Plugin>::describe,
            reconcile: <$plugin as $crate::Plugin>::reconcile,
            finalize: <$plugin as $crate::Plugin>::finalize,
            validate: <$plugin as $crate::Plugin>::validate,
            mutate: <$plugin as $crate::Plugin>::mutate,
            convert: <$plugin as $crate::Plugin>::convert,
            index: <$plugin as $crate::Plugin>::index,
            list_part: <$plugin as $crate::Plugin>::list_part,
            fill: <$plugin as $crate::Plugin>::fill,
            write: <$plugin as $crate::Plugin>::write,
            carry_over: <$plugin as $crate::Plugin>::carry_over,
        };
    };
}

/// How [`export!`] hands a plugin to the bindings, which stay private that way.
#[doc(hidden)]
pub struct Hooks {
    pub describe: fn(&mut Descriptor) -> Result,
    pub reconcile: fn(&Observed, &mut Desired) -> Result,
    pub finalize: fn(&Observed, &mut Desired) -> Result,
    pub validate: fn(&Observed, &mut Review) -> Result,
    pub mutate: fn(&Observed, &mut Review, &mut serde_json::Value) -> Result,
    pub convert: fn(&mut Conversion) -> Result,
    pub index: fn(&Observed, &mut ApiCall) -> Result,
    pub list_part: fn(&Observed, &mut ApiCall) -> Result,
    pub fill: fn(&Observed, &mut ApiCall) -> Result,
    pub write: fn(&Observed, &mut ApiCall, &mut Desired) -> Result,
    pub carry_over: fn(&Observed, &mut ApiCall) -> Result,
}
