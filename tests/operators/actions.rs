//! What is promised of every action, shown with those that are sent to a server.

use super::*;

fn post(server: &WebServer, key: &str, options: Value) -> Value {
    let mut action = json!({ "key": key, "send": { "method": "POST", "to": { "url": server.url(&format!("/{key}")) }, "body": ["hello"] } });
    options.as_object().unwrap().iter().for_each(|(name, value)| action[name] = value.clone());
    action
}

fn acting(actions: &[Value]) -> Value {
    json!({ "actions": actions, "allowEmpty": true })
}

#[test]
fn an_action_runs_once_in_its_stage_and_the_next_call_reads_its_output() {
    let (t, server) = start();
    server.hang("/create");
    let spec = json!({
        "children": [{ "apply": config_map("before", "1") }, { "apply": config_map("after", "1"), "stage": 1 }],
        "actions": [post(&server, "second", json!({ "stage": 1 })), post(&server, "create", json!({}))],
        "reads": { "r": { "from": { "outcome": "create" } } },
    });
    let parent = t.script("p", spec.clone());
    wait_says(&parent, "the action create is running");
    assert!(t.config_map("before").exists() && !t.config_map("after").exists());
    let earlier = parent.at("/metadata/annotations");
    server.answer("/create", "201", "id-7");
    let answer = parent.wait_ready()["status"]["answers"]["r"].take();
    assert_eq!(
        (&answer["progress"], &answer["code"], &answer["output"]),
        (&json!("succeeded"), &json!(201), &json!("id-7"))
    );
    assert_eq!(server.requests("/create")[0].body, "hello");
    assert_silent_at_rest_and_on_restart(&t, &parent);

    parent.set("/spec/actions", json!([]));
    parent.wait_ready();
    parent.patch(json!({ "metadata": { "annotations": null }, "spec": spec }));
    parent.wait_ready();
    t.rehook(&["suspend", &t.name]).ok();
    wait_says(&t.plugin(), "Suspended");
    parent.patch(json!({ "metadata": { "annotations": earlier } }));
    t.rehook(&["resume", &t.name]).ok();
    pass_at_rest(&t, &parent);
    assert_eq!(server.take_paths(), ["/create", "/second"]);

    let forged = parent.at("/metadata/annotations/rehook.dev~1actions").as_str().unwrap().replace("id-7", "id-8");
    t.host.stop();
    parent.patch(json!({ "metadata": { "annotations": { "rehook.dev/actions": forged } } }));
    t.host.start();
    parent.wait("refuses the output", |it| it["status"].to_string().contains("is not signed"));
}

#[test]
fn a_failure_is_tried_again_with_the_same_key_and_no_sooner_than_the_server_says() {
    let (t, server) = start();
    server.answer("/flaky", "500", "");
    let parent = t.script("p", acting(&[post(&server, "flaky", json!({})), post(&server, "next", json!({}))]));
    assert_mentions(&parent.wait_problem("ActionFailed"), &["flaky", "answered 500"]);
    server.answer("/flaky", "404", "");
    parent.set(
        "/spec/actions",
        json!([post(&server, "flaky", json!({ "acceptCodes": [404] })), post(&server, "next", json!({}))]),
    );
    parent.wait_ready();
    let (tries, next) = (server.requests("/flaky"), server.requests("/next"));
    assert!(tries.iter().all(|it| it.headers["idempotency-key"] == tries[0].headers["idempotency-key"]));
    assert_ne!(next[0].headers["idempotency-key"], tries[0].headers["idempotency-key"]);

    server.answer("/busy", "429\nretry-after: 3000", "");
    let busy = t.script("busy", acting(&[post(&server, "busy", json!({}))]));
    wait_says(&busy, "answered 429");
    wait_says(&t.script("later", acting(&[post(&server, "later", json!({}))])), "answered 429");
    pass_at_rest(&t, &busy);
    assert_eq!((server.requests("/busy").len(), server.requests("/later").len()), (1, 0));
}

