//! Canned answers, in the shape that a case's `reads.yaml` has.

use std::collections::BTreeMap;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    ActionOutcome, Endpoint, Fill, Problem, Progress, Response,
    host::{Answer, timestamp},
};

/// Each read, with the fields of its questions.
const READS: [(&str, &[&str]); 3] =
    [("http", &["url", "secret"]), ("httpValue", &["url", "secret", "pointer"]), ("outcome", &["key"])];

/// Each is a read's name, the fields that a question must have, and the answer. The first that fits counts.
#[derive(Clone, Debug, Default)]
pub(super) struct Canned(Vec<(String, Value, Answer<Value>)>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CannedResponse {
    status: u16,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    body: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CannedOutcome {
    #[serde(with = "CannedProgress")]
    progress: Progress,
    code: Option<u32>,
    output: Option<String>,
    #[serde(default)]
    message: String,
    #[serde(default)]
    time: u64,
}

#[derive(Deserialize)]
#[serde(remote = "Progress", rename_all = "camelCase")]
enum CannedProgress {
    Running,
    Succeeded,
    Failed,
    Unknown,
}

impl Canned {
    #[track_caller]
    pub fn add(&mut self, read: &str, of: Value, answer: Answer<Value>) {
        let Some((_, fields)) = READS.iter().find(|(name, _)| *name == read) else {
            panic!("a scenario has canned answers for {:?}, and none for {read:?}", READS.map(|(name, _)| name));
        };
        let is_known = of.as_object().is_some_and(|of| of.keys().all(|field| fields.contains(&field.as_str())));
        assert!(is_known, "`of` must be an object with some of the fields {fields:?}, and is {of}");
        self.0.push((read.to_owned(), of, answer));
    }

    pub fn response(&self, endpoint: &Endpoint) -> Answer<Response> {
        let unanswered = || Problem::new("Unavailable", format!("the scenario has no answer for {}", endpoint.url));
        let CannedResponse { status, headers, body } =
            self.find("http", &question(endpoint))?.ok_or_else(unanswered)?;
        Ok(Response { status, headers, body: body.into_bytes() })
    }

    /// No hook sees the value, so it needs no answer. Only a problem makes a difference.
    pub fn check_fill(&self, fill: &Fill) -> Answer<()> {
        let mut question = question(&fill.from);
        question["pointer"] = json!(fill.pointer);
        self.find::<Value>("httpValue", &question).map(drop)
    }

    pub fn outcome(&self, key: &str) -> Answer<Option<ActionOutcome>> {
        let found = self.find::<Option<CannedOutcome>>("outcome", &json!({ "key": key }))?.flatten();
        Ok(found.map(|CannedOutcome { progress, code, output, message, time }| ActionOutcome {
            progress,
            code,
            output,
            message,
            time: timestamp(time),
        }))
    }

    fn find<T: DeserializeOwned>(&self, read: &str, question: &Value) -> Answer<Option<T>> {
        let fits = |of: &Value| of.as_object().into_iter().flatten().all(|(field, value)| question[field] == *value);
        let Some((_, of, answer)) = self.0.iter().find(|(name, of, _)| name == read && fits(of)) else {
            return Ok(None);
        };
        match crate::json::parse(&answer.clone()?.to_string()) {
            Ok(answer) => Ok(Some(answer)),
            Err(cause) => panic!("correct the scenario's answer to {read} of {of}: {cause}"),
        }
    }
}

fn question(endpoint: &Endpoint) -> Value {
    json!({ "url": endpoint.url, "secret": endpoint.login.as_ref().map(|(secret, _)| secret) })
}
