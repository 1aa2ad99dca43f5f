use anyhow::{Result, ensure};
use rehook_test_registry::Layer;
use serde_json::{Value, json};

use super::stage::{Stage, has_condition};

/// The host reads this name from the demo's own registry.
pub const REGISTRY: &str = "registry.example";
const PROVIDER: &str = "providers.pkg.crossplane.io/storage";
const CRD: &str = "crd/buckets.storage.example";
const BUCKET: &str = "buckets.storage.example/photos";

pub fn upgrade(stage: &mut Stage) -> Result<()> {
    stage.show(&["rehook", "install", &stage.module("package-provider"), "--yes"])?;
    let first = roll_out(stage, "v1")?;
    stage.apply("apiVersion: storage.example/v1\nkind: Bucket\nmetadata:\n  name: photos\n")?;
    let uid = stage.get(BUCKET)?["metadata"]["uid"].take();

    let second = roll_out(stage, "v2")?;
    stage.expect("the new revision controls the CRD", CRD, |crd| {
        let mut owners = crd["metadata"]["ownerReferences"].as_array().into_iter().flatten();
        owners.any(|owner| owner["name"] == second && owner["controller"] == true)
    })?;
    stage.expect("the old revision is inactive", &format!("providerrevisions/{first}"), |revision| {
        revision["spec"]["desiredState"] == "Inactive"
    })?;
    ensure!(uid.is_string() && stage.get(BUCKET)?["metadata"]["uid"] == uid, "the Bucket did not survive the upgrade");
    println!("ok: the Bucket has kept its UID");
    stage.show(&["kubectl", "get", "providerrevisions,deployments", "-n", "crossplane-system"])
}

/// Pushes a version and installs it. Returns its revision's name.
fn roll_out(stage: &mut Stage, tag: &str) -> Result<String> {
    let layer = Layer::tar_gz(&[("package.yaml", package_yaml(tag).as_bytes())])?;
    let digest = stage.registry.push_image("storage", tag, &[layer.annotated("io.crossplane.xpkg", "base")], &[])?;
    println!("\nPushed {REGISTRY}/storage:{tag}, a Provider package with the CRD of Bucket");
    stage.apply(&format!(
        "apiVersion: pkg.crossplane.io/v1\nkind: Provider\nmetadata:\n  name: storage\n\
         spec:\n  package: {REGISTRY}/storage:{tag}\n"
    ))?;
    let revision = format!("storage-{}", &digest.hex()[..12]);
    stage.expect(&format!("{revision} is current and healthy"), PROVIDER, |provider: &Value| {
        provider["status"]["currentRevision"] == revision && has_condition(provider, "Healthy")
    })?;
    Ok(revision)
}

fn package_yaml(tag: &str) -> String {
    let meta = json!({
        "apiVersion": "meta.pkg.crossplane.io/v1", "kind": "Provider", "metadata": { "name": "storage" },
        "spec": { "controller": { "image": format!("{REGISTRY}/storage-controller:{tag}") } },
    });
    let schema = json!({ "openAPIV3Schema": { "type": "object" } });
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": "buckets.storage.example" },
        "spec": {
            "group": "storage.example", "scope": "Cluster", "names": { "kind": "Bucket", "plural": "buckets" },
            "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
        },
    });
    format!("{meta}\n---\n{crd}\n")
}
