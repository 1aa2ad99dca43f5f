//! What goes into a call, and what comes out.

use std::sync::Barrier;

use rehook_core::{Problem, reason, result::desired::Intent};
use rehook_engine::hooks::{Ending, Failure, Hook};

use crate::{
    guest::Guest,
    harness::{NOW, PARENT, assert_says, fault, input, limits, load, pending, reconcile, unanswering},
};

/// Reads, and then fails for good with the problem that it got.
const FORWARD_A_PROBLEM: &str = "
    (call $set-status (local.get $wanted) (i32.const 100) (i32.const 4))
    (call $find-kind (i32.const 100) (i32.const 4) (i32.const 0) (i32.const 0) (i32.const 4))
    (i32.store (i32.const 0) (i32.const 1))";

#[test]
fn a_hook_sees_its_parent_and_returns_children() {
    let hooks = load(Guest::reconciling(
        "(call $parent (local.get $seen) (i32.const 200))
         (call $in-stage
            (call $apply (local.get $wanted) (i32.load (i32.const 200)) (i32.load (i32.const 204))) (i32.const 3))
         (call $run-again-after (local.get $wanted) (i32.const 5))
         (call $run-again-after (local.get $wanted) (i32.const 9))",
    ));
    let call = reconcile(&hooks, limits());
    assert_eq!((call.ending, call.read_children), (Ending::Success, false));
    assert!(matches!(&call.desired.children[0].intent, Intent::Apply(manifest) if manifest == PARENT));
    assert_eq!((call.desired.children[0].options.stage, call.desired.run_again_seconds), (3, Some(5)));
}

#[test]
fn finalize_is_optional() {
    let finalize = |guest| {
        let hooks = load(guest);
        let call = hooks.call(Hook::Finalize, input("uid"), unanswering(pending), &limits());
        (hooks.exports(Hook::Finalize), call)
    };
    let (exported, call) = finalize(Guest::default());
    assert!(!exported);
    assert_says(&fault(call), reason::INVALID_MODULE, &["finalize"]);

    let body = "(call $children (local.get $seen) (i32.const 200))";
    let (exported, call) = finalize(Guest { finalize: Some(body), ..Guest::default() });
    assert_eq!((exported, call.ending, call.read_children), (true, Ending::Success, true));
}

#[test]
fn no_state_outlives_a_call() {
    let hooks = load(Guest::reconciling(
        "(if (i32.load (i32.const 200)) (then unreachable)) (i32.store (i32.const 200) (i32.const 1))",
    ));
    for _ in 0..2 {
        assert_eq!(reconcile(&hooks, limits()).ending, Ending::Success);
    }
}

#[test]
fn a_problem_goes_to_the_guest_but_a_pending_read_ends_the_call() {
    let hooks = load(Guest::reconciling(FORWARD_A_PROBLEM));
    let problem = || Problem::new(reason::NOT_GRANTED, "no");
    let call = hooks.call(Hook::Reconcile, input("uid"), unanswering(move || problem().into()), &limits());
    assert_eq!(call.ending, Ending::Failure(Failure::Permanent(problem())));
    assert_eq!(call.desired.status.as_deref(), Some("oops"));

    let call = reconcile(&hooks, limits());
    assert_eq!((call.ending, call.desired.status), (Ending::Pending, None));
}

#[test]
fn more_calls_run_at_once_than_the_pool_holds() {
    let hooks = load(Guest::reconciling(FORWARD_A_PROBLEM));
    let all_inside = Barrier::new(3);
    let reader = unanswering(move || {
        all_inside.wait();
        pending()
    });
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let call = hooks.call(Hook::Reconcile, input("uid"), reader.clone(), &limits());
                assert_eq!(call.ending, Ending::Pending);
            });
        }
    });
}

#[test]
fn a_trap_quotes_the_last_error_and_the_frames() {
    let hooks = load(Guest {
        items: "(func $rust_panic unreachable) (func $inner (call $rust_panic))",
        reconcile: "(call $log (i32.const 3) (i32.const 100) (i32.const 4)) (call $inner)",
        ..Guest::default()
    });
    let parts = ["`unreachable`", ": oops; in inner < reconcile;"];
    assert_says(&fault(reconcile(&hooks, limits())), reason::HOOK_TRAPPED, &parts);
}

#[test]
fn endless_recursion_traps() {
    let hooks = load(Guest { items: "(func $again (call $again))", reconcile: "(call $again)", ..Guest::default() });
    assert_says(&fault(reconcile(&hooks, limits())), reason::HOOK_TRAPPED, &["call stack exhausted", "in again;"]);
}

#[test]
fn describe_succeeds_or_says_why_not() {
    let describe = |describe| load(Guest { describe, ..Guest::default() }).describe("{}", &limits());
    let named = "(call $identify (local.get $plugin) (i32.const 100) (i32.const 4) (i32.const 0) (i32.const 0))";
    assert_eq!(describe(named).unwrap().name, "oops");

    let not_json = "(call $add-manifest (local.get $plugin) (i32.const 100) (i32.const 4))";
    assert_says(&describe(not_json).unwrap_err(), reason::INVALID_DESCRIPTION, &["static manifest 1", "not JSON"]);

    // Returns the message of the read's problem as its own error.
    let reads = "(call $find-kind (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
                 (i64.store (i32.const 4) (i64.load (i32.const 12)))";
    assert_says(&describe(reads).unwrap_err(), reason::INVALID_CONFIG, &["`describe` cannot read"]);
}

#[test]
fn time_is_virtual_and_randomness_follows_the_parent() {
    let hooks = load(Guest {
        world: "import wasi:clocks/monotonic-clock@0.2.0; import wasi:clocks/wall-clock@0.2.0;
                import wasi:random/random@0.2.0;",
        items: r#"
            (import "wasi:clocks/monotonic-clock@0.2.0" "now" (func $monotonic (result i64)))
            (import "wasi:clocks/monotonic-clock@0.2.0" "subscribe-duration" (func $timer (param i64) (result i32)))
            (import "wasi:clocks/wall-clock@0.2.0" "now" (func $wall (param i32)))
            (import "wasi:io/poll@0.2.0" "[method]pollable.block" (func $block (param i32)))
            (import "wasi:random/random@0.2.0" "get-random-u64" (func $random (result i64)))
            (func $report (param $wanted i32) (param $value i64)
                (call $in-stage (call $apply (local.get $wanted) (i32.const 0) (i32.const 0))
                    (i32.wrap_i64 (local.get $value))))"#,
        reconcile: "
            (call $block (call $timer (i64.const 86_400_000_000_000)))
            (call $report (local.get $wanted) (i64.div_u (call $monotonic) (i64.const 1_000_000_000)))
            (call $wall (i32.const 200))
            (call $report (local.get $wanted) (i64.load (i32.const 200)))
            (call $report (local.get $wanted) (call $random))
            (call $report (local.get $wanted) (call $random))",
        ..Guest::default()
    });
    let report = |uid| {
        let call = hooks.call(Hook::Reconcile, input(uid), unanswering(pending), &limits());
        call.desired.children.iter().map(|child| i64::from(child.options.stage)).collect::<Vec<_>>()
    };
    let first = report("one");
    assert_eq!(first[..2], [86_400, NOW]);
    assert_ne!(first[2], first[3]);
    assert_eq!(first, report("one"));
    assert_ne!(first[2], report("two")[2]);
}
