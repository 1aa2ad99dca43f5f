//! Watches break, expire and fall silent, and the cluster holds far more than the host needs.

use std::{fs, thread};

use rehook_tests::*;

use super::setting::*;

fn getting(kind: &str, name: &str, pick: &str) -> Value {
    json!({ "it": { "from": { "get": core_ref(kind, name) }, "pick": pick, "required": true } })
}

#[test]
fn what_vanished_while_a_watch_was_cut_is_noticed_when_the_reconnect_expires() {
    let t = Test::behind_proxy(&[]);
    let owner = t.serving("a");
    let input = t.apply(config_map("input", "1"));
    let reader = t.script("reader", json!({ "reads": getting("ConfigMap", "input", "/data/value") }));
    reader.wait_for("/status/answers/it", "1");
    wait_watching(&t, "configmaps", 2);
    let old = t.config_map("a").uid();

    let unreachable = t.proxy().inject(on("watch", "configmaps"), Fault::Drop);
    assert_eq!(t.proxy().cut_watches(on("watch", "configmaps")), 2);
    unreachable.wait_hits(2);
    t.config_map("a").delete();
    input.delete();
    // No watch opens again, so only a list can tell.
    let _expired = t.proxy().inject(on("watch", "configmaps"), Fault::Answer(410));
    let failing = t.proxy().inject(on("list", "configmaps"), Fault::Answer(500));
    drop(unreachable);
    failing.wait_hits(3);
    drop(failing);

    assert_ne!(t.config_map("a").wait_exists()["metadata"]["uid"], old);
    reader.wait_for("/status/answers/it", Value::Null);
    owner.wait_ready();
}

#[test]
fn a_watch_that_expires_in_mid_stream_lists_again_and_goes_on() {
    let t = Test::behind_proxy(&[]);
    let parent = t.serving("a");
    for resource in ["scripts", "configmaps"] {
        wait_watching(&t, resource, 1);
        let frozen = t.proxy().inject(on("watch", resource), Fault::FreezeWatch);
        match resource {
            "scripts" => drop(parent.set("/spec/children", applying(&["b"]))),
            _ => t.config_map("b").delete(),
        }
        frozen.wait_hit();
        assert_eq!(t.proxy().expire_watches(on("watch", resource)), 1);
        t.config_map("b").wait_exists();
        drop(frozen);
        parent.wait_ready();
    }
    t.pass(&parent);
}

#[test]
fn every_parent_is_resynced_unasked_and_that_costs_no_request() {
    let t = Test::start_with(&["--resync", "1"]);
    let first = t.serving("a");
    let second = t.script("second", json!({ "reads": getting("ConfigMap", "a", "/data/value") }));
    second.wait_for("/status/answers/it", "1");
    t.pass(&first);

    let requests = t.requests_during(|| {
        [&first, &second].into_iter().for_each(|parent| t.host.wait_passes(parent, t.host.passes(parent) + 3));
    });

    let asked = requests.iter().filter(|request| request.verb != "watch").map(Request::to_string);
    assert_eq!(asked.collect::<Vec<_>>(), NO_WRITES);
}

#[test]
fn a_watch_that_falls_silent_is_replaced_and_its_idle_time_is_logged() {
    let t = Test::behind_proxy(&["--watch-timeout", "2"]);
    let parent = t.serving("a");
    let is_stalled = || {
        t.proxy().stall_watches(on("watch", "scripts"));
        t.host.log().lines().any(|line| line.contains("outlived its time") && line.contains("Script"))
    };
    eventually("a watch is open to stall", || ensure(t.proxy().stall_watches(on("watch", "scripts")) > 0, "none"));

    parent.set("/spec/children", applying(&["b"]));

    parent.wait_ready();
    eventually("a stalled watch has been given up", || ensure(is_stalled(), "none"));
    let line = t.host.wait_log(&["outlived its time", "Script"]);
    let idle: u64 = line.split("idle_ms=").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok()).expect(&line);
    assert!(idle > 0, "{line}");
    t.host.wait_log(&["DEBUG", "renewing a watch", "ConfigMap", "idle_ms="]);
    assert!(sent(&t, on("watch", "scripts")).iter().all(|watch| watch.uri.contains("timeoutSeconds=2&")));
}

