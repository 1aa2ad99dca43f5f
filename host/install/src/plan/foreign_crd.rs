//! Whether a CRD that someone else installed can stand in for the module's own.

use rehook_core::{
    object::{ApiKind, list_at, text_at},
    policy::description::Description,
    schema::{crd, field_schema, preserves_unknown},
};
use serde_json::Value;

/// Why a live CRD cannot stand in for the one that the module brings, if it cannot.
pub fn shortfall(live: &Value, wanted: &Value, description: &Description) -> Option<String> {
    for (what, pointer) in [("scope", "/spec/scope"), ("kind", "/spec/names/kind")] {
        if text_at(live, pointer) != text_at(wanted, pointer) {
            return Some(format!("its {what} is {}, not {}", text_at(live, pointer), text_at(wanted, pointer)));
        }
    }
    // Otherwise any module could pass a kind off as its own, and need no grant for a webhook on it.
    let stored = crd::stored_kind(wanted);
    let is_parent = description.parent(stored.group(), &stored.kind).is_some_and(|parent| !parent.attach);
    if !is_parent && description.webhooks.iter().any(|webhook| webhook.kind.same_objects(&stored)) {
        return Some("the module has a webhook for it, as for a kind of its own".into());
    }
    list_at(wanted, "/spec/versions").iter().find_map(|version| {
        let name = text_at(version, "/name");
        let api_version = format!("{}/{name}", text_at(wanted, "/spec/group"));
        let is_this =
            |kind: &ApiKind| kind.api_version == api_version && kind.kind == text_at(wanted, "/spec/names/kind");
        let parent = description.parents.iter().find(|parent| is_this(&parent.kind));
        let is_requested = description.requests.iter().filter_map(|request| request.kind()).any(is_this);
        let is_converted = crd::is_converted(wanted) && version["served"] == true;
        if parent.is_none() && !is_requested && !is_converted {
            return None;
        }
        let served = list_at(live, "/spec/versions").iter().find(|v| v["name"] == name && v["served"] == true);
        let Some(served) = served else { return Some(format!("it does not serve {name}")) };
        let writes_status = parent.is_some_and(|parent| !parent.attach);
        if writes_status && served["subresources"]["status"].is_null() {
            return Some(format!("{name} has no status subresource"));
        }
        let (live, wanted) = (&served["schema"]["openAPIV3Schema"], &version["schema"]["openAPIV3Schema"]);
        let is_child = description.child_kinds().any(is_this);
        let fields = wanted["properties"].as_object()?.iter();
        let mut written = fields.filter(|(field, _)| match field.as_str() {
            "apiVersion" | "kind" | "metadata" => false,
            "status" => writes_status,
            _ => is_child,
        });
        let lost = written.find_map(|(field, schema)| lost_field(live, field, schema, field))?;
        Some(format!("the schema of {name} would not keep {lost}"))
    })
}

/// The path of the first thing in `wanted` that an object of the schema `live` would not keep under `field`.
fn lost_field(live: &Value, field: &str, wanted: &Value, path: &str) -> Option<String> {
    match field_schema(live, field) {
        Some(live) => lost(live, wanted, path),
        None => (!preserves_unknown(live)).then(|| path.to_owned()),
    }
}

fn lost(live: &Value, wanted: &Value, path: &str) -> Option<String> {
    match (text_at(live, "/type"), text_at(wanted, "/type")) {
        ("", _) | ("number", "integer") => None,
        ("array", "array") => lost(&live["items"], &wanted["items"], &format!("{path}[]")),
        ("object", "object") => {
            let named = wanted["properties"].as_object().into_iter().flatten().map(|(name, schema)| (&**name, schema));
            let values = wanted.get("additionalProperties").filter(|values| values.is_object());
            let any = values.or(preserves_unknown(wanted).then_some(&Value::Null)).map(|values| ("*", values));
            named.chain(any).find_map(|(name, schema)| lost_field(live, name, schema, &format!("{path}.{name}")))
        }
        (live, wanted) => (live != wanted).then(|| path.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use rehook_core::policy::description::ParentKind;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_foreign_crd_must_keep_the_status() {
        let conditions =
            json!({"type": "array", "items": {"type": "object", "properties": {"type": {"type": "string"}}}});
        let wanted = json!({"spec": {"group": "a.test", "scope": "Namespaced", "names": {"kind": "App"}, "versions": [{
            "name": "v1", "served": true, "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {
                "spec": {"type": "object", "properties": {"size": {"type": "integer"}}},
                "status": {"type": "object", "properties": {"conditions": conditions}},
            }}},
        }]}});
        let parent = ParentKind::new(ApiKind::new("a.test/v1", "App", "apps"));
        let description = Description { parents: vec![parent], ..Description::default() };

        let root = "/spec/versions/0/schema/openAPIV3Schema/properties";
        let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        for (pointer, value, expected) in [
            (format!("{root}/spec"), json!({"type": "object"}), None),
            (format!("{root}/status"), open, None),
            ("/spec/scope".into(), json!("Cluster"), Some("its scope is Cluster, not Namespaced")),
            ("/spec/versions/0/served".into(), json!(false), Some("it does not serve v1")),
            ("/spec/versions/0/subresources".into(), json!({}), Some("v1 has no status subresource")),
            (
                format!("{root}/status/properties/conditions/items"),
                json!({"type": "object"}),
                Some("the schema of v1 would not keep status.conditions[].type"),
            ),
        ] {
            let mut live = wanted.clone();
            *live.pointer_mut(&pointer).unwrap() = value;
            assert_eq!(shortfall(&live, &wanted, &description).as_deref(), expected);
        }

        let mut converted = wanted.clone();
        converted["spec"]["conversion"] = json!({"strategy": "Webhook"});
        converted["spec"]["versions"].as_array_mut().unwrap().push(json!({"name": "v0", "served": true}));
        assert_eq!(shortfall(&wanted, &converted, &description).as_deref(), Some("it does not serve v0"));
    }
}