#[test]
fn one_that_may_have_had_an_effect_is_repeated_only_if_that_is_safe_or_asked_for() {
    let (t, server) = start();
    let once = json!({ "atMostOnce": true });
    for path in ["/safe", "/unsafe", "/slow"] {
        server.hang(path);
    }
    let [safe, unsafe_, slow] =
        [("safe", json!({})), ("unsafe", once.clone()), ("slow", json!({ "atMostOnce": true, "timeLimit": 1 }))]
            .map(|(key, options)| t.script(key, acting(&[post(&server, key, options)])));
    assert_mentions(&slow.wait_problem("ActionHalted"), &["time limit of 1 s"]);
    for path in ["/safe", "/unsafe"] {
        server.wait_requests(path, 1);
    }
    t.host.kill();
    for path in ["/safe", "/unsafe"] {
        server.answer(path, "200", "");
    }
    t.host.start();
    safe.wait_ready();
    assert_mentions(&unsafe_.wait_problem("ActionHalted"), &["no known outcome", "rehook.dev/retry-action=unsafe"]);
    pass_at_rest(&t, &unsafe_);
    assert_eq!(["/safe", "/unsafe", "/slow"].map(|path| server.requests(path).len()), [2, 1, 1]);

    unsafe_.patch(json!({ "metadata": { "annotations": { "rehook.dev/retry-action": "unsafe" } } }));
    assert_eq!(unsafe_.wait_ready()["metadata"]["annotations"]["rehook.dev/retry-action"], Value::Null);
    assert_eq!(server.requests("/unsafe").len(), 2);

    server.answer("/form", "302\nlocation: /done", "");
    assert_mentions(
        &t.script("form", acting(&[post(&server, "form", once.clone())])).wait_problem("ActionHalted"),
        &["no redirect"],
    );
    server.answer("/refused", "403", "");
    let refused = t.script("refused", acting(&[post(&server, "refused", once)]));
    refused.wait_problem("ActionFailed");
    server.answer("/refused", "200", "");
    refused.wait_ready();
}

#[test]
fn a_secret_reaches_the_server_unseen_and_only_if_it_is_meant_for_it() {
    let (t, server) = start();
    let sending = |name: &str| {
        let mut action = post(&server, name, json!({}));
        action["send"]["body"] = json!(["password=", { "secret": name, "key": "password", "encoding": "url" }]);
        let own = json!({ "apply": secret("own"), "passwords": { "password": 24 } });
        let children = Vec::from_iter((name == "own").then_some(own));
        t.script(
            name,
            json!({ "actions": [action], "children": children, "reads": { "r": { "from": { "outcome": name } } } }),
        )
    };
    let parent = sending("own").wait_ready();
    let password = value_of(&t.secret("own"), "password");
    assert_eq!(server.requests("/own")[0].body, format!("password={password}"));
    assert!(
        parent["status"]["answers"]["r"]["output"].is_null() && !parent.to_string().contains(&password),
        "{parent}"
    );

    let mut theirs = secret("theirs");
    theirs["stringData"] = json!({ "password": "hunter2" });
    t.apply(theirs);
    assert_mentions(&sending("theirs").wait_problem("ActionFailed"), &["is not marked as a login"]);
    assert!(server.requests("/theirs").is_empty());
}

#[test]
fn each_sort_needs_its_own_grant() {
    let (t, server) = (Test::start_with(&[PLAIN_HTTP]), WebServer::start());
    t.install_scripted(json!({ "httpHosts": [server.host] }));
    let mut with_secret = post(&server, "a", json!({}));
    with_secret["send"]["body"] = json!([{ "secret": "a", "key": "a", "encoding": "plain" }]);
    for (name, action, words) in [
        ("send", post(&server, "a", json!({})), "httpActions"),
        ("secret", with_secret, "may not give Secrets"),
        ("exec", json!({ "key": "a", "exec": { "pod": "a", "command": ["true"] } }), "not granted exec"),
        ("evict", json!({ "key": "a", "evict": { "pod": "a", "uid": "1" } }), "not granted eviction"),
    ] {
        assert_mentions(&t.script(name, acting(&[action])).wait_problem("NotGranted"), &[words]);
    }
    assert!(server.take_paths().is_empty());
}

