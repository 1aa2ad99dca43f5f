//! Bundle: a list of any manifests. Namespaces and CRDs go first, and the rest once those are established.

mod attempt;
mod definition;
mod deploy;
mod labels;
mod reason;
mod removal;
mod resource;
mod scope;
mod spec;
#[cfg(test)]
mod tests;
mod upgrade;

use attempt::Step;
use rehook_sdk::prelude::*;
use spec::{Bundle, Spec, Status};

impl Plugin for Spec {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("bundle", env!("CARGO_PKG_VERSION"));
        let kind = ApiKind::new("plugins.rehook.dev/v1alpha1", "Bundle", "bundles");
        let crd = Crd::cluster_scoped::<Self>(kind).status::<Status>().column("Model", "string", ".spec.namespace");
        plugin.serves_crd(crd).finalize();
        plugin.request_rule(&["*"], &["*"], &["get", "list", "watch", "create", "patch", "delete"]);
        // Without these, the server refuses a role or a binding with any verb that the plugin lacks.
        plugin.request_rule(&["rbac.authorization.k8s.io"], &["roles", "clusterroles"], &["bind", "escalate"]);
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let bundle: Bundle = seen.parent()?;
        let resources = resource::read_all(&bundle.spec.resources)?;
        match attempt::advance(&bundle, seen, wanted)? {
            Step::Apply => deploy::deploy(&bundle, resources, seen, wanted),
            Step::Done => Ok(()),
        }
    }

    fn finalize(seen: &Observed, wanted: &mut Desired) -> Result {
        removal::finalize(&seen.parent()?, seen, wanted)
    }
}

rehook_sdk::export!(Spec);
