//! What must hold before an installation begins. A mere comparison with the cluster needs none of it.

use anyhow::{Result, anyhow, bail};
use rehook_api::{Plugin, PluginSpec};
use rehook_core::policy::{grants::Rule, preflight::Vetting};
use serde_json::Value;

use crate::{installation::Installation, kinds};

/// The revision that serves is not held to its config schema again, so a stricter check never locks an operator out.
pub fn vetting(live: Option<&Plugin>, spec: &PluginSpec) -> Vetting {
    match live.and_then(|live| live.status.as_ref()?.active.as_ref()) {
        Some(active) if active.has_code_of(&spec.revision()) => Vetting::Accepted,
        _ => Vetting::Candidate,
    }
}

/// Fails if no rollout would go ahead.
pub fn check_plugin(live: Option<&Plugin>, wanted: &Installation) -> Result<()> {
    let name = &wanted.name;
    if live.is_some_and(|plugin| plugin.metadata.deletion_timestamp.is_some()) {
        bail!("the Plugin {name} is being deleted; finish that with `rehook uninstall {name}`, then install again");
    }
    if wanted.spec.suspend {
        bail!("the Plugin {name} is suspended, so no swap would go ahead; run `rehook resume {name}` first");
    }
    Ok(())
}

/// Fails if another Plugin already serves a parent that this one would.
pub fn check_overlap(other_plugins: &[Plugin], wanted: &Installation) -> Result<()> {
    let selected = wanted.spec.parents.check()?;
    for other in other_plugins {
        if let Some(status) = &other.status {
            let name = other.metadata.name.as_deref().unwrap_or_default();
            status.check_clash(name, &wanted.description, &selected).map_err(|problem| anyhow!(problem.explain()))?;
        }
    }
    Ok(())
}

/// The namespaces that must already exist, each with a rule that needs a Role in it.
///
/// Those that the module creates are left out. So are those of earlier extra grants, which may have been deleted since.
pub fn required_namespaces(live: Option<&Plugin>, wanted: &Installation) -> Vec<(String, Rule)> {
    let earlier = live.map(|live| live.spec.extra_grants.clone()).unwrap_or_default();
    let is_created = |namespace: &String| {
        let is_it = |manifest: &Value| kinds::NAMESPACE.matches(manifest) && manifest["metadata"]["name"] == *namespace;
        wanted.description.manifests.iter().any(is_it)
    };
    let mut required = Vec::new();
    for rule in wanted.spec.all_grants().beyond(&earlier).rules {
        required.extend(rule.namespaces.iter().filter(|it| !is_created(it)).map(|it| (it.clone(), rule.clone())));
    }
    required
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::*;

    #[test]
    fn only_the_serving_module_with_its_config_is_already_accepted() {
        let live = swapping("Held");
        assert_eq!(vetting(Some(&live), &spec("old")), Vetting::Accepted);
        assert_eq!(vetting(Some(&live), &spec("new")), Vetting::Candidate);
        assert_eq!(vetting(None, &spec("old")), Vetting::Candidate);
        let mut reconfigured = spec("old");
        reconfigured.config.insert("a".into(), 1.into());
        assert_eq!(vetting(Some(&live), &reconfigured), Vetting::Candidate);
    }

    #[test]
    fn a_terminating_or_suspended_plugin_takes_no_swap() {
        let (mut live, mut wanted) = (swapping("Held"), wanted(vec![]));
        check_plugin(Some(&live), &wanted).unwrap();
        live.metadata.deletion_timestamp = serde_json::from_value(json!("2026-01-01T00:00:00Z")).unwrap();
        assert_refused(check_plugin(Some(&live), &wanted), "is being deleted");
        wanted.spec.suspend = true;
        assert_refused(check_plugin(None, &wanted), "is suspended");
    }

    #[test]
    fn two_plugins_may_share_a_kind_but_no_parent() {
        let status = json!({"parentKinds": [app()], "holdsParents": true, "parents": {"namespaces": ["a"]}});
        let (others, mut wanted) = ([plugin("other", "x", status)], wanted(vec![]));
        assert_refused(check_overlap(&others, &wanted), "KindTaken: the Plugin other");
        wanted.spec.parents.namespaces = vec!["b".into()];
        check_overlap(&others, &wanted).unwrap();
    }

    #[test]
    fn only_a_newly_granted_namespace_that_the_module_does_not_create_must_exist() {
        let rule =
            |resource, namespace: &str| Rule { namespaces: vec![namespace.into()], ..Rule::on("", resource, &["get"]) };
        let (mut live, mut wanted) = (swapping("Held"), wanted(vec![kinds::NAMESPACE.object("", "created")]));
        live.spec.extra_grants.rules = vec![rule("pods", "earlier")];
        wanted.spec.extra_grants.rules =
            vec![rule("pods", "earlier"), rule("services", "created"), rule("endpoints", "new")];
        assert_eq!(required_namespaces(Some(&live), &wanted), [("new".to_owned(), rule("endpoints", "new"))]);
    }
}
