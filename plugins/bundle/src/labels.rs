//! The labels and annotations that a Bundle writes, and the label that it reads.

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

/// Adds the application's labels and, outside any namespace, the model's. The manifest's own stay, since
/// a selector may use them.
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
    let mut fill = |key: &str, value: &str| {
        if labels[key].is_null() {
            labels[key] = json!(value);
        }
    };
    fill(application_key, application);
    if !(spec.legacy_labels && is_crd(&resource.reference)) {
        fill("app.kubernetes.io/managed-by", "juju");
    }
    if resource.reference.namespace.is_none() {
        fill(model_key, &spec.namespace);
    }
    for (key, value) in &spec.annotations {
        resource.manifest["metadata"]["annotations"][key] = json!(value);
    }
    Ok(())
}
