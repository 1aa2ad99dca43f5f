//! Which Pods an action may reach.

use std::{any::Any, sync::Arc};

use rehook_core::{
    Problem,
    object::{
        ApiKind, ObjectId,
        labels::is_dns_name,
        live::{Live, OwnerReference},
        text_at,
    },
    policy::grants::{Grants, PodReach, Scope},
    problem::truncate,
    reason,
};
use rehook_engine::{
    capability::{ApiReply, Attempt, Capability},
    semaphore::FairSemaphore,
};
use serde_json::Value;

/// Each holds a connection to the API server. A parent has one at most, and namespaces take turns.
const COMMANDS_AT_ONCE: usize = 64;
/// The built-in kinds that control Pods, or one another.
const WORKLOADS: [(&str, &str); 7] = [
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
    ("batch/v1", "CronJob"),
    ("v1", "ReplicationController"),
];

pub struct Pods;

/// One plugin's.
pub struct CommandSlots(pub FairSemaphore);

impl Capability for Pods {
    fn connect(self: Arc<Self>, _: &Value) -> Result<Arc<dyn Any + Send + Sync>, Problem> {
        Ok(Arc::new(CommandSlots(FairSemaphore::new(COMMANDS_AT_ONCE))))
    }
}

fn kind(api_version: &str, kind: &str) -> ApiKind {
    ApiKind::new(api_version, kind, &format!("{}s", kind.to_lowercase()))
}

/// `subresource` is `exec` or `eviction`, and `reach` is the grant for it.
pub fn check(
    subresource: &str,
    reach: Option<PodReach>,
    grants: &Grants,
    parent: &ObjectId,
    (namespace, pod): (&str, &str),
) -> Result<(), Problem> {
    if reach.is_none() {
        let message = format!("the plugin was not granted {subresource}; ask for that in `describe`");
        return Err(Problem::new(reason::NOT_GRANTED, message));
    }
    if namespace.is_empty() || !is_dns_name(pod) {
        let message = format!("{:?} is no Pod's name, or its namespace is missing", truncate(pod, 100));
        return Err(Problem::new(reason::INVALID_RESULT, message));
    }
    let resource = ApiKind::new("v1", "Pod", &format!("pods/{subresource}"));
    grants.check(&["create"], &resource, &Scope::new(namespace, pod), &parent.namespace)
}

pub async fn find(attempt: &Attempt, name: &str) -> Result<Option<Live>, Problem> {
    let id = ObjectId::new("", "Pod", attempt.action.place(&attempt.parent.id), name);
    attempt.plugin.account.object(&kind("v1", "Pod"), &id).await
}

/// Follows the Pod's controllers up to one that is a child.
pub async fn check_reach(attempt: &Attempt, pod: &Live, reach: Option<PodReach>) -> Result<(), Problem> {
    let (plugin, parent) = (&attempt.plugin, &*attempt.parent);
    let holder = match reach {
        Some(PodReach::Any) => return Ok(()),
        Some(PodReach::Plugin) if pod.id.namespace == parent.id.namespace => None,
        _ => Some(parent),
    };
    let mut reached = None;
    // A Pod, a ReplicaSet and a Deployment are the longest chain.
    for _ in 0..3 {
        let object = reached.as_ref().unwrap_or(pod);
        if plugin.holds(object, holder) {
            return Ok(());
        }
        let is_workload = |it: &&OwnerReference| it.controller && WORKLOADS.contains(&(&it.api_version, &it.kind));
        let Some(owner) = object.owners().iter().find(is_workload).cloned() else { break };
        let kind = kind(&owner.api_version, &owner.kind);
        let id = ObjectId::new(kind.group(), &owner.kind, &pod.id.namespace, &owner.name);
        let may_read = is_dns_name(&owner.name)
            && plugin.grants.check(&["get"], &kind, &Scope::new(&id.namespace, &id.name), &parent.id.namespace).is_ok();
        let found = if may_read { plugin.account.object(&kind, &id).await? } else { None };
        let Some(found) = found.filter(|found| found.uid == owner.uid) else { break };
        reached = Some(found);
    }
    let reach = reach.unwrap_or(PodReach::Children).in_words();
    Err(Problem::new(reason::NOT_GRANTED, format!("{} is out of reach, as the plugin is granted only {reach}", pod.id)))
}

/// The API server's words for a refusal.
pub fn refusal(reply: &ApiReply) -> String {
    let status: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let words = [text_at(&status, "/message"), text_at(&status, "/details/causes/0/message")].join(" ");
    format!("the API server answered {}: {}", reply.status(), words.trim())
}
