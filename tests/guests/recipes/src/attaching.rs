use k8s_openapi::api::{apps::v1::StatefulSet, policy::v1::PodDisruptionBudget};
use rehook_sdk::prelude::*;

pub struct Budgets;

impl Plugin for Budgets {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("budgets", "0.1.0");
        plugin.serves(ApiKind::of::<StatefulSet>()).attach().select("example.com/budget=true");
        plugin.manages(ApiKind::of::<PodDisruptionBudget>());
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let set: Value = seen.parent()?;
        wanted.apply(json!({
            "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": { "name": set["metadata"]["name"] },
            "spec": { "maxUnavailable": 1, "selector": set["spec"]["selector"] },
        }));
        Ok(())
    }
}
