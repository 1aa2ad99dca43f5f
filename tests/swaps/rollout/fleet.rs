//! Parents of the `scripted` guest, and ways to steer and observe a rollout over them.

use std::ops::Deref;

use rehook_tests::*;

/// Each parent starts with one ConfigMap of its own name that holds `old`. Installing was rollout 1.
pub struct Fleet {
    test: Test,
    pub parents: Vec<Object>,
}

/// A script whose one child holds `value`.
pub fn holding(name: &str, value: &str) -> Value {
    json!({ "children": [{ "apply": config_map(name, value) }] })
}

/// As [`holding`], but the child is not ready until [`Fleet::open`]. So a step lasts as long as the test likes.
pub fn gated(name: &str, value: &str) -> Value {
    json!({ "children": [{ "apply": config_map(name, value), "readyWhen": { "pending": "the gate is shut" } }] })
}

/// A script that replaces the child with one of another name.
pub fn renamed(name: &str) -> Value {
    holding(&format!("{name}-renamed"), "new")
}

pub fn message(rollout: &Value) -> &str {
    rollout["problem"]["message"].as_str().unwrap_or_default()
}

impl Fleet {
    /// `new` gives each parent's script under the variant `new`.
    pub fn start(count: usize, new: impl Fn(&str) -> Value) -> Self {
        Self::with_specs(json!({}), count, |name| {
            let mut spec = holding(name, "old");
            spec["variants"] = json!({ "new": new(name) });
            spec
        })
    }

    pub fn with_specs(config: Value, count: usize, spec: impl Fn(&str) -> Value) -> Self {
        Self::on(Test::start(), config, count, spec)
    }

    pub fn on(test: Test, config: Value, count: usize, spec: impl Fn(&str) -> Value) -> Self {
        test.install_scripted(config);
        let names = (0..count).map(|index| format!("p{index}"));
        let parents: Vec<Object> = names.map(|name| test.script(&name, spec(&name))).collect();
        for parent in &parents {
            parent.wait_ready();
        }
        Self { test, parents }
    }

    pub fn set_policy(&self, policy: Value) {
        self.plugin().patch(json!({ "spec": { "rollout": policy } }));
    }

    pub fn swap_to(&self, variant: &str) {
        self.plugin().patch(json!({ "spec": { "config": { "variant": variant } } }));
    }

    /// Stores the guest under another digest, and gives that.
    pub fn store_copy(&self, mark: &str) -> String {
        self.store(&modules::padded(modules::bytes("scripted"), mark.as_bytes()))
    }

    /// Sets `rehook.dev/VERB` to the id of a rollout.
    pub fn ask(&self, verb: &str, rollout: &Value) {
        self.plugin().patch(json!({ "metadata": { "annotations": { format!("rehook.dev/{verb}"): rollout["id"] } } }));
    }

    /// Lets a [`gated`] parent become ready under the variant `new`.
    pub fn open(&self, parent: &Object) {
        parent.set("/spec/variants/new/children/0/readyWhen", json!("ready"));
    }

    /// Waits until this rollout `holds`, and gives it. Fails at once if it ends otherwise.
    #[track_caller]
    pub fn wait_rollout(&self, number: u64, expected: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let has_ended = |rollout: &Value| {
            ["Promoted", "Rejected", "RolledBack", "Aborted"].iter().any(|phase| rollout["phase"] == *phase)
        };
        let mut plugin = self.plugin().wait(&format!("has rollout {number} {expected}"), |plugin| {
            let rollout = &plugin["status"]["rollout"];
            rollout["number"] == number && (holds(rollout) || has_ended(rollout))
        });
        let rollout = plugin["status"]["rollout"].take();
        assert!(holds(&rollout), "expected rollout {number} {expected}, but it is {rollout:#}");
        rollout
    }

    #[track_caller]
    pub fn wait_phase(&self, number: u64, phase: &str) -> Value {
        self.wait_rollout(number, phase, |rollout| rollout["phase"] == phase)
    }

    #[track_caller]
    pub fn wait_step(&self, number: u64, step: u64) -> Value {
        let is_there = |rollout: &Value| rollout["phase"] == "Progressing" && rollout["canary"]["step"] == step;
        self.wait_rollout(number, &format!("in step {step}"), is_there)
    }

    /// The parents whose ConfigMap holds `value`.
    pub fn holding(&self, value: &str) -> Vec<&Object> {
        let maps = self.list("v1", "ConfigMap");
        let holds =
            |name: &str| maps.iter().any(|map| map["metadata"]["name"] == name && map["data"]["value"] == value);
        self.parents.iter().filter(|parent| holds(&parent.name)).collect()
    }

    /// Waits until exactly `count` parents hold `value`, and gives them.
    #[track_caller]
    pub fn wait_holding(&self, value: &str, count: usize) -> Vec<&Object> {
        eventually(&format!("{count} parents hold {value}"), || {
            let parents = self.holding(value);
            ensure(parents.len() == count, parents.len()).map(|()| parents)
        })
    }

    /// Waits until every parent is ready, and holds `value`.
    #[track_caller]
    pub fn wait_all(&self, value: &str) {
        for parent in self.wait_holding(value, self.parents.len()) {
            parent.wait_ready();
        }
    }

    /// A barrier: returns once the host has acted on the Plugin's spec and annotations as they are.
    #[track_caller]
    pub fn let_host_decide(&self) {
        // A generation is reported before the move that follows from it, so it takes two.
        for _ in 0..2 {
            let timeout = self.plugin().at("/spec/rollout/stepTimeoutSeconds").as_u64().unwrap_or(300);
            self.set_policy(json!({ "stepTimeoutSeconds": timeout + 1 }));
            self.plugin().wait_for("/status/observedGeneration", self.plugin().at("/metadata/generation"));
        }
    }

    /// The writes to parents, children and events while `action` runs, and in a pass after it.
    #[track_caller]
    pub fn plugin_writes_during(&self, action: impl FnOnce()) -> Vec<String> {
        self.pass(&self.parents[0]);
        let requests = self.requests_during(|| {
            action();
            self.pass(&self.parents[0]);
        });
        let writes = requests.iter().filter(|request| request.is_write() && !request.acting_as.is_empty());
        writes.map(Request::to_string).collect()
    }
}

impl Deref for Fleet {
    type Target = Test;

    fn deref(&self) -> &Test {
        &self.test
    }
}
