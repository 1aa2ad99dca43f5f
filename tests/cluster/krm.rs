//! Hooks run KRM functions: in Wasm if the Plugin lists them, and else on its runner.

use rehook_tests::*;

const LISTED: &str = "example.com/annotate:v1";

fn list(order: &str) -> String {
    json!({ "items": [{ "metadata": { "name": "a" } }], "functionConfig": { "data": { "do": order } } }).to_string()
}

fn running(image: &str, input: &str) -> Value {
    json!({ "reads": { "it": { "from": { "function": { "image": image, "input": input } }, "required": true } } })
}

fn listing() -> [String; 2] {
    ["--function".into(), format!("{LISTED}={}", modules::function_path("krm-annotate"))]
}

fn runner() -> FunctionRunner {
    FunctionRunner::start(|call| match call.image.as_str() {
        "missing" => FunctionReply::UnknownImage,
        "failing" => FunctionReply::Failed("5% of a=b is wrong".into()),
        "starting" => FunctionReply::Unavailable,
        "huge" => FunctionReply::Output { resource_list: "x".repeat(2 << 20), log: String::new() },
        _ => FunctionReply::Output { resource_list: call.resource_list.to_uppercase(), log: "shouted".into() },
    })
}

#[track_caller]
fn assert_annotated(parent: &Object) {
    let ready = parent.wait_ready();
    assert_mentions(ready["status"]["answers"]["it"]["resourceList"].as_str().unwrap(), &[r#"ran-in":"wasm""#]);
}

#[test]
fn only_an_image_that_is_not_listed_reaches_the_runner() {
    let (t, runner) = (Test::start(), runner());
    let shown = t.scripted(json!({})).args(listing()).args(["--function-runner", &runner.url()]).ok();
    assert_mentions(&shown, &[LISTED, &runner.url()]);
    assert_annotated(&t.script("listed", running(LISTED, &list(""))));
    for (order, words) in [("fail", "told to fail"), ("trap", "the function trapped")] {
        let parent = t.script(order, running(LISTED, &list(order)));
        assert_mentions(&parent.wait_problem("FunctionFailed"), &[LISTED, words]);
    }
    assert_eq!(runner.calls(), []);

    // More than one flow-control window, each way.
    let (image, input) = ("example.com/annotate:v2", "a".repeat(100_000));
    let output = json!({ "resourceList": input.to_uppercase(), "log": "shouted" });
    t.script("other-tag", running(image, &input)).wait_for("/status/answers/it", output);
    assert_eq!(runner.calls()[0], FunctionCall { image: image.into(), resource_list: input });

    let problem = |image, reason| t.script(image, running(image, "")).wait_problem(reason);
    assert_mentions(&problem("missing", "UnknownImage"), &["spec.functions.wasm", &runner.url(), "--function"]);
    assert_mentions(&problem("failing", "FunctionFailed"), &["5% of a=b is wrong"]);
    assert_mentions(&problem("starting", "Unavailable"), &["not ready"]);

    let url = runner.url();
    drop(runner);
    assert_mentions(&problem("dead", "Unavailable"), &[&url]);
}

#[test]
fn the_plugin_is_the_grant_and_a_reinstall_keeps_it() {
    let t = Test::start();
    t.install_scripted(json!({}));
    let parent = t.script("a", running(LISTED, &list("")));
    assert_mentions(&parent.wait_problem("UnknownImage"), &[LISTED, "no function runner", "--function-runner"]);

    t.scripted(json!({})).args(listing()).ok();
    assert_annotated(&parent);
    t.install_scripted(json!({}));
    assert_eq!(t.plugin().at("/spec/functions/wasm/0/image"), LISTED);

    t.scripted(json!({})).args(["--function", &format!("{LISTED}="), "--immediate"]).ok();
    parent.wait_problem("UnknownImage");
}

#[test]
fn functions_keep_to_the_plugins_limits() {
    let (t, runner) = (Test::start(), runner());
    t.scripted(json!({})).args(listing()).args(["--function-runner", &runner.url()]).ok();
    t.plugin().patch(json!({ "spec": { "limits": { "timeMillis": 2000, "outputMiB": 1 } } }));
    for (name, image, limit) in
        [("spin", LISTED, "timeMillis"), ("hoard", LISTED, "memoryMiB"), ("huge", "huge", "outputMiB")]
    {
        let message = t.script(name, running(image, &list(name))).wait_problem("LimitExceeded");
        assert_mentions(&message, &[image, limit]);
    }
}

#[test]
fn a_module_with_host_imports_or_another_digest_never_runs() {
    let (t, runner) = (Test::start(), runner());
    let plugin_as_function = format!("a={}", modules::path("scripted"));
    assert_mentions(&t.scripted(json!({})).args(["--function", &plugin_as_function]).fails(), &["no host imports"]);
    assert_mentions(&t.scripted(json!({})).args(["--function-runner", "https://127.0.0.1:1"]).fails(), &["TLS"]);

    t.install_scripted(json!({}));
    let function = std::fs::read(modules::function_path("krm-annotate")).unwrap();
    // Stored modules are found by the first half of their digest.
    let wrong = format!("{}{}", &t.store(&function)[..39], "0".repeat(32));
    let wasm = json!([
        { "image": "importing", "module": t.plugin().at("/spec/module") },
        { "image": "altered", "module": { "digest": wrong } },
    ]);
    t.plugin().patch(json!({ "spec": { "functions": { "wasm": wasm, "runner": runner.url() } } }));
    for (image, words) in [("importing", "no host imports"), ("altered", "DigestMismatch")] {
        assert_mentions(&t.script(image, running(image, &list(""))).wait_problem("FunctionFailed"), &[words]);
    }
    assert_eq!(runner.calls(), []);
}
