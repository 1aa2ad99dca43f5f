//! The forms in which a client can ask for objects: whole, as metadata, or as a table.

use http::StatusCode;
use jiff::Timestamp;
use jsonpath_rust::{parser::parse_json_path, query::js_path_process};
use rehook_core::{
    json,
    object::{list_at, text_at},
    policy::served::ServedApi,
};
use serde_json::{Value, json};

use super::reply::Refusal;

const META: &str = "meta.k8s.io/v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Whole,
    Metadata,
    Table { with_objects: bool },
}

impl Form {
    /// The first in an `Accept` header that is JSON.
    pub fn choose(accepted: &str, include_object: &str) -> Result<Self, Refusal> {
        let form = |entry: &str| {
            let parts: Vec<&str> = entry.split(';').map(str::trim).collect();
            match parts.iter().find_map(|part| part.strip_prefix("as=")) {
                _ if !matches!(parts[0], "" | "application/json" | "application/*" | "*/*") => None,
                None => Some(Self::Whole),
                Some(_) if !parts.contains(&"v=v1") => None,
                Some("Table") => Some(Self::Table { with_objects: include_object == "Object" }),
                Some("PartialObjectMetadata" | "PartialObjectMetadataList") => Some(Self::Metadata),
                Some(_) => None,
            }
        };
        let refusal = || Refusal::new(StatusCode::NOT_ACCEPTABLE, "NotAcceptable", "only application/json is served");
        accepted.split(',').find_map(form).ok_or_else(refusal)
    }

    /// Whether an outline will not do.
    pub fn needs_all(self) -> bool {
        matches!(self, Self::Whole | Self::Table { with_objects: true })
    }

    /// Objects are JSON text, here and below.
    pub fn one(self, api: &ServedApi, object: &str) -> String {
        match self {
            Self::Whole => object.to_owned(),
            Self::Metadata => metadata_of(&parse(object)).to_string(),
            Self::Table { .. } => {
                let metadata = json!({ "resourceVersion": parse(object)["metadata"]["resourceVersion"] });
                self.list(api, &[object], &metadata)
            }
        }
    }

    pub fn list(self, api: &ServedApi, objects: &[&str], metadata: &Value) -> String {
        let (api_version, kind) = match self {
            Self::Whole => (&*api.kind.api_version, format!("{}List", api.kind.kind)),
            Self::Metadata => (META, "PartialObjectMetadataList".into()),
            Self::Table { with_objects } => return table(api, objects, metadata, with_objects).to_string(),
        };
        let items = objects.iter().map(|object| self.one(api, object)).collect::<Vec<_>>().join(",");
        format!(r#"{{"apiVersion":"{api_version}","kind":"{kind}","metadata":{metadata},"items":[{items}]}}"#)
    }

    /// The object of a bookmark.
    pub fn bare(self, api: &ServedApi, metadata: &Value) -> String {
        let object = json!({ "apiVersion": api.kind.api_version, "kind": api.kind.kind, "metadata": metadata });
        if let Self::Table { .. } = self { self.list(api, &[], metadata) } else { self.one(api, &object.to_string()) }
    }
}

fn parse(object: &str) -> Value {
    json::parse(object).unwrap_or_default()
}

fn metadata_of(object: &Value) -> Value {
    json!({ "apiVersion": META, "kind": "PartialObjectMetadata", "metadata": object["metadata"] })
}

fn table(api: &ServedApi, objects: &[&str], metadata: &Value, with_objects: bool) -> Value {
    let name = json!({ "name": "Name", "type": "string", "format": "name", "jsonPath": ".metadata.name" });
    let columns: Vec<&Value> = [&name].into_iter().chain(list_at(api.version(), "/additionalPrinterColumns")).collect();
    let paths: Vec<_> =
        columns.iter().map(|it| parse_json_path(&format!("${}", text_at(it, "/jsonPath"))).ok()).collect();
    let row = |object: &&str| {
        let object = parse(object);
        let cell = |(column, path): (&&Value, &Option<_>)| {
            let found = path.as_ref().and_then(|path| js_path_process(path, &object).ok()?.into_iter().next());
            cell(text_at(column, "/type"), found.map_or(&Value::Null, |found| found.val()))
        };
        let cells: Value = columns.iter().zip(&paths).map(cell).collect();
        json!({ "cells": cells, "object": if with_objects { object.clone() } else { metadata_of(&object) } })
    };
    let definition = |column: &&Value| {
        let [name, type_, format, about] = ["/name", "/type", "/format", "/description"].map(|it| text_at(column, it));
        json!({ "name": name, "type": type_, "format": format, "description": about, "priority": column["priority"].as_u64().unwrap_or(0) })
    };
    json!({
        "apiVersion": META, "kind": "Table", "metadata": metadata,
        "columnDefinitions": columns.iter().map(definition).collect::<Value>(),
        "rows": objects.iter().map(row).collect::<Value>(),
    })
}

fn cell(type_: &str, value: &Value) -> Value {
    match (type_, value) {
        // A label can only say so in words.
        ("boolean", _) => (*value == true || value == "true").into(),
        ("string", Value::Null) => "".into(),
        ("date", Value::String(time)) => {
            time.parse().map_or(Value::Null, |time| age(Timestamp::now().duration_since(time).as_secs()).into())
        }
        _ => value.clone(),
    }
}

fn age(seconds: i64) -> String {
    let (length, unit) = [(86_400, 'd'), (3600, 'h'), (60, 'm')]
        .into_iter()
        .find(|(length, _)| seconds >= 2 * length)
        .unwrap_or((1, 's'));
    format!("{}{unit}", seconds.max(0) / length)
}
