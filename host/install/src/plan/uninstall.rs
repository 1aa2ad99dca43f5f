//! What removing a plugin involves. A second run must be able to finish an interrupted one.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use rehook_api::Plugin;
use rehook_core::{
    object::{ApiKind, text_at},
    schema::crd,
};
use serde_json::{Value, json};

/// On the account: the parents' kinds, for a second run that finds the Plugin gone.
const PARENT_KINDS_ANNOTATION: &str = "rehook.dev/parent-kinds";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crds {
    Keep,
    /// Also deletes every object of those kinds, with its children.
    Delete,
}

/// What the cluster has of a plugin.
#[derive(Default)]
pub struct Installed {
    pub plugin: Option<Plugin>,
    pub account: Option<Value>,
    pub crds: Vec<Value>,
    /// They matter only if CRDs are to be deleted.
    pub other_plugins: Vec<Plugin>,
}

#[derive(Debug)]
pub struct Removal {
    pub name: String,
    pub account: Option<Value>,
    /// A merge patch that records `parent_kinds` on the account, before the Plugin goes.
    pub account_patch: Option<Value>,
    /// The kinds whose objects may carry the plugin's finalizer.
    pub parent_kinds: Vec<ApiKind>,
    pub deleted_crds: Vec<Value>,
    pub kept_crds: Vec<Value>,
}

impl Removal {
    pub(crate) fn converted_crds(&self) -> impl Iterator<Item = &Value> {
        self.kept_crds.iter().chain(&self.deleted_crds).filter(|crd| crd::is_converted(crd))
    }
}

pub fn plan(name: &str, installed: Installed, fate: Crds) -> Result<Removal> {
    let Installed { plugin, account, crds, other_plugins } = installed;
    if plugin.is_none() && account.is_none() && crds.is_empty() {
        bail!("no plugin named {name} is installed; `kubectl get plugins` lists them");
    }
    let (deleted_crds, kept_crds) = match fate {
        Crds::Keep => (Vec::new(), crds),
        Crds::Delete => (crds, Vec::new()),
    };
    check_unused(&deleted_crds, &other_plugins)?;

    let recorded = account.as_ref().and_then(|it| it["metadata"]["annotations"][PARENT_KINDS_ANNOTATION].as_str());
    let mut kinds: BTreeSet<ApiKind> = recorded.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let account_patch = plugin.and_then(|plugin| plugin.status).map(|status| {
        kinds.extend(status.parent_kinds);
        json!({"metadata": {"annotations": {PARENT_KINDS_ANNOTATION: json!(kinds).to_string()}}})
    });
    // Only that version is still served when they are released.
    let converted = || kept_crds.iter().chain(&deleted_crds).filter(|crd| crd::is_converted(crd)).map(crd::stored_kind);
    let as_stored = |kind: ApiKind| converted().find(|stored| stored.same_objects(&kind)).unwrap_or(kind);
    let parent_kinds = kinds.into_iter().map(as_stored).collect();
    Ok(Removal { name: name.to_owned(), account, account_patch, parent_kinds, deleted_crds, kept_crds })
}

pub fn names(crds: &[Value]) -> String {
    crds.iter().map(|crd| text_at(crd, "/metadata/name")).collect::<Vec<_>>().join(", ")
}

fn check_unused(crds: &[Value], others: &[Plugin]) -> Result<()> {
    for crd in crds {
        let (group, plural) = (text_at(crd, "/spec/group"), text_at(crd, "/spec/names/plural"));
        let uses = |plugin: &&Plugin| {
            let mut kinds =
                plugin.status.iter().flat_map(|status| status.parent_kinds.iter().chain(&status.child_kinds));
            let mut rules = plugin.spec.grants.rules.iter().chain(&plugin.spec.extra_grants.rules);
            kinds.any(|kind| kind.group() == group && kind.plural == plural)
                || rules.any(|rule| rule.names_resource(group, plural) && rule.resources.iter().any(|r| r == plural))
        };
        if let Some(user) = others.iter().find(uses).and_then(|plugin| plugin.metadata.name.as_deref()) {
            bail!("the Plugin {user} also uses {plural}.{group}; uninstall it first, or leave out --delete-crds");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    #[test]
    fn a_second_run_still_knows_which_parents_to_release() {
        let plugin = Some(plugin("web", "a", json!({"parentKinds": [app()]})));
        let first = plan("web", Installed { plugin, account: Some(json!({})), ..Installed::default() }, Crds::Keep);
        let second =
            plan("web", Installed { account: first.unwrap().account_patch, ..Installed::default() }, Crds::Keep);
        assert_eq!(second.unwrap().parent_kinds, [app()]);
        assert_refused(plan("web", Installed::default(), Crds::Keep), "no plugin named web");
    }

    #[test]
    fn a_crd_is_deleted_only_on_request_and_if_no_other_plugin_uses_it() {
        let with = |status, fate| {
            let other_plugins = vec![plugin("other", "a", status)];
            plan("web", Installed { crds: vec![crd(&[])], other_plugins, ..Installed::default() }, fate)
        };
        let using = json!({"childKinds": [app()]});
        assert_eq!(with(json!({}), Crds::Delete).unwrap().deleted_crds, [crd(&[])]);
        assert!(with(using.clone(), Crds::Keep).unwrap().deleted_crds.is_empty());
        assert_refused(with(using, Crds::Delete), "the Plugin other also uses apps.a.test");
    }
}
