//! A source of any kind, as the reconciler sees it.

use std::collections::BTreeMap;

use rehook_sdk::prelude::*;

use crate::{
    kinds::{Feed, Kind},
    sink::Sink,
};

pub struct Source {
    pub kind: &'static Kind,
    pub name: String,
    pub namespace: String,
    pub common: CommonSpec,
    pub feed: Feed,
    /// The fields of the spec that its kind does not have.
    pub ignored_fields: Vec<String>,
    pub status: Value,
}

impl Source {
    pub fn read(seen: &Observed, kind: &'static Kind) -> Result<Self> {
        let parent: Object<BTreeMap<String, Value>, Value> = seen.parent()?;
        let schema = (kind.schema)();
        Ok(Self {
            kind,
            name: parent.name().into(),
            namespace: parent.namespace().unwrap_or_default().into(),
            common: seen.parent::<Object<CommonSpec>>()?.spec,
            feed: (kind.feed)(seen)?,
            ignored_fields: parent.spec.into_keys().filter(|field| schema["properties"][field].is_null()).collect(),
            status: parent.status.unwrap_or_default(),
        })
    }
}

pub fn invalid_spec(message: impl Into<String>) -> Failure {
    Failure::permanent("InvalidSpec", message)
}

#[derive(Deserialize, JsonSchema)]
pub struct CommonSpec {
    /// Where the events go.
    pub sink: Sink,
    /// The access key for AWS. Without it, the adapter uses whatever identity its pod has.
    pub credentials: Option<Credentials>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Credentials {
    /// The key's public half.
    #[serde(rename = "accessKeyID")]
    pub access_key_id: Option<Credential>,
    /// The key's secret half.
    #[serde(rename = "secretAccessKey")]
    pub secret_access_key: Option<Credential>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Credential {
    /// The value itself, which all who can read the source or its adapter will see.
    pub value: Option<String>,
    /// Where the value is kept. This wins over value.
    pub value_from_secret: Option<SecretKey>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct SecretKey {
    /// A Secret in the source's namespace.
    name: String,
    /// A key of its data.
    key: String,
    /// Whether the adapter may start without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    optional: Option<bool>,
}
