//! What the plugin serves and asks for.

use rehook_sdk::prelude::*;

use crate::{api::*, carry_over, listing, record::RecordSpec, repository, roles, write};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    /// The git hosts that the plugin asks to reach.
    pub git_hosts: Vec<String>,
    /// How often a repository is polled.
    #[schemars(range(min = 1))]
    pub git_poll_seconds: u32,
    /// The OCI registries that the plugin asks to reach.
    pub registries: Vec<String>,
    /// How often a registry is polled.
    #[schemars(range(min = 1))]
    pub registry_poll_seconds: u32,
    /// Goes before a function's image name that has no `/`.
    pub default_image_prefix: String,
}

impl Default for Config {
    fn default() -> Self {
        let default_image_prefix = porch_kpt::Options::default().default_image_prefix;
        Self {
            git_hosts: vec!["*".into()],
            git_poll_seconds: 60,
            registries: vec!["*".into()],
            registry_poll_seconds: 600,
            default_image_prefix,
        }
    }
}

pub struct Porch;

impl Plugin for Porch {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("porch", env!("CARGO_PKG_VERSION"));
        let config: Config = plugin.config()?;
        let records = ApiKind::new(CONFIG_API, RECORD, "revisionrecords");
        let crd = Crd::namespaced::<RepositorySpec>(repositories())
            .column("Type", "string", ".spec.type")
            .column("Content", "string", ".spec.content")
            .column("Deployment", "boolean", ".spec.deployment")
            .column("Address", "string", ".spec['git','oci']['repo','registry']");
        plugin.serves_crd(crd);
        plugin.add_crd(Crd::namespaced::<RecordSpec>(records.clone()).column(
            "Repository",
            "string",
            ".spec.repository",
        ));
        describe_apis(plugin);
        roles::manifests().into_iter().for_each(|manifest| plugin.add_manifest(manifest));

        plugin.reads(repositories());
        // `rehook diff` tries a first install before this CRD exists.
        plugin.manages(records).optional();
        // Any Secret may be a login, which only the host reads.
        plugin.reads(ApiKind::new("v1", "Secret", "secrets"));
        config.git_hosts.into_iter().for_each(|host| plugin.request_git_host(host));
        config.registries.into_iter().for_each(|host| plugin.request_registry(host));
        plugin.request_git_push();
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        repository::reconcile(seen, wanted)
    }

    fn index(seen: &Observed, call: &mut ApiCall) -> Result {
        listing::index(seen, call)
    }

    fn list_part(seen: &Observed, call: &mut ApiCall) -> Result {
        listing::list_part(seen, call)
    }

    fn fill(seen: &Observed, call: &mut ApiCall) -> Result {
        listing::fill(seen, call)
    }

    fn write(seen: &Observed, call: &mut ApiCall, wanted: &mut Desired) -> Result {
        write::perform(seen, call, wanted)
    }

    fn carry_over(seen: &Observed, call: &mut ApiCall) -> Result {
        carry_over::keep(seen, call)
    }
}

fn repositories() -> ApiKind {
    ApiKind::new(CONFIG_API, REPOSITORY, "repositories")
}

fn describe_apis(plugin: &mut Descriptor) {
    let selectable = ["spec.repository", "spec.packageName", "spec.workspaceName", "spec.revision", "spec.lifecycle"];
    let identified = |crd: Crd| {
        crd.column("Package", "string", ".spec.packageName")
            .column("WorkspaceName", "string", ".spec.workspaceName")
            .column("Revision", "string", ".spec.revision")
    };
    let revisions = identified(Crd::namespaced::<RevisionSpec>(ApiKind::new(API, REVISION, "packagerevisions")))
        .status::<RevisionStatus>()
        .column("Latest", "boolean", &format!(".metadata.labels['{LATEST_LABEL}']"))
        .column("Lifecycle", "string", ".spec.lifecycle")
        .column("Repository", "string", ".spec.repository");
    plugin
        .serves_api(revisions, repositories())
        .allow_create("/spec/repository")
        .allow_update()
        .allow_delete()
        .add_subresource(APPROVAL)
        .selectable(&selectable);

    let resources =
        identified(Crd::namespaced::<ResourcesSpec>(ApiKind::new(API, RESOURCES, "packagerevisionresources")))
            .status::<ResourcesStatus>()
            .column("Repository", "string", ".spec.repository");
    plugin.serves_api(resources, repositories()).allow_update().list_in_outline().selectable(&selectable[..4]);

    let packages = Crd::namespaced::<PackageSpec>(ApiKind::new(API, PACKAGE, "packages"))
        .status::<PackageStatus>()
        .column("Package", "string", ".spec.packageName")
        .column("Repository", "string", ".spec.repository")
        .column("Latest Revision", "string", ".status.latestRevision");
    plugin.serves_api(packages, repositories()).selectable(&selectable[..2]);

    let functions = Crd::namespaced::<FunctionSpec>(ApiKind::new(API, FUNCTION, "functions"));
    plugin.serves_api(functions.column("Image", "string", ".spec.image"), repositories());
}
