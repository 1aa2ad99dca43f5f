use std::{collections::BTreeMap, time::Duration};

use rehook_sdk::{Generated, ReadyWhen, prelude::*};

use crate::{config_map, widget};

#[test]
fn children_keep_their_options() {
    let old = ObjectRef::new("v1", "ConfigMap", "old");
    let outcome = widget(json!({})).run(|_, wanted| {
        wanted.apply(config_map("shop", "new", json!({}))).in_stage(2).share().generate_password("key", 24);
        wanted.keep(old.clone()).ready_when_condition("Available");
        wanted.contribute(config_map("shop", "theirs", json!({})));
        Ok(())
    });
    assert_eq!(outcome.names(), ["ConfigMap/new"]);
    let options = &outcome.child("ConfigMap", "new").options;
    assert_eq!((options.stage, options.shared), (2, true));
    assert_eq!(options.generated, [Generated::Password { key: "key".into(), length: 24 }]);
    assert_eq!((&outcome.kept[0].0, &outcome.kept[0].1.ready_when), (&old, &ReadyWhen::Condition("Available".into())));
    assert_eq!(outcome.contributions[0].reference.name, "theirs");
}

#[test]
fn reports_outlive_a_failure() {
    let denied = Problem::new("NotGranted", "grant it");
    let outcome = widget(json!({})).failing_look_up("Broker", denied.clone()).run(|seen, wanted| {
        wanted.apply(config_map("shop", "new", json!({})));
        wanted.set_status(json!({ "step": 1 }));
        wanted.set_condition(Condition::new("Sink", Truth::Unknown, "Looking"));
        wanted.set_condition(Condition::new("Sink", false, "SinkNotFound").because("no sink"));
        wanted.emit(Event::warning("BadSink", "no sink"));
        seen.get_object::<Value>(&ObjectRef::new("example.com/v1", "Broker", "b"))?;
        Ok(())
    });
    assert_eq!(outcome.failure, Some(Failure::Retryable(denied)));
    assert_eq!(outcome.children, []);
    assert_eq!(outcome.status, json!({ "step": 1 }));
    assert_eq!(outcome.conditions, [Condition::new("Sink", false, "SinkNotFound").because("no sink")]);
    assert_eq!(outcome.events, [Event::warning("BadSink", "no sink")]);
}

#[test]
fn a_parent_that_does_not_fit_names_the_field() {
    #[derive(Serialize, Deserialize)]
    struct Spec {
        ports: Vec<u16>,
    }
    let failure = |spec| widget(spec).run(|seen, _| seen.parent::<Object<Spec>>().map(drop)).failure;
    let invalid = |cause| Some(Failure::permanent("InvalidParent", format!("correct Widget w: {cause}")));
    assert_eq!(failure(json!({ "ports": [80] })), None);
    assert_eq!(
        failure(json!({ "ports": [80, -1] })),
        invalid("spec.ports[1]: invalid value: integer `-1`, expected u16")
    );
    assert_eq!(failure(Value::Null), invalid("spec: missing field `ports`"));
}

#[test]
fn a_child_with_no_json_form_fails_the_call() {
    let outcome = widget(json!({})).run(|_, wanted| {
        wanted.apply(BTreeMap::from([((1, 2), 3)]));
        Ok(())
    });
    assert_eq!(outcome.failure.unwrap().problem().reason, "InvalidResult");
}

#[test]
fn the_first_wait_and_the_shortest_delay_win() {
    let outcome = widget(json!({})).run(|_, wanted| {
        wanted.wait("First", "a");
        wanted.wait("Second", "b");
        for delay in [Duration::MAX, Duration::from_millis(100), Duration::from_secs(5)] {
            wanted.run_again_after(delay);
        }
        Ok(())
    });
    assert_eq!(outcome.wait, Some(Problem::new("First", "a")));
    assert_eq!(outcome.run_again_after, Some(Duration::from_secs(1)));
}

#[test]
fn the_short_hash_is_pinned_and_ignores_field_order() {
    #[derive(Serialize)]
    struct Reversed {
        b: u8,
        a: u8,
    }
    // The SHA-256 of {"a":1,"b":2}.
    assert_eq!(short_hash(&Reversed { b: 2, a: 1 }), "43258cff783fe703");
}
