//! What real operators need: calls to other systems, one-time actions, and careful changes.

mod actions;
mod day_two;
mod http;
mod pods;
mod rolling;

use rehook_tests::*;

const PLAIN_HTTP: &str = "--plain-http=127.0.0.1";

/// A plugin that may read from the server, send it actions, and manage ConfigMaps and Secrets whose data it does not see.
fn config(server: &WebServer) -> Value {
    let manages = [kind("v1", "ConfigMap", "configmaps"), kind("v1", "Secret", "secrets")];
    json!({ "manages": manages, "httpHosts": [server.host], "httpActions": [server.host], "sendsSecrets": true, "finalize": true })
}

fn start() -> (Test, WebServer) {
    let (t, server) = (Test::start_with(&[PLAIN_HTTP]), WebServer::start());
    t.install_scripted(config(&server));
    (t, server)
}

/// A Secret that is marked for these hosts.
fn login(name: &str, hosts: &str, data: Value) -> Value {
    let mut manifest = secret(name);
    (manifest["metadata"]["annotations"]["rehook.dev/login-hosts"], manifest["stringData"]) = (hosts.into(), data);
    manifest
}

fn value_of(secret: &Object, key: &str) -> String {
    String::from_utf8(rehook_core::object::secret::decode(&secret.get()["data"][key]).unwrap_or_default()).unwrap()
}

fn pod(name: &str, image: &str) -> Value {
    let (metadata, container) =
        (json!({ "name": name, "labels": { "app": "a" } }), json!({ "name": "main", "image": image }));
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": { "containers": [container] } })
}

/// A Deployment or a StatefulSet with one Pod.
fn workload(kind: &str, name: &str) -> Value {
    let template = json!({ "metadata": { "labels": { "app": name } }, "spec": pod(name, "a")["spec"] });
    let spec = json!({ "selector": { "matchLabels": { "app": name } }, "template": template });
    json!({ "apiVersion": "apps/v1", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

#[track_caller]
fn wait_says(parent: &Object, words: &str) -> String {
    parent.wait(&format!("says {words}"), |it| it["status"]["conditions"].to_string().contains(words))["status"]["conditions"].to_string()
}
