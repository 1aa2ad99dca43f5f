//! A rollout's state in words.

use rehook_api::{Held, Phase, Plugin, Rollout};
use rehook_core::{Problem, names::SHARD_LABEL, reason, text::one_line};

use super::Fallback;

pub fn no_host(plugin: &Plugin) -> String {
    let shard = plugin.metadata.labels.as_ref().and_then(|labels| labels.get(SHARD_LABEL));
    let flag = shard.map(|shard| format!(" --shard {shard}")).unwrap_or_default();
    format!("So far no host has answered; if none is running, start one with `rehook run{flag}`")
}

/// A rollout's state in one line.
pub fn progress(rollout: &Rollout) -> String {
    let mut line = format!("Rollout {}: {:?}", rollout.number, rollout.phase);
    if let Some(canary) = &rollout.canary
        && let Some(step) = canary.step.checked_sub(1).and_then(|index| canary.steps.get(index as usize))
    {
        line += &format!(", step {} of {}, {} moved", canary.step, canary.steps.len(), step.parents);
    }
    if let Some(found) = &rollout.rehearsal {
        line += &format!(
            " (parents: {} unchanged, {} changed, {} destructive, {} newly failing)",
            found.unchanged, found.changed, found.destructive, found.newly_failing
        );
    }
    if let Some(problem) = &rollout.problem {
        line += &format!(": {}", problem.explain());
    }
    line
}

/// Why a rollout is held or has failed, and what to do next.
pub fn explain(plugin: &str, rollout: &Rollout, fallback: Fallback) -> String {
    let verdict = match rollout.phase {
        Phase::Held => "is held",
        Phase::Progressing => "is paused",
        Phase::RolledBack => "was rolled back",
        Phase::Aborted => "was aborted",
        _ => "was rejected",
    };
    // These two reasons would only repeat the verdict.
    let in_words = |problem: &Problem| match [reason::PAUSED, reason::ABORTED].contains(&&*problem.reason) {
        true => format!(": {}", one_line(&problem.message)),
        false => format!(": {}", problem.explain()),
    };
    let cause = rollout.problem.as_ref().map(in_words).unwrap_or_default();
    let mut lines = vec![format!("rollout {} of {plugin} {verdict}{cause}", rollout.number)];
    lines.extend(
        rollout.rehearsal.iter().flat_map(|found| &found.examples).map(|example| format!("  {}", one_line(example))),
    );
    lines.push(match (rollout.phase, fallback) {
        (Phase::Progressing, _) => format!(
            "Go on with `rehook rollout resume {plugin}`, or move the parents back with `rehook rollout abort {plugin}`"
        ),
        (Phase::Held, Fallback::Nothing) => format!(
            "Nothing serves yet. Go ahead with `rehook rollout approve {plugin}`, or install the module that made these"
        ),
        (Phase::Held, _) => format!(
            "The previous module still serves. Go ahead with `rehook rollout approve {plugin}`, or give up with \
             `rehook rollout abort {plugin}`"
        ),
        (_, Fallback::PreviousModule) => format!(
            "The previous module still serves. Fix the cause and install again, or point the Plugin back at it \
             with `rehook rollout undo {plugin}`"
        ),
        (_, Fallback::Nothing) => {
            format!("Nothing serves yet. Fix the cause and install again, or run `rehook uninstall {plugin}`")
        }
    });
    lines.join("\n")
}

/// Losses that showed after a rollout had ended.
pub fn withheld(plugin: &str, held: &Held) -> Problem {
    let message = format!(
        "losses showed after the rollout, and are held back ({} in all): {}; run `rehook rollout approve {plugin}`, or go back to \
         the module, or the host's key, that keeps them",
        held.count,
        held.examples.iter().take(5).cloned().collect::<Vec<_>>().join("; "),
    );
    Problem::new(reason::NEEDS_APPROVAL, message)
}
