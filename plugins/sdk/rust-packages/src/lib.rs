//! Write a Crossplane package kind as three hooks: implement [`PackageKind`], and export [`Packages`] of it.
//!
//! This crate does the rest once, for every kind: revisions and their history, fetching and linting, dependencies,
//! establishing the package's objects, and handing them from one revision to the next.

#![warn(missing_docs)]

mod api;
mod contents;
mod dependencies;
mod establish;
mod health;
mod history;
mod image;
mod lifecycle;
mod package;
mod reference;
mod runtime;
mod settings;
mod step;
mod version;

use std::marker::PhantomData;

pub use api::{Nothing, PullPolicy, RevisionSpec};
#[doc(hidden)]
pub use contents::lint;
pub use establish::Content;
pub use lifecycle::Revision;
use rehook_sdk::prelude::*;
pub use runtime::{Deployment, Runtime, RuntimeSpec, Workload};
use serde::de::DeserializeOwned;
pub use settings::Settings;
pub use step::{Retirement, Step};

/// A kind of package in `pkg.crossplane.io`.
pub trait PackageKind: Sized {
    /// Such as `Provider`. The revision kind is this with `Revision`, and the plugin is `package-provider`.
    const KIND: &str;
    /// Such as `providers`.
    const PLURAL: &str;
    /// The versions that are served. The first is stored.
    const VERSIONS: &[&str] = &["v1"];
    /// What `package.yaml` may hold besides its meta object.
    const CONTENTS: &[Content];

    /// The kind's own fields in a package's spec. They are copied to its revisions.
    type Spec: DeserializeOwned + Serialize + JsonSchema;
    /// The kind's own fields in the spec of the meta object.
    type Meta: DeserializeOwned;
    /// The kind's own fields in a revision's status.
    type Status: Serialize + JsonSchema;

    /// Asks for the rights that the three hooks need. It may also `identify` the plugin by its own name and version.
    fn describe(_plugin: &mut Descriptor, _settings: &Settings) {}

    /// For an active revision: what must be ready before the package's objects are established.
    fn pre(revision: &Revision<Self>, step: &mut Step) -> Result<Self::Status>;

    /// For an active revision: what is applied once they are. The revision is healthy when all of it is ready.
    fn post(revision: &Revision<Self>, step: &mut Step) -> Result;

    /// For an inactive revision: which of its children go. The others stay, on offer to its successor.
    fn deactivate(retirement: &mut Retirement);
}

/// The plugin that serves a package kind and its revisions.
pub struct Packages<K>(PhantomData<K>);

impl<K: PackageKind> Plugin for Packages<K> {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify(format!("package-{}", K::KIND.to_lowercase()), env!("CARGO_PKG_VERSION"));
        let settings: Settings = plugin.config()?;
        settings.describe(plugin)?;
        plugin.serves_crd(api::package_crd::<K>());
        plugin.serves_crd(api::revision_crd::<K>()).finalize();
        plugin.manages(api::revision_kind::<K>());
        plugin.reads(api::package_kind::<K>());
        for content in K::CONTENTS {
            content.describe(plugin);
        }
        dependencies::describe::<K>(plugin);
        K::describe(plugin, &settings);
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        if seen.parent_ref()?.kind == K::KIND {
            package::reconcile::<K>(seen, wanted)
        } else {
            lifecycle::reconcile::<K>(seen, wanted)
        }
    }

    fn finalize(seen: &Observed, wanted: &mut Desired) -> Result {
        lifecycle::finalize::<K>(seen, wanted)
    }
}
