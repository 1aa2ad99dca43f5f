//! A read and its answer as data: what a recording holds, and what `reads.yaml` gives.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use anyhow::anyhow;
use rehook_core::{Problem, object::secret};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Map, Value, json};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    /// See [`Read::name`](super::Read::name).
    pub read: String,
    /// The arguments that a read must have to get this answer. Those left out may be anything.
    #[serde(default)]
    pub of: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub answer: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

impl Exchange {
    pub(super) fn fits(&self, read: &str, arguments: &Value) -> bool {
        self.read == read && self.of.iter().all(|(name, value)| arguments.get(name) == Some(value))
    }

    /// The read alone, as an entry of `reads` begins.
    pub fn question(&self) -> String {
        format!("{{read: {}, of: {}}}", json!(self.read), json!(self.of))
    }
}

/// The exchanges of one call, each question once.
#[derive(Default)]
pub(super) struct Transcript {
    /// Each with the names of its options.
    exchanges: Vec<(Exchange, &'static [&'static str])>,
    questions: HashSet<String>,
}

impl Transcript {
    pub fn add(&mut self, exchange: Exchange, options: &'static [&'static str]) {
        if self.questions.insert(exchange.question()) {
            self.exchanges.push((exchange, options));
        }
    }

    /// Options are left out unless they changed an answer, so that the recording serves a module that sets others.
    pub fn into_exchanges(self) -> Vec<Exchange> {
        let without_options = |(exchange, options): &(Exchange, &[&str])| {
            let mut bare = exchange.clone();
            bare.of.retain(|name, _| !options.contains(&name.as_str()));
            bare
        };
        let bare: Vec<Exchange> = self.exchanges.iter().map(without_options).collect();
        let (mut first, mut ambiguous) = (HashMap::new(), HashSet::new());
        for exchange in &bare {
            if *first.entry(exchange.question()).or_insert(exchange) != exchange {
                ambiguous.insert(exchange.question());
            }
        }
        let choose =
            |(bare, (whole, _)): (Exchange, _)| if ambiguous.contains(&bare.question()) { whole } else { bare };
        bare.into_iter().zip(self.exchanges).map(choose).collect()
    }
}

/// Written as text if they are text, and otherwise as `{base64: …}`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(pub Arc<[u8]>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => to.serialize_str(text),
            Err(_) => json!({ "base64": secret::encode(&self.0) }).serialize(to),
        }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes = match Value::deserialize(from)? {
            Value::String(text) => Some(text.into_bytes()),
            other => secret::decode(&other["base64"]),
        };
        bytes.map(|bytes| Self(bytes.into())).ok_or_else(|| D::Error::custom("bytes must be text, or {base64: …}"))
    }
}

/// Names the field that does not fit.
pub fn parse<T: DeserializeOwned>(value: Value) -> anyhow::Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().to_string().as_str() {
        "." => anyhow!("{}", error.inner()),
        path => anyhow!("{path}: {}", error.inner()),
    })
}
