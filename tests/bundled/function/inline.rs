use super::*;

#[test]
fn an_inline_function_is_built_served_relabelled_and_scaled_with_no_config() {
    let t = Functions::installed(&[], Value::Null);
    let mut spec = inline("exports.main = () => 1");
    spec["scaleConfig"] = json!({ "minReplicas": 1, "maxReplicas": 3 });
    spec["fromALaterVersion"] = json!({ "kept": true });
    spec["env"] = json!([{ "name": "A", "valueFrom": { "fieldRef": { "fieldPath": "metadata.name" } } }]);
    spec["secretMounts"] = json!([{ "secretName": "files", "mountPath": "/files" }]);
    let function = t.function("hello", spec);
    wait_condition(&function, "BuildReady", "False", "InvalidRegistryConfig", "serverless-registry-config-default");

    let settings = json!({ "registryAddress": "push.test", "serverAddress": "pull.test", "isInternal": "true", ".dockerconfigjson": "{}" });
    t.secret("serverless-registry-config-default", settings);
    function.wait_ready();
    let created =
        ["ConfigMap", "Job", "Deployment", "Service", "HorizontalPodAutoscaler"].map(|kind| format!("{kind}Created"));
    t.wait_events(&function, &created.iter().map(String::as_str).chain(["DeploymentReady"]).collect::<Vec<_>>());
    wait_condition(&function, "ConfigurationReady", "True", "ConfigMapCreated", "");
    wait_condition(&function, "BuildReady", "True", "JobFinished", "");
    wait_condition(&function, "Running", "True", "DeploymentReady", "");
    let (deployment, job) = (t.deployment("hello"), t.next_job(&function, &Value::Null));
    let image = text(&deployment.at(IMAGE));
    assert!(image.starts_with(&format!("pull.test/{}-hello:", t.name)), "{image}");
    let destination = format!("--destination={}", image.replace("pull.test", "push.test"));
    assert_eq!(job["spec"]["template"]["spec"]["containers"][0]["args"][0], destination);
    assert_eq!(function.at("/spec/fromALaterVersion/kept"), true);
    assert_mentions(&text(&function.at("/status/runtimeImage")), &["nodejs18"]);

    // Not even a label that changes the build's resources is worth a build.
    let labels = json!({ "team": "a", "serverless.kyma-project.io/build-resources-preset": "slow" });
    function.patch(json!({ "metadata": { "labels": labels } }));
    let autoscaler = t.object("autoscaling/v2", "HorizontalPodAutoscaler", "hello");
    let job_handle = t.object("batch/v1", "Job", &text(&job["metadata"]["name"]));
    for child in [&t.config_map("hello-source"), &job_handle, &deployment, &t.service("hello"), &autoscaler] {
        child.wait_for("/metadata/labels/team", "a");
    }
    assert_eq!(autoscaler.at("/spec/scaleTargetRef/kind"), "Function");

    t.kubectl(&["scale", "functions.serverless.kyma-project.io/hello", "--replicas=3"]).ok();
    deployment.wait_for("/spec/replicas", 3);
    function.wait_for("/status/replicas", 3);
    let selector = text(&cluster().admin.get(&format!("{}/scale", function.path())).ok()["status"]["selector"]);
    eventually("the selector finds just the three pods", || {
        let pods = t.kubectl(&["get", "pods", "-o", "name", "-l", &selector]).ok();
        ensure(pods.lines().count() == 3, pods)
    });
    function.patch(json!({ "spec": { "scaleConfig": { "minReplicas": 3 } } }));
    autoscaler.wait_gone();

    let generation = deployment.at("/metadata/generation");
    function.patch(json!({ "spec": { "runtime": "cobol" } }));
    wait_condition(&function, "ConfigurationReady", "False", "InvalidFunctionSpec", "cobol");
    function.patch(json!({ "spec": { "runtime": "nodejs18" } }));
    function.wait_ready();
    assert_eq!((deployment.at("/metadata/generation"), job_handle.uid()), (generation, job["metadata"]["uid"].clone()));

    // The pods' account is shared, and outlives one of its Functions.
    let python = json!({ "runtime": "python39", "source": { "inline": { "source": "def main(e, c): pass" } } });
    let second = t.function("second", python);
    second.wait_ready();
    second.delete();
    second.wait_gone();
    assert!(t.object("v1", "ServiceAccount", "serverless-function").exists() && !t.deployment("second").exists());

    function.wait_for("/status/replicas", 3);
    t.pass(&function);
    let writes = t.writes_during(|| {
        t.host.restart();
        t.pass(&function);
    });
    assert_eq!(writes, NO_WRITES);
}
