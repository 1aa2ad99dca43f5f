//! Upgrading a provider package: a new revision takes over the CRDs and the runtime of the old one.

#[expect(dead_code, reason = "the package tests use the rest")]
#[path = "../../bundled/packages/fixtures.rs"]
mod fixtures;

use fixtures::{base_layer, crd, meta, stream};
use parking_lot::{Mutex, MutexGuard};
use rehook_test_registry::Registry;
use rehook_tests::*;

use super::{Operation, delete_all, is_ready, list};

const API: &str = "pkg.crossplane.io/v1";

pub struct Upgrade {
    t: Test,
    _registry: Registry,
    _only_plugin_of_its_kinds: MutexGuard<'static, ()>,
}

impl Upgrade {
    pub fn new() -> Self {
        static KINDS: Mutex<()> = Mutex::new(());
        let (turn, registry) = (KINDS.lock(), Registry::start().unwrap());
        for (tag, own) in [("v1", "Disk"), ("v2", "Queue")] {
            let controller = json!({ "controller": { "image": format!("r.example/cloud:{tag}") } });
            let objects = [meta("Provider", "provider-cloud", controller), crd("Bucket"), crd(own)];
            registry.push_image("acme/cloud", tag, &[base_layer(&stream(&objects))], &[]).unwrap();
        }
        let mirror = format!("--registry-mirror=xpkg.upbound.io={}", registry.host());
        let t = Test::behind_proxy(&["--plain-http=127.0.0.1", &mirror]);
        t.install(&modules::path("package-provider")).ok();
        Self { t, _registry: registry, _only_plugin_of_its_kinds: turn }
    }

    fn ask_for(&self, tag: &str) {
        let spec = json!({ "package": format!("acme/cloud:{tag}") });
        self.t.apply(json!({ "apiVersion": API, "kind": "Provider", "metadata": { "name": "cloud" }, "spec": spec }));
    }

    /// Whether there are this many revisions, and only the last one runs.
    fn has_settled(&self, revisions: usize) -> Result<(), String> {
        let parents = self.parents();
        ensure(parents.len() == revisions + 1, format!("{parents:?}"))?;
        parents.iter().try_for_each(is_ready)?;
        let (healthy, current) = (parents[0].condition("Healthy"), parents[0].at("/status/currentRevision"));
        ensure(healthy["status"] == "True", healthy)?;
        let running = list("crossplane-system", &[("apps/v1", "Deployment")]);
        ensure(running.len() == 1 && running[0]["metadata"]["name"] == current, running.len())
    }
}

impl Operation for Upgrade {
    fn test(&self) -> &Test {
        &self.t
    }

    fn arrange(&self) {
        self.ask_for("v1");
        eventually("the first revision runs", || self.has_settled(1));
    }

    fn begin(&self) {
        self.ask_for("v2");
    }

    fn is_done(&self) -> Result<(), String> {
        self.has_settled(2)
    }

    fn parents(&self) -> Vec<Object> {
        list("", &[(API, "Provider"), (API, "ProviderRevision")]).iter().map(|it| Object::of(it, "")).collect()
    }

    fn objects(&self) -> Vec<Value> {
        let mut objects = list("", &[("apiextensions.k8s.io/v1", "CustomResourceDefinition")]);
        objects.retain(|crd| crd["spec"]["group"] == "acme.example");
        objects.extend(list("", &[(API, "Provider"), (API, "ProviderRevision")]));
        let runtime = [("apps/v1", "Deployment"), ("v1", "Service"), ("v1", "Secret"), ("v1", "ServiceAccount")];
        objects.extend(list("crossplane-system", &runtime));
        objects.retain(|object| object["metadata"]["name"] != "default");
        objects
    }

    fn clear(&self) {
        delete_all(|| self.objects());
    }
}

impl Drop for Upgrade {
    fn drop(&mut self) {
        self.t.clear_away(&[]);
    }
}
