//! Keeps `helm uninstall` from deleting anything. Helm reads `keep` from its stored release, not from the live object.

use std::io::Read;

use anyhow::{Context, Result};
use flate2::{
    Compression,
    read::{GzDecoder, GzEncoder},
};
use http::header::CONTENT_TYPE;
use rehook_controller::{collection_path, object_path, with_query};
use rehook_core::object::{ApiKind, ObjectId, list_at, secret, text_at};
use serde_json::{Value, json};

use crate::{cluster::Cluster, yaml};

const POLICY: &str = "helm.sh/resource-policy";
const MOST_BYTES: u64 = 64 << 20;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReleaseName {
    pub namespace: String,
    pub name: String,
}

/// The latest revision of a release, which is the one that `helm uninstall` reads.
pub struct Release {
    pub id: ReleaseName,
    /// The Secret or ConfigMap that holds it.
    store: (ApiKind, Value),
    record: Value,
    manifests: Vec<Value>,
}

impl ReleaseName {
    pub fn of(object: &Value) -> Option<Self> {
        let annotation = |key: &str| object["metadata"]["annotations"][key].as_str().map(str::to_owned);
        Some(Self {
            namespace: annotation("meta.helm.sh/release-namespace")?,
            name: annotation("meta.helm.sh/release-name")?,
        })
    }

    /// Gives nothing if it has been uninstalled, or is stored outside the cluster.
    pub async fn read(&self, cluster: &Cluster) -> Result<Option<Release>> {
        for kind in [ApiKind::secrets(), ApiKind::new("v1", "ConfigMap", "configmaps")] {
            let selector = format!("owner=helm,name={}", self.name);
            let path = with_query(&collection_path(&kind, &self.namespace), &[("labelSelector", &selector)]);
            let listed = cluster.send(http::Request::get(path).body(Vec::new())?).await?;
            let number = |store: &&Value| text_at(store, "/metadata/labels/version").parse::<u64>().unwrap_or_default();
            if let Some(store) = list_at(&listed, "/items").iter().max_by_key(number) {
                let record = decode(&kind, &store["data"]["release"])?;
                let manifests = yaml::parse_as_helm(text_at(&record, "/manifest"))?;
                let release = Release { id: self.clone(), store: (kind, store.clone()), record, manifests };
                return Ok((release.record["info"]["status"] != "uninstalled").then_some(release));
            }
        }
        Ok(None)
    }
}

fn decode(kind: &ApiKind, stored: &Value) -> Result<Value> {
    let mut bytes = secret::decode(stored).context("it is not base64")?;
    if kind.is_secret() {
        bytes = secret::decode(&String::from_utf8(bytes)?.into()).context("it is not base64")?;
    }
    Ok(serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(&*bytes).take(MOST_BYTES)))?)
}

fn encode(kind: &ApiKind, record: &Value) -> Result<Value> {
    let mut packed = Vec::new();
    GzEncoder::new(record.to_string().as_bytes(), Compression::best()).read_to_end(&mut packed)?;
    let text = secret::encode(packed);
    Ok(if kind.is_secret() { secret::encode(text.as_str().unwrap_or_default()) } else { text })
}

fn is_on_deletion(event: &Value) -> bool {
    event == "pre-delete" || event == "post-delete"
}

impl Release {
    /// Whether an uninstall would do nothing but forget it.
    pub fn is_harmless(&self) -> bool {
        self.manifests.iter().all(|it| it["metadata"]["annotations"][POLICY] == "keep")
            && self.deletion_hooks().is_empty()
    }

    /// The names of the hooks that an uninstall would run.
    pub fn deletion_hooks(&self) -> Vec<&str> {
        let hooks = list_at(&self.record, "/hooks").iter();
        hooks
            .filter(|hook| list_at(hook, "/events").iter().any(is_on_deletion))
            .map(|it| text_at(it, "/name"))
            .collect()
    }

    /// Its objects that are not among these, each as `Kind name`.
    pub fn besides(&self, taken: &[ObjectId]) -> Vec<String> {
        let is_taken = |id: &ObjectId| taken.iter().any(|it| it.is(&id.group, &id.kind) && it.name == id.name);
        let objects =
            self.manifests.iter().flat_map(|it| it["items"].as_array().map_or(std::slice::from_ref(it), |items| items));
        objects.map(ObjectId::of).filter(|id| !is_taken(id)).map(|id| format!("{} {}", id.kind, id.name)).collect()
    }

    /// Marks every object as kept, and takes the hooks off the uninstall.
    pub async fn disarm(&self, cluster: &Cluster) -> Result<()> {
        let ((kind, store), mut record) = (&self.store, self.record.clone());
        let kept = |manifest: &Value| {
            let mut manifest = manifest.clone();
            manifest["metadata"]["annotations"][POLICY] = "keep".into();
            format!("---\n{}", yaml::to_string(&manifest))
        };
        record["manifest"] = self.manifests.iter().map(kept).collect::<String>().into();
        for hook in record.get_mut("hooks").and_then(Value::as_array_mut).into_iter().flatten() {
            hook["events"] = list_at(hook, "/events").iter().filter(|event| !is_on_deletion(event)).cloned().collect();
        }
        let metadata = json!({ "resourceVersion": store["metadata"]["resourceVersion"] });
        let patch = json!({ "metadata": metadata, "data": { "release": encode(kind, &record)? } });
        let path = object_path(kind, &self.id.namespace, text_at(store, "/metadata/name"));
        let request = http::Request::patch(format!("{path}?fieldManager=rehook-cli"));
        let request = request.header(CONTENT_TYPE, "application/merge-patch+json").body(patch.to_string().into())?;
        cluster.send(request).await.map(drop)
    }
}
