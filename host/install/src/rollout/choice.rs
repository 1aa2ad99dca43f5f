//! Which rollout or revision `approve`, `abort` and `undo` mean.

use anyhow::{Context, Result, anyhow};
use rehook_api::{Phase, Plugin, Revision, Rollout};

use super::{Answer, Awaited, Outcome, is_same, latest};

#[derive(Debug, PartialEq)]
pub enum Approvable<'a> {
    /// It is held, or was approved and has not ended. So a second run finishes an interrupted one.
    Rollout(&'a Rollout),
    /// The module serves, and destructive changes to its CRDs may have been left out.
    CrdChanges,
}

#[derive(Debug, PartialEq)]
pub enum Undo<'a> {
    /// The revision still serves, so only the spec has to name it again.
    PointBack(&'a Revision),
    Swap(&'a Revision),
}

pub fn to_approve<'a>(name: &str, plugin: &'a Plugin) -> Result<Approvable<'a>> {
    let awaits =
        |last: &&Rollout| last.phase == Phase::Held || (!last.phase.has_ended() && Answer::Approve.is_given(plugin));
    match latest(plugin).filter(awaits) {
        Some(rollout) => Ok(Approvable::Rollout(rollout)),
        None if Awaited::of(plugin).look(plugin) == Ok(Outcome::Serving) => Ok(Approvable::CrdChanges),
        None => Err(nothing_held(name)),
    }
}

pub fn nothing_held(name: &str) -> anyhow::Error {
    anyhow!("no rollout of {name} is held; see `rehook rollout status {name}`")
}

pub fn to_abort<'a>(name: &str, plugin: &'a Plugin) -> Result<&'a Rollout> {
    latest(plugin).filter(|last| !last.phase.has_ended()).with_context(|| {
        format!("no rollout of {name} is under way; `rehook rollout undo {name}` goes back from one that has ended")
    })
}

/// `to` is the number of a promoted rollout. Without it, this goes one step back from the spec.
pub fn to_undo<'a>(name: &str, plugin: &'a Plugin, to: Option<u32>) -> Result<Undo<'a>> {
    let active = plugin.status.as_ref().and_then(|status| status.active.as_ref()).with_context(|| {
        format!("no module of {name} has served yet; install another, or run `rehook uninstall {name}`")
    })?;
    let mut promoted =
        plugin.status.iter().flat_map(|status| &status.history).filter(|past| past.phase == Phase::Promoted);
    let target = match to {
        Some(number) => promoted.find(|past| past.number == number).map(|past| &past.revision),
        None if !is_same(&plugin.spec.revision(), active) => Some(active),
        None => promoted.map(|past| &past.revision).find(|revision| !is_same(revision, active)),
    };
    let target = target.with_context(|| {
        let wanted = to.map_or("to go back to".into(), |number| format!("with the number {number}"));
        format!("{name} has no promoted rollout {wanted}; see `rehook rollout history {name}`")
    })?;
    Ok(if is_same(target, active) { Undo::PointBack(active) } else { Undo::Swap(target) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{fixtures::*, rollout::Approval};

    fn approved(mut plugin: Plugin, id: &str) -> Plugin {
        plugin.metadata.annotations = Some([(Answer::Approve.annotation().to_owned(), id.to_owned())].into());
        plugin
    }

    #[test]
    fn approve_takes_a_held_rollout_or_resumes_an_approved_one() {
        for plugin in [swapping("Held"), approved(swapping("Progressing"), "r3")] {
            assert_eq!(to_approve("web", &plugin).unwrap(), Approvable::Rollout(latest(&plugin).unwrap()));
        }
        for plugin in [approved(swapping("Progressing"), "r2"), approved(swapping("Rejected"), "r3")] {
            assert_refused(to_approve("web", &plugin), "no rollout of web is held");
        }
    }

    #[test]
    fn an_approval_covers_only_the_candidate_of_its_rollout() {
        let approval = |id, digest| Approval::on(&approved(swapping("Promoted"), id), &revision(digest));
        assert_eq!(approval("r3", "new"), Approval::Given);
        assert_eq!([approval("r2", "new"), approval("r3", "other")], [Approval::Missing; 2]);
    }

    #[test]
    fn only_a_rollout_that_has_not_ended_can_be_aborted() {
        assert_eq!(to_abort("web", &swapping("Held")).unwrap().number, 3);
        assert_refused(to_abort("web", &swapping("Promoted")), "under way");
    }

    #[test]
    fn undo_goes_one_step_back_and_only_to_what_was_promoted() {
        let past = |number, digest, phase| {
            let ended = "2026-01-01T00:00:00Z";
            json!({"number": number, "revision": revision(digest), "phase": phase, "endedAt": ended})
        };
        let history = [past(3, "c", "Promoted"), past(2, "b", "Rejected"), past(1, "a", "Promoted")];
        let naming = |digest| plugin("web", digest, json!({"active": revision("c"), "history": history}));
        assert_eq!(to_undo("web", &naming("c"), None).unwrap(), Undo::Swap(&revision("a")));
        assert_eq!(to_undo("web", &naming("d"), None).unwrap(), Undo::PointBack(&revision("c")));
        assert_eq!(to_undo("web", &naming("d"), Some(1)).unwrap(), Undo::Swap(&revision("a")));
        assert_refused(to_undo("web", &naming("c"), Some(2)), "no promoted rollout with the number 2");
        assert_refused(to_undo("web", &plugin("web", "a", json!({})), None), "has served yet");
    }
}
