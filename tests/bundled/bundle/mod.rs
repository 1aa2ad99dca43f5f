//! The `bundle` plugin. Its kind is fixed, so these tests share one host and one Plugin.

mod applying;
mod atomic;
mod removal;
mod upgrade;

use std::{ops::Deref, sync::LazyLock};

use parking_lot::RwLock;
use rehook_tests::*;

struct Installation {
    test: Test,
    /// What `install` printed.
    review: String,
}

static INSTALLATION: LazyLock<Installation> = LazyLock::new(|| {
    let test = Test::start();
    let output = test.install(&modules::path("bundle")).output();
    Installation { review: output.stderr.clone() + &output.ok(), test }
});

/// Held for writing to restart the host, and for reading to count its passes.
static HOST_PROCESS: RwLock<()> = RwLock::new(());

/// One test's namespace and API group. The names of its cluster-scoped objects have its own in them.
struct Model(Test);

impl Deref for Model {
    type Target = Test;

    fn deref(&self) -> &Test {
        &self.0
    }
}

impl Model {
    fn new() -> Self {
        LazyLock::force(&INSTALLATION);
        Self(Test::without_host())
    }

    fn named(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.name)
    }

    /// Creates a Bundle, or replaces its spec.
    fn bundle(&self, suffix: &str, mut spec: Value) -> Object {
        if spec["namespace"].is_null() {
            spec["namespace"] = json!(self.name);
        }
        let metadata = json!({ "name": self.named(suffix) });
        self.apply(json!({ "apiVersion": "plugins.rehook.dev/v1alpha1", "kind": "Bundle", "metadata": metadata, "spec": spec }))
    }

    /// A v1beta1 CRD with a lone version and no schema.
    fn crd(&self, kind: &str) -> Value {
        let plural = format!("{}s", kind.to_lowercase());
        json!({
            "apiVersion": "apiextensions.k8s.io/v1beta1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.{}", self.group()) },
            "spec": { "group": self.group(), "version": "v1", "names": { "kind": kind, "plural": plural } },
        })
    }

    fn live_crd(&self, kind: &str) -> Object {
        let name = format!("{}s.{}", kind.to_lowercase(), self.group());
        self.object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name)
    }

    fn resource(&self, version: &str, kind: &str, name: &str) -> Value {
        json!({ "apiVersion": format!("{}/{version}", self.group()), "kind": kind, "metadata": { "name": name } })
    }

    fn live(&self, kind: &str, name: &str) -> Object {
        Object::of(&self.resource("v1", kind, name), &self.name)
    }

    /// With a verb that the plugin does not hold itself.
    fn cluster_role(&self, suffix: &str) -> Value {
        json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": { "name": self.named(suffix) },
            "rules": [{ "apiGroups": [self.group()], "resources": ["*"], "verbs": ["update"] }],
        })
    }

    /// The plugin's writes to this test's objects.
    fn writes_during(&self, action: impl FnOnce()) -> Vec<String> {
        let requests = INSTALLATION.test.requests_during(action).into_iter().filter(Request::is_write);
        let ours = requests.filter(|request| request.namespace == self.name || request.name.contains(&self.name));
        ours.map(|request| request.to_string()).collect()
    }

    #[track_caller]
    fn assert_at_rest(&self, bundles: &[&Object]) {
        let _running = HOST_PROCESS.read();
        let pass = || bundles.iter().for_each(|bundle| INSTALLATION.test.pass(bundle));
        // The write that the caller waited for may not be in the audit log yet.
        pass();
        let writes = self.writes_during(pass);
        assert_eq!(writes, NO_WRITES);
    }

    #[track_caller]
    fn assert_silent_restart(&self, bundle: &Object) {
        let _alone = HOST_PROCESS.write();
        let writes = self.writes_during(|| {
            INSTALLATION.test.host.restart();
            INSTALLATION.test.pass(bundle);
        });
        assert_eq!(writes, NO_WRITES);
    }
}

fn with(mut manifest: Value, path: &[&str], value: Value) -> Value {
    *path.iter().fold(&mut manifest, |node, key| &mut node[key]) = value;
    manifest
}

fn with_lifecycle(manifest: Value, lifecycle: &str) -> Value {
    with(manifest, &["metadata", "labels", "juju-resource-lifecycle"], json!(lifecycle))
}

fn namespace(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } })
}

#[test]
fn install_warns_of_the_wildcard() {
    let warnings: Vec<_> = INSTALLATION.review.lines().filter(|line| line.starts_with("WARNING")).collect();
    assert!(warnings.iter().any(|line| line.contains("admin") && line.contains('*')), "{}", INSTALLATION.review);
    assert!(warnings.iter().any(|line| line.contains("escalate")), "{}", INSTALLATION.review);
}
