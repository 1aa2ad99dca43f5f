//! A Secret's value shows in nothing that the host or a command says, whatever fails.

use rehook_core::object::secret::encode;
use rehook_tests::*;

const MARKER: &str = "hunter2-Marker";

fn job(password: &str, image: &str) -> Value {
    let container = json!({ "name": "main", "image": image, "env": [{ "name": "PASSWORD", "value": password }] });
    let spec =
        json!({ "suspend": true, "template": { "spec": { "restartPolicy": "Never", "containers": [container] } } });
    json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": { "name": "migrate" }, "spec": spec })
}

/// Each way to fail with the value at hand, and the reason that it ends in.
fn failures() -> Vec<(&'static str, Value)> {
    let child = |change: &dyn Fn(&mut Value)| {
        let mut manifest = config_map("child", "1");
        change(&mut manifest);
        json!({ "children": [{ "apply": manifest }] })
    };
    let mut own = secret("own");
    (own["stringData"], own["type"]) =
        (json!({ ".dockerconfigjson": "$plain" }), json!("kubernetes.io/dockerconfigjson"));
    let service =
        json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": "s" }, "spec": { "type": "$plain" } });
    let on_refusal = json!([["createFailed", { "reason": "Refused", "message": "refused" }]]);
    let read = |from: Value| json!({ "reads": { "second": { "from": from, "required": true } } });
    let url = format!("https://git.invalid/{MARKER}");
    vec![
        ("ChildRejected", json!({ "children": [{ "apply": service, "emitOn": on_refusal }] })),
        ("ChildRejected", json!({ "children": [{ "apply": own }] })),
        ("ChildRejected", child(&|it| it["immutable"] = json!("$plain"))),
        ("ChildRejected", child(&|it| it["data"] = json!({ format!("{MARKER}!"): "1" }))),
        ("InvalidResult", child(&|it| it["metadata"]["name"] = json!(format!("a/{MARKER}")))),
        ("InvalidResult", json!({ "labels": { "a": format!("{MARKER}!") } })),
        ("Blurted", json!({ "blurt": true })),
        ("HookTrapped", json!({ "blurt": true, "misbehave": "abort" })),
        ("NotGranted", read(json!({ "git": { "url": url, "reference": "main" } }))),
        (
            "InvalidRequest",
            read(json!({ "list": { "apiVersion": "v1", "kind": "Secret", "selector": format!("{MARKER} in") } })),
        ),
        ("Waiting", json!({ "wait": { "reason": "Waiting", "message": MARKER } })),
    ]
}

/// Reads the Secret first. The script's own copy of the value stands for one that the hook has made.
fn knowing(mut script: Value) -> Value {
    script["reads"]["first"] = json!({ "from": { "get": core_ref("Secret", "db") }, "pick": "/data/password" });
    script["reads"]["plain"] = json!({ "from": { "repeat": [MARKER, 1] } });
    script["hideAnswers"] = json!(true);
    script
}

#[test]
fn a_value_shows_in_no_status_event_log_trace_metric_recording_or_output() {
    let collector = Collector::start();
    let t = Test::start_with(&["--otlp-endpoint", &collector.url, "--http-address", "127.0.0.1:0"]);
    let kinds = [("v1", "ConfigMap"), ("v1", "Secret"), ("v1", "Service"), ("batch/v1", "Job")];
    let manages = kinds.map(|(api, name)| kind(api, name, &format!("{}s", name.to_lowercase())));
    let config = |variant: &str| json!({ "manages": manages, "secrets": "read", "variant": variant });
    t.install_scripted(config("old"));
    t.apply(secret("db")).patch(json!({ "stringData": { "password": MARKER } }));

    let mut parents = Vec::new();
    for (number, (reason, script)) in failures().into_iter().enumerate() {
        parents.push(t.script(&format!("p{number}"), knowing(script)));
        parents[number].wait_problem(reason);
    }
    let running = |image| knowing(json!({ "children": [{ "apply": job("$plain", image), "readyWhen": "applied" }] }));
    let mut script = running("app.example/a:1");
    script["variants"]["new"] = running("app.example/a:2");
    script["variants"]["new"]["children"]
        .as_array_mut()
        .unwrap()
        .insert(0, failures().remove(0).1["children"][0].take());
    let migrating = t.script("migrating", script);
    migrating.wait_ready();

    let diff = t.rehook(&["diff", &modules::path("scripted"), "--name", &t.name]).args(t.scripted_flags(config("new")));
    let mut said = vec![diff.output().to_string(), t.scripted(config("new")).output().to_string()];
    assert!(said.iter().all(|text| text.contains("Unsupported value: \"***\"")), "{said:?}");
    migrating.set("/spec", running("app.example/a:3"));
    assert_mentions(&migrating.wait_problem("ChildRejected"), &["immutable"]);
    parents.push(migrating);

    for parent in &parents {
        let target = format!("scripts.{}/{}", t.group(), parent.name);
        said.extend(["explain", "record"].map(|command| t.rehook(&[command, &target, "-n", &t.name]).ok()));
        said.push(parent.at("/status").to_string());
    }
    said.extend(
        [&["status"][..], &["rollout", "status"], &["rollout", "history"]]
            .map(|it| t.rehook(it).args([&t.name]).output().to_string()),
    );
    said.extend([
        t.plugin().get().to_string(),
        json!(t.list("v1", "Event")).to_string(),
        t.host.http_get("/metrics").1,
    ]);
    t.host.stop();
    said.extend([t.host.log(), format!("{:?}", collector.spans())]);
    assert!(said.last().unwrap().contains("git.invalid/***") && t.wait_event("Refused").contains("***"));
    let encoded = encode(MARKER);
    let lines = said.iter().flat_map(|text| text.lines());
    let leaks: Vec<_> =
        lines.filter(|line| line.contains(MARKER) || line.contains(encoded.as_str().unwrap())).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[test]
fn a_hook_sees_no_new_value_once_its_right_has_gone() {
    let t = Test::start();
    t.install_scripted(json!({ "reads": [kind("v1", "Secret", "secrets")], "secrets": "read" }));
    let source = t.apply(secret("source"));
    let reads =
        json!({ "seen": { "from": { "get": core_ref("Secret", "source") }, "pick": "/data/n", "required": true } });
    let parent = t.script("p", json!({ "reads": reads }));
    parent.wait_ready();
    let mut rules = t.role().at("/rules");
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["secrets"]));
    t.role().set("/rules", rules);

    // Each value is new, so only a refusal ends this. The watch itself would last for two minutes.
    let mut count = 0;
    let requests = t.requests_during(|| {
        eventually("the right is missed", || {
            count += 1;
            source.patch(json!({ "stringData": { "n": count.to_string() } }));
            ensure(parent.condition("Synced")["reason"] == "NotGranted", count)
        })
    });
    assert!(requests.iter().any(|request| request.resource == "selfsubjectaccessreviews"));
    source.patch(json!({ "stringData": { "n": "afterwards" } }));
    t.pass(&parent);
    assert_ne!(parent.at("/status/answers/seen"), encode("afterwards"));
}
