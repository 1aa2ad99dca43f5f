//! What git does not hold of a revision, such as its labels. A revision that has none of it has no record.

use rehook_sdk::prelude::*;

use crate::api::{CONFIG_API, LATEST_LABEL, RECORD, ReadinessGate, Repository};

/// The metadata that users set, and with it the name if it is not the derived one.
const KEPT: [&str; 5] = ["labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"];

/// The plugin's own storage for a PackageRevision or its resources. Change that object, and not this one.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct RecordSpec {
    pub repository: String,
    /// Of the Repository under which the owners were set.
    pub repository_uid: String,
    pub revision_metadata: serde_json::Map<String, Value>,
    /// For a revision whose commits do not have them.
    pub tasks: Vec<Value>,
    /// In place of the Kptfile's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readiness_gates: Option<Vec<ReadinessGate>>,
}

pub struct Record {
    pub derived_name: String,
    pub spec: RecordSpec,
    stored: Option<Object<RecordSpec>>,
}

impl Record {
    pub fn find(seen: &Observed, repository: &Repository, derived_name: String) -> Result<Self> {
        Self::under(seen, repository.name(), repository.metadata.uid.clone().unwrap_or_default(), derived_name)
    }

    pub fn under(seen: &Observed, repository: &str, uid: String, derived_name: String) -> Result<Self> {
        let mut record = Self::read(seen, derived_name)?;
        // After a restore, or a new registration, they may be gone. The garbage collector would then delete the ref.
        if record.spec.repository_uid != uid {
            record.spec.revision_metadata.remove("ownerReferences");
        }
        (record.spec.repository, record.spec.repository_uid) = (repository.into(), uid);
        Ok(record)
    }

    fn read(seen: &Observed, derived_name: String) -> Result<Self> {
        let stored: Option<Object<RecordSpec>> = seen.get_object(&ObjectRef::new(CONFIG_API, RECORD, &derived_name))?;
        Ok(Self { derived_name, spec: stored.as_ref().map(|it| it.spec.clone()).unwrap_or_default(), stored })
    }

    /// For the metadata of the PackageRevisionResources that has this name.
    pub fn of_resources(seen: &Observed, name: &str) -> Result<Self> {
        Self::read(seen, format!("resources-{}", sha1_smol::Sha1::from(name).digest()))
    }

    /// The revision's.
    pub fn name(&self) -> &str {
        self.spec.revision_metadata.get("name").and_then(Value::as_str).unwrap_or(&self.derived_name)
    }

    /// Forgets an earlier revision of the same workspace, whose ref someone removed with git.
    pub fn clear(&mut self) {
        let RecordSpec { repository, repository_uid, .. } = std::mem::take(&mut self.spec);
        self.spec = RecordSpec { repository, repository_uid, ..RecordSpec::default() };
    }

    pub fn set_metadata(&mut self, mut metadata: Value) {
        metadata["labels"].as_object_mut().and_then(|labels| labels.remove(LATEST_LABEL));
        if metadata["name"] == self.derived_name {
            metadata["name"] = Value::Null;
        }
        for field in KEPT.into_iter().chain(["name"]) {
            match metadata[field].take() {
                value if [json!(null), json!({}), json!([])].contains(&value) => {
                    self.spec.revision_metadata.remove(field)
                }
                value => self.spec.revision_metadata.insert(field.into(), value),
            };
        }
    }

    /// Resources go with their revision, so they have no finalizers or owners of their own.
    pub fn set_resources_metadata(&mut self, metadata: &Value) {
        self.set_metadata(json!({ "labels": metadata["labels"], "annotations": metadata["annotations"] }));
    }

    pub fn is_empty(&self) -> bool {
        self.spec.revision_metadata.is_empty() && self.spec.tasks.is_empty() && self.spec.readiness_gates.is_none()
    }

    pub fn save(&self, call: &mut ApiCall) {
        if self.is_empty() {
            self.remove(call);
        } else if self.stored.as_ref().is_none_or(|stored| stored.spec != self.spec) {
            let version = self.stored.as_ref().and_then(|stored| stored.metadata.resource_version.clone());
            let metadata = json!({ "name": self.derived_name, "resourceVersion": version });
            call.store(json!({ "apiVersion": CONFIG_API, "kind": RECORD, "metadata": metadata, "spec": self.spec }));
        }
    }

    pub fn remove(&self, call: &mut ApiCall) {
        if let Some(stored) = &self.stored {
            call.remove(json!({ "apiVersion": CONFIG_API, "kind": RECORD, "metadata": stored.metadata }));
        }
    }
}

/// The names that users gave to a Repository's revisions.
pub fn given_names(seen: &Observed, repository: &ObjectRef) -> Result<Vec<String>> {
    let all: Vec<Object<RecordSpec>> = seen.list_objects(CONFIG_API, RECORD, repository.namespace.as_deref(), "")?;
    let own = all.iter().filter(|record| record.spec.repository == repository.name);
    Ok(own.filter_map(|record| Some(record.spec.revision_metadata.get("name")?.as_str()?.to_owned())).collect())
}
