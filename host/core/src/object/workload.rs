//! What the host knows of objects that run Pods.

use serde_json::Value;

use super::{ObjectId, Readiness, list_at, live::Live, readiness::is_seen, text_at};

/// Where the object has the spec of its Pods, if it runs any.
pub fn pod_spec_pointer(object: &Value) -> Option<&'static str> {
    let places = ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec", "/spec"];
    places.into_iter().find(|place| object.pointer(place).is_some_and(|spec| spec["containers"].is_array()))
}

fn pod_spec(object: &Value) -> &Value {
    pod_spec_pointer(object).and_then(|place| object.pointer(place)).unwrap_or_default()
}

/// Whether a Pod that names such an object cannot start without it.
pub fn is_needed_by_pods(id: &ObjectId) -> bool {
    (id.group.is_empty() && ["ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim"].contains(&&*id.kind))
        || id.is("resource.k8s.io", "ResourceClaim")
        || id.is("resource.k8s.io", "ResourceClaimTemplate")
}

/// Whether Pods of an earlier template may still run.
pub fn has_old_pods(workload: &Live) -> bool {
    let is_controller = workload.id.group == "apps" || super::is_custom_group(&workload.id.group);
    if !is_controller || workload.generation <= 1 {
        return false;
    }
    let object = workload.value();
    let count = |field: &str| object["status"][field].as_i64().unwrap_or_default();
    match (&*workload.id.group, &*workload.id.kind) {
        ("apps", "Deployment" | "StatefulSet") => !is_seen(&object) || count("replicas") > count("updatedReplicas"),
        ("apps", "DaemonSet") => !is_seen(&object) || count("currentNumberScheduled") > count("updatedNumberScheduled"),
        _ => pod_spec_pointer(&object).is_some() && workload.readiness != Readiness::Ready,
    }
}

/// Whether the Pods of both want a volume or a node's port, so that those of one may keep the other's from starting.
pub fn compete(a: &Value, b: &Value, is_shared: impl Fn(&str) -> bool) -> bool {
    let exclusive = |object: &Value| -> Vec<String> {
        let (spec, namespace) = (pod_spec(object), text_at(object, "/metadata/namespace"));
        let claims =
            list_at(spec, "/volumes").iter().filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
        let claims = claims.filter(|claim| !is_shared(claim));
        let ports = list_at(spec, "/containers").iter().flat_map(|container| list_at(container, "/ports"));
        let field = if spec["hostNetwork"] == true { "containerPort" } else { "hostPort" };
        let ports = ports.filter_map(|port| port[field].as_u64().filter(|port| *port > 0));
        claims.map(|claim| format!("{namespace}/{claim}")).chain(ports.map(|port| port.to_string())).collect()
    };
    let theirs = exclusive(b);
    exclusive(a).iter().any(|it| theirs.contains(it))
}
