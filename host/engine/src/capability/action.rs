//! Something to do once. A hook returns it, a rehearsal shows it, and a real pass has it performed in the background.

use std::{
    collections::HashSet,
    fmt::Debug,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::future::BoxFuture;
use jiff::Timestamp;
use rehook_core::{
    Problem,
    json::without_defaults,
    object::{ApiKind, ObjectId, labels::is_dns_label, live::Live},
    policy::grants::{Grants, Scope},
    problem::truncate,
    reason,
    result::{
        outcomes::{ActionProgress, MOST_ACTIONS, MOST_OUTPUT_BYTES, Outcome},
        pieces::{self, Piece, values_in},
        validate::check_nothing_hidden,
    },
    text::one_line,
};
use serde_json::{Value, json};

use super::PluginContext;
use crate::secrets::Secrets;

const LONGEST_SECONDS: u32 = 86_400;

/// `wit/actions.wit` documents each item.
#[derive(Clone, Debug)]
pub struct Action {
    pub key: String,
    pub task: Arc<dyn Task>,
    /// Its body, or its standard input.
    pub input: Vec<Piece>,
    pub stage: u32,
    pub is_destructive: bool,
    pub is_at_most_once: bool,
    pub hides_output: bool,
    pub repeat_seconds: Option<u32>,
    pub limit_seconds: Option<u32>,
    pub accepted_codes: Vec<u32>,
    pub namespace: Option<String>,
}

/// What a capability does for an action.
pub trait Task: Debug + Send + Sync {
    /// Its part of the action's written form.
    fn to_json(&self) -> Value;

    /// What it does, to follow "would". It must hold no login.
    fn describe(&self) -> String;

    /// Checks the arguments and the grants. `namespace` is where the action takes place.
    fn check(&self, grants: &Grants, parent: &ObjectId, namespace: &str) -> Result<(), Problem>;

    /// As for an [`Effect`](super::Effect). Only the parent's own fetches are made again.
    fn subject(&self) -> Option<String> {
        None
    }

    /// An error counts as harmless unless the attempt has [begun](Attempt::set_begun).
    fn attempt<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Result<Reply, Problem>>;
}

/// One try at an action.
pub struct Attempt {
    pub action: Action,
    pub plugin: Arc<PluginContext>,
    pub parent: Arc<Live>,
    pub idempotency_key: String,
    pub is_retry: bool,
    has_begun: AtomicBool,
}

/// What the other side made of an attempt.
#[derive(Default)]
pub struct Reply {
    pub is_success: bool,
    pub code: Option<u32>,
    /// Absent if there is none, or if it is longer than [`MOST_OUTPUT_BYTES`].
    pub output: Option<Vec<u8>>,
    /// Why it is no success.
    pub message: String,
    /// The other side's own words for that, which are hidden along with the output.
    pub complaint: String,
    pub had_no_effect: bool,
    pub retry_after: Option<Duration>,
}

impl Action {
    pub fn new(key: String, task: impl Task + 'static, input: Vec<Piece>) -> Self {
        let (stage, is_destructive, is_at_most_once, hides_output) = Default::default();
        let (repeat_seconds, limit_seconds, accepted_codes, namespace) = Default::default();
        Self {
            key,
            task: Arc::new(task),
            input,
            stage,
            is_destructive,
            is_at_most_once,
            hides_output,
            repeat_seconds,
            limit_seconds,
            accepted_codes,
            namespace,
        }
    }

    pub fn to_json(&self) -> Value {
        let mut written = json!({
            "key": self.key, "input": self.input, "stage": self.stage, "destructive": self.is_destructive,
            "atMostOnce": self.is_at_most_once, "hideOutput": self.hides_output, "repeatEvery": self.repeat_seconds,
            "timeLimit": self.limit_seconds, "acceptCodes": self.accepted_codes, "namespace": self.namespace,
        });
        self.task.to_json().as_object().into_iter().flatten().for_each(|(name, part)| written[name] = part.clone());
        without_defaults(written)
    }

    /// Checks a result's actions, and puts them in the order in which they are performed.
    pub(crate) fn check_all(mut actions: Vec<Self>, grants: &Grants, parent: &ObjectId) -> Result<Vec<Self>, Problem> {
        if actions.len() > MOST_ACTIONS {
            return Err(Problem::new(
                reason::LIMIT_EXCEEDED,
                format!("a result may have at most {MOST_ACTIONS} actions"),
            ));
        }
        let mut keys = HashSet::new();
        for action in &actions {
            let checked = action.check(keys.insert(&action.key), grants, parent);
            checked.map_err(|problem| problem.about(format_args!("the action {:?}", truncate(&action.key, 100))))?;
        }
        actions.sort_by_key(|action| action.stage);
        Ok(actions)
    }

    fn check(&self, is_unique: bool, grants: &Grants, parent: &ObjectId) -> Result<(), Problem> {
        let invalid = |why: String| Problem::new(reason::INVALID_RESULT, why);
        let is_key = (1..=200).contains(&self.key.len()) && self.key.bytes().all(|byte| byte.is_ascii_graphic());
        let fault = match () {
            () if !is_unique => "it was returned twice; give each action a key of its own",
            () if !is_key => "its key must have 1 to 200 printable ASCII characters, and no space",
            () if self.repeat_seconds == Some(0) => "it cannot repeat every 0 seconds",
            () if self.is_at_most_once && self.repeat_seconds.is_some() => "it cannot both repeat and run at most once",
            () if self.limit_seconds.is_some_and(|it| !(1..=LONGEST_SECONDS).contains(&it)) => {
                "its time limit must be between a second and a day"
            }
            () if self.namespace.as_ref().is_some_and(|it| !is_dns_label(it)) => "its namespace is no name",
            () => "",
        };
        if !fault.is_empty() {
            return Err(invalid(fault.into()));
        }
        check_nothing_hidden(&self.to_json())?;
        for value in values_in(&self.input) {
            value.check().map_err(invalid)?;
            if !grants.remote.send_secrets {
                let message = "the plugin may not give Secrets to servers or commands; ask for that in `describe`";
                return Err(Problem::new(reason::NOT_GRANTED, message));
            }
            let scope = Scope::new(self.secrets_namespace(parent), &value.secret);
            grants.check(&["get"], &ApiKind::secrets(), &scope, &parent.namespace)?;
        }
        self.task.check(grants, parent, self.place(parent))
    }

    pub fn place<'a>(&'a self, parent: &'a ObjectId) -> &'a str {
        self.namespace.as_deref().unwrap_or(&parent.namespace)
    }

    fn secrets_namespace<'a>(&'a self, parent: &'a ObjectId) -> &'a str {
        if parent.namespace.is_empty() { self.place(parent) } else { &parent.namespace }
    }
}

impl PartialEq for Action {
    fn eq(&self, other: &Self) -> bool {
        self.to_json() == other.to_json()
    }
}

impl Attempt {
    pub fn new(
        action: Action,
        plugin: Arc<PluginContext>,
        parent: Arc<Live>,
        idempotency_key: String,
        is_retry: bool,
    ) -> Self {
        Self { action, plugin, parent, idempotency_key, is_retry, has_begun: false.into() }
    }

    /// From here on, the other side may act on it.
    pub fn set_begun(&self, has_begun: bool) {
        self.has_begun.store(has_begun, Ordering::Relaxed);
    }

    /// The action's input, with the values of those Secrets that `may_send` allows.
    pub async fn input(&self, may_send: impl Fn(&Live) -> Result<(), Problem>) -> Result<Vec<u8>, Problem> {
        let mut secrets = Vec::new();
        for name in values_in(&self.action.input).map(|value| &value.secret).collect::<HashSet<_>>() {
            let id = ObjectId::new("", "Secret", self.action.secrets_namespace(&self.parent.id), name);
            if let Some(secret) = self.plugin.account.object(&ApiKind::secrets(), &id).await? {
                may_send(&secret)?;
                secrets.push(secret.value());
            }
        }
        let input = pieces::assemble(&self.action.input, &Vec::from_iter(&secrets));
        input.map_err(|why| Problem::new(reason::INVALID_REQUEST, why))
    }

    /// Gives what to record, and how long the other side has asked to be left alone. `known` are masked in it.
    pub async fn run(&self, known: &Secrets) -> (Outcome, Option<Duration>) {
        let seconds = self.action.limit_seconds.unwrap_or(60);
        let late = || Problem::new(reason::UNAVAILABLE, format!("it did not end within its time limit of {seconds} s"));
        let reply = tokio::time::timeout(Duration::from_secs(seconds.into()), self.action.task.attempt(self)).await;
        let (progress, reply) = match reply.unwrap_or_else(|_| Err(late())) {
            Ok(reply) if reply.is_success || reply.code.is_some_and(|it| self.action.accepted_codes.contains(&it)) => {
                (ActionProgress::Succeeded, Reply { code: reply.code, output: reply.output, ..Reply::default() })
            }
            Ok(reply) => (ActionProgress::Failed, reply),
            Err(Problem { message, .. }) if self.has_begun.load(Ordering::Relaxed) => {
                (ActionProgress::Unknown, Reply { message, ..Reply::default() })
            }
            Err(Problem { message, .. }) => {
                (ActionProgress::Failed, Reply { message, had_no_effect: true, ..Reply::default() })
            }
        };
        let is_shown = !self.action.hides_output && values_in(&self.action.input).next().is_none();
        let masked = |mut text: String| {
            known.hide_in(&mut text);
            text
        };
        let output = reply.output.filter(|_| is_shown).and_then(|bytes| String::from_utf8(bytes).ok()).map(masked);
        let complaint = Some(reply.complaint.trim()).filter(|text| is_shown && !text.is_empty());
        let message = masked(complaint.map_or(reply.message.clone(), |text| format!("{}: {text}", reply.message)));
        let outcome = Outcome {
            code: reply.code,
            output: output.filter(|text| json!(text).to_string().len() <= MOST_OUTPUT_BYTES + 2),
            had_no_effect: reply.had_no_effect,
            ..Outcome::new(progress, truncate(&one_line(&message), 600), Timestamp::now().as_second().unsigned_abs())
        };
        (outcome, reply.retry_after)
    }
}
