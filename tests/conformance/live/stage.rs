//! The conformance plugin, installed, and a case's objects in the cluster. The host runs only when it is asked to.

use rehook_core::{
    digest::fingerprint,
    key::HostKey,
    names,
    object::{claim::Claim, secret},
};
use rehook_tests::*;

use crate::{case::Case, servers::Servers};

const NAMESPACES: [&str; 2] = ["default", "other"];

pub struct Stage {
    pub t: Test,
    flags: Vec<String>,
}

impl Stage {
    pub fn new(servers: &Servers, config: &Value) -> Self {
        let t = Test::behind_proxy(&[]);
        t.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "other" } }));
        let mut crd = widget_crd("conformance.rehook.dev");
        crd["metadata"]["name"] = json!("trials.conformance.rehook.dev");
        crd["spec"]["names"] = json!({ "kind": "Trial", "plural": "trials" });
        crd["spec"]["versions"][0]["subresources"] = json!({ "status": {} });
        t.apply(crd);
        t.install(&modules::path("conformance"))
            .args(["--config", &t.file("config.json", config.to_string())])
            .args(["--allow-git-host", &servers.git.host(), "--function-runner", &servers.runner.url()])
            .args(["--allow-http-host", &servers.web.host, "--allow-http-actions", &servers.web.host])
            // One case has a Namespace among its children.
            .args(["--grant", "manage:namespaces"])
            .ok();
        t.host.stop();
        Self { flags: servers.flags(&t), t }
    }

    /// Creates the case's objects, and gives the parent.
    pub fn set(&self, case: &Case) -> Object {
        let mut manifest = case.parent.clone();
        if manifest["metadata"].as_object_mut().unwrap().remove("deletionTimestamp").is_some() {
            manifest["metadata"]["finalizers"] = json!([names::parent_finalizer(&self.t.name)]);
        }
        if case.name == "observed" {
            // The clock cannot be set, but the hook keeps the first time that it saw.
            manifest["status"] = json!({ "firstSeen": 1_893_456_000 });
        }
        let parent = create(manifest, "test");
        case.lookups.iter().for_each(|object| drop(create(object.clone(), "test")));
        let live = parent.get();
        case.children.iter().for_each(|child| drop(create(self.claimed(child, &live), names::FIELD_MANAGER)));
        if case.is_deleting() {
            parent.delete();
        }

        // The host looks for children among the kinds that it has on record.
        let kinds = [
            kind("v1", "ConfigMap", "configmaps"),
            kind("batch/v1", "Job", "jobs"),
            kind("v1", "Namespace", "namespaces"),
        ];
        let (path, patch) = (self.t.plugin().path() + "/status", json!({ "status": { "childKinds": kinds } }));
        cluster().admin.send("PATCH", &path, "application/merge-patch+json", &patch).ok();
        parent
    }

    /// The child as an earlier pass would have left it.
    fn claimed(&self, child: &Value, parent: &Value) -> Value {
        let (plugin, mut object) = (&self.t.name, child["object"].clone());
        let uid = parent["metadata"]["uid"].as_str().unwrap();
        let is_bound = object["kind"] != "Namespace";
        if is_bound {
            let (api_version, kind, name) = (&parent["apiVersion"], &parent["kind"], &parent["metadata"]["name"]);
            let owner =
                json!({ "apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": true });
            object["metadata"]["ownerReferences"] = json!([owner]);
        }
        let claim = json!({
            "plugin": plugin, "parent": claim_path(parent), "uid": uid, "seal": fingerprint(claim_path(&object)),
            "hash": "", "role": "owner", "disposal": "delete", "stage": 0, "bound": is_bound,
            "createdAtGeneration": child["createdAtGeneration"],
        });
        let stored = Object::new("v1", "Secret", names::HOST_NAMESPACE, names::KEY_SECRET).at("/data/key");
        let key = HostKey::new(&secret::decode(&stored).unwrap());
        let claim = serde_json::from_value::<Claim>(claim).unwrap().signed(key.as_ref());
        object["metadata"]["annotations"] = json!({ claim.key(): claim.to_annotation() });
        object["metadata"]["labels"] = json!({ names::child_label(plugin): "", names::PARENT_UID_LABEL: uid });
        object
    }

    pub fn record(&self, parent: &Object) -> Value {
        let target = parent.to_string().replace(" default", "");
        let record = self.t.rehook(&["record", &target, "-n", "default", "--plugin", &self.t.name, "-o", "json"]);
        let output = record.args(&self.flags).output();
        // It warns if the live call ended otherwise than the recorded result says.
        assert!(!output.stderr.contains("warning"), "{output}");
        output.ok().parse().unwrap()
    }

    /// Runs the host until it has made a pass over `parent`, and gives the writes that it made as the plugin.
    pub fn serve(&self, parent: &Object) -> Vec<Request> {
        let earlier = self.t.proxy().requests().len();
        self.t.host.start_as(|run| run.args(&self.flags));
        self.t.host.wait_passes(parent, 1);
        self.t.host.stop();
        self.t.proxy().wait_writes_done();
        let mut writes = self.t.proxy().requests().split_off(earlier);
        writes.retain(|request| request.is_write() && !request.acting_as.is_empty() && request.code < 300);
        writes
    }

    pub fn clear(&self, case: &Case, parent: &Object) {
        let delete = |path: &str| cluster().admin.send("DELETE", path, "application/json", &Value::Null);
        let release = json!({ "metadata": { "finalizers": null } });
        cluster().admin.send("PATCH", &parent.path(), "application/merge-patch+json", &release);
        delete(&parent.path());
        for object in &case.lookups {
            delete(&Object::of(object, "default").path());
        }
        for namespace in NAMESPACES {
            for plural in ["configmaps", "secrets"] {
                delete(&format!("/api/v1/namespaces/{namespace}/{plural}")).ok();
            }
        }
        parent.wait_gone();
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.t.clear_away(&[]);
    }
}

/// Applies an object, and then its status.
fn create(mut manifest: Value, manager: &str) -> Object {
    let object = Object::of(&manifest, "default");
    let status = manifest.as_object_mut().unwrap().remove("status");
    let path = format!("{}?fieldManager={manager}", object.path());
    cluster().admin.send("PATCH", &path, "application/apply-patch+yaml", &manifest).ok();
    if let Some(status) = status {
        let path = object.path() + "/status";
        cluster().admin.send("PATCH", &path, "application/merge-patch+json", &json!({ "status": status })).ok();
    }
    object
}

/// How a claim names an object.
fn claim_path(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap();
    let group = text("/apiVersion").split_once('/').map_or("", |(group, _)| group);
    let namespace = if text("/kind") == "Namespace" { "" } else { "default" };
    format!("{group}/{}/{namespace}/{}", text("/kind"), text("/metadata/name"))
}
