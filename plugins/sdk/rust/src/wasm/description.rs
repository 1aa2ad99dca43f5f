//! Hands a description to the host.

use super::{on_demand, wit::description as wit};
use crate::{Access, Descriptor, Operation, PodReach, Right, SecretAccess, Webhook};

pub(super) fn send(plugin: &Descriptor, to: &wit::Descriptor) {
    if let Some((name, version)) = &plugin.identity {
        to.identify(name, version);
    }
    if let Some(schema) = &plugin.config_schema {
        to.set_config_schema(&schema.to_string());
    }
    for manifest in &plugin.manifests {
        to.add_manifest(&manifest.to_string());
    }
    for parent in &plugin.parents {
        let options = to.serves(&parent.kind);
        if parent.finalize {
            options.finalize();
        }
        if parent.attach {
            options.attach();
        }
        if !parent.selector.is_empty() {
            options.select(&parent.selector);
        }
    }
    for webhook in &plugin.validating {
        send_webhook(webhook, &to.validates(&webhook.kind));
    }
    for webhook in &plugin.mutating {
        send_webhook(webhook, &to.mutates(&webhook.kind));
    }
    plugin.apis.iter().for_each(|api| on_demand::send(&on_demand::API, api, to));
    for access in &plugin.requests {
        send_access(access, to);
    }
    match plugin.secrets {
        Some(SecretAccess::UseOnly) => to.request_secrets(wit::SecretAccess::UseOnly),
        Some(SecretAccess::Read) => to.request_secrets(wit::SecretAccess::Read),
        None => {}
    }
    if plugin.cross_namespace {
        to.request_cross_namespace();
    }
    for host in &plugin.registries {
        to.request_registry(host);
    }
    if plugin.any_login {
        to.request_any_login();
    }
    if plugin.git_push {
        to.request_git_push();
    }
    for host in &plugin.git_hosts {
        to.request_git_host(host);
    }
    let reaches_pods = plugin.exec.is_some() || plugin.eviction.is_some();
    if reaches_pods || plugin.sends_secrets || !plugin.http_hosts.is_empty() || !plugin.http_actions.is_empty() {
        on_demand::send(&on_demand::OUTSIDE_REQUESTS, plugin, to);
    }
}

pub(super) fn send_outside_requests(plugin: &Descriptor, to: &wit::Descriptor) {
    plugin.http_hosts.iter().for_each(|host| to.request_http_host(host));
    plugin.http_actions.iter().for_each(|host| to.request_http_actions(host));
    if let Some(reach) = plugin.exec {
        to.request_exec(pod_reach(reach));
    }
    if let Some(reach) = plugin.eviction {
        to.request_eviction(pod_reach(reach));
    }
    if plugin.sends_secrets {
        to.request_sending_secrets();
    }
}

fn pod_reach(reach: PodReach) -> wit::PodReach {
    match reach {
        PodReach::Children => wit::PodReach::Children,
        PodReach::Plugin => wit::PodReach::Plugin,
        PodReach::Any => wit::PodReach::Any,
    }
}

fn send_webhook(webhook: &Webhook, options: &wit::Webhook) {
    for operation in &webhook.operations {
        options.on(match operation {
            Operation::Create => wit::Operation::Create,
            Operation::Update => wit::Operation::Update,
            Operation::Delete => wit::Operation::Delete,
        });
    }
    options.select(&webhook.selector);
    options.select_namespaces(&webhook.namespace_selector);
    if webhook.fail_closed {
        options.fail_closed();
    }
}

fn send_access(access: &Access, to: &wit::Descriptor) {
    let options = match &access.right {
        Right::Manage(kind) => to.manages(kind),
        Right::Contribute(kind) => to.contributes_to(kind),
        Right::Read(kind) => to.reads(kind),
        Right::Rule { api_groups, resources, verbs } => to.request_rule(api_groups, resources, verbs),
    };
    if !access.namespaces.is_empty() {
        options.in_namespaces(&access.namespaces);
    }
    if !access.names.is_empty() {
        options.named(&access.names);
    }
    if access.optional {
        options.optional();
    }
    if access.reveal_data {
        options.reveal_data();
    }
}
