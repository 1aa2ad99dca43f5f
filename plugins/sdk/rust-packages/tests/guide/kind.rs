use rehook_sdk::prelude::*;
use rehook_sdk_packages::{Content, Nothing, PackageKind, Packages, Retirement, Revision, Settings, Step};

/// A package that brings CRDs, and migrates their objects with a Job.
pub struct Migration;

#[derive(Deserialize)]
pub struct Meta {
    image: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    /// The ConfigMap in which every revision records its progress.
    journal: String,
}

impl PackageKind for Migration {
    const KIND: &str = "Migration";
    const PLURAL: &str = "migrations";
    const CONTENTS: &[Content] = &[Content::CRD];

    type Spec = Nothing;
    type Meta = Meta;
    type Status = Status;

    fn describe(plugin: &mut Descriptor, settings: &Settings) {
        plugin.manages(ApiKind::new("v1", "ConfigMap", "configmaps")).in_namespaces([&settings.namespace]);
        plugin.manages(ApiKind::new("batch/v1", "Job", "jobs")).in_namespaces([&settings.namespace]);
    }

    fn pre(revision: &Revision<Self>, step: &mut Step) -> Result<Status> {
        let metadata = json!({ "name": revision.package, "namespace": revision.settings.namespace });
        step.inherit(json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata }));
        Ok(Status { journal: revision.package.into() })
    }

    fn post(revision: &Revision<Self>, step: &mut Step) -> Result {
        let metadata = json!({ "name": revision.name, "namespace": revision.settings.namespace });
        let container = json!({ "name": "migrate", "image": revision.meta.image });
        let spec = json!({ "template": { "spec": { "restartPolicy": "Never", "containers": [container] } } });
        step.apply(json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec }));
        Ok(())
    }

    fn deactivate(retirement: &mut Retirement) {
        retirement.remove(|child| child.kind == "Job");
    }
}

rehook_sdk::export!(Packages<Migration>);
