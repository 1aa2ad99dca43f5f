//! The next version of `webapp`: the same, with a readiness probe.

#[cfg(test)]
mod tests;
// Shared as source: depending on the crate would bring its export along.
#[path = "../../webapp/src/plugin.rs"]
mod v1;

use rehook_sdk::prelude::*;

struct ProbedWebApp;

impl Plugin for ProbedWebApp {
    fn describe(plugin: &mut Descriptor) -> Result {
        v1::WebApp::describe(plugin)
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let [config_map, service, mut deployment] = v1::children(&seen.parent()?);
        let container = &mut deployment["spec"]["template"]["spec"]["containers"][0];
        container["readinessProbe"] = json!({ "httpGet": { "path": "/", "port": "http" } });
        for child in [config_map, service, deployment] {
            wanted.apply(child);
        }
        Ok(())
    }
}

rehook_sdk::export!(ProbedWebApp);
