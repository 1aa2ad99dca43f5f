use std::collections::BTreeMap;

use super::*;

fn with_held_builds(mut config: Value) -> Functions {
    (config["builderImage"], config["defaultRegistry"]) = (json!(HELD_BUILDER), json!("registry.test"));
    Functions::installed(&[], config)
}

#[test]
fn the_old_image_serves_until_a_build_succeeds() {
    let t = with_held_builds(json!({ "maxBuilds": 1, "buildRetrySeconds": 1 }));
    let (function, deployment) = (t.function("app", inline("one")), t.deployment("app"));
    let first = t.next_job(&function, &Value::Null);
    wait_condition(&function, "BuildReady", "Unknown", "JobRunning", "");
    assert!(!deployment.exists());
    t.end_build(&first, "succeeds");
    function.wait_ready();
    let old_image = deployment.at(IMAGE);

    // The only slot passes from an outdated build to the next.
    function.patch(json!({ "spec": inline("two") }));
    let second = t.next_job(&function, &first);
    function.patch(json!({ "spec": inline("three") }));
    let third = t.next_job(&function, &second);
    wait_condition(&function, "ConfigurationReady", "True", "ConfigMapUpdated", "");

    let env = json!([{ "name": "FOR_THE_NEW_CODE", "value": "1" }]);
    function.patch(json!({ "metadata": { "labels": { "team": "b" } }, "spec": { "replicas": 2, "env": env } }));
    deployment
        .wait("is scaled and relabelled", |it| it["spec"]["replicas"] == 2 && it["metadata"]["labels"]["team"] == "b");
    deployment.set(IMAGE, json!("tampered"));
    deployment.wait_for(IMAGE, old_image.clone());

    t.end_build(&third, "fails");
    let retry = t.next_job(&function, &third);
    t.wait_events(&function, &["JobFailed", "JobsDeleted", "JobCreated"]);
    wait_condition(&function, "Running", "True", "DeploymentReady", "");
    let has_new_env = || deployment.get().to_string().contains("FOR_THE_NEW_CODE");
    assert_eq!((deployment.at(IMAGE), has_new_env()), (old_image.clone(), false));

    t.end_build(&retry, "succeeds");
    deployment.wait("has the new image", |it| it.pointer(IMAGE) != Some(&old_image));
    assert!(has_new_env());
}

#[test]
fn twenty_functions_never_have_more_than_five_unfinished_builds() {
    let t = with_held_builds(json!({}));
    let path = format!("/apis/batch/v1/namespaces/{}/jobs", t.name);
    let mut version = text(&cluster().admin.get(&path).ok()["metadata"]["resourceVersion"]);
    let functions: Vec<Object> = (0..20).map(|n| t.function(&format!("f{n}"), inline("code"))).collect();
    eventually("fifteen wait for a slot", || {
        let all = t.list(API_VERSION, "Function");
        let queued =
            all.iter().filter(|function| function["status"].to_string().contains("one of the 5 slots")).count();
        ensure(queued == 15, queued)
    });

    let (mut finished, mut most) = (BTreeMap::new(), 0);
    eventually("a watch has shown twenty finished builds", || {
        let changes = cluster().admin.get(&format!("{path}?watch=1&timeoutSeconds=1&resourceVersion={version}")).text;
        for line in changes.lines() {
            let job = serde_json::from_str::<Value>(line).unwrap()["object"].take();
            assert_eq!(job["kind"], "Job", "{line}");
            version = text(&job["metadata"]["resourceVersion"]);
            if finished.insert(text(&job["metadata"]["uid"]), !job["status"]["completionTime"].is_null()).is_none() {
                t.end_build(&job, "succeeds");
            }
            most = most.max(finished.values().filter(|finished| !**finished).count());
        }
        let count = finished.values().filter(|finished| **finished).count();
        ensure(count == 20, count)
    });
    assert_eq!((most, finished.len()), (5, 20));
    functions.iter().for_each(|function| drop(function.wait_ready()));
}