#[test]
fn a_rehearsal_performs_nothing_and_a_destructive_action_waits_for_an_approval() {
    let (t, server) = start();
    let next = acting(&[post(&server, "migrate", json!({})), post(&server, "wipe", json!({ "destructive": true }))]);
    let parent = t.script("p", json!({ "allowEmpty": true, "variants": { "next": next } }));
    parent.wait_ready();
    let (mut config, module) = (config(&server), modules::path("scripted"));
    config["variant"] = json!("next");
    let diff = t.rehook(&["diff", &module, "--name", &t.name]).args(t.scripted_flags(config.clone())).output();
    assert_mentions(&diff.stdout, &["/migrate", "the action wipe"]);
    let render = Run::offline(["render", &module, &t.file("p.json", parent.get().to_string())]);
    assert_mentions(
        &render.args(t.scripted_flags(config.clone())).output().stderr,
        &["would send POST", "as the action wipe"],
    );
    assert_mentions(&t.scripted(config).fails(), &["is held", "the action wipe"]);
    t.pass(&parent);
    assert!(server.take_paths().is_empty());

    t.rehook(&["rollout", "approve", &t.name]).ok();
    parent.wait_ready();
    assert_eq!(server.take_paths(), ["/migrate", "/wipe"]);
}

#[test]
fn a_parent_goes_only_once_the_actions_of_finalize_have_succeeded() {
    let (t, server) = start();
    server.answer("/backup", "503", "");
    let finalize = json!({ "actions": [post(&server, "backup", json!({}))] });
    let parent = t.script("p", json!({ "children": [{ "apply": config_map("data", "1") }], "finalize": finalize }));
    parent.wait_ready();
    parent.delete();
    assert_mentions(&parent.wait_problem("ActionFailed"), &["rehook orphan"]);
    assert!(t.config_map("data").exists());
    server.answer("/backup", "200", "");
    parent.wait_gone();
    t.config_map("data").wait_gone();
}

#[test]
fn one_that_repeats_costs_no_write_and_has_the_parents_reads_made_again() {
    let (t, server) = start();
    server.answer("/repair", "200", "request 1");
    server.answer("/state", "200", "before");
    let mut spec = acting(&[post(&server, "repair", json!({ "repeatEvery": 1 }))]);
    spec["reads"] = json!({ "r": { "from": { "http": { "url": server.url("/state"), "refreshEvery": 3600 } } } });
    let parent = t.script("p", spec);
    parent.wait_ready();
    let writes = t.writes_during(|| {
        server.answer("/repair", "200", "request 2");
        server.wait_requests("/repair", server.requests("/repair").len() + 2);
    });
    assert_eq!(writes, NO_WRITES);
    server.answer("/state", "200", "after");
    parent.wait_for("/status/answers/r/body", "after");
}

#[test]
fn none_starts_from_a_call_whose_children_have_just_been_changed() {
    let (t, server) = start();
    let mut action = post(&server, "reload", json!({}));
    action["key"] = json!("$seen");
    let reads = json!({ "seen": { "from": { "child": core_ref("ConfigMap", "settings") }, "pick": "/object/data/value", "quoted": true } });
    let spec = json!({ "children": [{ "apply": config_map("settings", "1") }], "reads": reads, "actions": [action] });
    t.script("p", spec).wait_ready();
    assert_eq!(server.take_paths(), ["/reload"]);
}

#[test]
fn a_secret_is_filled_with_what_an_earlier_action_has_made() {
    let (t, server) = start();
    server.answer("/value", "404", "");
    server.hang("/create");
    let child = json!({ "apply": secret("made"), "stage": 1, "fill": [{ "key": "key", "from": { "url": server.url("/value") } }] });
    let parent = t.script("p", json!({ "actions": [post(&server, "create", json!({}))], "children": [child] }));
    server.wait_requests("/create", 1);
    server.answer("/value", "200", "hunter2");
    server.answer("/create", "200", "");
    parent.wait_ready();
    assert_eq!(value_of(&t.secret("made"), "key"), "hunter2");
}
