use super::*;
use crate::diagnosis::{of_pods, of_revision};

fn pod(phase: &str, state: Value) -> Value {
    json!({ "status": { "phase": phase, "containerStatuses": [{ "state": state }] } })
}

fn waiting(reason: &str, message: &str) -> Value {
    json!({ "waiting": { "reason": reason, "message": message } })
}

fn reason_of(pods: impl Into<Vec<Value>>) -> Option<String> {
    of_pods(pods.into()).map(|cause| cause.reason)
}

#[test]
fn a_containers_state_refines_the_reason() {
    for (state, reason) in [
        (waiting("CrashLoopBackOff", ""), Some("AppRuntimeFailure")),
        (json!({ "terminated": { "exitCode": 2 } }), Some("AppRuntimeFailure")),
        (waiting("InvalidImageName", ""), Some("BadContainerImage")),
        (waiting("CreateContainerError", "oh: secret \"aws\" not found"), Some("MissingSecret")),
        (waiting("CreateContainerConfigError", "no such key"), Some("CreateContainerConfigError")),
        (waiting("CreateContainerError", "é \"x\" not found"), Some("CreateContainerError")),
        (waiting("ContainerCreating", "secret \"aws\" not found"), Some("ContainerCreating")),
        (waiting("not a word", ""), None),
        (json!({ "running": {} }), None),
    ] {
        assert_eq!(reason_of([pod("Running", state.clone())]).as_deref(), reason, "{state}");
    }
}

#[test]
fn the_newest_pod_that_is_not_done_speaks() {
    let made = |year: u32, phase, reason| {
        let mut pod = pod(phase, waiting(reason, ""));
        pod["metadata"]["creationTimestamp"] = json!(format!("{year}-01-01T00:00:00Z"));
        pod
    };
    let mut leaving = made(2004, "Pending", "Leaving");
    leaving["metadata"]["deletionTimestamp"] = json!("2005-01-01T00:00:00Z");
    let pods = [made(2002, "Pending", "New"), made(2001, "Pending", "Old"), made(2003, "Succeeded", "Done"), leaving];
    assert_eq!(reason_of(pods).as_deref(), Some("New"));
}

#[test]
fn a_failed_revision_falls_into_the_same_classes() {
    for (cause, reason) in [
        ("Container failed with: panic", "AppRuntimeFailure"),
        ("Unable to fetch image \"x\": tag \"y\" not found", "BadContainerImage"),
        ("secret \"aws\" not found", "MissingSecret"),
        ("no room", "RevisionFailed"),
    ] {
        let message = format!("Revision \"r\" failed with message: {cause}.");
        let failed =
            json!({ "type": "ConfigurationsReady", "status": "False", "reason": "RevisionFailed", "message": message });
        assert_eq!(of_revision(&json!({ "conditions": [failed] })), Some(Problem::new(reason, message)));
    }
}

#[test]
fn pods_are_read_only_while_the_deployment_is_unavailable() {
    let failure_when = |available| {
        let deployment = json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "awssqssource-s", "namespace": "n" },
            "status": { "conditions": [{ "type": "Available", "status": available }] },
        });
        let scenario = Scenario::new(source("AWSSQSSource", "s", json!({ "arn": QUEUE })));
        run(scenario.child(deployment, Readiness::Ready).failing_look_up("Pod", Problem::new("Read", ""))).failure
    };
    assert_eq!(failure_when("True"), None);
    assert_eq!(failure_when("False"), Some(Failure::retryable("Read", "")));
}
