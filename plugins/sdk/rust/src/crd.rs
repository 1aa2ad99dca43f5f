//! CustomResourceDefinitions, derived from Rust types.

use schemars::JsonSchema;
use serde_json::{Value, json};

use crate::{
    ApiKind,
    schema::{PRESERVE_UNKNOWN, preserve_unknown_throughout, structural},
};

/// A CRD for [`Descriptor::serves_crd`](crate::Descriptor::serves_crd) or
/// [`add_crd`](crate::Descriptor::add_crd). Doc comments become descriptions, and serde's defaults become the server's.
#[derive(Clone, Debug)]
#[must_use]
pub struct Crd {
    pub(crate) kind: ApiKind,
    scope: &'static str,
    spec: Value,
    status: Option<Value>,
    other_versions: Vec<String>,
    converted_versions: Vec<Crd>,
    short_names: Vec<String>,
    categories: Vec<String>,
    labels: Vec<(String, String)>,
    columns: Vec<Value>,
    preserve_unknown: bool,
    scale: Option<Value>,
}

impl Crd {
    /// A kind whose objects live in namespaces.
    pub fn namespaced<Spec: JsonSchema>(kind: ApiKind) -> Self {
        Self {
            kind,
            scope: "Namespaced",
            spec: structural::<Spec>(),
            status: None,
            other_versions: Vec::new(),
            converted_versions: Vec::new(),
            short_names: Vec::new(),
            categories: Vec::new(),
            labels: Vec::new(),
            columns: Vec::new(),
            preserve_unknown: false,
            scale: None,
        }
    }

    /// A kind whose objects belong to the whole cluster.
    pub fn cluster_scoped<Spec: JsonSchema>(kind: ApiKind) -> Self {
        Self { scope: "Cluster", ..Self::namespaced::<Spec>(kind) }
    }

    /// The fields that the hook gives to [`Desired::set_status`](crate::Desired::set_status).
    pub fn status<Status: JsonSchema>(mut self) -> Self {
        let mut status = structural::<Status>();
        // The host writes conditions even if the hook has set no field, and only the hook may fill fields in.
        if let Some(status) = status.as_object_mut() {
            status.remove("required");
            let fields = status.get_mut("properties").and_then(Value::as_object_mut);
            for field in fields.into_iter().flat_map(|fields| fields.values_mut()).filter_map(Value::as_object_mut) {
                field.remove("default");
            }
        }
        status["type"] = json!("object");
        self.status = Some(status);
        self
    }

    /// Serves another version, such as `v1beta1`, with the same schema. Objects are stored in the kind's own version.
    pub fn also_version(mut self, version: impl Into<String>) -> Self {
        self.other_versions.push(version.into());
        self
    }

    /// Serves another version with a schema of its own, through [`Plugin::convert`](crate::Plugin::convert). Of
    /// `version`, only the types, the columns and the scale count. Objects are stored in the kind's own version, the hub.
    pub fn converted_version(mut self, version: Crd) -> Self {
        self.converted_versions.push(version);
        self
    }

    /// A short name for kubectl.
    pub fn short_name(mut self, name: impl Into<String>) -> Self {
        self.short_names.push(name.into());
        self
    }

    /// A group of kinds that `kubectl get` can list at once.
    pub fn category(mut self, category: impl Into<String>) -> Self {
        self.categories.push(category.into());
        self
    }

