//! Reading and hashing JSON.

use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{Failure, Problem, Result};

/// Sixteen hex digits that change when the value does: the start of the SHA-256 of its JSON, with keys sorted.
///
/// # Panics
///
/// If the type has no JSON form, such as a map whose keys are structs.
pub fn short_hash(value: &(impl Serialize + ?Sized)) -> String {
    let mut value = serde_json::to_value(value).expect("short_hash needs a value that has a JSON form");
    value.sort_all_objects();
    let digest = Sha256::digest(value.to_string());
    format!("{:016x}", digest[..8].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
}

pub(crate) fn parse_config<T: DeserializeOwned>(json: &str) -> Result<T> {
    parse(json).map_err(|cause| Failure::permanent("InvalidConfig", format!("correct the Plugin's config: {cause}")))
}

/// Names an object, however deeply the rest of it nests.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Head {
    kind: String,
    metadata: Named,
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

pub(crate) fn parse_object<T: DeserializeOwned>(json: &str) -> Result<T, Problem> {
    parse(json).map_err(|cause| {
        let Head { kind, metadata: Named { name } } = serde_json::from_str(json).unwrap_or_default();
        Problem::new("InvalidObject", format!("correct {kind} {name}: {cause}"))
    })
}

/// Tracking the path allocates for every key, so it is left to a second pass that only bad input pays for.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|error| {
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(json)) {
            Err(traced) if traced.path().iter().next().is_some() => format!("{}: {}", traced.path(), cause(&error)),
            _ => cause(&error),
        }
    })
}

/// Drops the position, which is in a document that nobody sees, and moves whenever the object's metadata does.
fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    text.strip_suffix(&position).unwrap_or(&text).to_owned()
}
