//! The labels by which a Function's children and pods are found.

use rehook_sdk::prelude::*;

use crate::api::{Function, Strings};

pub const MANAGED_BY: &str = "serverless.kyma-project.io/managed-by";
pub const MANAGER: &str = "function-controller";
const RESOURCE: &str = "serverless.kyma-project.io/resource";

pub fn uid(function: &Function) -> &str {
    function.metadata.uid.as_deref().unwrap_or_default()
}

pub fn identity(function: &Function) -> Strings {
    Strings::from([
        ("serverless.kyma-project.io/function-name".into(), function.name().into()),
        ("serverless.kyma-project.io/uuid".into(), uid(function).into()),
        (MANAGED_BY.into(), MANAGER.into()),
    ])
}

/// A Function can be another plugin's child, and the host's marks for that are not handed down.
pub fn inherited(function: &Function) -> Strings {
    let is_the_hosts = |key: &str| key.starts_with("rehook.dev/") || key.contains(".rehook.dev/");
    let own = function.metadata.labels.clone().unwrap_or_default().into_iter();
    own.filter(|(key, _)| key != RESOURCE && !is_the_hosts(key)).chain(identity(function)).collect()
}

pub fn pod_selector(function: &Function) -> Strings {
    identity(function).into_iter().chain([(RESOURCE.into(), "deployment".into())]).collect()
}

pub fn metadata(function: &Function, name: &str) -> Value {
    json!({ "name": name, "labels": inherited(function) })
}
