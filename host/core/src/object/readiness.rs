//! When an object counts as ready, after the conventions of kstatus.

use serde_json::Value;

use crate::object::{Readiness, group_of, list_at, text_at};

/// All that [`built_in`] reads of a spec, and in which groups.
pub(crate) const GROUPS_JUDGED_BY_SPEC: [&str; 2] = ["", "apps"];
pub(crate) const SPEC_FIELDS: [&str; 4] = ["containers", "replicas", "type", "updateStrategy"];

/// Judges an object by its kind, or else by its `Ready`, `Stalled` and `Reconciling` conditions.
pub fn built_in(object: &Value) -> Readiness {
    if object["metadata"]["deletionTimestamp"].is_string() {
        return pending("it is being deleted");
    }
    let count = |field: &str| object["status"][field].as_i64().unwrap_or_default();
    let replicas = object["spec"]["replicas"].as_i64().unwrap_or(1);
    match (group_of(text_at(object, "/apiVersion")), text_at(object, "/kind")) {
        ("apps", "Deployment") => match condition(object, "Progressing") {
            Some(stuck) if is_seen(object) && stuck["reason"] == "ProgressDeadlineExceeded" => failed(stuck),
            _ => {
                let old = count("replicas") - count("updatedReplicas");
                let done = count("updatedReplicas").min(count("availableReplicas") - old).max(0);
                rolled_out(object, done, replicas, count("replicas") <= replicas)
            }
        },
        ("apps", "StatefulSet") => {
            let strategy = &object["spec"]["updateStrategy"];
            let left_alone = match strategy["type"].as_str() {
                Some("OnDelete") => replicas,
                _ => strategy["rollingUpdate"]["partition"].as_i64().unwrap_or_default(),
            };
            let done = count("availableReplicas").min(count("updatedReplicas").saturating_add(left_alone));
            rolled_out(object, done, replicas, count("replicas") <= replicas)
        }
        ("apps", "DaemonSet") => {
            let is_left_alone = object["spec"]["updateStrategy"]["type"] == "OnDelete";
            let updated = count(if is_left_alone { "currentNumberScheduled" } else { "updatedNumberScheduled" });
            let done = count("numberAvailable").min(updated);
            rolled_out(object, done, count("desiredNumberScheduled"), true)
        }
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            rolled_out(object, count("availableReplicas"), replicas, count("replicas") <= replicas)
        }
        ("batch", "Job") => match (holds(object, "Complete"), holds(object, "Failed")) {
            (Some(_), _) => Readiness::Ready,
            (_, Some(failure)) => failed(failure),
            _ => pending("it has not finished"),
        },
        ("", "Pod") => match text_at(object, "/status/phase") {
            "Succeeded" => Readiness::Ready,
            "Failed" => Readiness::Failed("it has failed".into()),
            _ if !runs_its_images(object) => pending("it does not run its new image yet"),
            _ => by_condition(object, "Ready"),
        },
        ("", "PersistentVolumeClaim") if object["status"]["phase"] != "Bound" => pending("it is not bound"),
        ("", "Service")
            if object["spec"]["type"] == "LoadBalancer"
                && list_at(object, "/status/loadBalancer/ingress").is_empty() =>
        {
            pending("its load balancer has no address")
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => match condition(object, "NamesAccepted") {
            Some(clash) if clash["status"] == "False" => failed(clash),
            _ if holds(object, "Established").is_some() => Readiness::Ready,
            _ => pending("it is not established"),
        },
        ("apiregistration.k8s.io", "APIService") => by_condition(object, "Available"),
        _ => by_conventions(object),
    }
}

/// Ready once the named condition is true for the object's current generation.
pub fn by_condition(object: &Value, type_: &str) -> Readiness {
    match condition(object, type_) {
        Some(found) if !is_stale(object, found) && !is_stale(object, &object["status"]) => {
            if found["status"] == "True" {
                Readiness::Ready
            } else {
                Readiness::Pending(format!("{type_} is {}{}", text_at(found, "/status"), explanation(found)))
            }
        }
        _ => Readiness::Pending(format!("its controller has not reported {type_} yet")),
    }
}

