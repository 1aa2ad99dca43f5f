//! Why a workload's Pods are not ready.

use serde_json::Value;

use super::{list_at, readiness::condition, text_at};
use crate::Problem;

/// A container in any other waiting state will not start by itself.
const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trouble {
    pub problem: Problem,
    /// Whether someone has to step in.
    pub is_failure: bool,
}

/// Gives nothing for a Pod that is ready, has succeeded or is leaving.
pub fn trouble(pod: &Value) -> Option<Trouble> {
    let holds = |type_| condition(pod, type_).is_some_and(|it| it["status"] == "True");
    if holds("Ready") || pod["status"]["phase"] == "Succeeded" || pod["metadata"]["deletionTimestamp"].is_string() {
        return None;
    }
    let found =
        |is_failure, reason: &str, message: &str| Trouble { problem: Problem::new(reason, message), is_failure };
    let containers = ["/status/initContainerStatuses", "/status/containerStatuses"].map(|at| list_at(pod, at)).concat();
    let of_container = containers.iter().find_map(container_failure);
    let unscheduled = condition(pod, "PodScheduled").filter(|it| it["status"] == "False");
    let unready = containers.iter().find(|container| container["ready"] != true);
    Some(match (pod["status"]["reason"].as_str(), of_container, unscheduled, unready) {
        (Some(reason), ..) => found(true, reason, text_at(pod, "/status/message")),
        (_, Some(problem), ..) => Trouble { problem, is_failure: true },
        (_, _, Some(why), _) => found(false, text_at(why, "/reason"), text_at(why, "/message")),
        (.., Some(container)) => {
            let name = text_at(container, "/name");
            match container["state"]["waiting"]["reason"].as_str() {
                Some(reason) => found(false, reason, &format!("container {name} has not started")),
                None => found(false, "NotReady", &format!("container {name} runs, and is not ready")),
            }
        }
        _ => found(false, "Pending", "it has not started"),
    })
}

fn container_failure(container: &Value) -> Option<Problem> {
    let (name, state) = (text_at(container, "/name"), &container["state"]);
    let exit = |ended: &Value| format!("exit code {} ({})", ended["exitCode"], text_at(ended, "/reason"));
    if let Some(reason) = state["waiting"]["reason"].as_str().filter(|reason| !STARTING.contains(reason)) {
        let last =
            container["lastState"].get("terminated").map(|ended| format!("; it last ended with {}", exit(ended)));
        let message = format!("container {name}: {}{}", text_at(state, "/waiting/message"), last.unwrap_or_default());
        return Some(Problem::new(reason, message));
    }
    let ended = state.get("terminated").filter(|ended| ended["exitCode"] != 0)?;
    Some(Problem::new(text_at(ended, "/reason"), format!("container {name} ended with {}", exit(ended))))
}

/// Why a workload's controller cannot create its Pods at all, as under a quota.
pub fn creation_trouble(workload: &Value) -> Option<Trouble> {
    let failure = condition(workload, "ReplicaFailure").filter(|it| it["status"] == "True")?;
    let problem = Problem::new(text_at(failure, "/reason"), text_at(failure, "/message"));
    Some(Trouble { problem, is_failure: true })
}

/// Whether a Pod is the workload itself, or one that the workload controls and selects.
pub fn belongs_to(pod: &Value, workload: &Value) -> bool {
    let (labels, selector) = (&pod["metadata"]["labels"], &workload["spec"]["selector"]);
    let meets = |requirement: &Value| {
        let value = labels.get(text_at(requirement, "/key"));
        let is_listed = value.is_some_and(|value| list_at(requirement, "/values").contains(value));
        match text_at(requirement, "/operator") {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    };
    let is_selected = selector["matchLabels"].as_object().into_iter().flatten().all(|(key, it)| labels[key] == *it)
        && list_at(selector, "/matchExpressions").iter().all(meets);
    // A Deployment controls its Pods through ReplicaSets, which it names after itself.
    let stem = format!("{}-", text_at(workload, "/metadata/name"));
    let is_its_own = |owner: &Value| {
        let hash = text_at(owner, "/name").strip_prefix(&stem).filter(|_| workload["kind"] == "Deployment");
        owner["uid"] == workload["metadata"]["uid"] || (is_selected && hash.is_some_and(|hash| !hash.contains('-')))
    };
    pod["metadata"]["uid"] == workload["metadata"]["uid"]
        || list_at(pod, "/metadata/ownerReferences").iter().any(is_its_own)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_state_has_its_reason_and_only_some_are_failures() {
        let waiting = |reason: &str| json!({ "name": "a", "state": { "waiting": { "reason": reason } } });
        let mut looping = waiting("CrashLoopBackOff");
        looping["lastState"] = json!({ "terminated": { "exitCode": 137, "reason": "OOMKilled" } });
        let unscheduled = json!({ "type": "PodScheduled", "status": "False", "reason": "Unschedulable" });
        let after_init =
            |init: Value| json!({ "initContainerStatuses": [init], "containerStatuses": [waiting("PodInitializing")] });
        let exited = |code: i32| json!({ "name": "a", "ready": code == 0, "state": { "terminated": { "exitCode": code, "reason": "Error" } } });
        for (status, reason, is_failure) in [
            (
                json!({ "containerStatuses": [waiting("ContainerCreating"), waiting("ErrImagePull")] }),
                "ErrImagePull",
                true,
            ),
            (after_init(looping.clone()), "CrashLoopBackOff", true),
            (after_init(exited(1)), "Error", true),
            (after_init(exited(0)), "PodInitializing", false),
            (json!({ "phase": "Failed", "reason": "Evicted" }), "Evicted", true),
            (json!({ "conditions": [unscheduled] }), "Unschedulable", false),
            (json!({ "containerStatuses": [{ "state": { "running": {} } }] }), "NotReady", false),
            (json!({}), "Pending", false),
        ] {
            let found = trouble(&json!({ "status": status })).unwrap();
            assert_eq!((&*found.problem.reason, found.is_failure), (reason, is_failure));
        }
        assert!(container_failure(&looping).unwrap().message.ends_with("exit code 137 (OOMKilled)"));
        assert_eq!(trouble(&json!({ "status": { "phase": "Succeeded" } })), None);
    }

    #[test]
    fn a_neighbour_with_the_same_labels_has_its_own_pods() {
        let selector = json!({ "matchLabels": { "app": "a" } });
        let web = json!({ "kind": "Deployment", "metadata": { "name": "web", "uid": "1" }, "spec": { "selector": selector } });
        let pod = |owner: &str| json!({ "metadata": { "uid": "2", "labels": { "app": "a" }, "ownerReferences": [{ "name": owner, "uid": "3" }] } });
        assert_eq!(
            ["web-5d4f", "web-canary-5d4f", "db-5d4f"].map(|it| belongs_to(&pod(it), &web)),
            [true, false, false]
        );
    }
}
