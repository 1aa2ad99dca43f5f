use rehook_sdk::{
    Machine, Step, Verdict,
    prelude::*,
    testing::{Outcome, Scenario},
};

use crate::{config_map, widget};

const FIRST: Step = Step { name: "first", condition: "Prepared", kinds: &["ConfigMap"] };
const SECOND: Step = Step { name: "second", condition: "Served", kinds: &["Service"] };

fn run(scenario: Scenario, first: Result<Verdict<u8>>) -> Outcome {
    let service = json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": "s", "namespace": "shop" } });
    let live = [config_map("shop", "new", json!({})), config_map("shop", "old", json!({})), service];
    live.iter().fold(scenario, |scenario, child| scenario.child(child, Readiness::Ready)).run(|seen, wanted| {
        let mut machine = Machine::new(seen, wanted)?;
        let number = machine.step(&FIRST, Some(()), |(), wanted| {
            wanted.apply(&live[0]);
            first
        })?;
        machine.step(&SECOND, number, |number, _| Ok(Verdict::go_on((), "Got", number.to_string())))?;
        machine.finish();
        Ok(())
    })
}

fn kept(outcome: &Outcome) -> Vec<&str> {
    outcome.kept.iter().map(|(child, _)| child.name.as_str()).collect()
}

#[test]
fn steps_hand_on_their_output_and_set_their_conditions() {
    let outcome = run(widget(json!({})), Ok(Verdict::go_on(7, "Done", "").quietly()));
    assert_eq!(outcome.steps, ["first goes on: Done", "second goes on: Got"]);
    assert_eq!(outcome.events, [Event::normal("Got", "7")]);
    assert!(outcome.conditions.iter().map(|condition| condition.status).eq([Truth::True; 3]));
    assert!(outcome.kept.is_empty());
}

#[test]
fn a_wait_keeps_later_children_and_a_failure_keeps_its_own_too() {
    let waiting = run(widget(json!({})), Ok(Verdict::wait("Busy", "soon")));
    assert_eq!(waiting.steps, ["first waits: Busy", "second is skipped"]);
    assert_eq!((kept(&waiting), &waiting.wait), (vec!["s"], &None));
    assert_eq!(waiting.condition("Served").unwrap().reason, "Pending");
    assert_eq!(waiting.condition("Ready"), Some(&Condition::new("Ready", false, "Busy").because("soon")));

    let failed = run(widget(json!({})), Ok(Verdict::fail("Broken", "mend it")));
    assert_eq!(kept(&failed), ["old", "s"]);
    assert_eq!(failed.events, [Event::warning("Broken", "mend it")]);

    let ended = run(widget(json!({})), Err(Failure::retryable("Down", "")));
    assert_eq!((ended.steps, ended.failure.is_some()), (vec!["first ends the call: Down".to_owned()], true));
}

#[test]
fn what_was_reported_stays_and_is_not_announced_again() {
    let conditions = json!([
        { "type": "Prepared", "status": "Unknown", "reason": "Busy", "message": "soon" },
        { "type": "Served", "status": "True", "reason": "Got", "message": "7" },
    ]);
    let scenario =
        Scenario::new(json!({ "metadata": { "namespace": "shop" }, "status": { "conditions": conditions } }));
    let outcome = run(scenario, Ok(Verdict::wait("Busy", "soon")));
    assert_eq!(outcome.events, []);
    assert_eq!(outcome.condition("Served"), Some(&Condition::new("Served", true, "Got").because("7")));
}
