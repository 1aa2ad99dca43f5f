//! `rehook crds`

use anyhow::Result;
use kube::CustomResourceExt;
use rehook_api::Plugin;
use serde_json::Value;

use super::Global;

pub fn execute(global: &Global) -> Result<()> {
    global.console().print_objects(&[crd()?])
}

pub fn crd() -> Result<Value> {
    Ok(serde_json::to_value(Plugin::crd())?)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    #[test]
    fn every_field_has_a_description() {
        fn undescribed(schema: &Value, path: &str) -> Vec<String> {
            let fields = schema.get("items").unwrap_or(schema)["properties"].as_object().into_iter().flatten();
            let check = |(name, field): (&String, &Value)| {
                let path = format!("{path}.{name}");
                let own = field["description"].as_str().is_none_or(str::is_empty).then(|| path.clone());
                own.into_iter().chain(undescribed(field, &path))
            };
            fields.flat_map(check).collect()
        }
        let schema = &super::crd().unwrap()["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        assert!(schema["properties"]["spec"]["properties"]["module"].is_object());
        assert_eq!(undescribed(schema, ""), [""; 0]);
    }

    #[test]
    fn the_checked_in_crd_matches_the_types() {
        let generated = crate::yaml::to_string(&super::crd().unwrap());
        assert!(
            generated == include_str!("../../../../crds/plugins.yaml"),
            "crds/plugins.yaml is stale; run `cargo run --bin rehook -- crds > crds/plugins.yaml`"
        );
    }
}
