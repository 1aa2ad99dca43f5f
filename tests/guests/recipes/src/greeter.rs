use rehook_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub struct Greeter {
    name: String,
}

impl Plugin for Greeter {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("greeter", "0.1.0");
        plugin.serves_crd(Crd::namespaced::<Self>(ApiKind::new("example.com/v1", "Greeter", "greeters")));
        plugin.manages(ApiKind::new("v1", "ConfigMap", "configmaps"));
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let greeter: Object<Self> = seen.parent()?;
        wanted.apply(json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": greeter.name() },
            "data": { "message": format!("Hello, {}!", greeter.spec.name) },
        }));
        Ok(())
    }
}
