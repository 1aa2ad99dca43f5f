//! A plugin's webhook configurations.
//!
//! What the operator applies is only *approved*: each entry has a selector that nothing matches. While the module serves,
//! the host keeps a copy of that entry *in force* beside it. The chart's admission policy lets it write nothing else.

mod endpoint;

use rehook_core::{
    digest::fingerprint,
    names,
    object::{labels::Selector, list_at, text_at},
    policy::{
        description::Description,
        webhook::{AdmissionHook, Webhook, exempt_namespaces},
    },
};
use serde_json::{Value, json};

pub use self::endpoint::{Endpoint, origin_of};
use crate::{kinds, marks::mark_owner};

/// Starts the name of an entry that is not in force.
const APPROVED: &str = "approved";
/// Such an entry wants an object both to have this label and not to. A condition would cost each request far more.
const NEVER: &str = "rehook.dev/approved";
pub const CONVERT: &str = "convert";
pub const TIMEOUT_SECONDS: u64 = 10;

/// Lets an object be finalized, suspended or migrated while the host is down. The host's own marks do not count.
const IS_EDITED: &str = "request.operation != 'UPDATE' || [[object, oldObject], [oldObject, object]].exists(o, \
    o[0].exists(k, k != 'metadata' && !(k in o[1] && o[0][k] == o[1][k])) || ['labels', 'annotations'].exists(p, \
    p in o[0].metadata && o[0].metadata[p].exists(k, !k.matches('^(claim[.]|plugin[.])?rehook[.]dev/') && \
    !(p in o[1].metadata && k in o[1].metadata[p] && o[0].metadata[p][k] == o[1].metadata[p][k]))))";

pub fn kind(hook: AdmissionHook) -> kinds::Kind {
    match hook {
        AdmissionHook::Mutate => kinds::MUTATING,
        AdmissionHook::Validate => kinds::VALIDATING,
    }
}

/// Where the host takes a hook's requests. The token that proves them to be the API server's follows.
pub fn path(hook: &str, plugin: &str) -> String {
    format!("/rehook/{hook}/{plugin}")
}

/// The name of the entry that is in force. It changes with what the entry covers.
pub fn entry_name(module: &Description, webhook: &Webhook) -> String {
    let hash = fingerprint(json!([webhook, module.defines(&webhook.kind)]).to_string());
    format!("{}.{}.rehook.dev", webhook.kind.plural, &hash[..8])
}

pub fn approved_name(entry_name: &str) -> String {
    format!("{APPROVED}.{entry_name}")
}

pub fn is_approved(entry: &Value) -> bool {
    text_at(entry, "/name").starts_with(&approved_name(""))
}

/// The copy of an entry that the API server acts on.
pub fn in_force(entry: &Value, name: &str, client_config: Value) -> Value {
    let mut copy = entry.clone();
    (copy["name"], copy["clientConfig"]) = (name.into(), client_config);
    let kept =
        Vec::from_iter(list_at(entry, "/objectSelector/matchExpressions").iter().filter(|it| it["key"] != NEVER));
    copy["objectSelector"] = if kept.is_empty() { json!({}) } else { json!({ "matchExpressions": kept }) };
    copy
}

/// One for each sort of hook that the module has. If any `namespaces` are given, they cover only those. For served kinds
/// on a host outside the cluster, there is also the Service that leads there.
pub fn configurations(plugin: &str, module: &Description, namespaces: &[String], endpoint: &Endpoint) -> Vec<Value> {
    let configuration = |hook: AdmissionHook| {
        let client_config = endpoint.client_config(&path(hook.name(), plugin));
        let own = module.webhooks.iter().filter(|webhook| webhook.hook == hook);
        let entries: Vec<Value> = own.map(|webhook| approved(module, webhook, namespaces, &client_config)).collect();
        let mut object = kind(hook).object("", &names::webhook_configuration(plugin));
        object["webhooks"] = Some(entries).filter(|entries| !entries.is_empty())?.into();
        Some(mark_owner(object, plugin))
    };
    let service = endpoint.url().filter(|_| !module.apis.is_empty()).map(|_| {
        let mut service = kinds::SERVICE.object(names::HOST_NAMESPACE, &names::outside_service(plugin));
        service["spec"] = json!({ "type": "ExternalName", "externalName": endpoint.server_name() });
        mark_owner(service, plugin)
    });
    AdmissionHook::ALL.into_iter().filter_map(configuration).chain(service).collect()
}

fn approved(module: &Description, webhook: &Webhook, namespaces: &[String], client_config: &Value) -> Value {
    const NAME_LABEL: &str = "kubernetes.io/metadata.name";
    let (kind, is_own) = (&webhook.kind, module.defines(&webhook.kind));
    let expressions = |selector: &str| selector.parse::<Selector>().unwrap_or_default().match_expressions();
    let mut places = expressions(&webhook.namespace_selector);
    places.push(json!({ "key": NAME_LABEL, "operator": "NotIn", "values": exempt_namespaces(is_own) }));
    places
        .extend((!namespaces.is_empty()).then(|| json!({ "key": NAME_LABEL, "operator": "In", "values": namespaces })));
    let mut objects = expressions(&webhook.selector);
    objects.extend(["Exists", "DoesNotExist"].map(|operator| json!({ "key": NEVER, "operator": operator })));
    // The host converts the module's own kinds itself, so a version is covered from the moment that it is served.
    let version = if is_own { "*" } else { kind.api_version.rsplit('/').next().unwrap_or_default() };
    let mut entry = json!({
        "name": approved_name(&entry_name(module, webhook)),
        "clientConfig": client_config,
        "rules": [{
            "apiGroups": [kind.group()], "apiVersions": [version], "resources": [kind.plural], "scope": "*",
            "operations": webhook.operations(),
        }],
        "namespaceSelector": { "matchExpressions": places },
        "objectSelector": { "matchExpressions": objects },
        "failurePolicy": if module.fails_closed(webhook) { "Fail" } else { "Ignore" },
        "timeoutSeconds": TIMEOUT_SECONDS,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    if is_own {
        entry["matchConditions"] = json!([{ "name": "edited", "expression": IS_EDITED }]);
    }
    entry
}
