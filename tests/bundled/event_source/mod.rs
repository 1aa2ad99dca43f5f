//! The bundled `event-source` plugin. Its kinds are fixed, so a few long scenarios take turns.

mod adapters;
mod kinds;
mod knative;
mod sharing;
mod sinks;

use std::ops::Deref;

use parking_lot::{Mutex, MutexGuard};
use rehook_tests::*;

const API_VERSION: &str = "sources.triggermesh.io/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const QUEUE: &str = "arn:aws:sqs:eu-west-1:111122223333:orders";
const SINK: &str = "http://sink.example/";

static TURN: Mutex<()> = Mutex::new(());

/// A [`Test`] that has the source kinds to itself. On drop it removes its sources and its Plugin.
struct Sources {
    test: Test,
    made: Mutex<Vec<Object>>,
    _turn: MutexGuard<'static, ()>,
}

impl Sources {
    fn installed() -> Self {
        let t = Self { _turn: TURN.lock(), test: Test::start(), made: Mutex::default() };
        t.install(&modules::path("event-source")).ok();
        t
    }

    /// Creates a source, which sends to [`SINK`] unless the spec has a sink.
    fn source(&self, kind: &str, name: &str, mut spec: Value) -> Object {
        if spec["sink"].is_null() {
            spec["sink"] = json!({ "uri": SINK });
        }
        let manifest = json!({ "apiVersion": API_VERSION, "kind": kind, "metadata": { "name": name }, "spec": spec });
        let source = self.apply(manifest);
        self.made.lock().push(source.clone());
        source
    }

    fn queue(&self, name: &str, sink: Value) -> Object {
        self.source("AWSSQSSource", name, json!({ "arn": QUEUE, "sink": sink }))
    }

    /// Leaves the status of new pods to the test.
    fn hold_pods(&self) {
        let annotations = json!({ "local-cluster.rehook.dev/pods": "manual" });
        self.object("v1", "Namespace", &self.name).patch(json!({ "metadata": { "annotations": annotations } }));
    }

    /// Waits for an event about an object, and returns its message.
    #[track_caller]
    fn wait_event(&self, reason: &str, about: &str) -> String {
        eventually(&format!("{about} has the event {reason}"), || {
            let events = self.list("v1", "Event");
            let found = events.iter().find(|it| it["reason"] == reason && it["involvedObject"]["name"] == about);
            found.map(|event| text(&event["message"])).ok_or(format!("{} other events", events.len()))
        })
    }

    /// Neither a further pass nor a restart may write anything.
    #[track_caller]
    fn assert_silent(&self, sources: &[Object]) {
        sources.iter().for_each(|source| self.pass(source));
        let writes = self.writes_during(|| {
            self.host.restart();
            sources.iter().for_each(|source| self.host.wait_passes(source, 1));
            self.pass(&sources[0]);
        });
        assert_eq!(writes, NO_WRITES);
    }
}

impl Deref for Sources {
    type Target = Test;

    fn deref(&self) -> &Test {
        &self.test
    }
}

impl Drop for Sources {
    fn drop(&mut self) {
        self.clear_away(&self.made.lock());
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Waits for a condition of the current generation, and returns its message.
#[track_caller]
fn wait_condition(source: &Object, type_: &str, status: &str, reason: &str) -> String {
    eventually(&format!("{source} has {type_}={status} for {reason}"), || {
        let (generation, found) = (source.at("/metadata/generation"), source.condition(type_));
        let holds = found["status"] == status && found["reason"] == reason && found["observedGeneration"] == generation;
        ensure(holds, source.at("/status")).map(|()| text(&found["message"]))
    })
}

/// Each owner's name, and whether it is the controller.
fn owners(object: &Object) -> Vec<(String, bool)> {
    let references = object.at("/metadata/ownerReferences");
    let all = references.as_array().into_iter().flatten();
    let mut owners: Vec<_> = all.map(|owner| (text(&owner["name"]), owner["controller"] == true)).collect();
    owners.sort();
    owners
}

/// An adapter's variables, each with its `value` or its `valueFrom`.
fn environment(adapter: &Object) -> Value {
    let variables = adapter.at("/spec/template/spec/containers/0/env");
    let entry = |it: &Value| (text(&it["name"]), it.get("value").unwrap_or(&it["valueFrom"]).clone());
    variables.as_array().unwrap().iter().map(entry).collect()
}

/// The CRD of a kind that may hold anything, and whose status is written with the rest.
fn open_crd(group: &str, kind: &str) -> Value {
    let (mut crd, plural) = (widget_crd(group), format!("{}s", kind.to_lowercase()));
    crd["metadata"]["name"] = json!(format!("{plural}.{group}"));
    crd["spec"]["names"] = json!({ "kind": kind, "plural": plural });
    crd
}

/// Creates or changes an object to send to.
fn addressable(t: &Test, reference: &Value, url: Option<&str>) -> Object {
    let mut manifest = json!({ "apiVersion": reference["apiVersion"], "kind": reference["kind"] });
    manifest["metadata"] = json!({ "name": reference["name"] });
    manifest["metadata"]["namespace"] = reference.get("namespace").cloned().unwrap_or(json!(t.name));
    if let Some(url) = url {
        manifest["status"] = json!({ "address": { "url": url } });
    }
    t.apply(manifest)
}
