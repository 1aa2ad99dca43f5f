//! A bad release of `webapp`. The server accepts all that it returns, but its pods never become ready.

// Shared as source: depending on the crate would bring its export along.
#[path = "../../../../plugins/webapp/src/plugin.rs"]
mod v1;

use rehook_sdk::prelude::*;

struct NeverReady;

impl Plugin for NeverReady {
    fn describe(plugin: &mut Descriptor) -> Result {
        v1::WebApp::describe(plugin)
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        let [config_map, service, mut deployment] = v1::children(&seen.parent()?);
        // The local cluster leaves the pods of such an image unready.
        deployment["spec"]["template"]["spec"]["containers"][0]["image"] = json!("example.com/never-ready:1.0");
        for child in [config_map, service, deployment] {
            wanted.apply(child);
        }
        Ok(())
    }
}

rehook_sdk::export!(NeverReady);
