//! Two hosts, and one Lease.

use rehook_tests::*;

const SHORT_LEASE: [&str; 2] = ["--lease-time", "4"];
/// Renewed every 3 s, and lost after 10.
const DEFAULT_LEASE: [&str; 2] = ["--lease-time", "15"];

fn holding(value: &str) -> Value {
    json!([{ "apply": config_map("a", value) }, { "apply": config_map("b", value) }])
}

fn writes(host: &Host) -> Vec<String> {
    let requests = host.proxy().requests();
    requests.iter().filter(|request| request.is_write() && !request.is_lease()).map(Request::to_string).collect()
}

/// Taking the Lease again would move its time too.
fn wait_renewal(t: &Test) {
    let renewed = t.lease().at("/spec/renewTime");
    t.lease().wait("is renewed", |lease| lease["spec"]["renewTime"] != renewed);
    assert!(!t.host.log().contains("lost the Lease"));
}

#[test]
fn a_standby_has_its_modules_compiled_and_takes_over_silently_when_the_leader_is_told_to_stop() {
    let t = Test::start();
    let parent = t.serving("a");
    let cache = tempfile::tempdir().unwrap();
    let standby = t.another_host("standby", &["--cache-dir", cache.path().to_str().unwrap()]);
    standby.wait_log(&["standing by", "host holds it"]);
    standby.wait_log(&["ready to take over", t.plugin().at("/status/activeDigest").as_str().unwrap()]);
    t.pass(&parent);
    assert_eq!(standby.passes(&parent), 0);
    // What it compiled is in its memory, or this would make it compile again.
    let compiled = cache.path().join("compiled");
    let entries = || std::fs::read_dir(&compiled).unwrap().map(|entry| entry.unwrap().path());
    assert!(entries().map(|entry| std::fs::remove_file(entry).unwrap()).count() > 0);

    // The Lease lasts longer than a test may wait, so only a release lets the standby in.
    assert!(t.host.stop().success());
    standby.wait_passes(&parent, 1);
    assert_eq!(t.lease().at("/spec/holderIdentity"), "standby");
    assert_eq!((writes(&standby), entries().count()), (vec![], 0));
    parent.set("/spec/children", holding("2"));
    t.config_map("b").wait_for("/data/value", "2");
}

#[test]
fn a_leader_that_is_told_to_stop_hands_over_though_a_write_hangs() {
    let t = Test::behind_proxy(&[]);
    let parent = t.serving("a");
    let standby = t.another_host("standby", &[]);
    let hanging = t.proxy().inject(|request| request.is_write() && request.name == "b", Fault::Hold);
    parent.set("/spec/children", holding("2"));
    hanging.wait_hit();

    assert!(t.host.stop().success());
    parent.wait_ready();
    assert!(writes(&standby).contains(&"patch configmaps b".to_owned()));
}

#[test]
fn a_standby_takes_over_from_a_leader_that_was_killed() {
    let t = Test::start_with(&SHORT_LEASE);
    let parent = t.serving("a");
    t.host.kill();
    let standby = t.another_host("standby", &[]);
    parent.set("/spec/children", holding("2"));

    parent.wait_ready();
    standby.wait_log(&["standing by", "host holds it"]);
    assert_eq!(t.lease().at("/spec/holderIdentity"), "standby");
}

#[test]
fn a_leader_cut_off_from_its_lease_starts_no_write_and_what_it_had_sent_is_put_right() {
    let t = Test::behind_proxy(&SHORT_LEASE);
    let parent = t.serving("a");
    let slow = t.proxy().inject(|request| request.is_write() && request.name == "a", Fault::Hold);
    parent.set("/spec/children", holding("2"));
    slow.wait_hit();
    let cut = t.proxy().inject(Request::is_lease, Fault::Drop);
    let standby = t.another_host("standby", &[]);

    standby.wait_log(&["leading"]);
    let sent = writes(&t.host);
    parent.set("/spec/children", holding("3"));
    parent.wait_ready();
    drop(slow);
    t.proxy().wait_writes_done();
    t.config_map("a").wait_for("/data/value", "3");
    t.host.wait_log(&["lost the Lease"]);
    drop(cut);
    t.host.wait_log(&["standing by", "standby holds it"]);
    assert_eq!(writes(&t.host), sent);

    // It needs no restart to lead again.
    assert!(standby.stop().success());
    parent.set("/spec/children", holding("4"));
    t.config_map("b").wait_for("/data/value", "4");
}

#[test]
fn the_lease_is_renewed_while_every_hook_spins_and_every_other_request_hangs() {
    let t = Test::behind_proxy(&DEFAULT_LEASE);
    t.install_scripted(json!({}));
    let hanging = t.proxy().inject(|request| request.is_write() && !request.is_lease(), Fault::Hold);
    t.script("waiting", json!({ "children": holding("1") }));
    hanging.wait_hit();
    for index in 0..8 {
        t.script(&format!("spinning-{index}"), json!({ "misbehave": "endlessLoop" }));
    }

    (0..2).for_each(|_| wait_renewal(&t));
}

#[test]
fn a_renewal_with_no_reply_and_a_deleted_lease_are_both_got_over() {
    let t = Test::behind_proxy(&DEFAULT_LEASE);
    let parent = t.serving("a");
    t.proxy().inject_once(|request| request.is_lease() && request.is_write(), Fault::LoseReply).wait_hit();
    t.proxy().wait_writes_done();
    wait_renewal(&t);

    let old = t.lease().uid();
    t.lease().delete();
    t.lease().wait("is made again", |lease| lease["metadata"]["uid"] != old);
    parent.set("/spec/children", holding("2"));
    parent.wait_ready();
}
