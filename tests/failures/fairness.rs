//! One plugin's work does not hold up another's, nor one namespace's. The proof is the order in which things happen.

use std::time::Instant;

use rehook_tests::*;

/// A second plugin on the same host.
struct Bystander<'a> {
    t: &'a Test,
    group: String,
}

impl<'a> Bystander<'a> {
    fn install(t: &'a Test) -> Self {
        let group = format!("bystander.{}", t.group());
        let flags = t.scripted_flags(json!({ "group": group }));
        t.install_as(&format!("{}-bystander", t.name), &modules::path("scripted")).args(flags).ok();
        Self { t, group }
    }

    /// Creates a parent, and waits until its child is there.
    fn is_served(&self, name: &str) {
        let spec = json!({ "children": [{ "apply": config_map(name, "1") }] });
        let api_version = format!("{}/v1", self.group);
        let parent = json!({ "apiVersion": api_version, "kind": "Script", "metadata": { "name": name }, "spec": spec });
        self.t.apply(parent).wait_ready();
    }
}

fn reported(t: &Test) -> usize {
    t.list(&format!("{}/v1", t.group()), "Script").iter().filter(|parent| !parent["status"].is_null()).count()
}

#[test]
fn a_plugin_that_spins_takes_four_threads_and_holds_up_no_other() {
    let t = Test::start_with(&["--workers", "6"]);
    let bystander = Bystander::install(&t);
    t.install_scripted(json!({}));
    t.plugin().patch(json!({ "spec": { "limits": { "timeMillis": 3_600_000 } } }));
    t.plugin().wait_ready();
    let four_spin = || {
        eventually("four threads spin", || {
            let running = procfs::running_threads(t.host.pid());
            ensure(running == 4, running)
        })
    };

    (0..8).for_each(|n| drop(t.script(&format!("p{n}"), json!({ "misbehave": "endlessLoop" }))));
    four_spin();
    bystander.is_served("meanwhile");

    four_spin();
    assert_eq!(reported(&t), 0, "a spinning call ended first");
}

#[test]
fn a_plugin_whose_workers_are_all_stuck_behind_a_backlog_holds_up_no_other() {
    let t = Test::start_with(&["--workers", "1"]);
    let bystander = Bystander::install(&t);
    t.install_scripted(json!({}));
    t.plugin().patch(json!({ "spec": { "limits": { "timeMillis": 3_600_000 } } }));
    t.plugin().wait_ready();

    // The queue keeps its order, so the backlog stands for as long as the first call runs.
    t.script("first", json!({ "misbehave": "endlessLoop" }));
    (0..50).for_each(|n| drop(t.script(&format!("p{n}"), json!({}))));
    bystander.is_served("meanwhile");

    assert_eq!(reported(&t), 0);
}

#[test]
#[ignore = "slow: cargo xtask faults"]
fn a_backlog_of_thousands_is_overtaken_by_another_plugin() {
    const BACKLOG: usize = 2000;
    let t = Test::start();
    let bystander = Bystander::install(&t);
    t.install_scripted(json!({}));
    t.host.stop();
    for name in (0..BACKLOG).map(|n| format!("p{n}")) {
        t.script(&name, json!({ "children": [{ "apply": config_map(&name, "1") }] }));
    }
    let done = || t.host.log().lines().filter(|it| it.contains("reconciled") && !it.contains("-bystander")).count();
    t.host.start();
    let began = Instant::now();
    eventually("the backlog is being worked on", || ensure(done() > 0, "no pass"));

    let (before, asked) = (done(), Instant::now());
    bystander.is_served("meanwhile");
    let (after, waited) = (done(), asked.elapsed());

    assert!(after < BACKLOG / 2, "it was served only after {after} of the backlog");
    // Each stretch has the whole of the test's patience.
    for goal in (0..=BACKLOG).step_by(200) {
        eventually(&format!("{goal} are done"), || ensure(done() >= goal, done()));
    }
    eventually("all have a status", || ensure(reported(&t) == BACKLOG, "some have none"));
    println!(
        "a backlog of {BACKLOG} took {:.1?}; the other plugin was served in {waited:.1?}, from pass {before} to {after}",
        began.elapsed()
    );
}