/// Whether a status is only the default by which a CRD tells kstatus that no controller has seen the object yet.
pub fn is_unobserved(status: &Value) -> bool {
    status["observedGeneration"] == -1 && status.as_object().is_some_and(|fields| fields.len() == 1)
}

pub fn condition<'a>(object: &'a Value, type_: &str) -> Option<&'a Value> {
    list_at(object, "/status/conditions").iter().find(|condition| condition["type"] == type_)
}

fn by_conventions(object: &Value) -> Readiness {
    if is_stale(object, &object["status"]) {
        pending("its controller has not seen the latest change")
    } else if let Some(stalled) = holds(object, "Stalled") {
        failed(stalled)
    } else if let Some(busy) = holds(object, "Reconciling") {
        Readiness::Pending(format!("it is reconciling{}", explanation(busy)))
    } else if condition(object, "Ready").is_some() {
        by_condition(object, "Ready")
    } else {
        Readiness::Ready
    }
}

/// A Pod that was edited stays `Ready` until the kubelet has replaced the container.
fn runs_its_images(pod: &Value) -> bool {
    let statuses = list_at(pod, "/status/containerStatuses");
    let runs = |container: &Value| {
        let Some(status) = statuses.iter().find(|it| it["name"] == container["name"]) else { return is_seen(pod) };
        let (wanted, running) = (text_at(container, "/image"), text_at(status, "/image"));
        // A runtime adds the default registry and tag, and some give only an id.
        let is_named = |name: &str| format!("/{running}").ends_with(&format!("/{name}"));
        match wanted.split_once('@') {
            Some((_, digest)) => running.ends_with(digest) || text_at(status, "/imageID").ends_with(digest),
            None if running.starts_with("sha256:") => true,
            None => is_named(wanted.trim_start_matches("docker.io/")) || is_named(&format!("{wanted}:latest")),
        }
    };
    pod["metadata"]["generation"].as_i64().unwrap_or(1) <= 1 || list_at(pod, "/spec/containers").iter().all(runs)
}

/// The StorageClass of a claim that no Pod has asked for. If the class waits for one, that is the claim's steady state.
pub fn class_of_unused_claim(claim: &Value) -> Option<&str> {
    let is_asked_for = claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_string();
    let is_unused =
        claim["status"]["phase"] == "Pending" && text_at(claim, "/spec/volumeName").is_empty() && !is_asked_for;
    Some(text_at(claim, "/spec/storageClassName")).filter(|class| is_unused && !class.is_empty())
}

/// The message is the same before and after the controller has looked, which saves the parent a status write.
fn rolled_out(object: &Value, done: i64, wanted: i64, no_surplus: bool) -> Readiness {
    let done = if is_seen(object) { done } else { 0 };
    if is_seen(object) && done >= wanted && no_surplus {
        Readiness::Ready
    } else {
        Readiness::Pending(format!("{} of {wanted} replicas are up to date and available", done.min(wanted)))
    }
}

pub(super) fn is_seen(object: &Value) -> bool {
    object["status"]["observedGeneration"].is_i64() && !is_stale(object, &object["status"])
}

fn is_stale(object: &Value, report: &Value) -> bool {
    let (seen, current) = (report["observedGeneration"].as_i64(), object["metadata"]["generation"].as_i64());
    seen.zip(current).is_some_and(|(seen, current)| seen < current)
}

fn holds<'a>(object: &'a Value, type_: &str) -> Option<&'a Value> {
    condition(object, type_).filter(|condition| condition["status"] == "True")
}

fn explanation(condition: &Value) -> String {
    ["/reason", "/message"]
        .map(|field| text_at(condition, field))
        .iter()
        .filter(|text| !text.is_empty())
        .fold(String::new(), |all, text| format!("{all}: {text}"))
}

fn pending(why: &str) -> Readiness {
    Readiness::Pending(why.to_owned())
}

