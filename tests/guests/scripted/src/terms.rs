//! How a script spells the SDK's small types.

use rehook_sdk::{self as sdk, prelude::Deserialize};

/// An enum that is spelled as the SDK's namesake is, in camelCase.
macro_rules! mirror {
    ($name:ident: $($variant:ident),+) => {
        #[derive(Clone, Copy, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub enum $name {
            $($variant),+
        }

        impl From<$name> for sdk::$name {
            fn from(value: $name) -> Self {
                match value {
                    $($name::$variant => Self::$variant),+
                }
            }
        }
    };
}

mirror!(Disposal: Delete, Retain);
mirror!(WriteOutcome: Created, Updated, CreateFailed, UpdateFailed);
mirror!(KeyAlgorithm: EcdsaP256, Ed25519, Rsa2048);
mirror!(CertificateUsage: Authority, Server, Client);
mirror!(Encoding: Plain, Url, JsonString, Base64);
mirror!(PodReach: Children, Plugin, Any);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Ref {
    api_version: String,
    kind: String,
    namespace: Option<String>,
    pub name: String,
}

impl From<Ref> for sdk::ObjectRef {
    fn from(Ref { api_version, kind, namespace, name }: Ref) -> Self {
        Self { api_version, kind, namespace, name }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Problem {
    pub reason: String,
    #[serde(default)]
    pub message: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Event {
    #[serde(default)]
    warning: bool,
    reason: String,
    #[serde(default)]
    message: String,
    about: Option<Ref>,
}

impl From<Event> for sdk::Event {
    fn from(Event { warning, reason, message, about }: Event) -> Self {
        Self { warning, reason, message, about: about.map(Into::into) }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    #[serde(rename = "type")]
    type_: String,
    #[serde(with = "Truth")]
    status: sdk::Truth,
    reason: String,
    #[serde(default)]
    message: String,
}

#[derive(Deserialize)]
#[serde(remote = "sdk::Truth")]
enum Truth {
    True,
    False,
    Unknown,
}

impl From<Condition> for sdk::Condition {
    fn from(Condition { type_, status, reason, message }: Condition) -> Self {
        Self { type_, status, reason, message }
    }
}
