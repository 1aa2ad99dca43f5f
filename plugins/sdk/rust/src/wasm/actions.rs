//! Hands actions to the host, and reads their outcomes.

use super::{
    http::request,
    output::pieces,
    wit::{actions as wit, input::Observed, output::Desired},
};
use crate::{
    Action, ActionOutcome, Progress, Task,
    host::{Answer, timestamp, whole_seconds},
};

pub(super) fn send(action: &Action, to: &Desired) {
    let key = &action.key;
    let options = match &action.task {
        Task::Send { method, target, body } => wit::send(to, key, method, &request(target), &pieces(body)),
        Task::Exec { pod, container, command, input } => wit::exec(to, key, pod, container, command, &pieces(input)),
        Task::Evict { pod, uid } => wit::evict(to, key, pod, uid),
    };
    if action.stage != 0 {
        options.in_stage(action.stage);
    }
    if action.destructive {
        options.destructive();
    }
    if action.at_most_once {
        options.at_most_once();
    }
    if let Some(interval) = action.repeat_every {
        options.repeat_every(whole_seconds(interval));
    }
    if let Some(limit) = action.time_limit {
        options.time_limit(whole_seconds(limit));
    }
    if action.hide_output {
        options.hide_output();
    }
    action.accepted_codes.iter().for_each(|code| options.accept_code(*code));
    if let Some(namespace) = &action.namespace {
        options.in_namespace(namespace);
    }
}

pub(super) fn outcome_of(seen: &Observed, key: &str) -> Answer<Option<ActionOutcome>> {
    Ok(wit::outcome_of(seen, key)?.map(|wit::Outcome { progress, code, output, message, time }| {
        let progress = match progress {
            wit::Progress::Running => Progress::Running,
            wit::Progress::Succeeded => Progress::Succeeded,
            wit::Progress::Failed => Progress::Failed,
            wit::Progress::Unknown => Progress::Unknown,
        };
        ActionOutcome { progress, code, output, message, time: timestamp(time) }
    }))
}