#[test]
fn a_compile_that_never_ends_leaves_the_old_module_and_other_plugins_serving() {
    let t = Test::start();
    let bystander = Bystander::install(&t);
    let (parent, serving) = (t.serving("a"), t.plugin().at("/spec/module"));
    let compilers = || procfs::children_with(t.host.pid(), "compile-module");

    t.plugin().set("/spec/module", json!({ "digest": t.store(&modules::slow_to_compile()) }));
    let compiler = eventually("the compiler runs", || compilers().pop().ok_or("it does not".into()));
    // Paused, it takes as long as the test needs on any machine.
    // SAFETY: it takes no pointer. The process is a child of the test's own host.
    assert_eq!(unsafe { libc::kill(compiler.cast_signed(), libc::SIGSTOP) }, 0);

    bystander.is_served("meanwhile");
    parent.set("/spec/children/0/apply", config_map("a", "2"));
    t.config_map("a").wait_for("/data/value", "2");
    assert_eq!(compilers(), [compiler]);

    t.plugin().set("/spec/module", serving);
    eventually("the compiler is killed", || ensure(compilers().is_empty(), "it lives"));
    t.plugin().wait_ready();
}

/// A parent in a second namespace.
fn neighbour(t: &Test, name: &str, spec: Value) -> Object {
    let namespace = format!("{}-other", t.name);
    t.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } }));
    let metadata = json!({ "name": name, "namespace": namespace });
    t.apply(json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Script", "metadata": metadata, "spec": spec }))
}

#[test]
fn a_namespace_whose_parents_spin_holds_up_no_other() {
    let t = Test::start_with(&["--workers", "6"]);
    t.install_scripted(json!({}));
    t.plugin().patch(json!({ "spec": { "limits": { "timeMillis": 3_600_000 } } }));
    t.plugin().wait_ready();
    (0..12).for_each(|n| drop(t.script(&format!("p{n}"), json!({ "misbehave": "endlessLoop" }))));
    neighbour(&t, "quiet", json!({ "children": [{ "apply": config_map("quiet", "1") }] })).wait_ready();
    assert_eq!(reported(&t), 0, "a spinning call ended first");
}

#[test]
fn a_free_slot_goes_to_the_namespace_that_holds_the_fewest() {
    let t = Test::start();
    t.install_scripted(json!({ "manages": [kind("batch/v1", "Job", "jobs")] }));
    let building = |name: &str| {
        let pod = json!({ "restartPolicy": "Never", "containers": [{ "name": "main", "image": "app.example/a" }] });
        let spec = json!({ "suspend": true, "template": { "spec": pod } });
        let job = json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": { "name": name }, "spec": spec });
        json!({ "children": [{ "apply": job, "slot": ["builds", 2], "readyWhen": "applied" }] })
    };
    let finish = |parent: &Object| drop(parent.set("/spec", json!({ "allowEmpty": true })));
    let holders = ["a", "b"].map(|name| t.script(name, building(name)));
    holders.iter().for_each(|parent| drop(parent.wait_ready()));
    (0..6).map(|n| format!("p{n}")).for_each(|name| drop(t.script(&name, building(&name)).wait_problem("Waiting")));
    let [first, second] = ["first", "second"].map(|name| neighbour(&t, name, building(name)));
    [&first, &second].iter().for_each(|parent| drop(parent.wait_problem("Waiting")));

    // One that no longer waits keeps no slot from the rest.
    second.delete();
    finish(&holders[0]);
    first.wait_ready();
    assert_eq!(t.list("batch/v1", "Job").len(), 1);
    finish(&first);
    eventually("the slot is taken", || ensure(t.list("batch/v1", "Job").len() == 2, "it is free"));
}

#[test]
fn calls_wait_for_the_hosts_memory_and_one_that_can_never_fit_is_refused() {
    const BUDGET_MIB: u64 = 400;
    let t = Test::start_with(&["--memory-budget", &BUDGET_MIB.to_string()]);
    t.install_scripted(json!({}));
    t.plugin().patch(json!({ "spec": { "limits": { "timeMillis": 3_600_000 } } }));
    t.plugin().wait_ready();
    let peak_mib = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", t.host.pid())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap() >> 10
    };
    let holding = |mib: u32| json!({ "reads": { "held": { "from": { "memory": mib } } } });
    t.host.stop();
    let parents: Vec<_> = (0..6).map(|n| t.script(&format!("p{n}"), holding(250))).collect();
    t.host.start();
    parents.iter().for_each(|parent| assert_eq!(parent.wait_ready()["status"]["answers"]["held"], 250 << 20));
    assert!((250..BUDGET_MIB).contains(&peak_mib()), "{} MiB", peak_mib());
    assert_mentions(&t.script("huge", holding(350)).wait_problem("LimitExceeded"), &["300 MiB", "--memory-budget"]);
}