fn failed(condition: &Value) -> Readiness {
    Readiness::Failed(format!("it has failed{}", explanation(condition)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(api_version: &str, kind: &str, status: Value) -> Value {
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"generation": 2}, "spec": {"replicas": 1}, "status": status})
    }

    fn deployment(seen: i64, total: i64, updated: i64, available: i64) -> Readiness {
        let status = json!({"observedGeneration": seen, "replicas": total, "updatedReplicas": updated, "availableReplicas": available});
        built_in(&object("apps/v1", "Deployment", status))
    }

    #[test]
    fn a_deployment_is_ready_only_on_its_new_pods() {
        let waiting = pending("0 of 1 replicas are up to date and available");
        assert_eq!(deployment(2, 1, 1, 1), Readiness::Ready);
        assert_eq!(deployment(1, 1, 1, 1), waiting);
        assert_eq!(deployment(2, 2, 1, 1), waiting);
    }

    #[test]
    fn each_update_strategy_counts_what_its_controller_will_do() {
        let partition = json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 1}});
        let (rolling, on_delete) = (json!({"type": "RollingUpdate"}), json!({"type": "OnDelete"}));
        let set = |updated, available| json!({"replicas": 1, "readyReplicas": 1, "updatedReplicas": updated, "availableReplicas": available});
        let daemons = |updated, available| json!({"desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": updated, "numberAvailable": available});
        for (kind, strategy, mut status, is_ready) in [
            ("StatefulSet", &rolling, set(1, 1), true),
            ("StatefulSet", &rolling, set(1, 0), false),
            ("StatefulSet", &rolling, set(0, 1), false),
            ("StatefulSet", &partition, set(0, 1), true),
            ("StatefulSet", &on_delete, set(0, 1), true),
            ("DaemonSet", &rolling, daemons(0, 1), false),
            ("DaemonSet", &on_delete, daemons(0, 1), true),
            ("DaemonSet", &on_delete, daemons(0, 0), false),
            ("ReplicationController", &rolling, set(1, 0), false),
            ("ReplicationController", &rolling, set(1, 1), true),
        ] {
            status["observedGeneration"] = json!(2);
            let mut workload = object(if kind == "ReplicationController" { "v1" } else { "apps/v1" }, kind, status);
            workload["spec"]["updateStrategy"] = strategy.clone();
            assert_eq!(built_in(&workload) == Readiness::Ready, is_ready, "{workload}");
        }
    }

    #[test]
    fn an_edited_pod_is_ready_only_once_it_runs_the_new_image() {
        for (wanted, running, id, is_ready) in [
            ("app:2", "docker.io/library/app:1", "", false),
            ("app:2", "docker.io/library/app:2", "", true),
            ("app:2", "r.example/other-app:2", "", false),
            ("app", "docker.io/library/app:latest", "", true),
            ("app@sha256:b", "app:1", "app@sha256:a", false),
            ("app:2@sha256:b", "sha256:c", "app@sha256:b", true),
        ] {
            let statuses = json!([{"name": "c", "image": running, "imageID": id}]);
            let status = json!({"conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": statuses});
            let mut pod = object("v1", "Pod", status);
            pod["spec"]["containers"] = json!([{"name": "c", "image": wanted}]);
            assert_eq!(
                crate::object::live::Live::new(pod).readiness == Readiness::Ready,
                is_ready,
                "{wanted} {running}"
            );
        }
    }

    #[test]
    fn a_failed_job_says_why() {
        let status = json!({"conditions": [{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}]});
        let expected = Readiness::Failed("it has failed: BackoffLimitExceeded".into());
        assert_eq!(built_in(&object("batch/v1", "Job", status)), expected);
    }

    #[test]
    fn other_kinds_follow_their_conditions_if_they_have_any() {
        let widget = |status| built_in(&object("example.com/v1", "Widget", status));
        let ready =
            |generation| json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": generation}]});
        assert_eq!(widget(json!(null)), Readiness::Ready);
        assert_eq!(widget(ready(2)), Readiness::Ready);
        assert_eq!(widget(ready(1)), pending("its controller has not reported Ready yet"));
        assert!(matches!(widget(json!({"conditions": [{"type": "Stalled", "status": "True"}]})), Readiness::Failed(_)));
    }
}
