//! `webapp` with only its ConfigMap, for the benchmark: no API server takes 100,000 Services in good time.

// Shared as source: depending on the crate would bring its export along.
#[path = "../../../../plugins/webapp/src/plugin.rs"]
mod v1;

use rehook_sdk::prelude::*;

struct Light;

impl Plugin for Light {
    fn describe(plugin: &mut Descriptor) -> Result {
        v1::WebApp::describe(plugin)
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let [config_map, ..] = v1::children(&seen.parent()?);
        wanted.apply(config_map);
        Ok(())
    }
}

rehook_sdk::export!(Light);
