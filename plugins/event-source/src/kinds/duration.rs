//! Lengths of time. The adapters parse them, so they are passed on as written.

use rehook_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub struct Duration(
    #[schemars(pattern(r"^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$"))] pub String,
);

/// Five minutes stand in for an interval that is missing or not positive.
pub fn polling_interval(given: Option<Duration>) -> String {
    let is_positive = |text: &String| !text.starts_with('-') && text.contains(|c| matches!(c, '1'..='9'));
    given.map(|duration| duration.0).filter(is_positive).unwrap_or_else(|| "5m".into())
}
