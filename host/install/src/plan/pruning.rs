//! Which static manifests go once no module brings them. CRDs and Namespaces hold data, and stay.

use rehook_api::Plugin;
use rehook_core::{object::ObjectId, policy::grants::Rule};
use serde_json::Value;

use crate::{
    kinds::{self, Kind},
    rbac::holds_rights,
};

/// In the order in which they are deleted.
pub const KINDS: [Kind; 6] =
    [kinds::MUTATING, kinds::VALIDATING, kinds::SERVICE, kinds::POLICY_BINDING, kinds::POLICY, kinds::CLUSTER_ROLE];

#[derive(Default)]
pub struct Prunable {
    /// The objects of [`KINDS`] that are labelled as the plugin's.
    pub objects: Vec<Value>,
    /// They matter only if a ClusterRole is dropped.
    pub other_plugins: Vec<Plugin>,
}

#[derive(Debug)]
pub struct Dropped {
    pub live: Value,
    /// Another Plugin that was granted the right to bind this very role, which therefore stays.
    pub bound_by: Option<String>,
}

impl Prunable {
    /// Those that are not among `kept`. The role that holds the plugin's own rights is no static manifest.
    pub fn dropped(&self, plugin: &str, kept: &[Value]) -> Vec<Dropped> {
        let dropped = |live: &Value| {
            let id = ObjectId::of(live);
            let stays = holds_rights(plugin, &id.name) || kept.iter().any(|manifest| ObjectId::of(manifest) == id);
            (!stays).then(|| Dropped { live: live.clone(), bound_by: self.binder(&id) })
        };
        self.objects.iter().filter_map(dropped).collect()
    }

    fn binder(&self, role: &ObjectId) -> Option<String> {
        if role.kind != kinds::CLUSTER_ROLE.name {
            return None;
        }
        let binds = |rule: &Rule| rule.has_verb("bind") && rule.resource_names.iter().any(|name| *name == role.name);
        self.other_plugins.iter().find(|other| other.spec.all_grants().rules.iter().any(binds))?.metadata.name.clone()
    }
}
