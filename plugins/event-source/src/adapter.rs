//! The workload that carries a source's events.

use std::collections::BTreeMap;

use rehook_sdk::{WriteOutcome, prelude::*};

use crate::{
    config::Config,
    kinds::{Adapter, Kind},
    rbac,
    source::{Credential, Source},
};

const LONGEST_LABEL: usize = 63;

type Labels = BTreeMap<&'static str, String>;

pub fn knative_service() -> ApiKind {
    ApiKind::new("serving.knative.dev/v1", "Service", "services")
}

pub fn reference(source: &Source) -> ObjectRef {
    if source.kind.adapter == Adapter::MultiTenant {
        let ApiKind { api_version, kind, .. } = knative_service();
        ObjectRef::new(api_version, kind, source.kind.shared_name())
    } else {
        ObjectRef::new("apps/v1", "Deployment", deployment_name(source))
    }
}

fn deployment_name(source: &Source) -> String {
    let kind = source.kind.lower_case();
    let whole = format!("{kind}-{}", source.name);
    if whole.len() <= LONGEST_LABEL {
        return whole;
    }
    let hashed = format!("{kind}-{:x}{}", md5::compute(whole), source.name);
    hashed.chars().take(LONGEST_LABEL).collect::<String>().trim_end_matches(['-', '.']).to_owned()
}

pub fn labels(kind: &Kind) -> Labels {
    Labels::from([
        ("app.kubernetes.io/name", kind.lower_case()),
        ("app.kubernetes.io/component", "adapter".into()),
        ("app.kubernetes.io/part-of", "aws-event-sources".into()),
        ("app.kubernetes.io/managed-by", "aws-event-sources-controller".into()),
    ])
}

/// Selects the pods of a single-tenant adapter.
pub fn selector(source: &Source) -> Labels {
    let instance = if source.name.len() <= LONGEST_LABEL { source.name.clone() } else { deployment_name(source) };
    Labels::from([
        ("app.kubernetes.io/name", source.kind.lower_case()),
        ("app.kubernetes.io/component", "adapter".into()),
        ("app.kubernetes.io/instance", instance),
    ])
}

pub fn apply(wanted: &mut Desired, source: &Source, sink: &str, config: &Config) {
    let ObjectRef { api_version, kind, name, .. } = reference(source);
    let is_shared = source.kind.adapter == Adapter::MultiTenant;
    let mut labels = labels(source.kind);
    let mut container = json!({ "name": "adapter", "image": config.image(source.kind) });
    let mut spec = json!({});
    if is_shared {
        container["env"] = multi_tenant_environment(source);
    } else {
        labels.extend(selector(source));
        spec["selector"] = json!({ "matchLabels": selector(source) });
        container["env"] = single_tenant_environment(source, sink);
        container["terminationMessagePolicy"] = json!("FallbackToLogsOnError");
    }
    if source.kind.adapter == Adapter::QueueReader {
        equip_queue_reader(&mut container);
    }
    spec["template"] = json!({
        "metadata": { "labels": labels },
        "spec": { "serviceAccountName": source.kind.shared_name(), "containers": [container] },
    });

    let object = format!("{kind} {name}");
    let metadata = json!({ "name": name, "labels": labels });
    let options = wanted
        .apply(json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec }))
        .in_stage(2)
        .emit_on(WriteOutcome::Created, Event::normal("CreateAdapter", format!("created {object}")))
        .emit_on(WriteOutcome::Updated, Event::normal("UpdateAdapter", format!("updated {object}")))
        .emit_on(WriteOutcome::CreateFailed, Event::warning("FailedAdapterCreate", format!("cannot create {object}")))
        .emit_on(WriteOutcome::UpdateFailed, Event::warning("FailedAdapterUpdate", format!("cannot update {object}")));
    if is_shared {
        options.owned_by(rbac::account(source.kind)).ready_when_condition("Ready");
    }
}

fn equip_queue_reader(container: &mut Value) {
    container["ports"] =
        json!([{ "name": "health", "containerPort": 8080 }, { "name": "metrics", "containerPort": 9090 }]);
    container["readinessProbe"] = json!({ "httpGet": { "path": "/health", "port": "health" } });
    container["resources"] =
        json!({ "requests": { "cpu": "90m", "memory": "30Mi" }, "limits": { "cpu": "1", "memory": "45Mi" } });
}

/// Holds nothing of one source, so that all sharers return the same manifest.
fn multi_tenant_environment(source: &Source) -> Value {
    json!([
        literal("K_COMPONENT", &source.kind.lower_case()),
        literal("NAMESPACE", &source.namespace),
        literal("SYSTEM_NAMESPACE", &source.namespace),
        // Knative's sidecar has the usual port.
        literal("METRICS_PROMETHEUS_PORT", "9092"),
    ])
}

fn single_tenant_environment(source: &Source, sink: &str) -> Value {
    let mut variables = vec![
        literal("K_COMPONENT", &source.kind.lower_case()),
        literal("K_SINK", sink),
        literal("NAMESPACE", &source.namespace),
        literal("NAME", &source.name),
    ];
    variables.extend(source.feed.environment.iter().map(|(name, value)| literal(name, value)));
    if let Some(key) = &source.common.credentials {
        variables.extend(credential("AWS_ACCESS_KEY_ID", key.access_key_id.as_ref()));
        variables.extend(credential("AWS_SECRET_ACCESS_KEY", key.secret_access_key.as_ref()));
    }
    variables.into()
}

fn credential(name: &str, given: Option<&Credential>) -> Option<Value> {
    match given? {
        Credential { value_from_secret: Some(key), .. } => {
            Some(json!({ "name": name, "valueFrom": { "secretKeyRef": key } }))
        }
        Credential { value, .. } => value.as_ref().filter(|value| !value.is_empty()).map(|value| literal(name, value)),
    }
}

/// The kubelet would expand `$(NAME)` and `$$`.
fn literal(name: &str, value: &str) -> Value {
    let expands = value.contains("$(") || value.contains("$$");
    json!({ "name": name, "value": if expands { value.replace('$', "$$") } else { value.to_owned() } })
}
