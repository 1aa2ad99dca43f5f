use rehook_sdk::{
    prelude::*,
    testing::{Request, Scenario},
};

use super::REPOSITORY_ANNOTATION;
use crate::plugin::Functions;

fn old(spec: Value) -> Value {
    let metadata = json!({ "name": "fn", "namespace": "shop" });
    json!({ "apiVersion": "serverless.kyma-project.io/v1alpha1", "kind": "Function", "metadata": metadata, "spec": spec })
}

fn converted(function: &Value, version: &str) -> Value {
    Scenario::new(function).convert::<Functions>(version).unwrap()
}

#[test]
fn every_field_of_an_inline_function_moves_and_comes_back() {
    let (small, large) = (json!({ "limits": { "cpu": "1" } }), json!({ "limits": { "cpu": "2" } }));
    let spec = json!({
        "source": "code", "deps": "{}", "runtime": "nodejs16", "runtimeImageOverride": "base", "env": [{ "name": "A" }],
        "minReplicas": 1, "maxReplicas": 3, "resources": small, "buildResources": large, "labels": { "a": "b" },
    });
    let new = converted(&old(spec.clone()), "v1alpha2");
    let expected = json!({
        "source": { "inline": { "source": "code", "dependencies": "{}" } }, "runtime": "nodejs16",
        "runtimeImageOverride": "base", "env": [{ "name": "A" }], "scaleConfig": { "minReplicas": 1, "maxReplicas": 3 },
        "resourceConfiguration": { "function": { "resources": small }, "build": { "resources": large } },
        "template": { "labels": { "a": "b" } },
    });
    assert_eq!((&new["spec"], &converted(&new, "v1alpha1")["spec"]), (&expected, &spec));
}

#[test]
fn a_git_function_takes_the_address_and_login_of_its_repository() {
    let spec = json!({ "type": "git", "source": "code", "reference": "main", "baseDir": "/a", "runtime": "nodejs16" });
    let new = converted(&old(spec.clone()), "v1alpha2");
    assert_eq!(new["metadata"]["annotations"][REPOSITORY_ANNOTATION], "code");
    assert_eq!(converted(&new, "v1alpha1")["spec"], spec);

    let refusals = Scenario::new(&new).mutate::<Functions>(&Request::create()).unwrap().refusals;
    assert_eq!(refusals, [("spec.source".into(), "there is no GitRepository code; create it first".into())]);
    let mut repository = old(json!({ "url": "https://git.example/a", "auth": { "type": "basic", "secretName": "s" } }));
    (repository["kind"], repository["metadata"]["name"]) = ("GitRepository".into(), "code".into());
    let mut resolved = Scenario::new(&new).object(&repository).mutate::<Functions>(&Request::create()).unwrap().object;
    let mut expected = repository["spec"].clone();
    (expected["reference"], expected["baseDir"]) = ("main".into(), "/a".into());
    assert_eq!(resolved["spec"]["source"]["gitRepository"], expected);

    // An edit through v1alpha2 is not undone.
    let before = resolved.clone();
    resolved["spec"]["source"]["gitRepository"]["url"] = "https://git.example/b".into();
    let edited = Scenario::new(&resolved).object(&repository).mutate::<Functions>(&Request::update(before));
    assert_eq!(edited.unwrap().object, resolved);
}

#[test]
fn new_equal_bounds_set_the_replicas_and_a_later_scale_stays() {
    let function = |replicas: u32| json!({ "spec": { "replicas": replicas, "scaleConfig": { "minReplicas": 3, "maxReplicas": 3 } } });
    for (old, given, expected) in [(None, 1, 3), (None, 2, 2), (Some(function(3)), 5, 5), (Some(function(5)), 5, 5)] {
        let mut new = function(given);
        super::follow_equal_bounds(old, &mut new);
        assert_eq!(new["spec"]["replicas"], expected);
    }
}
