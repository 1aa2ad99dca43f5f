//! What comes of running a function.

use rehook_core::{Problem, problem::truncate, reason};
use serde::{Deserialize, Serialize};

/// How much of a function's own words goes into a message.
const QUOTE_BYTES: usize = 2048;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FunctionOutput {
    pub resource_list: String,
    #[serde(default)]
    pub log: String,
}

/// A failure in the function's own words, on one line.
pub fn failed(words: &str) -> Problem {
    let words = truncate(words.trim(), QUOTE_BYTES).replace(char::is_control, " ");
    Problem::new(reason::FUNCTION_FAILED, if words.is_empty() { "it failed, and gave no reason".into() } else { words })
}
