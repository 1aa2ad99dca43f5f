//! Which of the rights that a provider asks for the cluster's admin has allowed.

use rehook_sdk::prelude::*;

use crate::rbac::{API, ROLE};

const ALLOWED_ROLE: &str = "crossplane:allowed-provider-permissions";

/// An RBAC rule.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    api_groups: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_names: Vec<String>,
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Vec::is_empty")]
    urls: Vec<String>,
    verbs: Vec<String>,
}

#[derive(Deserialize)]
struct Role {
    rules: Option<Vec<Rule>>,
}

/// The requests that are granted, and those that are not.
pub fn judge(seen: &Observed, requests: &[Rule]) -> Result<(Vec<Rule>, Vec<Rule>)> {
    if requests.is_empty() {
        return Ok(Default::default());
    }
    let role: Option<Role> = seen.get_object(&ObjectRef::new(API, ROLE, ALLOWED_ROLE))?;
    let allowed = role.and_then(|role| role.rules).unwrap_or_default();
    Ok(requests.iter().cloned().partition(|request| request.is_within(&allowed)))
}

fn has(list: &[String], wanted: &str) -> bool {
    list.iter().any(|it| it == "*" || it == wanted)
}

impl Rule {
    fn is_within(&self, allowed: &[Rule]) -> bool {
        // A rule that names no object is for all of them.
        let covers_names = |rule: &&Rule| {
            rule.resource_names.is_empty()
                || (!self.resource_names.is_empty()
                    && self.resource_names.iter().all(|name| rule.resource_names.contains(name)))
        };
        let is_allowed = |verb: &String| {
            let rules = || allowed.iter().filter(|rule| has(&rule.verbs, verb)).filter(covers_names);
            let covers =
                |group, resource| rules().any(|rule| has(&rule.api_groups, group) && has(&rule.resources, resource));
            self.urls.iter().all(|url| rules().any(|rule| has(&rule.urls, url)))
                && self.api_groups.iter().all(|group| self.resources.iter().all(|resource| covers(group, resource)))
        };
        let is_complete =
            !self.verbs.is_empty() && self.urls.is_empty() != (self.api_groups.is_empty() || self.resources.is_empty());
        is_complete && self.verbs.iter().all(is_allowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_granted_only_if_all_of_it_is_allowed() {
        let rule = |resources: &[&str], names: &[&str], verbs: &[&str]| -> Rule {
            let rule = json!({ "apiGroups": [""], "resources": resources, "resourceNames": names, "verbs": verbs });
            serde_json::from_value(rule).unwrap()
        };
        let allowed =
            [rule(&["pods"], &[], &["*"]), rule(&["nodes"], &[], &["get"]), rule(&["services"], &["a"], &["get"])];
        for granted in [
            rule(&["pods", "nodes"], &[], &["get"]),
            rule(&["pods"], &["b"], &["*"]),
            rule(&["services"], &["a"], &["get"]),
        ] {
            assert!(granted.is_within(&allowed), "{}", json!(granted));
        }
        for rejected in [
            rule(&["pods", "nodes"], &[], &["get", "list"]),
            rule(&["*"], &[], &["get"]),
            rule(&["pods/exec"], &[], &["create"]),
            rule(&["services"], &[], &["get"]),
            rule(&["services"], &["a", "b"], &["get"]),
            rule(&[], &[], &["get"]),
        ] {
            assert!(!rejected.is_within(&allowed), "{}", json!(rejected));
        }
    }
}
