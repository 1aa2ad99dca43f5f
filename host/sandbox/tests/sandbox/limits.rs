//! Each limit ends the call, and is named.

use rehook_core::{policy::limits::Limits, reason::LIMIT_EXCEEDED};
use rehook_engine::hooks::Ending;
use rehook_sandbox::Tier;

use crate::{
    guest::Guest,
    harness::{Harness, assert_says, fault, limits, load, reconcile},
};

#[track_caller]
fn assert_exceeds(guest: Guest, limits: Limits, named: &str) {
    assert_says(&fault(reconcile(&load(guest), limits)), LIMIT_EXCEEDED, &[named]);
}

#[test]
fn a_loop_in_the_hook() {
    let hooks = load(Guest::reconciling("(loop (br 0))"));
    // The second call has to wake the ticker again.
    for _ in 0..2 {
        let problem = fault(reconcile(&hooks, Limits { time_millis: 50, ..limits() }));
        assert_says(&problem, LIMIT_EXCEEDED, &["timeMillis is 50"]);
    }
}

#[test]
fn a_loop_is_stopped_in_either_compilers_code_and_neither_takes_the_others_from_the_cache() {
    let mut harness = Harness::new();
    for tier in [Tier::Optimizing, Tier::quickest()] {
        harness.options.tier = tier;
        let hooks = harness.load(Guest::reconciling("(loop (br 0))").build()).unwrap();
        assert_says(&fault(reconcile(&hooks, Limits { time_millis: 50, ..limits() })), LIMIT_EXCEEDED, &["is 50"]);
    }
    assert_eq!(harness.cached().len(), if Tier::quickest() == Tier::Baseline { 2 } else { 1 });
}

#[test]
fn a_loop_in_the_start_function() {
    let hooks = load(Guest { items: "(func $spin (loop (br 0))) (start $spin)", ..Guest::default() });
    let problem = hooks.describe("{}", &Limits { time_millis: 50, ..limits() }).unwrap_err();
    assert_says(&problem, LIMIT_EXCEEDED, &["describe", "timeMillis is 50"]);
}

#[test]
fn a_memory_hog_that_aborts_when_refused() {
    let guest = Guest::reconciling("(loop (br_if 0 (i32.ne (memory.grow (i32.const 1)) (i32.const -1)))) unreachable");
    assert_exceeds(guest, Limits { memory_mib: 4, ..limits() }, "memoryMiB is 4");
}

/// Two memories do not fit the pool, so this also runs outside it.
#[test]
fn memories_count_together() {
    let hooks = load(Guest { items: "(memory 48) (memory 48)", ..Guest::default() });
    assert_eq!(reconcile(&hooks, Limits { memory_mib: 7, ..limits() }).ending, Ending::Success);
    assert_says(&fault(reconcile(&hooks, Limits { memory_mib: 4, ..limits() })), LIMIT_EXCEEDED, &["memoryMiB is 4"]);
}

#[test]
fn tables_count_as_memory() {
    let reconcile = "(drop (table.grow $t (ref.null func) (i32.const 500000)))";
    let guest = Guest { items: "(table $t 0 funcref)", reconcile, ..Guest::default() };
    assert_exceeds(guest, Limits { memory_mib: 1, ..limits() }, "memoryMiB is 1");
}

#[test]
fn output_is_a_running_total() {
    let guest =
        Guest::reconciling("(loop (call $set-status (local.get $wanted) (i32.const 0) (i32.const 9000)) (br 0))");
    assert_exceeds(guest, Limits { output_mib: 1, ..limits() }, "outputMiB is 1");
}

#[test]
fn a_large_result_is_fine() {
    let guest = Guest::reconciling(
        "(drop (memory.grow (i32.const 80))) (drop (call $apply (local.get $wanted) (i32.const 0) (i32.const 0x500000)))",
    );
    assert_eq!(reconcile(&load(guest), limits()).desired.children.len(), 1);
}

#[test]
fn ten_thousand_strings_that_share_one_buffer() {
    let describe = "
        (drop (memory.grow (i32.const 32)))
        (loop
            (i32.store offset=0x100004 (local.get $i) (i32.const 0x100000))
            (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 8))) (i32.const 80000))))
        (drop (call $request-rule (local.get $plugin) (i32.const 0x100000) (i32.const 10000)
            (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0)))";
    let problem = load(Guest { describe, ..Guest::default() }).describe("{}", &limits()).unwrap_err();
    assert_says(&problem, LIMIT_EXCEEDED, &["outputMiB is 32"]);
}

#[test]
fn children_are_counted_exactly() {
    let hooks = load(Guest::reconciling(
        "(drop (call $apply (local.get $wanted) (i32.const 0) (i32.const 0)))
         (drop (call $apply (local.get $wanted) (i32.const 0) (i32.const 0)))",
    ));
    assert_eq!(reconcile(&hooks, Limits { children: 2, ..limits() }).ending, Ending::Success);
    assert_says(&fault(reconcile(&hooks, Limits { children: 1, ..limits() })), LIMIT_EXCEEDED, &["children is 1"]);
}

#[test]
fn handles_that_are_never_dropped() {
    let guest = Guest::reconciling("(loop (drop (call $artifact (i32.const 0) (i32.const 0))) (br 0))");
    assert_exceeds(guest, limits(), "too many handles");
}

#[test]
fn an_instance_that_was_stopped_is_not_used_again() {
    let hooks = load(Guest::reconciling(
        "(if (i32.load (i32.const 200)) (then (return (i32.const 300))))
         (i32.store (i32.const 200) (i32.const 1)) (loop (br 0))",
    ));
    for _ in 0..2 {
        assert_says(&fault(reconcile(&hooks, Limits { time_millis: 50, ..limits() })), LIMIT_EXCEEDED, &["timeMillis"]);
    }
}

#[test]
fn short_json_that_would_be_huge_once_parsed() {
    // 240 KB of `{},{},{},`.
    let guest = Guest::reconciling(
        "(drop (memory.grow (i32.const 4)))
         (loop
            (i32.store offset=0x10000 (local.get $i) (i32.const 0x2c7d7b))
            (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 3))) (i32.const 240000))))
         (drop (call $apply (local.get $wanted) (i32.const 0x10000) (i32.const 240000)))",
    );
    assert_exceeds(guest, Limits { output_mib: 1, ..limits() }, "too many values (spec.limits.outputMiB is 1)");
}

#[test]
fn too_many_memories() {
    assert_exceeds(Guest { items: "(memory 0)".repeat(16).leak(), ..Guest::default() }, limits(), "over 16 memories");
}

#[test]
fn a_module_over_the_size_limit_is_never_compiled() {
    let mut harness = Harness::new();
    harness.options.compile_command = vec![harness.root.path().join("absent").into()];
    let problem = harness.load(vec![0; rehook_core::policy::limits::MAX_MODULE_BYTES + 1]).err().unwrap();
    assert_says(&problem, LIMIT_EXCEEDED, &["128 MiB"]);
}
