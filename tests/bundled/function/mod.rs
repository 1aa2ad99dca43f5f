//! The bundled `function` plugin. Its kind is fixed, so a few long scenarios take turns.

mod builds;
mod git;
mod inline;
mod v1alpha1;

use std::ops::Deref;

use parking_lot::{Mutex, MutexGuard};
use rehook_tests::*;

const API_VERSION: &str = "serverless.kyma-project.io/v1alpha2";
const IMAGE: &str = "/spec/template/spec/containers/0/image";
/// With this builder, the stand-in for pods leaves each build to [`Functions::end_build`].
const HELD_BUILDER: &str = "builder:manual";

static TURN: Mutex<()> = Mutex::new(());

/// A [`Test`] that has the kind to itself. On drop it removes its Functions and its Plugin.
struct Functions {
    test: Test,
    made: Mutex<Vec<Object>>,
    _turn: MutexGuard<'static, ()>,
}

impl Functions {
    fn installed(host_flags: &[&str], config: Value) -> Self {
        let t = Self { _turn: TURN.lock(), test: Test::start_with(host_flags), made: Mutex::default() };
        // An earlier test's CRD would be someone else's, which an installation may not change.
        t.kubectl(&["delete", "crd", "functions.serverless.kyma-project.io", "--ignore-not-found"]).ok();
        let install = t.install(&modules::path("function"));
        if config.is_null() { install } else { install.args(["--config", &t.file("config.json", config.to_string())]) }
            .ok();
        t
    }

    fn secret(&self, name: &str, data: Value) {
        self.apply(json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name }, "stringData": data }));
    }

    fn function(&self, name: &str, spec: Value) -> Object {
        let function = self.apply(
            json!({ "apiVersion": API_VERSION, "kind": "Function", "metadata": { "name": name }, "spec": spec }),
        );
        self.made.lock().push(function.clone());
        function
    }

    fn jobs(&self, function: &Object) -> Vec<Value> {
        let is_its =
            |job: &Value| job["metadata"]["labels"]["serverless.kyma-project.io/function-name"] == function.name;
        self.list("batch/v1", "Job").into_iter().filter(is_its).collect()
    }

    /// Waits until the Function's only Job is another than `former`.
    #[track_caller]
    fn next_job(&self, function: &Object, former: &Value) -> Value {
        eventually(&format!("{function} has one new Job"), || match &self.jobs(function)[..] {
            [job] if job["metadata"]["uid"] != former["metadata"]["uid"] => Ok(job.clone()),
            jobs => Err(format!("{} Jobs; {}", jobs.len(), function.at("/status"))),
        })
    }

    /// Has the stand-in end a held build: `succeeds` or `fails`.
    #[track_caller]
    fn end_build(&self, job: &Value, outcome: &str) {
        let pod = eventually("the Job has a pod", || {
            let is_its = |pod: &Value| pod["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"];
            self.list("v1", "Pod").into_iter().find(is_its).ok_or("none".into())
        });
        let annotations = json!({ "local-cluster.rehook.dev/pods": outcome });
        self.object("v1", "Pod", &text(&pod["metadata"]["name"]))
            .patch(json!({ "metadata": { "annotations": annotations } }));
    }

    /// The reasons of a Function's events, oldest first.
    fn events(&self, function: &Object) -> Vec<String> {
        let mut events = self.list("v1", "Event");
        events.retain(|it| it["involvedObject"]["kind"] == "Function" && it["involvedObject"]["name"] == function.name);
        events.sort_by_key(|event| text(&event["metadata"]["resourceVersion"]).parse::<u64>().unwrap());
        events.iter().map(|event| text(&event["reason"])).collect()
    }

    /// Waits for these events in this order, with any others between them.
    #[track_caller]
    fn wait_events(&self, function: &Object, reasons: &[&str]) {
        eventually(&format!("{function} has had the events {reasons:?}"), || {
            let events = self.events(function);
            let mut rest = events.iter();
            ensure(reasons.iter().all(|reason| rest.any(|event| event == reason)), events.join(" "))
        });
    }
}

impl Deref for Functions {
    type Target = Test;

    fn deref(&self) -> &Test {
        &self.test
    }
}

impl Drop for Functions {
    fn drop(&mut self) {
        self.clear_away(&self.made.lock());
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn inline(source: &str) -> Value {
    json!({ "runtime": "nodejs18", "source": { "inline": { "source": source } } })
}

/// Waits for a condition of the current generation whose message has `part`.
#[track_caller]
fn wait_condition(function: &Object, type_: &str, status: &str, reason: &str, part: &str) {
    function.wait(&format!("has {type_}={status} for {reason} with {part:?}"), |function| {
        function["status"]["conditions"].as_array().into_iter().flatten().any(|it| {
            let is_current = it["observedGeneration"] == function["metadata"]["generation"];
            is_current
                && it["type"] == type_
                && it["status"] == status
                && it["reason"] == reason
                && text(&it["message"]).contains(part)
        })
    });
}