#[test]
fn a_request_that_hangs_meets_its_deadline_and_is_tried_again() {
    let t = Test::behind_proxy(&["--request-timeout", "5"]);
    let parent = t.serving("a");
    let since = parent.version();
    let _hung = t.proxy().inject_once(on("patch", "configmaps"), Fault::Hold);

    parent.set("/spec/children", applying(&["b"]));

    parent.wait_ready();
    assert_mentions(&json!(parent.history_since(&since)).to_string(), &["Unavailable", "--request-timeout is 5 s"]);
}

/// Secrets named `NAME-0` and on, with the label `pile=NAME`. They are deleted along with this.
struct Pile(String);

impl Pile {
    fn new(t: &Test, name: &str, count: usize, kib: usize) -> Self {
        let path = format!("/api/v1/namespaces/{}/secrets", t.name);
        let pile = Self(format!("{path}?labelSelector=pile%3D{name}"));
        let data = "AAAA".repeat(kib * 1024 / 3);
        let create = |number| {
            let metadata = json!({ "name": format!("{name}-{number}"), "labels": { "pile": name } });
            let secret =
                json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": { "blob": data } });
            assert_eq!(cluster().admin.post(&path, &secret).code, 201);
        };
        thread::scope(|scope| {
            for lane in 0..4 {
                scope.spawn(move || (lane..count).step_by(4).for_each(create));
            }
        });
        pile
    }
}

impl Drop for Pile {
    fn drop(&mut self) {
        // The reply holds all that was deleted, so it is asked for in small parts.
        let (admin, part) = (&cluster().admin, format!("{}&limit=8", self.0));
        while admin.send("DELETE", &part, "application/json", &Value::Null).text.contains("\"uid\"") {}
    }
}

/// Returns a parent that reads the small Secret `input`, and has a child.
fn reader_of_a_secret(t: &Test) -> Object {
    t.apply(
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "input" }, "data": { "key": "MQ==" } }),
    );
    t.install_scripted(json!({ "manages": [kind("v1", "Secret", "secrets")], "secrets": "read" }));
    let child =
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "child" }, "data": { "key": "$it" } });
    let parent =
        t.script("p", json!({ "reads": getting("Secret", "input", "/data/key"), "children": [{ "apply": child }] }));
    parent.wait_ready();
    parent
}

/// Changes `input` while no watch can tell of it, and waits until a relist has.
fn force_relist(t: &Test, parent: &Object) {
    let frozen = t.proxy().inject(on("watch", "secrets"), Fault::FreezeWatch);
    t.object("v1", "Secret", "input").set("/data/key", json!("Mg=="));
    eventually("a relist shows the change", || {
        let has_changed = parent.at("/status/answers/it") == "Mg==";
        if !has_changed && t.proxy().open_watches().into_iter().filter(on("watch", "secrets")).count() == 2 {
            t.proxy().expire_watches(on("watch", "secrets"));
        }
        ensure(has_changed, "the old value")
    });
    drop(frozen);
}

