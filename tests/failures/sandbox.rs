//! The Wasm engine within a whole host. `host/sandbox/tests` has what needs no cluster.

use rehook_tests::*;

#[test]
fn a_host_with_too_little_address_space_for_the_pool_starts_and_serves() {
    let t = Test::without_host();
    // The pool alone would take 64 GiB.
    t.host.start_as(|run| run.address_space(16 << 30));
    t.host.wait_log(&["no room for an instance pool"]);
    t.install_scripted(json!({}));

    let script = |name: String| t.script(&name, json!({ "children": [{ "apply": config_map(&name, "1") }] }));
    let parents: Vec<Object> = (0..10).map(|n| script(format!("p{n}"))).collect();

    for parent in &parents {
        parent.wait_ready();
    }
    assert_eq!(t.list("v1", "ConfigMap").iter().filter(|map| map["data"]["value"] == "1").count(), 10);
}

#[test]
fn a_pass_keeps_to_one_module_through_two_swaps_and_the_next_runs_the_last() {
    let t = Test::behind_proxy(&["--request-timeout", "280"]);
    t.install_scripted(json!({}));
    // A hook that reads its children is called again within the pass, after its writes.
    let script = |value: &str| {
        let children = ["first", "second"].map(|name| json!({ "apply": config_map(name, value) }));
        json!({ "children": children, "reads": { "it": { "from": "children", "pick": "/name" } } })
    };
    let mut spec = script("old");
    spec["variants"] = json!({ "skipped": script("skipped"), "new": script("new") });
    let is_child_write = |request: &Request| request.is_write() && ["first", "second"].contains(&&*request.name);
    let held = t.proxy().inject_once(is_child_write, Fault::Hold);
    let parent = t.script("p", spec);
    held.wait_hit();

    // It shows which module a pass that begins now is given.
    let on = |variant| json!({ "status": { "on": variant } });
    let probe = t.script("probe", json!({ "variants": { "skipped": on("skipped"), "new": on("new") } }));
    probe.wait_ready();
    // The second module is the one that other tests have compiled.
    let digest = t.store(&modules::padded(modules::bytes("scripted"), b"second"));
    for variant in ["skipped", "new"] {
        let spec = json!({ "module": { "digest": digest }, "config": { "variant": variant }, "rollout": { "mode": "Immediate" } });
        t.plugin().patch(json!({ "spec": spec }));
        probe.wait_for("/status/on", variant);
    }
    drop(held);
    t.config_map("second").wait_for("/data/value", "new");
    parent.wait_ready();
    t.plugin().wait_for("/status/activeDigest", digest);

    let written = |request: &Request| {
        let body: Value = serde_json::from_str(&request.body).unwrap();
        format!("{} {}", request.name, body["data"]["value"].as_str().unwrap())
    };
    let writes: Vec<String> = t.proxy().requests().iter().filter(|it| is_child_write(it)).map(written).collect();
    assert_eq!(writes, ["first old", "second old", "first new", "second new"]);
}
