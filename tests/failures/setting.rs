//! What the tests of caches, watches and deletion have in common.

use rehook_tests::*;

pub const HOLD: &str = "tests.rehook.dev/hold";

/// Picks the requests with this verb that are made for a plugin.
pub fn on(verb: &'static str, resource: &'static str) -> impl Fn(&Request) -> bool + Copy {
    move |request| request.verb == verb && request.resource == resource && !request.acting_as.is_empty()
}

pub fn sent(t: &Test, picks: impl Fn(&Request) -> bool) -> Vec<Request> {
    t.proxy().requests().into_iter().filter(picks).collect()
}

#[track_caller]
pub fn wait_watching(t: &Test, resource: &'static str, count: usize) {
    eventually(&format!("{count} watches on {resource} are open"), || {
        let open = t.proxy().open_watches().into_iter().filter(on("watch", resource)).count();
        ensure(open == count, open)
    });
}

pub fn applying(names: &[&str]) -> Value {
    names.iter().map(|name| json!({ "apply": config_map(name, "1") })).collect()
}

/// A child in a namespace of its own. It can have no owner reference, so only the host will ever delete it.
pub fn abroad(t: &Test) -> (Value, Object) {
    let namespace = format!("{}-abroad", t.name);
    t.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } }));
    let mut manifest = config_map("abroad", "1");
    manifest["metadata"]["namespace"] = json!(namespace);
    (json!({ "apply": manifest }), Object::new("v1", "ConfigMap", &namespace, "abroad"))
}

/// A read whose answer is the names of the parent's children.
pub fn child_names() -> Value {
    json!({ "children": { "from": "children", "pick": "/name" } })
}

pub fn widgets(t: &Test) -> Value {
    json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Widget", "plural": "widgets", "optional": true })
}

pub fn widget(t: &Test, name: &str) -> Value {
    json!({ "apiVersion": format!("{}/v1", t.group()), "kind": "Widget", "metadata": { "name": name }, "size": 1 })
}

pub fn service_accounts() -> Value {
    kind("v1", "ServiceAccount", "serviceaccounts")
}

pub fn service_account(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": name } })
}

pub fn strip_finalizers(object: &Object) {
    object.patch(json!({ "metadata": { "finalizers": null } }));
}
