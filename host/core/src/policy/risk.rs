//! Which grants deserve a second look before they are given, and why.

use crate::{
    names::HOST_GROUP,
    policy::{
        grants::{Grants, PodReach, Rule, SecretAccess},
        webhook::AdmissionHook,
    },
};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Whoever holds the grant can get any other.
    Admin,
    /// Far-reaching, but short of that.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Risk {
    pub severity: Severity,
    /// The grant, in words.
    pub grant: String,
    pub why: &'static str,
}

const RBAC: &str = "rbac.authorization.k8s.io";
const WRITE: &[&str] = &["create", "update", "patch"];
const READ: &[&str] = &["get", "list", "watch"];
const WORKLOADS: &[(&str, &[&str])] = &[
    ("", &["pods", "replicationcontrollers"]),
    ("apps", &["deployments", "replicasets", "statefulsets", "daemonsets"]),
    ("batch", &["jobs", "cronjobs"]),
];
const ADMISSION: &[&str] = &[
    "mutatingwebhookconfigurations",
    "validatingwebhookconfigurations",
    "mutatingadmissionpolicies",
    "mutatingadmissionpolicybindings",
    "validatingadmissionpolicies",
    "validatingadmissionpolicybindings",
];

/// The risks in some grants, the worst first.
pub fn assess(grants: &Grants) -> Vec<Risk> {
    let of_rule =
        |rule: &Rule| judge(rule, grants).map(|(severity, why)| Risk { severity, grant: rule.to_string(), why });
    let mut risks: Vec<Risk> = grants.rules.iter().filter_map(of_rule).collect();
    risks.extend(grants.remote.hosts().filter(|(_, host)| host.starts_with('*')).map(|(what, host)| Risk {
        severity: Severity::Note,
        grant: format!("{what} {host}"),
        why: "the wildcard lets the plugin choose hosts, and its requests can carry what it has read",
    }));
    risks.extend(grants.webhooks.iter().map(|webhook| {
        let (severity, why) = match webhook.hook {
            AdmissionHook::Mutate => (Severity::Admin, "it can put anything into these objects, whoever writes them"),
            AdmissionHook::Validate => (Severity::Note, "it sees these requests, and can refuse them"),
        };
        Risk { severity, grant: webhook.to_string(), why }
    }));
    let versions: BTreeSet<&str> = grants.apis.iter().map(|kind| &*kind.api_version).collect();
    risks.extend(versions.into_iter().map(|version| Risk {
        severity: Severity::Note,
        grant: format!("serve the API {version}"),
        why: "no admission policy applies to it, and while no host runs, no namespace can finish being deleted",
    }));
    risks.sort_by_key(|risk| risk.severity);
    risks
}

fn judge(rule: &Rule, grants: &Grants) -> Option<(Severity, &'static str)> {
    use Severity::{Admin, Note};
    let may = |verbs: &[&str], group: &str, resources: &[&str]| {
        verbs.iter().any(|verb| rule.has_verb(verb)) && resources.iter().any(|name| rule.names_resource(group, name))
    };
    let everywhere = rule.namespaces.is_empty() || rule.namespaces.iter().any(|name| name == "kube-system");
    let any_name = rule.resource_names.is_empty();
    let reads_secrets = may(READ, "", &["secrets"]) && everywhere && any_name;
    Some(match () {
        () if rule.has_wildcard() => (Admin, "a wildcard covers more than it shows, and whatever is added later"),
        () if rule.has_verb("impersonate") => (Admin, "it can act as someone else"),
        () if rule.has_verb("escalate") => {
            (Admin, "it can put any right into a role, and so can whoever chooses what it installs")
        }
        () if rule.has_verb("bind") && any_name => (Admin, "it can bind any role, cluster-admin included"),
        () if rule.has_verb("bind") && rule.resource_names.iter().any(|name| name == "cluster-admin") => {
            (Admin, "it can bind cluster-admin")
        }
        () if may(WRITE, RBAC, &["roles", "rolebindings", "clusterroles", "clusterrolebindings"]) => {
            (Admin, "it can hand its rights, and the roles that it may bind, to anyone")
        }
        () if may(WRITE, "admissionregistration.k8s.io", ADMISSION) => {
            (Admin, "it can see, change or block every write to the cluster")
        }
        () if may(WRITE, HOST_GROUP, &["plugins"]) => (Admin, "it can choose the code that other plugins run"),
        () if rule.resources == ["pods/exec"] && grants.remote.exec.is_some_and(|reach| reach < PodReach::Any) => {
            (Note, "the host lets its commands reach only the Pods that the plugin runs")
        }
        () if may(&["create"], "", &["serviceaccounts/token", "pods/exec", "nodes/proxy"]) && everywhere => {
            (Admin, "it can get the credentials of other accounts")
        }
        () if reads_secrets && (grants.secrets == SecretAccess::Read || rule.reveal_data) => {
            (Admin, "it can read Secrets across the cluster, tokens included")
        }
        () if reads_secrets => (Note, "its account reaches Secrets across the cluster, though the hook sees no data"),
        () if rule.has_verb("bind") => (Note, "it can hand out these roles"),
        () if everywhere && WORKLOADS.iter().any(|(group, kinds)| may(WRITE, group, kinds)) => {
            (Note, "the pods that it starts or changes can use any ServiceAccount or Secret of their namespace")
        }
        () => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::grants::Verbs;

    fn worst(rule: Rule, secrets: SecretAccess) -> Option<Severity> {
        assess(&Grants { rules: vec![rule], secrets, ..Grants::default() }).first().map(|risk| risk.severity)
    }

    #[test]
    fn rules_are_graded() {
        let bind = |name: &str| Rule { resource_names: vec![name.into()], ..Rule::on(RBAC, "clusterroles", &["bind"]) };
        let local = |rule| Rule { namespaces: vec!["team".into()], ..rule };
        for (rule, severity) in [
            (Rule::on("*", "*", Verbs::READ), Some(Severity::Admin)),
            (Rule::on("", "users", &["impersonate"]), Some(Severity::Admin)),
            (Rule::on(RBAC, "clusterroles", &["bind"]), Some(Severity::Admin)),
            (bind("cluster-admin"), Some(Severity::Admin)),
            (bind("view"), Some(Severity::Note)),
            (Rule::on(RBAC, "rolebindings", Verbs::MANAGE), Some(Severity::Admin)),
            (Rule::on(RBAC, "rolebindings", Verbs::READ), None),
            (Rule::on("admissionregistration.k8s.io", ADMISSION[0], &["patch"]), Some(Severity::Admin)),
            (Rule::on("apps", "deployments", Verbs::MANAGE), Some(Severity::Note)),
            (local(Rule::on("apps", "deployments", Verbs::MANAGE)), None),
            (local(Rule::on("", "secrets", Verbs::READ)), None),
            (Rule::on("", "configmaps", Verbs::MANAGE), None),
        ] {
            assert_eq!(worst(rule.clone(), SecretAccess::Read), severity, "{rule}");
        }
    }

    #[test]
    fn secrets_amount_to_admin_only_when_the_hook_sees_them() {
        assert_eq!(worst(Rule::on("", "secrets", Verbs::READ), SecretAccess::Read), Some(Severity::Admin));
        assert_eq!(worst(Rule::on("", "secrets", Verbs::READ), SecretAccess::Use), Some(Severity::Note));
    }
}
