//! What becomes of a Pod, and the status that says so.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::PODS_ANNOTATION;

pub const MANUAL: &str = "manual";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ready,
    NeverReady,
    CrashLoop,
    MissingImage,
    Succeeded,
    Failed,
}

impl Outcome {
    /// The outcome to write, unless the Pod shows it already or is to be left alone.
    pub fn due(pod: &Pod) -> Option<Self> {
        let status = serde_json::to_value(&pod.status).ok()?;
        if pod.metadata.deletion_timestamp.is_some() || status["phase"] == "Succeeded" || status["phase"] == "Failed" {
            return None;
        }
        Self::of(pod).filter(|outcome| summary(&outcome.status(pod)) != summary(&status))
    }

    fn of(pod: &Pod) -> Option<Self> {
        let says = |word| match pod.annotations().get(PODS_ANNOTATION) {
            Some(value) => value == word,
            None => containers(pod).any(|container| container.image.as_ref().is_some_and(|image| image.contains(word))),
        };
        let runs_once = matches!(pod.spec.as_ref()?.restart_policy.as_deref(), Some("Never" | "OnFailure"));
        let words = [MANUAL, "missing-image", "crash-loop", "never-ready", "fails"];
        match words.into_iter().find(|word| says(*word)) {
            Some(MANUAL) => None,
            Some("missing-image") => Some(Self::MissingImage),
            Some("crash-loop") => Some(Self::CrashLoop),
            Some("never-ready") => Some(Self::NeverReady),
            // A ReplicaSet would replace failed Pods without end. A kubelet restarts the container instead.
            Some(_) if !runs_once && !pod.owner_references().is_empty() => Some(Self::CrashLoop),
            Some(_) => Some(Self::Failed),
            None if runs_once => Some(Self::Succeeded),
            None => Some(Self::Ready),
        }
    }

    pub fn status(self, pod: &Pod) -> Value {
        let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let waiting = |reason, message| json!({"waiting": {"reason": reason, "message": message}});
        let ended = |reason, code| json!({"terminated": {"reason": reason, "exitCode": code, "startedAt": now, "finishedAt": now}});
        let (phase, state) = match self {
            Self::Ready | Self::NeverReady => ("Running", json!({"running": {"startedAt": now}})),
            Self::CrashLoop => ("Running", waiting("CrashLoopBackOff", "the container keeps exiting")),
            Self::MissingImage => ("Pending", waiting("ImagePullBackOff", "the image cannot be pulled")),
            Self::Succeeded => ("Succeeded", ended("Completed", 0)),
            Self::Failed => ("Failed", ended("Error", 1)),
        };
        let ready = self == Self::Ready;
        let conditions = [("PodScheduled", true), ("Initialized", true), ("ContainersReady", ready), ("Ready", ready)]
            .map(|(kind, holds)| {
                json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now})
            });
        let container_status = |container: &Container| {
            json!({
                "name": container.name,
                "image": container.image,
                "imageID": "",
                "ready": ready,
                "started": state.get("running").is_some(),
                "restartCount": if self == Self::CrashLoop { 3 } else { 0 },
                "state": state,
            })
        };
        let statuses: Vec<_> = containers(pod).map(container_status).collect();
        json!({"phase": phase, "startTime": now, "conditions": conditions, "containerStatuses": statuses})
    }
}

fn containers(pod: &Pod) -> impl Iterator<Item = &Container> {
    pod.spec.iter().flat_map(|spec| &spec.containers)
}

/// The parts of a status that tell the outcomes apart.
fn summary(status: &Value) -> [&Value; 4] {
    let container = &status["containerStatuses"][0];
    [&status["phase"], &container["image"], &container["ready"], &container["state"]["waiting"]["reason"]]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(image: &str, restart_policy: &str, metadata: Value) -> Pod {
        let spec = json!({"restartPolicy": restart_policy, "containers": [{"name": "main", "image": image}]});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    #[test]
    fn each_outcome_is_written_once() {
        let owned =
            json!({"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "a", "uid": "a"}]});
        let annotated = |value| json!({"annotations": {PODS_ANNOTATION: value}});
        for (mut pod, expected) in [
            (pod("web:1", "Always", json!({})), Outcome::Ready),
            (pod("web:1", "OnFailure", json!({})), Outcome::Succeeded),
            (pod("web:never-ready", "Never", json!({})), Outcome::NeverReady),
            (pod("crash-loop", "Always", json!({})), Outcome::CrashLoop),
            (pod("missing-image", "Always", json!({})), Outcome::MissingImage),
            (pod("fails", "Never", owned.clone()), Outcome::Failed),
            (pod("fails", "Always", owned), Outcome::CrashLoop),
            (pod("web:1", "Always", annotated("fails")), Outcome::Failed),
            (pod("manual", "Always", annotated("ready")), Outcome::Ready),
        ] {
            assert_eq!(Outcome::due(&pod), Some(expected));
            pod.status = serde_json::from_value(expected.status(&pod)).unwrap();
            assert_eq!(Outcome::due(&pod), None, "{expected:?}");
        }
    }

    #[test]
    fn manual_and_departing_pods_are_left_alone() {
        assert_eq!(Outcome::due(&pod("manual", "Always", json!({}))), None);
        assert_eq!(Outcome::due(&pod("web", "Always", json!({"annotations": {PODS_ANNOTATION: "manual"}}))), None);
        assert_eq!(Outcome::due(&pod("web", "Always", json!({"deletionTimestamp": "2026-01-01T00:00:00Z"}))), None);
    }
}
