//! Stands in for a storage driver, with folders on the node. Each is larger than any claim, so a claim can grow.

use std::{
    fs,
    os::unix::fs::chown,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde_json::{Value, json};

use super::namespaces::ROOT;
use crate::stage::Stage;

const CLASS: &str = "folders";
const COUNT: usize = 8;

pub fn provide(stage: &Stage, node_folder: &Path) -> Result<()> {
    let mut items = vec![json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass",
        "metadata": { "name": CLASS, "annotations": { "storageclass.kubernetes.io/is-default-class": "true" } },
        "provisioner": "kubernetes.io/no-provisioner", "allowVolumeExpansion": true,
        "volumeBindingMode": "WaitForFirstConsumer",
    })];
    for name in (0..COUNT).map(|number| format!("volume-{number}")) {
        let folder = node_folder.join(&name);
        fs::create_dir(&folder)?;
        chown(&folder, Some(ROOT), Some(ROOT))?;
        items.push(volume(&name, folder));
    }
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": items });
    stage.feed(&["kubectl", "create", "-f", "-"], &list.to_string()).map(drop)
}

/// Unlike a `hostPath`, a `local` volume is given to the Pod's `fsGroup`.
fn volume(name: &str, folder: PathBuf) -> Value {
    let any_node = json!({ "matchExpressions": [{ "key": "kubernetes.io/hostname", "operator": "Exists" }] });
    json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": { "name": name },
        "spec": {
            "storageClassName": CLASS, "capacity": { "storage": "10Gi" }, "accessModes": ["ReadWriteOnce"],
            "local": { "path": folder }, "nodeAffinity": { "required": { "nodeSelectorTerms": [any_node] } },
        },
    })
}
