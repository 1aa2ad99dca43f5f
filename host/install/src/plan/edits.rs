//! The changes that an installation makes to a live Plugin. Each refuses to overwrite someone else's.

use anyhow::{Result, bail};
use rehook_api::{Plugin, PluginSpec, Revision, Rollout};
use rehook_core::names::RETRY_ANNOTATION;

use crate::{
    installation::Installation,
    rollout::{Answer, is_same, latest},
};

/// Gives the Plugin `spec`, unless it has changed since it was `reviewed`.
///
/// If that revision has just failed, this asks the host to retry it, and gives the number of the failed rollout.
pub fn register(
    plugin: &mut Plugin,
    reviewed: &PluginSpec,
    spec: &PluginSpec,
    wanted: &Installation,
) -> Result<Option<u32>> {
    if plugin.spec != *reviewed {
        bail!("the Plugin {} changed after it was shown; install again", wanted.name);
    }
    let failed =
        latest(plugin).filter(|last| last.phase.has_failed() && is_same(&last.candidate, &spec.revision())).cloned();
    if let Some(failed) = &failed {
        annotate(plugin, RETRY_ANNOTATION, failed);
    }
    wanted.label(&mut plugin.metadata.labels);
    plugin.spec = spec.clone();
    Ok(failed.map(|failed| failed.number))
}

/// Once the rollout of `tried` has ended, narrows the grants to those of `serving`, the spec whose module serves.
pub fn narrow_grants(plugin: &mut Plugin, tried: &PluginSpec, serving: &PluginSpec) -> Result<()> {
    let name = name(plugin);
    if plugin.spec.revision().key() != tried.revision().key() {
        bail!("someone else has changed the Plugin {name}, so its rights were not narrowed");
    }
    plugin.spec.grants = serving.grants.clone();
    if plugin.spec.extra_grants == tried.extra_grants {
        plugin.spec.extra_grants = serving.extra_grants.clone();
    }
    if plugin.spec.parents == tried.parents {
        plugin.spec.parents = serving.parents.clone();
    }
    Ok(())
}

pub fn answer(plugin: &mut Plugin, rollout: &Rollout, answer: Answer) -> Result<()> {
    if !is_same(&plugin.spec.revision(), &rollout.candidate) {
        bail!("rollout {} has been superseded; see `rehook rollout status {}`", rollout.number, name(plugin));
    }
    annotate(plugin, answer.annotation(), rollout);
    Ok(())
}

/// Makes the spec name the `active` revision again, unless either has changed since the spec was `seen`.
pub fn point_back(plugin: &mut Plugin, seen: &PluginSpec, active: &Revision) -> Result<()> {
    let serving = plugin.status.as_ref().and_then(|status| status.active.as_ref());
    if plugin.spec != *seen || serving != Some(active) {
        bail!("the Plugin {0} has just changed; see `rehook rollout status {0}`", name(plugin));
    }
    (plugin.spec.module, plugin.spec.config) = (active.module.clone(), active.config.clone());
    Ok(())
}

fn annotate(plugin: &mut Plugin, annotation: &str, rollout: &Rollout) {
    plugin.metadata.annotations.get_or_insert_default().insert(annotation.into(), rollout.id.clone());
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
            assert_eq!(register(&mut plugin, &spec("new"), &spec(digest), &wanted(vec![])).unwrap(), retried);
            assert_eq!(plugin.spec, spec(digest));
            let asked = plugin.metadata.annotations.unwrap_or_default().remove(RETRY_ANNOTATION);
            assert_eq!(asked.as_deref(), retried.map(|_| "r3"));
        }
    }

    #[test]
    fn narrowing_keeps_the_extra_grants_that_someone_has_changed_since() {
        let tried = PluginSpec { extra_grants: managing("pods"), ..spec("new") };
        let serving = PluginSpec { grants: managing("services"), ..spec("old") };
        for (now, expected) in [(managing("pods"), Default::default()), (managing("secrets"), managing("secrets"))] {
            let mut plugin = swapping("Rejected");
            plugin.spec.extra_grants = now;
            narrow_grants(&mut plugin, &tried, &serving).unwrap();
            assert_eq!((plugin.spec.grants, plugin.spec.extra_grants), (managing("services"), expected));
        }
    }

    #[test]
    fn no_edit_overwrites_a_newer_spec() {
        let (mut plugin, seen) = (swapping("Held"), spec("new"));
        let rollout = latest(&plugin).unwrap().clone();
        plugin.spec = spec("newer");
        assert_refused(register(&mut plugin, &seen, &seen, &wanted(vec![])), "changed after it was shown");
        assert_refused(narrow_grants(&mut plugin, &seen, &seen), "someone else has changed");
        assert_refused(answer(&mut plugin, &rollout, Answer::Approve), "superseded");
        assert_refused(point_back(&mut plugin, &seen, &revision("old")), "has just changed");
        point_back(&mut plugin, &spec("newer"), &revision("old")).unwrap();
        assert_eq!(plugin.spec, spec("old"));
    }
}
