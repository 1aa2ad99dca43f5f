use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::{runtime::RawExtension, util::intstr::IntOrString};
use rehook_sdk::prelude::*;

const FREE: &str = "x-kubernetes-preserve-unknown-fields";

fn schema<T: JsonSchema>() -> Value {
    let mut plugin = Descriptor::default();
    plugin.add_crd(Crd::namespaced::<T>(crate::widget_kind()));
    plugin.manifests[0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].clone()
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
enum Policy {
    /// A documented variant makes schemars use `oneOf`.
    #[default]
    Automatic,
    Manual,
}

#[test]
fn fields_carry_descriptions_defaults_and_nulls() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Spec {
        /// How many.
        count: u32,
        #[serde(default)]
        policy: Policy,
        fallback: Option<Policy>,
        #[serde(default)]
        note: Option<String>,
    }
    let expected = json!({ "type": "object", "required": ["count"], "properties": {
        "count": { "description": "How many.", "type": "integer", "format": "int64", "minimum": 0, "maximum": u32::MAX },
        "policy": { "type": "string", "enum": ["Manual", "Automatic"], "default": "Automatic" },
        "fallback": { "type": "string", "enum": ["Manual", "Automatic"] },
        "note": { "type": "string", "nullable": true },
    } });
    assert_eq!(schema::<Spec>(), expected);
}

#[test]
fn free_json_is_preserved() {
    assert_eq!(schema::<Value>(), json!({ FREE: true }));
    assert_eq!(schema::<Vec<Value>>(), json!({ "type": "array", "items": { FREE: true } }));
    assert_eq!(schema::<BTreeMap<String, Value>>()["additionalProperties"], json!({ FREE: true }));
    assert_eq!(schema::<RawExtension>()[FREE], true);
}

#[test]
fn int_or_string_has_no_type() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Port {
        Number(u16),
        Name(String),
    }
    assert_eq!(schema::<Port>(), json!({ "x-kubernetes-int-or-string": true }));
    let optional = schema::<Option<IntOrString>>();
    assert_eq!(optional["x-kubernetes-int-or-string"], true);
    assert_eq!((optional.get("type"), optional.get(FREE)), (None, None));
}

#[test]
fn variants_with_data_become_one_object() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(tag = "type")]
    enum Source {
        Git {
            url: String,
            #[serde(default)]
            branch: String,
        },
        Inline {
            code: String,
        },
    }
    let text = json!({ "type": "string" });
    let tag = json!({ "type": "string", "enum": ["Git", "Inline"] });
    let fields = json!({ "type": tag, "url": text, "branch": text, "code": text });
    assert_eq!(schema::<Source>(), json!({ "type": "object", "required": ["type"], "properties": fields }));
}

#[test]
fn what_kubernetes_forbids_is_left_out() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Tree {
        branches: Vec<Tree>,
        tags: BTreeSet<String>,
        #[serde(flatten)]
        rest: BTreeMap<String, Value>,
    }
    let expected = json!({ "type": "object", FREE: true, "required": ["branches", "tags"], "properties": {
        "branches": { "type": "array", "items": { FREE: true } },
        "tags": { "type": "array", "items": { "type": "string" } },
    } });
    assert_eq!(schema::<Tree>(), expected);
}

#[test]
fn defaults_hold_no_nulls() {
    #[derive(Default, Serialize, Deserialize, JsonSchema)]
    struct Probe {
        port: Option<IntOrString>,
        seconds: u8,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Spec {
        #[serde(default)]
        probe: Probe,
    }
    assert_eq!(schema::<Spec>()["properties"]["probe"]["default"], json!({ "seconds": 0 }));
}

#[test]
fn only_formats_that_kubernetes_knows_remain() {
    assert_eq!(schema::<std::net::IpAddr>(), json!({ "type": "string" }));
    assert_eq!(schema::<std::net::Ipv4Addr>(), json!({ "type": "string", "format": "ipv4" }));
}
