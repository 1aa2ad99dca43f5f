//! Which rollout or revision `approve`, `abort` and `undo` mean.

use anyhow::{Context, Result, anyhow, ensure};
use rehook_api::{Phase, Plugin, Revision, Rollout};
use rehook_core::reason;

use super::{Awaited, Outcome, held, latest};

#[derive(Debug, PartialEq)]
pub enum Approvable {
    /// The status shows what is held.
    Losses,
    /// A rollout was approved and has not ended. So a second run finishes an interrupted one.
    Approved,
    /// The module serves, and destructive changes to its CRDs may have been left out.
    CrdChanges,
}

#[derive(Debug, PartialEq)]
pub enum Undo<'a> {
    /// The revision still serves, so only the spec has to name it again.
    PointBack(&'a Revision),
    Swap(&'a Revision),
}

pub fn to_approve(name: &str, plugin: &Plugin) -> Result<Approvable> {
    let is_approved = plugin.status.as_ref().is_some_and(|status| !status.approved.is_empty());
    match latest(plugin) {
        _ if held(plugin).is_some() => Ok(Approvable::Losses),
        Some(last) if !last.phase.has_ended() && is_approved => Ok(Approvable::Approved),
        _ if Awaited::of(plugin).look(plugin) == Ok(Outcome::Serving) => Ok(Approvable::CrdChanges),
        _ => Err(nothing_held(name)),
    }
}

pub fn to_resume(name: &str, plugin: &Plugin) -> Result<()> {
    let is_paused = latest(plugin).and_then(|last| last.problem.as_ref()).is_some_and(|it| it.reason == reason::PAUSED);
    ensure!(is_paused, "no rollout of {name} is paused; see `rehook rollout status {name}`");
    Ok(())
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
        None if !plugin.spec.revision().is_same(active) => Some(active),
        None => promoted.map(|past| &past.revision).find(|revision| !revision.has_code_of(active)),
    };
    let target = target.with_context(|| {
        let wanted = to.map_or("to go back to".into(), |number| format!("with the number {number}"));
        format!("{name} has no promoted rollout {wanted}; see `rehook rollout history {name}`")
    })?;
    Ok(if target.has_code_of(active) { Undo::PointBack(active) } else { Undo::Swap(target) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::*;

    #[test]
    fn approve_takes_what_is_held_or_resumes_an_approved_rollout() {
        let with = |phase, held: bool, approved: &str| {
            let mut plugin = swapping(phase);
            let status = plugin.status.as_mut().unwrap();
            (status.held, status.approved) = (held.then(Default::default), approved.into());
            to_approve("web", &plugin)
        };
        assert_eq!(
            [with("Held", true, "").unwrap(), with("Promoted", true, "").unwrap()],
            [Approvable::Losses, Approvable::Losses]
        );
        assert_eq!(with("Progressing", false, "a").unwrap(), Approvable::Approved);
        for refused in [with("Progressing", false, ""), with("Rejected", false, "a")] {
            assert_refused(refused, "no rollout of web is held");
        }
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
