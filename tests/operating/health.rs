use rehook_tests::*;

use super::ON_A_PORT;

fn wait_status(host: &Host, path: &str, expected: u16) -> String {
    eventually(&format!("{path} answers {expected}"), || {
        let (status, body) = host.http_get(path);
        ensure(status == expected, format!("{status} {body}")).map(|()| body)
    })
}

#[test]
fn a_leader_and_a_standby_are_ready_once_they_have_listed_the_plugins() {
    let t = Test::behind_proxy(&ON_A_PORT);
    wait_status(&t.host, "/readyz", 200);
    let standby = t.another_host("standby", &ON_A_PORT);
    wait_status(&standby, "/readyz", 200);
    let leads = format!("rehook_leader{{shard=\"{}\"}} 1", t.name);
    assert_eq!([&t.host, &standby].map(|host| host.http_get("/metrics").1.contains(&leads)), [true, false]);

    standby.stop();
    let refusal = standby.proxy().inject(|request| request.resource == "plugins", Fault::Answer(403));
    standby.start();
    refusal.wait_hits(2);
    assert_mentions(&wait_status(&standby, "/readyz", 503), &["watching Plugin"]);
    assert_eq!(standby.http_get("/healthz").0, 200, "a restart would not help");
    drop(refusal);
    wait_status(&standby, "/readyz", 200);
    assert_eq!(standby.http_get("/other").0, 404);
}

#[test]
fn work_that_stands_still_is_unhealthy_until_it_moves() {
    let t = Test::behind_proxy(&[ON_A_PORT, ["--stall-time", "1"]].concat());
    let parent = t.serving("p");
    wait_status(&t.host, "/healthz", 200);

    let held = t.proxy().inject(|request| request.verb == "patch" && request.resource == "configmaps", Fault::Hold);
    parent.set("/spec/children", json!([{ "apply": config_map("p", "2") }]));
    held.wait_hit();
    assert_mentions(&wait_status(&t.host, "/healthz", 503), &[&t.name, "has done none"]);
    drop(held);
    parent.wait_ready();
    wait_status(&t.host, "/healthz", 200);
}

#[test]
fn a_watch_that_neither_answers_nor_fails_is_unhealthy() {
    let t = Test::behind_proxy(&[ON_A_PORT, ["--stall-time", "1"], ["--watch-timeout", "1"]].concat());
    t.serving("p");
    let held = t.proxy().inject(|request| request.verb == "watch" && request.resource == "configmaps", Fault::Hold);
    eventually("the dead watch is named", || {
        let body = wait_status(&t.host, "/healthz", 503);
        ensure(body.contains(&format!("{}: the watch on ConfigMap", t.name)), body)
    });
    drop(held);
    wait_status(&t.host, "/healthz", 200);
}

#[test]
fn an_address_that_is_taken_or_malformed_is_refused_with_the_remedy() {
    let t = Test::start_with(&ON_A_PORT);
    let taken = t.rehook(&["run", "--shard", &t.name]).env("REHOOK_HTTP_ADDRESS", t.host.address());
    assert_mentions(&taken.fails(), &["cannot listen", "--http-address"]);
    assert_mentions(&t.rehook(&["run", "--http-address", ":8080"]).fails(), &["0.0.0.0:8080"]);
}
