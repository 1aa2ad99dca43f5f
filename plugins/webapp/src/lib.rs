//! WebApp: a ConfigMap, a Service and a Deployment. `webapp-v2` builds on `plugin.rs`, so the export is kept out of it.

mod plugin;
#[cfg(test)]
mod tests;

rehook_sdk::export!(plugin::WebApp);
