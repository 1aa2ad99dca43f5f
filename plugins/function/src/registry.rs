//! Where images are pushed to and pulled from.

use k8s_openapi::api::core::v1::Secret;
use rehook_sdk::prelude::*;

use crate::plugin::Call;

/// In the order in which they are tried.
pub const SECRETS: [&str; 2] = ["serverless-registry-config", DEFAULT_SECRET];
const DEFAULT_SECRET: &str = "serverless-registry-config-default";
pub const LOGIN_KEY: &str = ".dockerconfigjson";

pub struct Registry {
    pub push: String,
    pub pull: String,
    /// A Secret with [`LOGIN_KEY`].
    pub login: Option<String>,
    /// It is in the cluster, and has no trusted certificate.
    pub internal: bool,
}

/// The inner error says what the namespace lacks.
pub fn find(call: &Call) -> Result<Result<Registry, String>> {
    for name in SECRETS {
        if let Some(secret) = call.seen.get::<Secret>(name)? {
            return Ok(read(name, secret));
        }
    }
    let open =
        |address: &String| Registry { push: address.clone(), pull: address.clone(), login: None, internal: false };
    Ok(call.config.default_registry.as_ref().map(open).ok_or_else(|| {
        format!(
            "the namespace has no Secret {}; create one with registryAddress, or set the plugin's defaultRegistry",
            SECRETS.join(" or ")
        )
    }))
}

fn read(name: &str, secret: Secret) -> Result<Registry, String> {
    let data = secret.data.unwrap_or_default();
    let text =
        |key: &str| data.get(key).map(|value| String::from_utf8_lossy(&value.0).trim().to_owned()).unwrap_or_default();
    let address = |key| {
        let address = text(key).trim_end_matches('/').to_owned();
        check_address(&format!("{key} in the Secret {name}"), &address).map(|()| address)
    };
    let internal = name == DEFAULT_SECRET && text("isInternal") == "true";
    Ok(Registry {
        push: address("registryAddress")?,
        pull: address(if internal { "serverAddress" } else { "registryAddress" })?,
        login: data.contains_key(LOGIN_KEY).then(|| name.to_owned()),
        internal,
    })
}

/// The address is not quoted, as a wrong one may hold a login.
pub fn check_address(place: &str, address: &str) -> Result<(), String> {
    let is_plain = address.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/[]".contains(c));
    if is_plain && address.split('/').all(|part| !part.is_empty()) {
        return Ok(());
    }
    Err(format!("{place} is missing or malformed; write host[:port][/path], with no scheme or login"))
}
