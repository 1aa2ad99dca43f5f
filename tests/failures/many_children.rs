//! What one very large parent costs the host.

use std::{fs, time::Instant};

use rehook_tests::*;

const STEPS: [&str; 5] = ["create", "ten passes at rest", "keep", "update", "prune"];

/// The host's processor time so far, in seconds. Unlike the clock, it does not count what else the machine does.
fn processor_seconds(t: &Test) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{}/stat", t.host.pid())).unwrap();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    fields.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

fn memory_mib(t: &Test, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", t.host.pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

/// The processor time of each step, and how far the peak of memory rose.
fn measure(children: usize) -> ([f64; STEPS.len()], f64) {
    let t = Test::start();
    let parent = t.serving("root");
    // Sets the peak back to the present, so that loading the module does not count.
    fs::write(format!("/proc/{}/clear_refs", t.host.pid()), "5").unwrap();
    let memory_before = memory_mib(&t, "VmRSS:");
    let want = |count: usize, child: Value| {
        parent.set("/spec/copies", json!([[count, child]]));
        parent.wait_ready();
    };
    let owned = |value| json!({ "apply": config_map("c", value), "ownedBy": core_ref("ConfigMap", "root") });
    let held = |value: &str| t.list("v1", "ConfigMap").iter().filter(|it| it["data"]["value"] == value).count();

    let seconds = STEPS.map(|step| {
        let (began, used) = (Instant::now(), processor_seconds(&t));
        match step {
            "create" => want(children, owned("first")),
            "keep" => want(children, json!({ "keep": core_ref("ConfigMap", "c") })),
            "update" => want(children, owned("second")),
            "prune" => want(0, owned("second")),
            _ => (0..5).for_each(|_| t.pass(&parent)),
        }
        let used = processor_seconds(&t) - used;
        println!(
            "{children} children, {step}: {used:.2} s of processor time in {:.1} s",
            began.elapsed().as_secs_f64()
        );
        let expected = match step {
            "update" => (0, children),
            "prune" => (0, 0),
            _ => (children, 0),
        };
        assert_eq!((held("first"), held("second")), expected, "after {step}");
        used
    });
    let growth = memory_mib(&t, "VmHWM:") - memory_before;
    println!("{children} children: the peak of memory is {growth:.1} MiB above {memory_before:.1} MiB");
    (seconds, growth)
}

#[test]
#[ignore = "slow: cargo xtask faults"]
fn time_and_memory_grow_in_line_with_2000_children_on_one_parent() {
    let ((few_seconds, few_mib), (many_seconds, many_mib)) = (measure(500), measure(2000));

    // Four times the work: in line is 4, and quadratic is 16. The constants allow for the grain of the measures.
    for (step, (few, many)) in STEPS.iter().zip(few_seconds.iter().zip(many_seconds)) {
        assert!(many < 7.0 * (few + 0.03), "{step} took {few:.2} s and then {many:.2} s");
    }
    assert!(many_mib < 7.0 * (few_mib + 1.0), "memory rose by {few_mib:.1} MiB and then by {many_mib:.1} MiB");
}
