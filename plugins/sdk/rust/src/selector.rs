//! The label selector that Kubernetes' own specs have.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use crate::{Failure, Result};

/// Puts a selector in kubectl's syntax, as [`Observed::list`](crate::Observed::list) takes it. An empty one selects all.
pub fn format_selector(selector: &LabelSelector) -> Result<String> {
    let labels =
        selector.match_labels.iter().flatten().map(|(name, text)| Ok(format!("{}={}", key(name)?, value(text)?)));
    Ok(labels.chain(selector.match_expressions.iter().flatten().map(term)).collect::<Result<Vec<_>>>()?.join(","))
}

fn term(rule: &LabelSelectorRequirement) -> Result<String> {
    let (key, values) =
        (key(&rule.key)?, rule.values.iter().flatten().map(|it| value(it)).collect::<Result<Vec<_>>>()?);
    match (&*rule.operator, values.is_empty()) {
        ("In" | "NotIn", false) => Ok(format!("{key} {} ({})", rule.operator.to_lowercase(), values.join(","))),
        ("Exists", true) => Ok(key.to_owned()),
        ("DoesNotExist", true) => Ok(format!("!{key}")),
        (other, _) => Err(invalid(format!(
            "'s {other:?} on {key}: the operator must be In or NotIn with values, or Exists or DoesNotExist with none"
        ))),
    }
}

fn key(text: &str) -> Result<&str> {
    let (prefix, name) = text.split_once('/').unwrap_or(("a", text));
    let is_fit = is_word(prefix, 253, "-.") && prefix == prefix.to_ascii_lowercase() && is_word(name, 63, "-_.");
    if is_fit { Ok(text) } else { Err(invalid(format!(": {text:?} is no label's key"))) }
}

fn value(text: &str) -> Result<&str> {
    let is_fit = text.is_empty() || is_word(text, 63, "-_.");
    if is_fit { Ok(text) } else { Err(invalid(format!(": {text:?} is no label's value"))) }
}

/// Letters and digits, with `inner` characters allowed between them.
fn is_word(text: &str, longest: usize, inner: &str) -> bool {
    (1..=longest).contains(&text.len())
        && text.trim_matches(|c| inner.contains(c)) == text
        && text.chars().all(|c| c.is_ascii_alphanumeric() || inner.contains(c))
}

fn invalid(detail: String) -> Failure {
    Failure::permanent("InvalidSelector", format!("correct the selector{detail}"))
}
