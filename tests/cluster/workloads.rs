//! Manifests that several tests share. The stand-in for the kubelet goes by words in the image's name.

use rehook_tests::*;

pub fn managing_common_kinds() -> Value {
    let core = ["ConfigMap", "Secret", "Service", "Pod", "PersistentVolumeClaim"];
    let kinds = core.map(|name| ("v1", name)).into_iter().chain([
        ("apps/v1", "Deployment"),
        ("apps/v1", "StatefulSet"),
        ("apps/v1", "DaemonSet"),
        ("batch/v1", "Job"),
        ("batch/v1", "CronJob"),
    ]);
    let kinds = kinds.map(|(version, name)| kind(version, name, &format!("{}s", name.to_lowercase())));
    json!({ "manages": kinds.collect::<Value>() })
}

/// Also manages the test's own `Widget`, which `crd` defines.
pub fn managing_widgets(t: &Test, crd: Value) -> Value {
    let mut config = managing_common_kinds();
    config["manages"].as_array_mut().unwrap().push(kind(&format!("{}/v1", t.group()), "Widget", "widgets"));
    config["manifests"] = json!([crd]);
    config
}

pub fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name }, "spec": spec })
}

pub fn deployment(name: &str, image: &str) -> Value {
    let labels = json!({ "app": name });
    let template =
        json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "app", "image": image }] } });
    object("apps/v1", "Deployment", name, json!({ "selector": { "matchLabels": labels }, "template": template }))
}

pub fn job(name: &str, image: &str) -> Value {
    let pod = json!({ "restartPolicy": "Never", "containers": [{ "name": "job", "image": image }] });
    object("batch/v1", "Job", name, json!({ "backoffLimit": 0, "template": { "spec": pod } }))
}

pub fn applying(manifests: impl IntoIterator<Item = Value>) -> Value {
    json!({ "children": manifests.into_iter().map(|manifest| json!({ "apply": manifest })).collect::<Value>() })
}

#[track_caller]
pub fn wait_synced(parent: &Object) {
    parent.wait("is synced", |it| {
        let is_synced = |condition: &Value| condition["type"] == "Synced" && condition["status"] == "True";
        it["status"]["observedGeneration"] == it["metadata"]["generation"]
            && it["status"]["conditions"].as_array().is_some_and(|all| all.iter().any(is_synced))
    });
}
