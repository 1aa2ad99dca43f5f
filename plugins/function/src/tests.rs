use std::time::Duration;

use k8s_openapi::{ByteString, jiff::Timestamp};
use rehook_sdk::{
    prelude::*,
    testing::{Outcome, Remote, Scenario, describe},
};

use crate::{api::Function, plugin::Functions, source::image_tag, validate::Code};

const URL: &str = "https://git.example/app.git";

fn function(source: Value) -> Value {
    json!({
        "apiVersion": crate::api::API_VERSION, "kind": "Function",
        "metadata": { "name": "fn", "namespace": "shop", "uid": "fn-uuid" },
        "spec": { "runtime": "nodejs16", "source": source },
    })
}

fn inline() -> Value {
    function(json!({ "inline": { "source": "fn-source" } }))
}

fn from_git() -> Value {
    function(json!({ "gitRepository": { "url": URL, "reference": "main" } }))
}

fn settings(name: &str, data: &[(&str, &str)]) -> Value {
    let data: Value = data.iter().map(|(key, value)| (*key, json!(ByteString(value.as_bytes().into())))).collect();
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name, "namespace": "shop" }, "data": data })
}

fn scenario(function: &Value) -> Scenario {
    let remote = Remote::default().reference("refs/heads/main", "c1");
    Scenario::new(function).config(json!({ "defaultRegistry": "r.example" })).repository(URL, Ok(remote))
}

/// The scenario with the Job that it asks for, in this state.
fn with_job(scenario: Scenario, readiness: Readiness, status: Value) -> Scenario {
    let mut job = scenario.reconcile::<Functions>().children.remove(0).manifest;
    (job["metadata"]["namespace"], job["status"]) = (json!("shop"), status);
    scenario.child(job, readiness)
}

fn built(scenario: Scenario) -> Outcome {
    with_job(scenario, Readiness::Ready, json!({})).reconcile::<Functions>()
}

