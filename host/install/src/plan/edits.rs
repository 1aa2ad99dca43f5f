//! The changes that an installation makes to a live Plugin. Each refuses to overwrite someone else's.

use anyhow::{Result, bail};
use rehook_api::{Plugin, PluginSpec, Revision};
use rehook_core::{
    names::{INSTALL_MANAGER, RETRY_ANNOTATION},
    policy::selection::Selection,
};

use crate::{
    installation::Installation,
    rollout::{Answer, latest},
};

/// Gives the Plugin the wanted spec, unless it has changed since it was `reviewed`.
///
/// If that revision has just failed, this asks the host to retry it. Gives the number of a rollout that is to be replaced
/// in that way, or by an immediate one.
pub fn register(plugin: &mut Plugin, reviewed: &PluginSpec, wanted: &Installation) -> Result<Option<u32>> {
    let spec = &wanted.spec;
    if plugin.spec != *reviewed {
        bail!("the Plugin {} changed after it was shown; install again", wanted.name);
    }
    let failed =
        latest(plugin).filter(|last| last.phase.has_failed() && last.candidate.has_code_of(&spec.revision())).cloned();
    if let Some(failed) = &failed {
        annotate(plugin, RETRY_ANNOTATION, &failed.id);
    }
    wanted.mark(plugin);
    plugin.spec = spec.clone();
    let replaced = failed.as_ref().or(latest(plugin).filter(|_| wanted.is_immediate));
    Ok(replaced.map(|rollout| rollout.number))
}

/// Once the rollout of `tried` has failed, gives the spec the grants of the serving module, and the `parents` of before.
pub fn narrow_grants(plugin: &mut Plugin, tried: &PluginSpec, parents: &Selection) -> Result<()> {
    let name = name(plugin);
    let Some(serving) = plugin.status.as_ref().and_then(|status| status.active.as_ref()) else { return Ok(()) };
    if !plugin.spec.revision().has_code_of(&tried.revision()) {
        bail!("someone else has changed the Plugin {name}, so its rights were not narrowed");
    }
    plugin.spec.grants = serving.grants.clone().unwrap_or_default();
    if plugin.spec.extra_grants == tried.extra_grants {
        plugin.spec.extra_grants = serving.extra_grants.clone();
    }
    if plugin.spec.parents == tried.parents {
        plugin.spec.parents = parents.clone();
    }
    Ok(())
}

/// Gives the spec just the grants of `wanted`, whose module serves.
pub fn grant_only(plugin: &mut Plugin, wanted: &PluginSpec) -> Result<()> {
    if plugin.spec.revision().has_code_of(&wanted.revision()) {
        plugin.spec.grants = wanted.grants.clone();
    }
    Ok(())
}

/// `seen` is the Plugin as the operator was shown it.
pub fn answer(plugin: &mut Plugin, seen: &Plugin, answer: Answer) -> Result<()> {
    let Some(value) = answer.value(seen).filter(|_| plugin.spec.revision().is_same(&seen.spec.revision())) else {
        bail!("the rollout has been superseded; see `rehook rollout status {}`", name(plugin));
    };
    annotate(plugin, answer.annotation(), &value);
    Ok(())
}

/// Makes the spec name the `active` revision again, unless either has changed since the spec was `seen`.
pub fn point_back(plugin: &mut Plugin, seen: &PluginSpec, active: &Revision) -> Result<()> {
    let serving = plugin.status.as_ref().and_then(|status| status.active.as_ref());
    if plugin.spec != *seen || serving != Some(active) {
        bail!("the Plugin {0} has just changed; see `rehook rollout status {0}`", name(plugin));
    }
    plugin.spec.parents = served_parents(plugin);
    plugin.spec.set_revision(active);
    Ok(())
}

/// The spec's parents, without the namespaces that only its candidate has the rights for.
pub fn served_parents(plugin: &Plugin) -> Selection {
    let status = plugin.status.as_ref().filter(|status| status.observed_generation == plugin.metadata.generation);
    let namespaces = &status.filter(|it| it.holds_parents).map_or(&plugin.spec.parents, |it| &it.parents).namespaces;
    Selection { namespaces: namespaces.clone(), ..plugin.spec.parents.clone() }
}

/// Whether no other tool applies the spec's grants. An edit to them would conflict with its next apply.
pub fn is_free_to_edit(plugin: &Plugin) -> bool {
    let writers = plugin.metadata.managed_fields.iter().flatten();
    let mut appliers = writers.filter(|entry| entry.operation.as_deref() == Some("Apply"));
    !appliers.any(|entry| {
        entry.manager.as_deref() != Some(INSTALL_MANAGER)
            && entry.fields_v1.as_ref().is_some_and(|set| set.0.pointer("/f:spec/f:grants/f:rules").is_some())
    })
}

fn annotate(plugin: &mut Plugin, annotation: &str, value: &str) {
    plugin.metadata.annotations.get_or_insert_default().insert(annotation.into(), value.into());
}

fn name(plugin: &Plugin) -> String {
    plugin.metadata.name.clone().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    #[test]
    fn installing_a_failed_revision_again_asks_for_a_retry() {
        for (phase, digest, retried) in
            [("Rejected", "new", Some(3)), ("Rejected", "fixed", None), ("Held", "new", None)]
        {
            let mut plugin = swapping(phase);
            assert_eq!(
                register(&mut plugin, &spec("new"), &Installation { spec: spec(digest), ..wanted(vec![]) }).unwrap(),
                retried
            );
            assert_eq!(plugin.spec, spec(digest));
            let asked = plugin.metadata.annotations.unwrap_or_default().remove(RETRY_ANNOTATION);
            assert_eq!(asked.as_deref(), retried.map(|_| "r3"));
        }
    }

    #[test]
    fn narrowing_keeps_the_extra_grants_that_someone_has_changed_since() {
        let tried = PluginSpec { extra_grants: managing("pods"), ..spec("new") };
        for (now, expected) in [(managing("pods"), Default::default()), (managing("secrets"), managing("secrets"))] {
            let mut plugin = swapping("Rejected");
            plugin.spec.extra_grants = now;
            plugin.status.as_mut().unwrap().active.as_mut().unwrap().grants = Some(managing("services"));
            narrow_grants(&mut plugin, &tried, &tried.parents).unwrap();
            assert_eq!((plugin.spec.grants, plugin.spec.extra_grants), (managing("services"), expected));
        }
    }

    #[test]
    fn no_edit_overwrites_a_newer_spec() {
        let (mut plugin, seen) = (swapping("Held"), spec("new"));
        plugin.spec = spec("newer");
        assert_refused(register(&mut plugin, &seen, &wanted(vec![])), "changed after it was shown");
        assert_refused(narrow_grants(&mut plugin, &seen, &seen.parents), "someone else has changed");
        assert_refused(answer(&mut plugin, &swapping("Held"), Answer::Approve), "superseded");
        assert_refused(point_back(&mut plugin, &seen, &revision("old")), "has just changed");
        point_back(&mut plugin, &spec("newer"), &revision("old")).unwrap();
        assert_eq!(plugin.spec, spec("old"));
    }
}
