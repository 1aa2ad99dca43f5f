//! The label selector that Kubernetes' own specs have.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use crate::{Failure, Result};

/// Puts a selector in kubectl's syntax, as [`Observed::list`](crate::Observed::list) takes it. An empty one selects all.
pub fn format_selector(selector: &LabelSelector) -> Result<String> {
    let labels =
        selector.match_labels.iter().flatten().map(|(key, value)| Ok(format!("{}={}", word(key)?, word(value)?)));
    Ok(labels.chain(selector.match_expressions.iter().flatten().map(term)).collect::<Result<Vec<_>>>()?.join(","))
}

fn term(rule: &LabelSelectorRequirement) -> Result<String> {
    let (key, values) =
        (word(&rule.key)?, rule.values.iter().flatten().map(|it| word(it)).collect::<Result<Vec<_>>>()?);
    match (&*rule.operator, values.is_empty(), key.is_empty()) {
        ("In" | "NotIn", false, false) => Ok(format!("{key} {} ({})", rule.operator.to_lowercase(), values.join(","))),
        ("Exists", true, false) => Ok(key.to_owned()),
        ("DoesNotExist", true, false) => Ok(format!("!{key}")),
        _ => Err(invalid(format!(" on {key:?}: In and NotIn need values, and Exists and DoesNotExist take none"))),
    }
}

fn word(text: &str) -> Result<&str> {
    let is_fit = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_fit { Ok(text) } else { Err(invalid(format!(": {text:?} is no label's key or value"))) }
}

fn invalid(detail: String) -> Failure {
    Failure::permanent("InvalidSelector", format!("correct the selector{detail}"))
}
