//! The manifests that serve an image.

use rehook_sdk::prelude::*;

use crate::{
    api::{API_VERSION, Function, Release, Strings},
    labels,
};

pub const PORT: u16 = 8080;
pub const ACCOUNT: &str = "serverless-function";
const USER: u32 = 10001;

pub fn account() -> Value {
    json!({
        "apiVersion": "v1", "kind": "ServiceAccount", "automountServiceAccountToken": false,
        "metadata": { "name": ACCOUNT, "labels": { labels::MANAGED_BY: labels::MANAGER } },
    })
}

pub fn deployment(function: &Function, release: &Release) -> Value {
    let (spec, selector) = (&function.spec, labels::pod_selector(function));
    let older = spec.template.as_ref();
    let merged = |older: Option<&Strings>, newer: &Option<Strings>| -> Strings {
        older.into_iter().chain(newer).flat_map(Strings::clone).collect()
    };
    let mut pod_labels = labels::inherited(function);
    pod_labels.extend(merged(older.and_then(|it| it.labels.as_ref()), &spec.labels));
    pod_labels.extend(selector.clone());
    let annotations =
        Some(merged(older.and_then(|it| it.annotations.as_ref()), &spec.annotations)).filter(|it| !it.is_empty());

    let mut volumes = vec![json!({ "name": "tmp", "emptyDir": { "sizeLimit": "100Mi" } })];
    let mut mounts = vec![json!({ "name": "tmp", "mountPath": "/tmp" })];
    for (index, mount) in release.secret_mounts.iter().enumerate() {
        let name = format!("secret-{index}");
        volumes.push(json!({ "name": name, "secret": { "secretName": mount.secret_name } }));
        mounts.push(json!({ "name": name, "mountPath": mount.mount_path, "readOnly": true }));
    }
    let probe = |period: u32, failures: u32| json!({ "httpGet": { "path": "/healthz", "port": PORT }, "periodSeconds": period, "timeoutSeconds": 3, "failureThreshold": failures });
    let container = json!({
        "name": "function", "image": release.image, "env": release.env, "resources": release.resources,
        "ports": [{ "name": "http", "containerPort": PORT, "protocol": "TCP" }],
        "volumeMounts": mounts,
        "startupProbe": probe(5, 30), "readinessProbe": probe(5, 1), "livenessProbe": probe(5, 3),
        "securityContext": {
            "runAsUser": USER, "runAsGroup": USER, "runAsNonRoot": true, "readOnlyRootFilesystem": true,
            "allowPrivilegeEscalation": false, "capabilities": { "drop": ["ALL"] },
            "seccompProfile": { "type": "RuntimeDefault" },
        },
    });
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": labels::metadata(function, function.name()),
        "spec": {
            "replicas": spec.replicas,
            "selector": { "matchLabels": selector },
            "template": {
                "metadata": { "labels": pod_labels, "annotations": annotations },
                "spec": {
                    "serviceAccountName": ACCOUNT, "containers": [container], "volumes": volumes,
                    "imagePullSecrets": release.pull_secret.as_ref().map(|name| json!([{ "name": name }])),
                },
            },
        },
    })
}

pub fn service(function: &Function) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Service", "metadata": labels::metadata(function, function.name()),
        "spec": {
            "selector": labels::pod_selector(function),
            "ports": [{ "name": "http", "port": 80, "targetPort": PORT, "protocol": "TCP" }],
        },
    })
}

/// It scales the Function, so that the Deployment has one writer.
pub fn autoscaler(function: &Function, min: u32, max: u32) -> Value {
    let cpu = json!({ "name": "cpu", "target": { "type": "Utilization", "averageUtilization": 50 } });
    json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
        "metadata": labels::metadata(function, function.name()),
        "spec": {
            "scaleTargetRef": { "apiVersion": API_VERSION, "kind": "Function", "name": function.name() },
            "minReplicas": min, "maxReplicas": max, "metrics": [{ "type": "Resource", "resource": cpu }],
        },
    })
}
