//! Killing the host in mid-rollout changes no outcome.

use rehook_tests::*;

use super::{approval::held_in_a_step, fleet::*};

/// Kills the host, and checks that the next one takes the rollout up where it was, without a write.
#[track_caller]
fn kill_and_resume(t: &Fleet) {
    t.parents.iter().for_each(|parent| t.pass(parent));
    let rollout = t.plugin().at("/status/rollout");
    let writes = t.plugin_writes_during(|| {
        t.host.kill();
        t.host.start();
        t.parents.iter().for_each(|parent| t.host.wait_passes(parent, 1));
        t.let_host_decide();
    });
    assert_eq!(writes, NO_WRITES);
    assert_eq!(t.plugin().at("/status/rollout"), rollout);
}

#[test]
fn a_kill_in_each_step_moves_no_parent_back_or_ahead() {
    let t = Fleet::start(4, |name| gated(name, "new"));
    t.swap_to("new");

    for (step, count) in [(1, 1), (2, 2), (3, 4)] {
        t.wait_step(2, step);
        let moved = t.wait_holding("new", count);
        kill_and_resume(&t);
        moved.into_iter().for_each(|parent| t.open(parent));
    }

    t.wait_phase(2, "Promoted");
    t.wait_all("new");
}

#[test]
fn a_parent_that_the_candidate_made_unready_still_counts_against_it_after_a_kill() {
    let t = Fleet::start(2, |name| gated(name, "new"));
    t.swap_to("new");
    let moved = t.wait_holding("new", 1)[0];

    kill_and_resume(&t);
    t.set_policy(json!({ "stepTimeoutSeconds": 1 }));

    assert_mentions(message(&t.wait_phase(2, "RolledBack")), &["step 1 of 2", &moved.to_string(), "the gate is shut"]);
    t.host.kill();
    t.host.start();
    t.wait_all("old");
}

#[test]
fn a_held_rollout_stays_held_after_a_kill_and_takes_an_approval_given_while_no_host_ran() {
    let t = Fleet::start(1, renamed);
    t.swap_to("new");
    let held = t.wait_phase(2, "Held");

    kill_and_resume(&t);
    t.host.kill();
    t.ask("approve", &held);
    t.host.start();

    t.wait_phase(2, "Promoted");
    assert!(!t.config_map("p0").exists());
}

#[test]
fn a_rollout_that_is_held_in_a_step_keeps_its_canary_and_deletes_nothing_after_a_kill() {
    let (t, moved, at_risk) = held_in_a_step();

    kill_and_resume(&t);

    assert_eq!([moved, at_risk].map(|parent| t.config_map(&parent.name).at("/data/value")), ["new", "old"]);
    t.ask("approve", &t.wait_phase(2, "Held"));
    t.wait_phase(2, "Promoted");
}

#[test]
fn a_kill_whenever_the_status_changes_still_ends_in_one_promotion() {
    let t = Fleet::start(4, |name| holding(name, "new"));
    let versions: Vec<Value> = t.parents.iter().map(|parent| t.config_map(&parent.name).version()).collect();
    let mut rollout = t.plugin().at("/status/rollout");

    t.swap_to("new");
    while rollout["number"] == 1 || rollout["phase"] != "Promoted" {
        rollout = t.wait_rollout(2, "further on", |now| *now != rollout);
        t.host.kill();
        t.host.start();
    }

    t.wait_all("new");
    for (parent, version) in t.parents.iter().zip(versions) {
        assert_eq!(t.config_map(&parent.name).history_since(&version).len(), 1, "{parent} moved more than once");
    }
}