#[test]
fn only_what_is_read_is_held_in_full_and_pages_shrink_to_fit() {
    let t = Test::behind_proxy(&["--watch-timeout", "2"]);
    let pile = Pile::new(&t, "large", 12, 300);
    let parent = reader_of_a_secret(&t);
    // The watch on children is narrowed by label, and holds its one object.
    let wait_holding = |count: usize| {
        let known = t.host.log().len();
        eventually(&format!("the look-up watch holds {count} in full"), || {
            let log = t.host.log();
            let lines = log[known..].lines().filter(|line| line.contains("renewing") && line.contains("Secret"));
            let mut lookups = lines.filter(|line| !line.contains("objects=1 "));
            ensure(lookups.any(|line| line.ends_with(&format!("in_full={count}"))), &log[known..])
        });
    };
    force_relist(&t, &parent);
    t.object("v1", "Secret", "large-0").patch(json!({ "metadata": { "annotations": { "changed": "yes" } } }));
    t.object("v1", "Secret", "input").set("/data/key", json!("Mw=="));
    parent.wait_for("/status/answers/it", "Mw==");
    wait_holding(1);
    assert!(sent(&t, on("get", "secrets")).iter().all(|get| get.name == "input"));

    let list = json!({ "list": { "apiVersion": "v1", "kind": "Secret", "selector": "pile=large" } });
    let lister = t.script("lister", json!({ "reads": { "it": { "from": list, "pick": "/type" } } }));
    lister.wait_for("/status/answers/it", json!(vec!["Opaque"; 12]));
    let pages = sent(&t, |request| on("list", "secrets")(request) && request.uri.contains("pile"));
    assert!(pages.iter().any(|page| page.uri.contains("limit=3&continue=")), "{pages:#?}");
    wait_holding(13);

    lister.delete();
    wait_holding(1);
    parent.delete();
    t.host.wait_log(&["no longer needed", "Secret"]);
    wait_watching(&t, "secrets", 1);
    drop(pile);
    assert!(!t.object("v1", "Secret", "large-9").exists());
}

#[test]
fn an_object_that_cannot_be_fetched_is_unavailable_and_not_absent_and_many_readers_share_one_fetch() {
    let t = Test::behind_proxy(&[]);
    t.apply(config_map("input", "1"));
    t.install_scripted(json!({}));
    let outage = t.proxy().inject(on("get", "configmaps"), Fault::Answer(500));
    let script = json!({ "reads": getting("ConfigMap", "input", "/data/value") });
    let parents: Vec<_> = (0..5).map(|n| t.script(&format!("p{n}"), script.clone())).collect();
    parents.iter().for_each(|parent| assert_mentions(&parent.wait_problem("Unavailable"), &["looking up", "500"]));

    drop(outage);

    parents.iter().for_each(|parent| drop(parent.wait_for("/status/answers/it", "1")));
    assert_eq!(sent(&t, |request| on("get", "configmaps")(request) && request.code == 200).len(), 1);
}

/// In MiB: the most that the host has held, and what it holds now.
fn memory(t: &Test) -> (u64, u64) {
    let status = fs::read_to_string(format!("/proc/{}/status", t.host.pid())).unwrap();
    let field = |name: &str| {
        let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1024
    };
    (field("VmHWM:"), field("VmRSS:"))
}

#[test]
#[ignore = "slow: cargo xtask faults"]
fn two_thousand_large_unrelated_secrets_cost_the_host_little_memory() {
    let t = Test::behind_proxy(&[]);
    let parent = reader_of_a_secret(&t);
    let restart_and_measure = || {
        t.host.restart();
        t.pass(&parent);
        memory(&t)
    };
    let alone = restart_and_measure();

    let _pile = Pile::new(&t, "large", 2000, 500);
    t.object("v1", "Secret", "input").set("/data/key", json!("Mw=="));
    parent.wait_for("/status/answers/it", "Mw==");
    let watched = memory(&t);
    let listed = restart_and_measure();
    force_relist(&t, &parent);
    let relisted = memory(&t);

    println!("2,000 unrelated Secrets of 500 KiB; the host's peak and present memory in MiB:");
    for (when, (peak, present)) in [
        ("without them", alone),
        ("while they were made", watched),
        ("after a restart", listed),
        ("after a relist", relisted),
    ] {
        println!("  {when}: {peak}, {present}");
        assert!(peak < alone.0 + 50, "{when}");
    }
}
