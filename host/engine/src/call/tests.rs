use std::sync::atomic::{AtomicU32, Ordering};

use rehook_core::{Problem, reason, result::desired::Desired};
use serde_json::json;

use crate::{
    call::Evaluation,
    hooks::{Call, Ending, Failure},
    testing::{Plugin, observing, partly_blind, returning, wanting},
};

fn reason_of(evaluation: &Evaluation) -> Option<&str> {
    evaluation.problem().map(|problem| &*problem.reason)
}

#[test]
fn the_hook_follows_from_the_parents_state_and_from_what_the_module_declared() {
    let deleting = json!({ "deletionTimestamp": "2025-01-01T00:00:00Z" });
    let orphaning = json!({ "deletionTimestamp": "2025-01-01T00:00:00Z", "finalizers": ["orphan"] });
    for (metadata, finalize, expected) in [
        (json!({}), true, Some("Reconcile")),
        (deleting.clone(), true, Some("Finalize")),
        (deleting, false, None),
        (orphaning, true, None),
    ] {
        let mut plugin = Plugin::new();
        plugin.kind.finalize = finalize;
        let evaluation = plugin.evaluate(&observing(metadata, &[]), |hook, _, _| Call {
            ending: Ending::Fault(Problem::new(format!("{hook:?}"), "was called")),
            ..returning(Desired::default())
        });
        assert_eq!(reason_of(&evaluation), expected);
    }
}

#[test]
fn a_child_outside_the_grants_fails_the_whole_result_and_the_status_is_still_reported() {
    let evaluation = Plugin::new().evaluate(&observing(json!({}), &[]), |_, _, _| {
        returning(Desired { status: Some(r#"{"port":80}"#.into()), ..wanting("Service", &["web"]) })
    });
    assert_eq!(reason_of(&evaluation), Some(reason::NOT_GRANTED));
    assert_eq!(json!(evaluation.report.fields), json!({ "port": 80 }));
}

#[test]
fn a_failure_plans_nothing() {
    let evaluation = Plugin::new().evaluate(&observing(json!({}), &["old"]), |_, _, _| Call {
        ending: Ending::Failure(Failure::Permanent(Problem::new("BadSpec", "no"))),
        ..returning(wanting("ConfigMap", &["new"]))
    });
    assert!(matches!(evaluation.outcome, Err(Failure::Permanent(_))));
}

#[test]
fn a_hook_that_read_an_incomplete_list_of_children_has_no_result() {
    for (read_children, expected) in [(false, None), (true, Some(reason::UNAVAILABLE))] {
        let hook = move |_, _: &_, _: &_| Call { read_children, ..returning(wanting("ConfigMap", &["a"])) };
        assert_eq!(reason_of(&Plugin::new().evaluate(&partly_blind(observing(json!({}), &[])), hook)), expected);
    }
}

#[test]
fn a_call_that_lacked_an_answer_is_made_again() {
    let calls = AtomicU32::new(0);
    let evaluation = Plugin::new().evaluate(&observing(json!({}), &[]), move |_, _, _| {
        match calls.fetch_add(1, Ordering::Relaxed) {
            0 => Call { ending: Ending::Pending, ..returning(Desired::default()) },
            _ => returning(wanting("ConfigMap", &["a"])),
        }
    });
    assert_eq!(evaluation.outcome.unwrap().children().len(), 1);
}

#[test]
fn the_hook_sees_a_default_that_the_cached_parent_lacks() {
    let (mut plugin, mut seen) = (Plugin::new(), observing(json!({}), &[]));
    let schema = json!({ "properties": { "spec": { "properties": { "size": { "default": 1 } } } } });
    let versions = json!([{ "name": "v1", "schema": { "openAPIV3Schema": schema } }]);
    let spec = json!({ "group": "a.example", "names": { "kind": "App" }, "versions": versions });
    plugin
        .manifests
        .push(json!({ "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec }));
    let mut parent = seen.parent.value();
    parent["spec"] = json!({});
    seen.parent = rehook_core::object::live::Live::new(parent).into();
    let echo = plugin.evaluate(&seen, |_, input, _| {
        returning(Desired { status: Some(input.parent.to_string()), ..Desired::default() })
    });
    assert_eq!(json!(echo.report.fields)["spec"], json!({ "size": 1 }));
}
