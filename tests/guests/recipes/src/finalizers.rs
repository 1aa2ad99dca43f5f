use k8s_openapi::api::{batch::v1::Job, core::v1::ConfigMap};
use rehook_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub struct Store {
    image: String,
}

impl Plugin for Store {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("stores", "0.1.0");
        plugin.serves_crd(Crd::namespaced::<Self>(ApiKind::new("example.com/v1", "Store", "stores"))).finalize();
        plugin.manages(ApiKind::of::<ConfigMap>());
        plugin.manages(ApiKind::of::<Job>());
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let name = seen.parent_ref()?.name;
        wanted.apply(json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name } }));
        Ok(())
    }

    fn finalize(seen: &Observed, wanted: &mut Desired) -> Result {
        let store: Object<Self> = seen.parent()?;
        let name = format!("{}-backup", store.name());
        match seen.child(&ObjectRef::of::<Job>(&name)).map(|job| job.readiness()) {
            Some(Readiness::Ready) => return Ok(()),
            Some(Readiness::Failed(why)) => wanted.wait("BackupFailed", format!("{why}; delete {name} to try again")),
            _ => wanted.wait("BackingUp", format!("the Job {name} is running")),
        }
        wanted.apply(json!({
            "apiVersion": "batch/v1", "kind": "Job", "metadata": { "name": name },
            "spec": { "template": { "spec": {
                "restartPolicy": "Never",
                "containers": [{ "name": "backup", "image": store.spec.image, "args": ["backup"] }],
            } } },
        }));
        Ok(())
    }
}
