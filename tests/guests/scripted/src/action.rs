//! One entry of a script's `actions`.

use std::time::Duration;

use rehook_sdk::prelude::*;

use crate::{
    http::{Pieces, Request},
    read::Answers,
};

/// It has one of `send`, `exec` and `evict`. Its key, and a Pod's name and UID, may be `$NAME`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Action {
    key: String,
    send: Option<Send>,
    exec: Option<Exec>,
    evict: Option<Evict>,

    stage: u32,
    destructive: bool,
    at_most_once: bool,
    /// In seconds.
    repeat_every: Option<u64>,
    /// In seconds.
    time_limit: Option<u64>,
    hide_output: bool,
    accept_codes: Vec<u32>,
    namespace: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Send {
    method: String,
    to: Request,
    #[serde(default)]
    body: Pieces,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exec {
    pod: String,
    #[serde(default)]
    container: String,
    command: Vec<String>,
    #[serde(default)]
    input: Pieces,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Evict {
    pod: String,
    #[serde(default)]
    uid: String,
}

impl Action {
    pub fn add_to(self, seen: &Observed, wanted: &mut Desired, answers: &Answers) -> Result {
        let text = |text| answers.fill_in_text(text);
        let key = text(self.key);
        let action = match (self.send, self.exec, self.evict) {
            (Some(Send { method, to, body }), None, None) => {
                wanted.send(key, method, &to.open(seen), body.filled_in(answers))
            }
            (None, Some(Exec { pod, container, command, input }), None) => {
                wanted.exec(key, text(pod), container, command, input.filled_in(answers))
            }
            (None, None, Some(Evict { pod, uid })) => wanted.evict(key, text(pod), text(uid)),
            _ => return Err(Failure::permanent("InvalidScript", "an action needs one of send, exec and evict")),
        };
        action.in_stage(self.stage);
        if self.destructive {
            action.destructive();
        }
        if self.at_most_once {
            action.at_most_once();
        }
        if let Some(seconds) = self.repeat_every {
            action.repeat_every(Duration::from_secs(seconds));
        }
        if let Some(seconds) = self.time_limit {
            action.time_limit(Duration::from_secs(seconds));
        }
        if self.hide_output {
            action.hide_output();
        }
        for code in self.accept_codes {
            action.accept_code(code);
        }
        if let Some(namespace) = self.namespace {
            action.in_namespace(namespace);
        }
        Ok(())
    }
}
