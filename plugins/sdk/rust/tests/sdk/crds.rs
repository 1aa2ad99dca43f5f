use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use rehook_sdk::{Right, prelude::*, testing::describe};

use crate::widget_kind;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Address {
    url: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Spec {
    sinks: Vec<Address>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Config {
    #[serde(default)]
    kinds: Vec<String>,
}

struct Table;

impl Plugin for Table {
    fn describe(plugin: &mut Descriptor) -> Result {
        let crd = Crd::cluster_scoped::<Spec>(widget_kind()).status::<Address>().also_version("v1beta1");
        let crd = crd.short_name("wd").category("shop").column("URL", "string", ".status.url");
        plugin.serves_crd(crd.preserve_unknown_fields()).finalize();
        for kind in plugin.config::<Config>()?.kinds {
            let kind = ApiKind::new("example.com/v1", &kind, format!("{}s", kind.to_lowercase()));
            plugin.add_crd(Crd::namespaced::<Spec>(kind.clone()));
            plugin.reads(kind).in_namespaces(["shop"]).optional();
        }
        Ok(())
    }

    fn reconcile(_: &Observed, wanted: &mut Desired) -> Result {
        wanted.allow_empty();
        Ok(())
    }
}

#[test]
fn a_parent_crd_has_the_status_that_the_host_writes() {
    let plugin = describe::<Table>(json!({})).unwrap();
    assert_eq!((&plugin.parents[0].kind, plugin.parents[0].finalize), (&widget_kind(), true));
    let crd: CustomResourceDefinition = serde_json::from_value(plugin.manifests[0].clone()).unwrap();
    assert_eq!((crd.metadata.name.unwrap().as_str(), crd.spec.scope.as_str()), ("widgets.example.com", "Cluster"));
    assert_eq!(crd.spec.names.short_names.unwrap(), ["wd"]);
    assert_eq!(crd.spec.names.categories.unwrap(), ["shop"]);

    let [stored, older] = &crd.spec.versions[..] else { panic!("expected two versions") };
    assert_eq!(
        (stored.name.as_str(), stored.storage, older.name.as_str(), older.storage),
        ("v1", true, "v1beta1", false)
    );
    assert_eq!(stored.schema, older.schema);
    assert_eq!(json!(stored.subresources), json!({ "status": {} }));
    let columns: Vec<_> = stored.additional_printer_columns.iter().flatten().map(|column| &column.name).collect();
    assert_eq!(columns, ["Synced", "Ready", "URL", "Age"]);

    let object = &json!(stored.schema)["openAPIV3Schema"];
    assert_eq!(object["required"], json!(["spec"]));
    assert_eq!(
        object["properties"]["spec"]["properties"]["sinks"]["items"]["x-kubernetes-preserve-unknown-fields"],
        true
    );
    let status = &object["properties"]["status"];
    assert_eq!(status.get("required"), None);
    assert_eq!(status["default"], json!({ "observedGeneration": -1 }));
    let fields: Vec<_> = status["properties"].as_object().unwrap().keys().collect();
    assert_eq!(fields, ["conditions", "observedGeneration", "url"]);
    assert_eq!(status["properties"]["conditions"]["x-kubernetes-list-map-keys"], json!(["type"]));
}

#[test]
fn kinds_can_come_from_the_config() {
    let plugin = describe::<Table>(json!({ "kinds": ["Gear"] })).unwrap();
    assert_eq!(plugin.parents.len(), 1);
    assert_eq!(plugin.manifests[1]["metadata"]["name"], "gears.example.com");
    assert_eq!(plugin.manifests[1]["spec"]["versions"][0].get("subresources"), None);
    assert_eq!(plugin.requests[0].right, Right::Read(ApiKind::new("example.com/v1", "Gear", "gears")));
    assert_eq!(plugin.requests[0].namespaces, ["shop"]);
    assert_eq!(plugin.config_schema.unwrap()["properties"]["kinds"]["type"], "array");
}

#[test]
fn a_bad_config_is_refused_by_field() {
    assert_eq!(
        describe::<Table>(json!({ "kinds": ["Gear", 7] })).unwrap_err(),
        "correct the Plugin's config: kinds[1]: invalid type: integer `7`, expected a string"
    );
}
