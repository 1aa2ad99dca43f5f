//! The rules of a safe install, with no I/O.
//!
//! Until the promotion a plan only adds, so that the serving module and a rollback find all that they need. What only
//! the old module needed is taken away afterwards.

pub mod edits;
pub mod foreign_crd;
pub mod leftovers;
pub mod preflight;
pub mod pruning;
mod static_manifests;
#[cfg(test)]
mod tests;
pub mod uninstall;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use pruning::Dropped;
use rehook_core::object::ObjectId;
use serde_json::Value;
pub use static_manifests::{Action, StaticManifest, needs_dry_run};

use crate::{
    installation::{Installation, host_namespaces},
    rollout::Approval,
    webhooks::Endpoint,
};

/// What a plan needs to know of the cluster.
#[derive(Default)]
pub struct Live {
    /// The CRDs that are labelled as this plugin's.
    pub own_crds: Vec<Value>,
    /// The objects that have the name of a static manifest, whoever owns them.
    pub existing: BTreeMap<ObjectId, Value>,
    /// What the server would store for each manifest that [`needs_dry_run`], or why it refuses it.
    pub dry_runs: BTreeMap<ObjectId, Result<Value, String>>,
    pub prunable: pruning::Prunable,
    pub endpoint: Endpoint,
}

#[derive(Debug)]
pub struct Plan {
    /// How each static manifest compares with the cluster, for the operator to review.
    pub static_manifests: Vec<StaticManifest>,
    pub before: Before,
    pub after: After,
    /// What the module no longer brings. It goes last.
    pub delete: Vec<Dropped>,
    /// Where the API server is to send its requests, if the module has webhooks.
    pub endpoint: Endpoint,
}

/// What to write before the rollout, in the order of the fields. The stored modules and the Plugin follow.
#[derive(Debug)]
pub struct Before {
    /// Created if they are missing, and otherwise left alone.
    pub namespaces: Vec<Value>,
    /// Static manifests, in forms that serve both modules.
    pub manifests: Vec<Value>,
    pub rights: Vec<Value>,
    /// They do nothing until the host puts them in force.
    pub webhooks: Vec<Value>,
}

/// The final forms of the static manifests, for once the module serves and the rights have been narrowed.
#[derive(Debug, Default)]
pub struct After {
    pub safe: Vec<Value>,
    /// CRDs whose stored objects would lose something.
    pub destructive: Vec<Value>,
}

impl After {
    /// The manifests to apply, and the CRDs that keep their interim form.
    pub fn split(&self, approval: Approval) -> (Vec<Value>, &[Value]) {
        match approval {
            Approval::Given => ([&self.safe[..], &self.destructive].concat(), &[]),
            Approval::Missing => (self.safe.clone(), &self.destructive),
        }
    }
}

/// Fails if a static manifest cannot be applied safely. [`preflight`] has the checks on the Plugin itself.
pub fn plan(live: &Live, wanted: &Installation) -> Result<Plan> {
    let compared =
        wanted.static_manifests().into_iter().map(|manifest| StaticManifest::compare(manifest, live, wanted));
    let (mut static_manifests, mut refusals) = (Vec::new(), Vec::new());
    for outcome in compared {
        match outcome {
            Ok(item) => static_manifests.push(item),
            Err(refusal) => refusals.push(format!("{refusal:#}")),
        }
    }
    ensure!(refusals.is_empty(), refusals.join("\n"));

    let before = Before {
        namespaces: host_namespaces().into(),
        manifests: static_manifests.iter().filter_map(StaticManifest::interim).collect(),
        rights: wanted.rights(&live.endpoint),
        webhooks: wanted.webhook_configurations(&live.endpoint),
    };
    let mut after = After::default();
    for item in static_manifests.iter().filter(|item| !matches!(item.action, Action::Leave { .. })) {
        let list = if item.crd_changes.destructive.is_empty() { &mut after.safe } else { &mut after.destructive };
        list.push(item.manifest.clone());
    }
    let delete = live.prunable.dropped(&wanted.name, &[&wanted.description.manifests[..], &before.webhooks].concat());
    Ok(Plan { static_manifests, before, after, delete, endpoint: live.endpoint.clone() })
}
