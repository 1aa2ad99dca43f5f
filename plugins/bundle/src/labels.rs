//! The labels that a Bundle writes, and the one that it reads.

use rehook_sdk::prelude::*;

use crate::{
    reason,
    resource::{Resource, is_crd, text},
    spec::Bundle,
};

const LONGEST_VALUE: usize = 63;

/// What an object lives as long as.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifecycle {
    Application,
    Model,
    Persistent,
}

pub fn lifecycle(object: &Value) -> Lifecycle {
    match text(&object["metadata"]["labels"]["juju-resource-lifecycle"]) {
        "model" => Lifecycle::Model,
        "persistent" => Lifecycle::Persistent,
        _ => Lifecycle::Application,
    }
}

/// Adds the application's labels and, outside any namespace, the model's. They override the manifest's own.
pub fn add(resource: &mut Resource, bundle: &Bundle) -> Result {
    let spec = &bundle.spec;
    let application = spec.application.as_deref().unwrap_or(bundle.name());
    if application.len() > LONGEST_VALUE {
        let message = format!(
            "the Bundle's name has over {LONGEST_VALUE} characters, too many for a label; set spec.application"
        );
        return Err(Failure::permanent(reason::INVALID_RESOURCE, message));
    }
    let (application_key, model_key) =
        if spec.legacy_labels { ("juju-app", "juju-model") } else { ("app.kubernetes.io/name", "model.juju.is/name") };

    let labels = &mut resource.manifest["metadata"]["labels"];
    labels[application_key] = json!(application);
    if !(spec.legacy_labels && is_crd(&resource.reference)) {
        labels["app.kubernetes.io/managed-by"] = json!("juju");
    }
    if resource.reference.namespace.is_none() {
        labels[model_key] = json!(spec.namespace);
    }
    Ok(())
}
