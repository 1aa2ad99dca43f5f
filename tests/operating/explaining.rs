use rehook_tests::*;

fn parse(text: String) -> Value {
    serde_json::from_str(&text).unwrap()
}

#[test]
fn kubectl_lists_explains_and_waits() {
    let t = Test::start();
    t.serving("p");
    for object in [format!("plugin/{}", t.name), format!("scripts.{}/p", t.group())] {
        t.kubectl(&["wait", "--for=condition=Ready", &object]).ok();
    }
    let table = t.kubectl(&["get", "plugin", &t.name, "-o", "wide"]).ok();
    let [head, row] = [0, 1].map(|line| table.lines().nth(line).unwrap());
    let cell = |title| row[head.find(title).unwrap()..].split(' ').next().unwrap();
    assert_eq!(["PROBLEM", "ROLLOUT", "SHARD", "KIND"].map(cell), ["", "Promoted", &t.name, "Script"]);
    t.rehook(&["suspend", &t.name]).ok();
    assert_mentions(&t.kubectl(&["get", "plugin", &t.name]).ok(), &["Suspended"]);
    eventually("the schema is published", || {
        let text = t.kubectl(&["explain", "plugins.rehook.dev.spec.parents.selector"]).output().stdout;
        ensure(text.contains("label selector"), text)
    });
}

#[test]
fn status_counts_the_parents_and_puts_the_commonest_error_first() {
    let t = Test::start();
    t.serving("fine");
    let pending = json!({ "children": [{ "apply": config_map("slow", "1"), "readyWhen": { "pending": "not yet" } }] });
    t.script("slow", pending).wait_for("/status/observedGeneration", 1);
    for (name, reason) in [("a", "Alone"), ("b", "Twice"), ("c", "Twice")] {
        t.script(name, json!({ "fail": { "reason": reason, "message": "it broke" } })).wait_problem(reason);
    }

    let summary = parse(t.rehook(&["status", &t.name]).env("REHOOK_OUTPUT", "json").ok())["items"][0].take();
    assert_eq!(summary["parents"], json!({ "total": 5, "ready": 1, "waiting": 1, "failing": 3, "suspended": 0 }));
    let first =
        json!({ "reason": "Twice", "count": 2, "parent": format!("Script {}/b", t.name), "message": "it broke" });
    assert_eq!((&summary["errors"][0], &summary["errors"][1]["reason"]), (&first, &json!("Alone")));
    assert_eq!(
        (&summary["digest"], &summary["rollout"]["phase"]),
        (&t.plugin().at("/status/activeDigest"), &json!("Promoted"))
    );

    let text = t.rehook(&["status", &t.name]).env("NO_COLOR", "").ok();
    assert_mentions(
        &text,
        &[
            "Serving",
            "Promoted",
            &summary["digest"].as_str().unwrap()[..19],
            "/b: Twice: it broke",
            "/slow: ChildPending",
        ],
    );
    assert!(!text.contains('\x1b'), "colour in a pipe");
    assert_eq!(
        parse(t.rehook(&["status", &t.name, "-n", "default", "-o", "json"]).ok())["items"][0]["parents"]["total"],
        0
    );
    assert_mentions(&t.rehook(&["status", "no-such"]).fails(), &["no plugin named no-such"]);
}

#[test]
fn explain_shows_the_stages_the_reads_and_the_obstacle_and_writes_nothing() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let children = json!([
        { "apply": config_map("base", "1") },
        { "apply": config_map("slow", "1"), "readyWhen": { "pending": "still warming up" } },
        { "apply": config_map("top", "1"), "stage": 1 },
    ]);
    let reads = json!({ "settings": { "from": { "get": core_ref("ConfigMap", "settings") } } });
    let parent = t.script("p", json!({ "children": children, "reads": reads }));
    parent.wait_problem("Waiting");
    let (version, target) = (parent.version(), format!("scripts.{}/p", t.group()));
    let explain = |more: &[&str]| t.rehook(&["explain", &target, "-n", &t.name]).args(more).ok();

    let found = parse(explain(&["-o", "json"]));
    let gist = |child: &Value| json!([child["stage"], child["name"], child["state"]]);
    let children: Value = found["children"].as_array().unwrap().iter().map(gist).collect();
    assert_eq!(children, json!([[0, "base", "Ready"], [0, "slow", "Pending"], [1, "top", "Missing"]]));
    assert_eq!(found["reads"], json!([{ "question": "get ConfigMap settings", "answer": "absent" }]));
    assert_mentions(found["waitingFor"]["message"].as_str().unwrap(), &["stage 1 waits", "still warming up"]);
    assert_mentions(
        &explain(&[]),
        &["stage 1", "├─ ConfigMap", "Missing", "get ConfigMap settings", "still warming up"],
    );
    assert_eq!((parent.version(), t.config_map("top").exists()), (version, false));

    parent.set("/spec", json!({ "misbehave": "panic" }));
    let found = parse(explain(&["-o", "json"]));
    assert_eq!(
        (&found["waitingFor"]["reason"], &found["children"][0]["state"]),
        (&json!("HookTrapped"), &json!("Ready"))
    );
    parent.set("/spec", json!({ "children": [{ "apply": config_map("base", "1") }] }));
    parent.wait_ready();
    assert_eq!(parse(explain(&["-o", "json"]))["waitingFor"], Value::Null);
}
