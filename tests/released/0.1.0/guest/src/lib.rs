//! Holds one child of each sort. This source never changes: it shows that the SDK's calls still build.

use rehook_sdk::prelude::*;

const API_VERSION: &str = "release-0-1-0.tests.rehook.dev/v1";

struct Keepsake;

impl Plugin for Keepsake {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("keepsake", "0.1.0");
        plugin.set_config_schema(json!({ "type": "object", "properties": { "text": { "type": "string" } } }));
        plugin.serves_crd(Crd::namespaced::<Value>(ApiKind::new(API_VERSION, "Keepsake", "keepsakes"))).finalize();
        plugin.manages(ApiKind::new("v1", "ConfigMap", "configmaps"));
        plugin.manages(ApiKind::new("v1", "Secret", "secrets"));
        plugin.contributes_to(ApiKind::new("v1", "ServiceAccount", "serviceaccounts"));
        plugin.reads(ApiKind::new("v1", "ConfigMap", "configmaps"));
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let (parent, config): (Value, Value) = (seen.parent()?, seen.config()?);
        let found: Option<Value> = seen.get_object(&ObjectRef::new("v1", "ConfigMap", "looked-up"))?;
        let looked_up = found.map(|found| found["data"]["text"].clone());
        let data = json!({ "spec": parent["spec"]["text"], "config": config["text"], "lookedUp": looked_up });
        let config_map =
            |name: &str| json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": data });

        wanted.apply(config_map("owned"));
        wanted.apply(config_map("shared")).share();
        wanted.apply(config_map("retained")).set_disposal(Disposal::Retain);
        let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "generated" } });
        wanted.apply(secret).in_stage(1).generate_password("password", 12).rotate_on("first");
        let metadata = json!({ "name": "contributed", "labels": { "tests.rehook.dev/given": "yes" } });
        wanted.contribute(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata }));

        wanted.set_label("tests.rehook.dev/seen", "yes");
        wanted.set_condition(Condition::new("Kept", true, "AllThere").because("every child is there"));
        Ok(())
    }
}

rehook_sdk::export!(Keepsake);
