//! Modules come and go, and leave nothing behind.

use std::{
    env, fs,
    process::Command,
    sync::{Arc, Barrier},
    thread,
};

use rehook_core::{Problem, reason};
use rehook_engine::{
    capability::Unanswered,
    hooks::{Compiler, Hook, Hooks},
};

use crate::{
    guest::Guest,
    harness::{Harness, block_on, input, limits, unanswering},
};

/// Reads, and then sets its status to its mark.
fn template() -> Vec<u8> {
    Guest::reconciling(
        "(call $find-kind (i32.const 100) (i32.const 1) (i32.const 0) (i32.const 0) (i32.const 200))
         (call $set-status (local.get $wanted) (i32.const 100) (i32.const 4))",
    )
    .build()
}

fn marked(template: &[u8], mark: &str) -> Vec<u8> {
    let (mut wasm, at) = (template.to_vec(), template.windows(4).position(|text| text == b"oops").unwrap());
    wasm[at..at + 4].copy_from_slice(mark.as_bytes());
    wasm
}

fn refusal() -> Unanswered {
    Problem::new(reason::NOT_GRANTED, "no").into()
}

fn mark_of(hooks: &dyn Hooks, read: impl Fn() -> Unanswered + Send + Sync + 'static) -> String {
    hooks.call(Hook::Reconcile, input("uid"), unanswering(read), &limits()).desired.status.unwrap()
}

#[test]
fn a_call_in_flight_finishes_on_the_old_module_which_is_then_freed() {
    let (harness, template) = (Harness::new(), template());
    let sandbox = harness.sandbox();
    let old = block_on(sandbox.load(marked(&template, "old!"))).unwrap();
    let (watched, meeting) = (Arc::downgrade(&old), Arc::new(Barrier::new(2)));
    let inside = meeting.clone();
    let call = thread::spawn(move || {
        mark_of(&*old, move || {
            inside.wait();
            inside.wait();
            refusal()
        })
    });

    meeting.wait();
    let new = block_on(sandbox.load(marked(&template, "new!"))).unwrap();
    assert_eq!(mark_of(&*new, refusal), "new!");
    meeting.wait();

    assert_eq!(call.join().unwrap(), "old!");
    assert!(watched.upgrade().is_none());
}

#[cfg(target_os = "linux")]
#[test]
fn memory_mappings_and_descriptors_stay_level_over_30_modules() {
    stays_level(30);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "slow: cargo xtask faults"]
fn memory_mappings_and_descriptors_stay_level_over_500_modules() {
    stays_level(500);
}

/// Resident KiB, mappings and open files.
fn usage() -> [usize; 3] {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
    let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
    [resident.unwrap(), mappings, fs::read_dir("/proc/self/fd").unwrap().count()]
}

fn stays_level(modules: usize) {
    const ALONE: &str = "REHOOK_TEST_ALONE";
    const WARM_UP: usize = 5;
    // The measures are of the whole process, so the test runs again in one of its own.
    if env::var_os(ALONE).is_none() {
        let mut again = Command::new(env::current_exe().unwrap());
        again.args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
        let output = again.env(ALONE, "1").output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let figures = printed.lines().find(|line| line.contains("KiB resident")).filter(|_| output.status.success());
        return println!("{}", figures.unwrap_or_else(|| panic!("{printed}")));
    }

    let (harness, template) = (Harness::new(), template());
    let sandbox = harness.sandbox();
    // With one thread for blocking work, no stack or heap of a new thread blurs the count.
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).enable_all().build().unwrap();
    let swap = |number: usize| {
        let mark = format!("{number:04}");
        let hooks = runtime.block_on(sandbox.load(marked(&template, &mark))).unwrap();
        assert_eq!(mark_of(&*hooks, refusal), mark);
    };
    (0..WARM_UP).for_each(swap);
    let before = usage();
    (WARM_UP..modules).for_each(swap);
    let after = usage();

    println!("KiB resident, mappings and files: {before:?} after {WARM_UP} modules, and {after:?} after {modules}");
    // A module that stayed would keep several mappings.
    assert!(after[0] < before[0] + 4096 && after[1] < before[1] + 10 && after[2] <= before[2]);
}
