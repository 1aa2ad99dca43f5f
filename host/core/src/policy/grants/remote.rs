//! The grants of the capabilities that reach outside the cluster, as a Plugin stores them.
//!
//! Each capability enforces its own. This file only compares them and puts them into words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rule;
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
    /// HTTP servers that hooks may read, named as registries are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub http_hosts: Vec<String>,
    /// HTTP servers that hooks may send actions to, named as registries are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub http_actions: Vec<String>,
    /// The Pods that hooks may run commands in: under the parent's `children`, under any of the `plugin`'s, or `any`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exec: Option<PodReach>,
    /// The Pods that hooks may evict, named as for `exec`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evict: Option<PodReach>,
    /// Whether servers and commands receive Secrets' values, in the body or the input of an action.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub send_secrets: bool,
    /// Whether any Secret that a parent names is sent as a login, also one that is not marked for that host.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub any_login: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PodReach {
    Children,
    Plugin,
    Any,
}

impl PodReach {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Children => "the Pods under a parent's own children",
            Self::Plugin => "the Pods under the plugin's children in a parent's namespace",
            Self::Any => "any Pod that its rights cover",
        }
    }
}

impl RemoteGrants {
    /// The RBAC that they need. A Pod's owners are read to find out whose it is.
    pub(crate) fn rules(&self) -> Vec<Rule> {
        let owners =
            [("", "pods"), ("apps", "replicasets"), ("batch", "jobs")].map(|(group, it)| Rule::on(group, it, &["get"]));
        let mut rules = Vec::from_iter(owners.into_iter().filter(|_| self.exec.or(self.evict).is_some()));
        // A WebSocket opens with a GET, and newer servers ask for both verbs.
        rules.extend(self.exec.map(|_| Rule::on("", "pods/exec", &["get", "create"])));
        rules.extend(self.evict.map(|_| Rule::on("", "pods/eviction", &["create"])));
        rules
    }

    fn actions_in_words(&self) -> impl Iterator<Item = String> {
        let exec = self.exec.map(|reach| format!("run commands in {}", reach.in_words()));
        let evict = self.evict.map(|reach| format!("evict {}", reach.in_words()));
        let secrets = self.send_secrets.then(|| "give Secrets' values to those servers and commands".to_owned());
        exec.into_iter().chain(evict).chain(secrets)
    }

    /// Each host pattern, with what may be done there.
    pub fn hosts(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let registries = self.registries.iter().map(|host| ("read from the registry", host));
        let git_hosts = self.git_hosts.iter().map(|host| ("reach the git host", host));
        let read = self.http_hosts.iter().map(|host| ("read from the HTTP server", host));
        registries
            .chain(git_hosts)
            .chain(read)
            .chain(self.http_actions.iter().map(|host| ("send actions to the HTTP server", host)))
    }

    /// One line for each right.
    pub fn in_words(&self) -> impl Iterator<Item = String> {
        let push = self.git_push.then(|| "push to the git hosts that it may reach".to_owned());
        let logins =
            self.any_login.then(|| "send any Secret that a parent names to those hosts, as a login".to_owned());
        self.hosts()
            .map(|(right, host)| format!("{right} {host}"))
            .chain(push)
            .chain(logins)
            .chain(self.actions_in_words())
    }

    /// As [`Self::in_words`], in the terms of the Plugin's spec.
    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        let registries = self.registries.iter().map(|host| format!("registry {host}"));
        let git_hosts = self.git_hosts.iter().map(|host| format!("git host {host}"));
        let logins = self.any_login.then(|| "anyLogin: any Secret that a parent names is sent as a login".into());
        let read = self.http_hosts.iter().map(|host| format!("HTTP host {host}"));
        let http = read.chain(self.http_actions.iter().map(|host| format!("HTTP actions to {host}")));
        let push = self.git_push.then(|| "gitPush: hooks push to git".into());
        registries.chain(git_hosts).chain(push).chain(http).chain(logins).chain(self.actions_in_words())
    }

    /// The part of these grants that `held` does not cover.
    pub(super) fn beyond(&self, held: &Self) -> Self {
        let missing = |own: &[String], held: &[String]| own.iter().filter(|it| !held.contains(it)).cloned().collect();
        Self {
            registries: missing(&self.registries, &held.registries),
            git_hosts: missing(&self.git_hosts, &held.git_hosts),
            git_push: self.git_push && !held.git_push,
            http_hosts: missing(&self.http_hosts, &held.http_hosts),
            http_actions: missing(&self.http_actions, &held.http_actions),
            exec: self.exec.filter(|_| self.exec > held.exec),
            evict: self.evict.filter(|_| self.evict > held.evict),
            send_secrets: self.send_secrets && !held.send_secrets,
            any_login: self.any_login && !held.any_login,
        }
    }

    pub(super) fn extend(&mut self, other: &Self) {
        let more = other.beyond(self);
        self.registries.extend(more.registries);
        self.git_hosts.extend(more.git_hosts);
        self.git_push |= more.git_push;
        self.http_hosts.extend(more.http_hosts);
        self.http_actions.extend(more.http_actions);
        (self.exec, self.evict) = (self.exec.max(more.exec), self.evict.max(more.evict));
        self.send_secrets |= more.send_secrets;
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
    Err(format!("the host {:?} must be host, host:port, *.domain or *", truncate(pattern, 100)))
}
