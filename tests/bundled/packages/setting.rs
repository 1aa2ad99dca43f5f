//! A host whose registries are all mirrored to loopback, and ways to put packages there.

use parking_lot::Mutex;
use rehook_core::Digest;
use rehook_test_registry::Registry;
use rehook_tests::*;

use super::fixtures::{base_layer, stream};

pub const API: &str = "pkg.crossplane.io/v1";
pub const NAMESPACE: &str = "crossplane-system";

pub struct Setting {
    pub t: Test,
    /// Stands in for the default registry.
    pub public: Registry,
    /// `private.example`, which needs a login.
    pub private: Registry,
    /// `fragile.example`, which a scenario stops.
    pub fragile: Mutex<Registry>,
}

impl Setting {
    pub fn start() -> Self {
        let [public, private, fragile] =
            [Registry::start(), Registry::start_with_login(), Registry::start()].map(Result::unwrap);
        let mirrors = [("xpkg.upbound.io", &public), ("private.example", &private), ("fragile.example", &fragile)]
            .map(|(name, registry)| format!("--registry-mirror={name}={}", registry.host()));
        let t = Test::start_with(&["--plain-http=127.0.0.1", &mirrors[0], &mirrors[1], &mirrors[2]]);
        Self { t, public, private, fragile: Mutex::new(fragile) }
    }

    pub fn plugin_name(&self, kind: &str) -> String {
        format!("{}-{}", self.t.name, kind.to_lowercase())
    }

    pub fn plugin(&self, kind: &str) -> Object {
        self.t.object("rehook.dev/v1alpha1", "Plugin", &self.plugin_name(kind))
    }

    pub fn install(&self, kind: &str) -> Run {
        self.t.install_as(&self.plugin_name(kind), &modules::path(&format!("package-{}", kind.to_lowercase())))
    }

    /// Pushes `acme/NAME:TAG` to the default registry.
    pub fn push(&self, name: &str, tag: &str, objects: &[Value]) -> Digest {
        push_to(&self.public, name, tag, objects)
    }

    pub fn package(&self, kind: &str, name: &str, spec: Value) -> Object {
        self.t.apply(json!({ "apiVersion": API, "kind": kind, "metadata": { "name": name }, "spec": spec }))
    }

    /// Waits until the package is installed and healthy, and returns its current revision.
    #[track_caller]
    pub fn wait_healthy(&self, package: &Object) -> Object {
        package.wait_ready();
        wait_condition(package, "Installed", "True", "ActivePackageRevision");
        wait_condition(package, "Healthy", "True", "HealthyPackageRevision");
        let revision = self.current_revision(package);
        revision.wait_ready();
        revision
    }

    #[track_caller]
    pub fn current_revision(&self, package: &Object) -> Object {
        let package = package.wait("has a revision", |it| it["status"]["currentRevision"].is_string());
        let [kind, name] = [&package["kind"], &package["status"]["currentRevision"]].map(|it| it.as_str().unwrap());
        self.t.object(API, &format!("{kind}Revision"), name)
    }

    /// The names of a package's revisions.
    pub fn revisions(&self, kind: &str, package: &str) -> Vec<String> {
        let mut all = self.t.list(API, &format!("{kind}Revision"));
        all.retain(|revision| revision["metadata"]["labels"]["pkg.crossplane.io/package"] == package);
        all.iter().map(|revision| revision["metadata"]["name"].as_str().unwrap().to_owned()).collect()
    }
}

pub fn push_to(registry: &Registry, name: &str, tag: &str, objects: &[Value]) -> Digest {
    registry.push_image(&format!("acme/{name}"), tag, &[base_layer(&stream(objects))], &[]).unwrap()
}

/// A Service, Secret, ServiceAccount or Deployment in the runtime namespace.
pub fn runtime(kind: &str, name: &str) -> Object {
    Object::new(if kind == "Deployment" { "apps/v1" } else { "v1" }, kind, NAMESPACE, name)
}

pub fn definition(name: &str) -> Object {
    Object::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name)
}

/// Waits for a condition at the current generation, and returns its message.
#[track_caller]
pub fn wait_condition(object: &Object, type_: &str, status: &str, reason: &str) -> String {
    eventually(&format!("{object} has {type_}={status} for {reason}"), || {
        let (generation, condition) = (object.at("/metadata/generation"), object.condition(type_));
        let holds = condition["status"] == status && condition["reason"] == reason;
        ensure(holds && condition["observedGeneration"] == generation, object.at("/status"))?;
        Ok(condition["message"].as_str().unwrap_or_default().to_owned())
    })
}

#[track_caller]
pub fn wait_message(object: &Object, type_: &str, part: &str) {
    eventually(&format!("{type_} of {object} mentions {part:?}"), || {
        let condition = object.condition(type_);
        ensure(condition["message"].as_str().is_some_and(|message| message.contains(part)), condition)
    });
}

/// Each owner's name, with `*` after a controller's.
pub fn owners(object: &Value) -> Vec<String> {
    let describe = |owner: &Value| {
        format!("{}{}", owner["name"].as_str().unwrap(), if owner["controller"] == true { "*" } else { "" })
    };
    let mut all: Vec<_> =
        object["metadata"]["ownerReferences"].as_array().into_iter().flatten().map(describe).collect();
    // The host's anchor.
    all.retain(|name| name != "kube-system");
    all.sort();
    all
}
