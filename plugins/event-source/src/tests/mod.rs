mod availability;
mod kinds;
mod sinks;

use rehook_sdk::{
    prelude::*,
    testing::{Outcome, Scenario},
};

use crate::plugin::EventSources;

const QUEUE: &str = "arn:aws:sqs:eu-west-1:111122223333:orders";

fn source(kind: &str, name: &str, mut spec: Value) -> Value {
    if spec["sink"].is_null() {
        spec["sink"] = json!({ "uri": "http://sink.example" });
    }
    json!({
        "apiVersion": "sources.triggermesh.io/v1alpha1", "kind": kind,
        "metadata": { "name": name, "namespace": "n" }, "spec": spec,
    })
}

fn run(scenario: Scenario) -> Outcome {
    scenario.reconcile::<EventSources>()
}

#[track_caller]
fn permanent(outcome: Outcome) -> Problem {
    match outcome.failure {
        Some(Failure::Permanent(problem)) => problem,
        other => panic!("expected a permanent failure, not {other:?}"),
    }
}
