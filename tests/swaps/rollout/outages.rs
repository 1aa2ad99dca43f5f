//! A rehearsal ends, though the server does not answer for every parent.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use rehook_tests::*;

use super::fleet::*;

fn fleet() -> Fleet {
    Fleet::on(Test::behind_proxy(&[]), json!({}), 4, |name| {
        let mut spec = holding(name, "old");
        spec["variants"] = json!({ "new": holding(name, "new") });
        spec
    })
}

fn is_apply(request: &Request) -> bool {
    request.verb == "patch" && request.resource == "configmaps"
}

fn dry_runs(t: &Test, child: &str) -> usize {
    t.proxy().requests().iter().filter(|it| is_apply(it) && it.name == child && it.uri.contains("dryRun")).count()
}

#[test]
fn a_throttled_request_is_repeated_alone_and_no_sooner_than_the_server_says() {
    let t = fleet();
    let times = Arc::new(Mutex::new(Vec::new()));
    let noted = times.clone();
    let _throttle = t.proxy().inject_with(move |request| {
        let mut times = noted.lock().unwrap();
        (is_apply(request) && request.name == "p2").then(|| times.push(Instant::now()))?;
        (times.len() == 1).then_some(Fault::Throttle(2))
    });

    t.swap_to("new");

    assert_eq!(t.wait_phase(2, "Promoted")["rehearsal"]["changed"], 4);
    assert_eq!(["p0", "p1", "p2", "p3"].map(|child| dry_runs(&t, child)), [1, 1, 2, 1]);
    let times = times.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(2));
}

#[test]
fn one_tenants_outage_is_named_and_holds_up_nobody_else() {
    let t = fleet();
    let outage = t.proxy().inject(|request| is_apply(request) && request.name == "p1", Fault::Answer(500));

    t.swap_to("new");

    let rehearsal = t.wait_phase(2, "Promoted")["rehearsal"].take();
    assert_eq!([&rehearsal["changed"], &rehearsal["unchecked"]], [3, 1]);
    assert_mentions(&rehearsal["examples"][0].to_string(), &["/p1 could not be checked"]);
    assert_eq!(dry_runs(&t, "p0"), 1);
    drop(outage);
    t.wait_all("new");
}

#[test]
fn a_rollout_that_could_check_few_of_its_parents_is_held() {
    let t = fleet();
    let outage = t.proxy().inject(|request| is_apply(request) && request.name != "p0", Fault::Answer(500));

    t.swap_to("new");

    let held = t.wait_phase(2, "Held");
    assert_mentions(message(&held), &["3 of the parents could not be checked"]);
    drop(outage);
    t.ask("approve", &held);
    assert_eq!(t.wait_phase(2, "Promoted")["rehearsal"]["unchecked"], 0);
}
