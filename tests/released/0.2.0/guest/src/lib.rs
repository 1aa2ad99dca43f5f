//! Leaves each sort of mark and record that a parent or a child can have. This source never changes.

use rehook_sdk::{Piece, PodReach, prelude::*};

wit_bindgen::generate!({
    inline: "
        package tests:memento;
        world drawing { import wasi:random/random@0.2.0; }
        package wasi:random@0.2.0 {
            interface random { get-random-u64: func() -> u64; }
        }
    ",
    generate_all,
});

const API_VERSION: &str = "release-0-2-0.tests.rehook.dev/v1";

struct Memento;

impl Plugin for Memento {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("memento", "0.2.0");
        plugin.set_config_schema(json!({ "type": "object", "properties": { "text": { "type": "string" } } }));
        plugin.serves_crd(Crd::namespaced::<Value>(ApiKind::new(API_VERSION, "Keepsake", "keepsakes"))).finalize();
        plugin.manages(ApiKind::new("v1", "ConfigMap", "configmaps"));
        plugin.manages(ApiKind::new("v1", "Secret", "secrets"));
        plugin.manages(ApiKind::new("batch/v1", "Job", "jobs"));
        plugin.contributes_to(ApiKind::new("v1", "ServiceAccount", "serviceaccounts"));
        plugin.reads(ApiKind::new("v1", "ConfigMap", "configmaps"));
        plugin.request_eviction(PodReach::Any);
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let (parent, config): (Value, Value) = (seen.parent()?, seen.config()?);
        let found: Option<Value> = seen.get_object(&ObjectRef::new("v1", "ConfigMap", "looked-up"))?;
        let looked_up = found.map(|found| found["data"]["text"].clone());
        let data = json!({ "spec": parent["spec"]["text"], "config": config["text"], "lookedUp": looked_up });
        let named = |kind: &str, name: &str| json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name } });
        let config_map = |name: &str| {
            let mut manifest = named("ConfigMap", name);
            manifest["data"] = data.clone();
            manifest
        };

        wanted.apply(config_map("shared")).share();
        wanted.apply(config_map("retained")).set_disposal(Disposal::Retain);
        for member in ["member-0", "member-1"] {
            wanted.apply(config_map(member)).roll_with("members", 1);
        }
        wanted.apply(named("Secret", "generated")).generate_password("password", 12).rotate_on("first");
        let mut composed = named("Secret", "composed");
        composed["stringData"] = json!({ "drawn": wasi::random::random::get_random_u64().to_string() });
        wanted.apply(composed).compose("login", ["me:".into(), Piece::secret("generated", "password")]);
        let mut account = named("ServiceAccount", "contributed");
        account["metadata"]["labels"] = json!({ "tests.rehook.dev/given": "yes" });
        wanted.contribute(account);

        // Only the parent's records tell that these two have happened.
        let pod = json!({ "restartPolicy": "Never", "containers": [{ "name": "once", "image": "once" }] });
        let spec = json!({ "ttlSecondsAfterFinished": 0, "template": { "spec": pod } });
        wanted.apply(json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": { "name": "once" }, "spec": spec }));
        wanted.evict("once", "gone", "00000000-0000-0000-0000-000000000000");

        wanted.apply(config_map("owned")).in_stage(1);
        wanted.set_label("tests.rehook.dev/seen", "yes");
        wanted.set_condition(Condition::new("Kept", true, "AllThere").because("every child is there"));
        Ok(())
    }
}

rehook_sdk::export!(Memento);
