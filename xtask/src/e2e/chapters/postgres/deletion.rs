//! The backup before a Postgres goes.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{PODS, POSTGRES, ROW, client, expect_ready, items, manifest};
use crate::stage::Stage;

const NAMESPACE: &str = "rehook-e2e-doomed";

pub fn back_up(stage: &mut Stage, image: &str) -> Result<()> {
    stage.show(&["kubectl", "delete", POSTGRES])?;
    stage.expect("the servers have gone", PODS, |pods| items(pods).is_empty())?;
    ensure!(!stage.get("pvc/data-shop-primary-0")?.is_null(), "the primary's claim has gone");
    let claim = json!({ "name": "mounted", "persistentVolumeClaim": { "claimName": "backups-shop-primary-0" } });
    client::run_pod(stage, "backups", image, claim)?;
    let dump = stage.read(&["kubectl", "exec", "backups", "--", "sh", "-c", "gunzip -c /mounted/final-*.sql.gz"])?;
    ensure!(dump.contains(ROW) && dump.contains("cluster dump complete"), "the backup is:\n{dump}");
    println!("ok: the data's claim stays, and the backup has the row");
    Ok(())
}

/// Its Pods go first, so there is nowhere to take a backup or to drop a database.
pub fn with_namespace(stage: &mut Stage, image: &str) -> Result<()> {
    stage.show(&["kubectl", "create", "namespace", NAMESPACE])?;
    stage.show(&["kubectl", "label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted"])?;
    let both = [
        manifest("Postgres", "lone", json!({ "image": image, "replicas": 0 })),
        manifest("Database", "notes", json!({ "postgres": "lone", "onDelete": "Drop" })),
    ];
    stage.feed(&["kubectl", "apply", "-n", NAMESPACE, "-f", "-"], &both.join("---\n"))?;
    expect_ready(stage, &format!("database/notes -n {NAMESPACE}"))?;
    stage.show(&["kubectl", "delete", "namespace", NAMESPACE, "--wait=false"])?;
    stage.expect("neither holds up its namespace's deletion", &format!("namespace/{NAMESPACE}"), Value::is_null)?;
    Ok(())
}
