//! Outages that a stored status would hide.

use rehook_tests::*;

fn status(t: &Test) -> Run {
    t.rehook(&["status", &t.name])
}

#[test]
fn a_host_that_stopped_crashed_or_has_another_shard_is_reported() {
    let t = Test::start_with(&["--lease-time", "8"]);
    t.serving("p");
    let mut watch = status(&t).args(["--watch"]).background();
    watch.until("Serving");

    t.host.stop();
    let stopped = status(&t).output();
    assert_mentions(&stopped.stdout, &["NoHost", &format!("rehook run --shard {}", t.name)]);
    assert_mentions(&stopped.fails(), &["no host serves"]);
    let table = t.kubectl(&["get", "plugin", &t.name, "-o", "wide"]).ok();
    assert!(!table.contains("Serving") && !table.contains("True"), "{table}");
    assert_mentions(&t.rehook(&["explain", &format!("scripts.{}/p", t.group()), "-n", &t.name]).ok(), &["NoHost"]);
    watch.until("NoHost");

    t.host.start();
    watch.until("Serving");
    t.host.kill();
    watch.until("NoHost");
    t.host.start();
    watch.until("Serving");
    t.plugin().patch(json!({ "metadata": { "labels": { "rehook.dev/shard": "mistyped" } } }));
    watch.until("--shard mistyped");
    t.plugin().patch(json!({ "metadata": { "labels": { "rehook.dev/shard": t.name } } }));
    watch.until("Serving");
}

#[test]
fn unready_parents_are_named_with_the_reasons_of_their_pods() {
    let t = WebApps::installed();
    t.webapp("fine", json!({ "image": "web" })).wait_ready();
    for image in ["missing-image", "crash-loop", "never-ready"] {
        t.webapp(image, json!({ "image": image }));
    }
    let summary = |run: Run| serde_json::from_str::<Value>(&run.args(["-o", "json"]).ok()).unwrap()["items"][0].take();
    let gist = |summary: &Value| -> Value {
        summary["unready"].as_array().unwrap().iter().map(|it| json!([it["state"], it["reason"]])).collect()
    };
    let expected = json!([["failing", "CrashLoopBackOff"], ["failing", "ImagePullBackOff"], ["waiting", "NotReady"]]);
    eventually("all three are told apart", || {
        let found = summary(status(&t));
        ensure(gist(&found) == expected && found["parents"]["failing"] == 2, found)
    });
    assert_mentions(&status(&t).ok(), &["/crash-loop: CrashLoopBackOff: Pod", "the image cannot be pulled"]);

    let pods = t.list("v1", "Pod");
    let pod = pods.iter().filter_map(|it| it["metadata"]["name"].as_str()).find(|it| it.starts_with("crash")).unwrap();
    for start in ["webapp/crash-loop", "deploy/crash-loop", "service/crash-loop", &format!("pod/{pod}")] {
        let text = t.rehook(&["explain", start, "-n", &t.name]).ok();
        assert_mentions(&text, &[&format!("WebApp {}/crash-loop, served by", t.name), pod, "  CrashLoopBackOff: Pod"]);
    }
    t.apply(config_map("stray", "1"));
    assert_mentions(&t.rehook(&["explain", "cm/stray", "-n", &t.name]).fails(), &["no plugin's child"]);

    // Someone who may not read Pods or the Lease learns only what the parents say.
    let role = ["create", "clusterrole", &t.name, "--verb=get,list", "--resource=plugins.rehook.dev,webapps"];
    t.kubectl(&role).ok();
    t.kubectl(&["create", "clusterrolebinding", &t.name, "--clusterrole", &t.name, "--user", &t.name]).ok();
    let mut config = documents(&std::fs::read_to_string(cluster().local.kubeconfig()).unwrap()).remove(0);
    config["users"][0]["user"]["as"] = t.name.clone().into();
    let viewer = t.file("viewer", config.to_string());
    let found = eventually("the role counts", || {
        let output = status(&t).args(["--kubeconfig", &viewer, "-o", "json"]).output();
        let found = serde_json::from_str::<Value>(&output.stdout).unwrap_or_default()["items"][0].take();
        ensure(found["parents"]["total"] == 4, output.stderr).map(|()| found)
    });
    assert_eq!(gist(&found), json!([["waiting", "ChildPending"]; 3].to_vec()));
    assert_eq!(found["problem"]["reason"], "Unknown");
}

#[test]
fn a_terminal_shows_progress_and_a_pipe_does_not() {
    let t = Test::start();
    let [config_flag, config] = t.scripted_flags(json!({}));
    let rehook = modules::target().join("debug/rehook");
    let (module, name) = (modules::path("scripted"), &t.name);
    let line =
        format!("{} install {module} --name {name} --shard {name} --yes {config_flag} {config}", rehook.display());
    let on_terminal = Run::program("script").args(["-qec", &format!("stty cols 200; {line}"), "/dev/null"]);
    let shown = on_terminal.env("KUBECONFIG", cluster().local.kubeconfig()).env("TERM", "xterm").ok();
    assert_mentions(&shown, &["Compiling", "Waiting for the rollout", "is serving"]);
    let piped = t.scripted(json!({})).output();
    assert!(!format!("{}{}", piped.stdout, piped.stderr).contains("Compiling"));
}
