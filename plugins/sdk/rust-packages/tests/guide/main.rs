//! Runs the kind in `docs/package-kinds.md` through a package's life.

mod kind;

use std::time::Duration;

use rehook_sdk::{
    prelude::*,
    testing::{self, Image, Outcome, Scenario},
};

type Migrations = rehook_sdk_packages::Packages<kind::Migration>;

const SOURCE: &str = "r.example/orders:v1";
const REVISION: &str = "orders-123456789123";
const PACKAGE_YAML: &str = "
apiVersion: meta.pkg.crossplane.io/v1
kind: Migration
metadata: {name: orders}
spec: {image: r.example/migrate:v1}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: orders.shop.example}
";

fn image() -> Image {
    Image::new("sha256:1234567891234567").file("layer", "package.yaml", PACKAGE_YAML)
}

fn package(spec: Value) -> Scenario {
    let metadata = json!({ "name": "orders" });
    Scenario::new(
        json!({ "apiVersion": "pkg.crossplane.io/v1", "kind": "Migration", "metadata": metadata, "spec": spec }),
    )
}

/// The revision that the package's hook makes, as the server would hold it.
fn revision() -> Value {
    let outcome = package(json!({ "package": SOURCE })).artifact(SOURCE, image()).reconcile::<Migrations>();
    let mut revision = outcome.child("MigrationRevision", REVISION).manifest.clone();
    revision["metadata"]["generation"] = json!(1);
    revision["metadata"]["ownerReferences"] =
        json!([{ "apiVersion": "pkg.crossplane.io/v1", "kind": "Migration", "name": "orders", "uid": "1" }]);
    revision
}

fn with_children(scenario: Scenario, applied: &Outcome) -> Scenario {
    applied.children.iter().fold(scenario, |scenario, child| scenario.child(&child.manifest, Readiness::Ready))
}

fn health(outcome: &Outcome) -> Option<Truth> {
    outcome.condition("Healthy").map(|condition| condition.status)
}

#[test]
fn the_guide_shows_this_kind() {
    assert!(include_str!("../../../../../docs/package-kinds.md").contains(include_str!("kind.rs")));
}

#[test]
fn it_serves_the_package_and_its_revisions() {
    let plugin = testing::describe::<Migrations>(json!({ "registries": ["r.internal"] })).unwrap();
    let served: Vec<_> = plugin.parents.iter().map(|parent| &*parent.kind.plural).collect();
    assert_eq!(served, ["migrations", "migrationrevisions"]);
    assert_eq!(plugin.identity.unwrap().0, "package-migration");
    assert_eq!(plugin.registries, ["*", "r.internal"]);
    let refusal = testing::describe::<Migrations>(json!({ "crossplaneVersion": "new" })).unwrap_err();
    assert!(refusal.contains("crossplaneVersion"), "{refusal}");
}

#[test]
fn a_revision_is_prepared_established_run_and_deactivated() {
    let active = || Scenario::new(revision()).artifact(SOURCE, image());
    let first = active().reconcile::<Migrations>();
    assert_eq!(
        first.names(),
        ["ConfigMap/orders", "CustomResourceDefinition/orders.shop.example", "Job/orders-123456789123"]
    );
    let options = first.children.iter().map(|child| (child.options.stage, child.options.also_owned_by.len()));
    assert_eq!(options.collect::<Vec<_>>(), [(0, 1), (1, 1), (2, 0)]);
    assert_eq!((&first.status["journal"], health(&first)), (&json!("orders"), Some(Truth::False)));
    assert_eq!(health(&with_children(active(), &first).reconcile::<Migrations>()), Some(Truth::True));

    let mut inactive = revision();
    inactive["spec"]["desiredState"] = json!("Inactive");
    let last = with_children(Scenario::new(inactive), &first).reconcile::<Migrations>();
    assert_eq!(
        last.offered.iter().map(|child| &*child.kind).collect::<Vec<_>>(),
        ["ConfigMap", "CustomResourceDefinition"]
    );
    assert!(last.children.is_empty() && last.reads.artifacts.is_empty());
}

#[test]
fn an_unreadable_image_does_not_make_a_running_revision_unhealthy() {
    let mut running = revision();
    assert_eq!(health(&Scenario::new(&running).reconcile::<Migrations>()), Some(Truth::False));
    running["status"] = json!({ "conditions": [{ "type": "Healthy", "status": "True", "observedGeneration": 1 }] });
    let outcome = Scenario::new(running).reconcile::<Migrations>();
    assert!(matches!(outcome.failure, Some(Failure::Retryable(_))) && health(&outcome).is_none());
}

#[test]
fn always_resolves_the_tag_every_minute_and_reads_no_layer_for_a_known_digest() {
    let scenario = package(json!({ "package": SOURCE, "packagePullPolicy": "Always" })).artifact(SOURCE, image());
    let reads = scenario.child(revision(), Readiness::Ready).reconcile::<Migrations>().reads.artifacts;
    assert_eq!(reads.iter().map(|read| read.refresh_every).collect::<Vec<_>>(), [Some(Duration::from_mins(1))]);
}

#[test]
fn an_image_may_have_256_layers() {
    let failure = |layers: usize| {
        let image = (1..layers).fold(image(), |image, number| image.layer(&number.to_string(), ""));
        package(json!({ "package": SOURCE })).artifact(SOURCE, image).reconcile::<Migrations>().failure
    };
    assert_eq!(failure(256), None);
    assert!(failure(257).unwrap().problem().message.contains("257 layers"));
}
