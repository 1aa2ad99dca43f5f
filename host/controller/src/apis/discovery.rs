//! What tells clients of the served kinds: discovery, and OpenAPI v3.

use rehook_core::{digest::fingerprint, policy::served::ServedApi};
use serde_json::{Map, Value, json};

pub fn resource_list(api_version: &str, apis: &[&ServedApi]) -> Value {
    let mut resources = Vec::new();
    for api in apis {
        let names = &api.definition["spec"]["names"];
        let resource = |name: String, singular: String, verbs: Vec<&str>| json!({ "name": name, "singularName": singular, "kind": api.kind.kind, "namespaced": api.is_namespaced(), "verbs": verbs });
        let main = resources.push_mut(resource(api.kind.plural.clone(), api.kind.kind.to_lowercase(), api.verbs()));
        (main["shortNames"], main["categories"]) = (names["shortNames"].clone(), names["categories"].clone());
        for name in &api.subresources {
            resources.push(resource(
                format!("{}/{name}", api.kind.plural),
                String::new(),
                vec!["get", "patch", "update"],
            ));
        }
    }
    json!({ "apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api_version, "resources": resources })
}

/// The entry of a version in the list of documents.
pub fn open_api_link(api_version: &str, apis: &[&ServedApi]) -> (String, Value) {
    let hash = fingerprint(open_api(apis).to_string()).to_uppercase();
    (
        format!("apis/{api_version}"),
        json!({ "serverRelativeURL": format!("/openapi/v3/apis/{api_version}?hash={hash}") }),
    )
}

pub fn open_api(apis: &[&ServedApi]) -> Value {
    let (mut paths, mut schemas) = (Map::new(), Map::new());
    for api in apis {
        let (kind, version) = (&api.kind, api.kind.api_version.rsplit('/').next().unwrap_or_default());
        let identity = json!({ "group": kind.group(), "version": version, "kind": kind.kind });
        let name = kind.group().rsplit('.').chain([version, &kind.kind]).collect::<Vec<_>>().join(".");
        let mut schema = api.schema().clone();
        for (field, type_) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
            schema["properties"][field] = json!({ "type": type_ });
        }
        schema["properties"]["metadata"]["x-kubernetes-preserve-unknown-fields"] = true.into();
        schema["x-kubernetes-group-version-kind"] = json!([identity]);
        let content = json!({ "schema": { "$ref": format!("#/components/schemas/{name}") } });
        schemas.insert(name, schema);

        let place = if api.is_namespaced() { "/namespaces/{namespace}" } else { "" };
        let collection = format!("/apis/{}{place}/{}", kind.api_version, kind.plural);
        for verb in api.verbs() {
            let (method, suffix, options): (_, _, &[&str]) = match verb {
                "list" => {
                    ("get", "", &["labelSelector", "fieldSelector", "limit", "continue", "resourceVersion", "watch"])
                }
                "get" => ("get", "/{name}", &[]),
                "create" => ("post", "", &["dryRun", "fieldValidation"]),
                "update" => ("put", "/{name}", &["dryRun", "fieldValidation"]),
                "patch" => ("patch", "/{name}", &["dryRun", "fieldValidation"]),
                "delete" => ("delete", "/{name}", &["dryRun", "propagationPolicy"]),
                _ => continue,
            };
            let parameter = |name: &&str| json!({ "name": name, "in": "query", "schema": { "type": "string" } });
            let operation = &mut paths.entry(format!("{collection}{suffix}")).or_insert(json!({}))[method];
            *operation = json!({
                "x-kubernetes-action": if verb == "list" { verb } else { method },
                "x-kubernetes-group-version-kind": identity,
                "parameters": options.iter().map(parameter).collect::<Value>(),
                "responses": { "200": { "description": "OK" } },
            });
            if !matches!(verb, "list" | "delete") {
                operation["responses"]["200"]["content"] = json!({ "application/json": content });
            }
        }
    }
    json!({ "openapi": "3.0.0", "info": { "title": "rehook", "version": "v1" }, "paths": paths, "components": { "schemas": schemas } })
}