    /// A label on the CRD itself.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.push((key.into(), value.into()));
        self
    }

    /// A column for `kubectl get`. The type is `string`, `integer`, `number`, `boolean` or `date`.
    pub fn column(mut self, name: &str, type_: &str, json_path: &str) -> Self {
        self.columns.push(column(name, type_, json_path));
        self
    }

    /// A column with the status of a condition.
    pub fn condition_column(mut self, type_: &str) -> Self {
        self.columns.push(condition_column(type_));
        self
    }

    /// Lets `kubectl scale` and autoscalers work on the kind. The paths are such as `.spec.replicas`,
    /// `.status.replicas` and `.status.podSelector`.
    pub fn scale(mut self, spec_replicas: &str, status_replicas: &str, selector: &str) -> Self {
        self.scale = Some(
            json!({ "specReplicasPath": spec_replicas, "statusReplicasPath": status_replicas, "labelSelectorPath": selector }),
        );
        self
    }

    /// The server keeps fields that the spec type does not know, at any depth, where it would otherwise drop them.
    pub fn preserve_unknown_fields(mut self) -> Self {
        self.preserve_unknown = true;
        self
    }

    pub(crate) fn parent_manifest(&self) -> Value {
        let mut status = self.status.clone().unwrap_or_else(|| json!({ "type": "object" }));
        if let Some(map) = status.as_object_mut()
            && map.remove("additionalProperties").is_some()
        {
            map.insert(PRESERVE_UNKNOWN.into(), true.into());
        }
        status["properties"]["observedGeneration"] = generation_schema();
        status["properties"]["conditions"] = conditions_schema();
        // Helm and Flux take an object with no status for a ready one.
        status["default"] = json!({ "observedGeneration": -1 });
        let manifest = self.manifest(Some(status), &[condition_column("Synced"), condition_column("Ready")]);
        self.with_converted_versions(manifest, Self::parent_manifest)
    }

    pub(crate) fn plain_manifest(&self) -> Value {
        self.with_converted_versions(self.manifest(self.status.clone(), &[]), Self::plain_manifest)
    }

    fn with_converted_versions(&self, mut manifest: Value, manifest_of: fn(&Self) -> Value) -> Value {
        for other in &self.converted_versions {
            manifest["spec"]["conversion"] = json!({ "strategy": "Webhook" });
            let mut more = manifest_of(other)["spec"]["versions"].as_array().cloned().unwrap_or_default();
            more.iter_mut().for_each(|version| version["storage"] = false.into());
            manifest["spec"]["versions"].as_array_mut().into_iter().for_each(|versions| versions.append(&mut more));
        }
        manifest
    }

    fn manifest(&self, status: Option<Value>, first_columns: &[Value]) -> Value {
        let ApiKind { api_version, kind, plural } = &self.kind;
        let (group, stored) = api_version.split_once('/').unwrap_or(("", api_version));
        let age = [column("Age", "date", ".metadata.creationTimestamp")];
        let mut version = json!({
            "served": true,
            "schema": { "openAPIV3Schema": self.object_schema() },
            "additionalPrinterColumns": ([first_columns, &self.columns, &age].concat()),
        });
        if let Some(status) = status {
            version["schema"]["openAPIV3Schema"]["properties"]["status"] = status;
            version["subresources"] = json!({ "status": {} });
        }
        if let Some(scale) = &self.scale {
            version["subresources"]["scale"] = scale.clone();
        }
        let versions = [stored].into_iter().chain(self.other_versions.iter().map(String::as_str)).map(|name| {
            let mut version = version.clone();
            version["name"] = json!(name);
            version["storage"] = json!(name == stored);
            version
        });

        let mut names = json!({ "kind": kind, "plural": plural, "singular": kind.to_lowercase() });
        for (key, list) in [("shortNames", &self.short_names), ("categories", &self.categories)] {
            if !list.is_empty() {
                names[key] = json!(list);
            }
        }
        let mut metadata = json!({ "name": format!("{plural}.{group}") });
        for (key, value) in &self.labels {
            metadata["labels"][key] = json!(value);
        }
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": metadata,
            "spec": { "group": group, "scope": self.scope, "names": names, "versions": Value::from_iter(versions) },
        })
    }

    fn object_schema(&self) -> Value {
        let mut object = json!({ "type": "object", "properties": { "spec": self.spec } });
        if let Some(description) = self.spec.get("description") {
            object["description"] = description.clone();
        }
        if self.spec.get("required").is_some() {
            object["required"] = json!(["spec"]);
        }
        if self.preserve_unknown {
            preserve_unknown_throughout(&mut object["properties"]["spec"]);
        }
        object
    }
}

fn column(name: &str, type_: &str, json_path: &str) -> Value {
    json!({ "name": name, "type": type_, "jsonPath": json_path })
}

fn condition_column(type_: &str) -> Value {
    column(type_, "string", &format!(".status.conditions[?(@.type==\"{type_}\")].status"))
}

fn generation_schema() -> Value {
    json!({ "type": "integer", "format": "int64", "description": "The generation that this was judged from." })
}

fn conditions_schema() -> Value {
    json!({
        "type": "array",
        "description": "Synced says whether all children are applied, and Ready whether they work.",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["type"],
        "items": {
            "type": "object",
            "required": ["type", "status"],
            "properties": {
                "type": { "type": "string", "description": "What the condition is about." },
                "status": { "type": "string", "enum": ["True", "False", "Unknown"], "description": "Whether it holds." },
                "reason": { "type": "string", "description": "The cause, as one word for programs." },
                "message": { "type": "string", "description": "The cause and the remedy, for people." },
                "lastTransitionTime": { "type": "string", "format": "date-time", "description": "When status changed." },
                "observedGeneration": generation_schema(),
            },
        },
    })
}
