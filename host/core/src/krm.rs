//! KRM functions: a ResourceList in, a ResourceList out.

use crate::{Problem, problem::truncate, reason};

/// How much of a function's own words goes into a message.
const QUOTE_BYTES: usize = 2048;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionOutput {
    pub resource_list: String,
    pub log: String,
}

/// Whether text can name a function. It is only ever compared, so any registry's spelling will do.
pub fn is_image(text: &str) -> bool {
    (1..=512).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// A failure in the function's own words, on one line.
pub fn failed(words: &str) -> Problem {
    let words = truncate(words.trim(), QUOTE_BYTES).replace(char::is_control, " ");
    Problem::new(reason::FUNCTION_FAILED, if words.is_empty() { "it failed, and gave no reason".into() } else { words })
}
