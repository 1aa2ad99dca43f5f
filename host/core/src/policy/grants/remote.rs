//! The grants of the capabilities that reach outside the cluster, as a Plugin stores them.
//!
//! Each capability enforces its own. This file only compares them and puts them into words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::problem::truncate;

// No doc comment: it would replace that of `Grants` in the CRD.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RemoteGrants {
    /// Registries that hooks may read: `host`, `host:port`, `*.domain` or `*`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registries: Vec<String>,
    /// Git hosts that hooks may reach, named as registries are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub git_hosts: Vec<String>,
    /// Whether hooks may also push to those hosts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub git_push: bool,
    /// Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub any_login: bool,
}

impl RemoteGrants {
    /// Each host pattern, with what may be done there.
    pub fn hosts(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let registries = self.registries.iter().map(|host| ("read from the registry", host));
        registries.chain(self.git_hosts.iter().map(|host| ("reach the git host", host)))
    }

    /// One line for each right.
    pub fn in_words(&self) -> impl Iterator<Item = String> {
        let push = self.git_push.then(|| "push to the git hosts that it may reach".to_owned());
        let logins =
            self.any_login.then(|| "send any Secret that a parent names to those hosts, as a login".to_owned());
        self.hosts().map(|(right, host)| format!("{right} {host}")).chain(push).chain(logins)
    }

    /// As [`Self::in_words`], in the terms of the Plugin's spec.
    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        let registries = self.registries.iter().map(|host| format!("registry {host}"));
        let git_hosts = self.git_hosts.iter().map(|host| format!("git host {host}"));
        let logins = self.any_login.then(|| "anyLogin: any Secret that a parent names is sent as a login".into());
        registries.chain(git_hosts).chain(self.git_push.then(|| "gitPush: hooks push to git".into())).chain(logins)
    }

    /// The part of these grants that `held` does not cover.
    pub(super) fn beyond(&self, held: &Self) -> Self {
        let missing = |own: &[String], held: &[String]| own.iter().filter(|it| !held.contains(it)).cloned().collect();
        Self {
            registries: missing(&self.registries, &held.registries),
            git_hosts: missing(&self.git_hosts, &held.git_hosts),
            git_push: self.git_push && !held.git_push,
            any_login: self.any_login && !held.any_login,
        }
    }

    pub(super) fn extend(&mut self, other: &Self) {
        let more = other.beyond(self);
        self.registries.extend(more.registries);
        self.git_hosts.extend(more.git_hosts);
        self.git_push |= more.git_push;
        self.any_login |= more.any_login;
    }
}

/// Checks the form of one host pattern.
pub fn check_host(pattern: &str) -> Result<(), String> {
    let host = pattern.strip_prefix("*.").unwrap_or(pattern);
    let is_host = !host.is_empty() && host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-.:[]".contains(&b));
    if pattern == "*" || is_host {
        return Ok(());
    }
    Err(format!("the registry or git host {:?} must be host, host:port, *.domain or *", truncate(pattern, 100)))
}
