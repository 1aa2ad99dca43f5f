//! A hook that misbehaves for one parent harms neither that parent's children nor any other parent.

use rehook_tests::*;

#[track_caller]
fn is_contained(misbehaviour: &str, limits: Value, reason: &str, words: &[&str]) {
    let t = Test::start();
    let (faulty, pid) = (t.serving("faulty"), t.host.pid());
    let child = t.config_map("faulty").get();
    t.plugin().patch(json!({ "spec": { "limits": limits } }));
    t.plugin().wait_ready();

    let changed = json!([{ "apply": config_map("faulty", "2") }]);
    faulty.set("/spec", json!({ "children": changed, "misbehave": misbehaviour }));
    assert_mentions(&faulty.wait_problem(reason), words);

    t.script("healthy", json!({ "children": [{ "apply": config_map("healthy", "1") }] })).wait_ready();
    assert!(t.config_map("healthy").exists());
    assert_eq!(t.config_map("faulty").get(), child);

    faulty.set("/spec", json!({ "children": changed }));
    faulty.wait_ready();
    assert_eq!(t.config_map("faulty").at("/data/value"), "2");
    assert_eq!(t.host.pid(), pid);
}

#[test]
fn a_trap_is_reported_with_the_panics_message() {
    is_contained("panic", json!({}), "HookTrapped", &["the script asked for a panic"]);
}

#[test]
fn an_endless_loop_hits_the_time_limit() {
    is_contained("endlessLoop", json!({ "timeMillis": 1500 }), "LimitExceeded", &["timeMillis", "1500"]);
}

#[test]
fn a_memory_hog_hits_the_memory_limit() {
    is_contained("memoryHog", json!({ "memoryMiB": 32 }), "LimitExceeded", &["memoryMiB", "32"]);
}

#[test]
fn a_huge_result_hits_the_output_limit() {
    is_contained("hugeOutput", json!({ "outputMiB": 2 }), "LimitExceeded", &["outputMiB is 2"]);
}

#[test]
fn a_flood_of_log_lines_is_cut_short_and_the_result_still_counts() {
    let t = Test::start();
    t.install_scripted(json!({}));
    t.plugin().patch(json!({ "spec": { "limits": { "logKiB": 4 } } }));
    t.plugin().wait_ready();

    let parent = t.script("p", json!({ "children": [{ "apply": config_map("a", "1") }], "misbehave": "logFlood" }));

    parent.wait_ready();
    t.host.wait_log(&["logKiB"]);
    let log = t.host.log();
    assert!(log.contains("flood line 0 ") && !log.contains("flood line 999 "));
}