fn pod(outcome: &Outcome) -> &Value {
    &outcome.child("Deployment", "fn").manifest["spec"]["template"]
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn reported(type_: &str, reason: &str) -> Value {
    json!({ "conditions": [{ "type": type_, "status": "False", "reason": reason, "lastTransitionTime": "1970-01-01T00:00:00Z" }] })
}

#[test]
fn tags_are_those_of_upstream() {
    let tag = |function: Value| {
        let function: Function = serde_json::from_value(function).unwrap();
        let source = &function.spec.source;
        let code = source.inline.as_ref().map(Code::Inline).or(source.git_repository.as_ref().map(Code::Git));
        image_tag(&function, code.unwrap(), "")
    };
    assert_eq!(tag(inline()), "61373f52b742aec1e1be9b8b6a9984ea087524deffe6bb38f1788c0ae4d7d62b");
    assert_eq!(tag(from_git()), "5e75a855ada0eb1fc5534e42387566508e03a1ef0d927ac281d5248a0ef1d0cc");
    let mut overridden = inline();
    (overridden["spec"]["runtime"], overridden["spec"]["runtimeImageOverride"]) =
        (json!("python39"), json!("nodejs16"));
    assert_eq!(tag(overridden), tag(inline()));
}

#[test]
fn the_build_waits_for_its_source() {
    let outcome = scenario(&inline()).reconcile::<Functions>();
    assert_eq!(outcome.steps, ["source waits: ConfigMapPending", "build is skipped", "serve is skipped"]);
    assert_eq!(
        outcome.child("ConfigMap", "fn-source").manifest["data"],
        json!({ "source": "fn-source", "dependencies": "{}" })
    );
}

#[test]
fn the_status_follows_an_overridden_image() {
    let mut function = from_git();
    function["spec"]["runtimeImageOverride"] = json!("base:1");
    function["status"] = scenario(&function).reconcile::<Functions>().status;
    assert_eq!(function["status"]["runtimeImageOverride"], "base:1");
    function["spec"]["runtimeImageOverride"] = json!("");
    assert_eq!(scenario(&function).reconcile::<Functions>().status["runtimeImageOverride"], Value::Null);
}

#[test]
fn registry_settings_are_tried_in_order() {
    let internal = [
        ("registryAddress", "in:5000"),
        ("serverAddress", "node:1"),
        ("isInternal", "true"),
        (".dockerconfigjson", "{}"),
    ];
    let default = scenario(&from_git()).object(settings("serverless-registry-config-default", &internal));
    let outcome = built(default.clone());
    let args = outcome.children[0].manifest["spec"]["template"]["spec"]["containers"][0]["args"].to_string();
    assert!(args.contains("--destination=in:5000/shop-fn:") && args.contains("--insecure-registry=in:5000"), "{args}");
    assert!(pod(&outcome)["spec"]["containers"][0]["image"].as_str().unwrap().starts_with("node:1/shop-fn:"));
    assert_eq!(pod(&outcome)["spec"]["imagePullSecrets"][0]["name"], "serverless-registry-config-default");

    let own = |address| default.clone().object(settings("serverless-registry-config", &[("registryAddress", address)]));
    assert!(built(own("out/team\n")).status["serving"]["image"].as_str().unwrap().starts_with("out/team/shop-fn:"));
    let refused = own("user:hunter2@out").reconcile::<Functions>();
    let condition = refused.condition("BuildReady").unwrap();
    assert!(condition.reason == "InvalidRegistryConfig" && !condition.message.contains("hunter2"));
}

#[test]
fn the_spec_reaches_the_pods() {
    let mut function = from_git();
    function["metadata"]["labels"] = json!({ "serverless.kyma-project.io/function-resources-preset": "S" });
    let spec = &mut function["spec"];
    spec["env"] = json!([{ "name": "A", "value": "1" }, { "name": "A", "value": "2" }]);
    spec["secretMounts"] = json!([{ "secretName": "s", "mountPath": "/s" }]);
    spec["template"] = json!({ "labels": { "a": "old", "b": "old" }, "annotations": { "n": "1" } });
    spec["labels"] = json!({ "a": "new", "serverless.kyma-project.io/uuid": "forged" });
    let outcome = built(scenario(&function));
    let (metadata, container) = (&pod(&outcome)["metadata"], &pod(&outcome)["spec"]["containers"][0]);
    assert_eq!(
        ["a", "b", "serverless.kyma-project.io/uuid"].map(|key| &metadata["labels"][key]),
        ["new", "old", "fn-uuid"]
    );
    assert_eq!(metadata["annotations"], json!({ "n": "1" }));
    assert_eq!(container["env"].as_array().unwrap()[6..], [json!({ "name": "A", "value": "2" })]);
    assert_eq!(container["volumeMounts"][1]["mountPath"], "/s");

    let cpu = |given: Value| {
        let mut function = function.clone();
        function["spec"]["resourceConfiguration"] = json!({ "function": given });
        built(scenario(&function)).status["serving"]["resources"]["limits"]["cpu"].take()
    };
    let explicit = json!({ "profile": "XL", "resources": { "limits": { "cpu": "3" } } });
    assert_eq!([json!({}), json!({ "profile": "XL" }), explicit].map(cpu), ["200m", "1600m", "3"]);
}

#[test]
fn a_bad_spec_is_named_and_what_serves_stays_the_same() {
    let serving = built(scenario(&from_git()));
    for (field, value, part) in [
        ("runtime", json!("cobol"), "nodejs18"),
        ("source", json!({}), "exactly one"),
        ("source", json!({ "inline": { "source": " " } }), "empty"),
        ("source", json!({ "inline": { "source": "x", "dependencies": "left-pad" } }), "package.json"),
        ("source", json!({ "gitRepository": { "url": URL } }), "reference"),
        ("source", json!({ "gitRepository": { "url": URL, "reference": "main", "baseDir": "a/../.." } }), "baseDir"),
        ("env", json!([{ "name": "FUNC_PORT" }]), "reserved"),
        ("scaleConfig", json!({ "minReplicas": 3, "maxReplicas": 2 }), "minReplicas"),
        ("secretMounts", json!([{ "secretName": "s", "mountPath": "/tmp" }]), "/tmp"),
        ("resourceConfiguration", json!({ "build": { "profile": "XL" } }), "local-dev"),
    ] {
        let mut function = from_git();
        (function["spec"][field], function["status"]) = (value, serving.status.clone());
        let outcome = scenario(&function).reconcile::<Functions>();
        let condition = outcome.condition("ConfigurationReady").unwrap();
        assert!(condition.status == Truth::False && condition.message.contains(part), "{condition:?}");
        assert_eq!(outcome.child("Deployment", "fn"), serving.child("Deployment", "fn"));
    }
}

#[test]
fn git_errors_back_off_by_their_kind() {
    let pause = |reason: &str, failing_for| {
        let mut function = from_git();
        function["status"] = reported("ConfigurationReady", "SourceUpdateFailed");
        let failing = scenario(&function).repository(URL, Err(Problem::new(reason, "no"))).now(at(failing_for));
        failing.reconcile::<Functions>().run_again_after.map(|pause| pause.as_secs())
    };
    assert_eq!([0, 30, 60, 120, 9999].map(|age| pause("LoginRefused", age)), [30, 30, 60, 120, 300].map(Some));
    assert_eq!(["NotFound", "InvalidRequest", "Unavailable"].map(|reason| pause(reason, 0)), [None, None, Some(30)]);
}

#[test]
fn continuous_checkout_polls_more_often() {
    let interval = |value| {
        let mut function = from_git();
        function["metadata"]["annotations"] = json!({ "serverless.kyma-project.io/continuousGitCheckout": value });
        scenario(&function).reconcile::<Functions>().reads.repositories[0].refresh_every.unwrap().as_secs()
    };
    assert_eq!(["TRUE", "no"].map(interval), [10, 300]);
}

#[test]
fn a_failed_build_is_reported_and_retried_after_five_minutes() {
    let outcome = |status: Value, second| {
        let mut function = from_git();
        function["status"] = status;
        let failed = json!({ "conditions": [{ "type": "Failed", "lastTransitionTime": "1970-01-01T00:00:00Z" }] });
        with_job(scenario(&function), Readiness::Failed("no".into()), failed).now(at(second)).reconcile::<Functions>()
    };
    assert_eq!(outcome(reported("BuildReady", "JobFailed"), 100).run_again_after, Some(Duration::from_secs(200)));
    assert_eq!(outcome(json!({}), 300).steps[1], "build fails: JobFailed");
    let due = outcome(reported("BuildReady", "JobFailed"), 300);
    assert_eq!((due.steps[1].as_str(), due.children.len(), due.kept.len()), ("build waits: JobsDeleted", 0, 0));
}

#[test]
fn running_follows_the_deployment() {
    let scenario = with_job(scenario(&from_git()), Readiness::Ready, json!({}));
    let reason = |available: [&str; 2], progressing: [&str; 2]| {
        let outcome = scenario.reconcile::<Functions>();
        let mut live = ["Deployment", "Service"].map(|kind| outcome.child(kind, "fn").manifest.clone());
        live.iter_mut().for_each(|child| child["metadata"]["namespace"] = json!("shop"));
        let condition =
            |type_, [status, reason]: [&str; 2]| json!({ "type": type_, "status": status, "reason": reason });
        live[0]["status"] =
            json!({ "conditions": [condition("Available", available), condition("Progressing", progressing)] });
        let scenario = live.iter().fold(scenario.clone(), |scenario, child| scenario.child(child, Readiness::Ready));
        scenario.reconcile::<Functions>().condition("Running").unwrap().reason.clone()
    };
    let (up, down) = (["True", "MinimumReplicasAvailable"], ["False", "MinimumReplicasUnavailable"]);
    assert_eq!(reason(up, ["True", "NewReplicaSetAvailable"]), "DeploymentReady");
    assert_eq!(reason(down, ["True", "ReplicaSetUpdated"]), "MinReplicasNotAvailable");
    assert_eq!(reason(up, ["True", "ReplicaSetUpdated"]), "DeploymentWaiting");
    assert_eq!(reason(up, ["False", "ProgressDeadlineExceeded"]), "DeploymentFailed");
}

#[test]
fn only_registry_settings_are_revealed_and_a_bad_config_is_refused() {
    let plugin = describe::<Functions>(json!({})).unwrap();
    let revealing: Vec<_> =
        plugin.requests.iter().filter(|access| access.reveal_data).map(|access| &access.names).collect();
    assert!(plugin.secrets.is_none() && revealing == [&crate::registry::SECRETS]);
    assert!(
        describe::<Functions>(json!({ "runtimeImages": { "go": "x" } })).unwrap_err().contains("\"go\" is unknown")
    );
}
