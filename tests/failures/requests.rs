//! Requests that fail, or whose replies never come.

use rehook_tests::*;

fn writes_child(request: &Request) -> bool {
    request.is_write() && request.resource == "configmaps"
}

#[test]
fn a_write_that_is_throttled_failed_or_dropped_prunes_nothing_and_is_made_later() {
    let t = Test::behind_proxy(&[]);
    let parent = t.serving("0");

    for (index, fault) in [Fault::Answer(429), Fault::Answer(500), Fault::Drop].into_iter().enumerate() {
        let (old, new) = (t.config_map(&index.to_string()), t.config_map(&(index + 1).to_string()));
        let failing = t.proxy().inject(|request| writes_child(request) && request.verb == "patch", fault);
        parent.set("/spec/children", json!([{ "apply": config_map(&new.name, "1") }]));
        assert_mentions(&parent.wait_problem("Unavailable"), &[&new.to_string()]);
        assert!(old.exists() && !new.exists(), "under {fault:?}");

        drop(failing);
        parent.wait_ready();
        assert!(new.exists() && !old.exists(), "after {fault:?}");
    }
}

#[test]
fn a_child_whose_creation_got_no_reply_is_recognised_and_not_made_twice() {
    let t = Test::behind_proxy(&[]);
    let frozen = t.proxy().inject(|request| request.resource == "configmaps", Fault::FreezeWatch);
    let lost = t.proxy().inject_once(writes_child, Fault::LoseReply);
    t.install_scripted(json!({}));
    let parent = t.script("a", json!({ "children": [{ "apply": config_map("a", "1") }] }));
    let created = t.config_map("a").wait_exists();

    parent.wait_ready();
    frozen.wait_hit();
    assert_eq!((lost.hits(), t.config_map("a").get()), (1, created));
}
