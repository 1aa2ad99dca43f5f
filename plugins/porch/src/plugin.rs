//! What the plugin serves and asks for.

use rehook_sdk::prelude::*;

use crate::{api::*, deletion, guard, repository, resources, revision};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    /// The git hosts that the plugin asks to reach.
    pub git_hosts: Vec<String>,
    /// How often a repository is polled.
    #[schemars(range(min = 1))]
    pub git_poll_seconds: u32,
    /// Goes before a function's image name that has no `/`.
    pub default_image_prefix: String,
}

impl Default for Config {
    fn default() -> Self {
        let default_image_prefix = porch_kpt::Options::default().default_image_prefix;
        Self { git_hosts: vec!["*".into()], git_poll_seconds: 60, default_image_prefix }
    }
}

pub struct Porch;

impl Plugin for Porch {
    fn describe(plugin: &mut Descriptor) -> Result {
        plugin.identify("porch", env!("CARGO_PKG_VERSION"));
        let config: Config = plugin.config()?;
        let repositories = ApiKind::new(CONFIG_API, REPOSITORY, "repositories");
        let revisions = ApiKind::new(API, REVISION, "packagerevisions");
        let resources = ApiKind::new(API, RESOURCES, "packagerevisionresources");

        // With a finalizer the plugin's own account removes discovered revisions, which the guard always admits.
        let crd = Crd::namespaced::<RepositorySpec>(repositories.clone());
        plugin.serves_crd(crd.column("Address", "string", ".spec.git.repo")).finalize();
        let crd = Crd::namespaced::<RevisionSpec>(revisions.clone())
            .status::<RevisionStatus>()
            .column("Package", "string", ".spec.packageName")
            .column("Workspace", "string", ".spec.workspaceName")
            .column("Revision", "string", ".status.revision")
            .column("Lifecycle", "string", ".status.lifecycle")
            .column("Repository", "string", ".spec.repository");
        plugin.serves_crd(crd).finalize();
        plugin.serves_crd(Crd::namespaced::<ResourcesSpec>(resources.clone()).status::<ResourcesStatus>());
        guard::manifests().into_iter().for_each(|manifest| plugin.add_manifest(manifest));

        plugin.reads(repositories);
        plugin.manages(revisions);
        plugin.manages(resources);
        // Any Secret may be a git login, which only the host reads.
        plugin.reads(ApiKind::new("v1", "Secret", "secrets"));
        plugin.reads(ApiKind::new("v1", "Namespace", "namespaces"));
        let definitions = ApiKind::new(deletion::CRD_API, deletion::CRD, "customresourcedefinitions");
        plugin.reads(definitions).named([deletion::REVISIONS_CRD]);
        config.git_hosts.into_iter().for_each(|host| plugin.request_git_host(host));
        plugin.request_git_push();
        Ok(())
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        match seen.parent_ref()?.kind.as_str() {
            REPOSITORY => repository::reconcile(seen, wanted),
            REVISION => revision::reconcile(seen, wanted),
            _ => resources::reconcile(seen, wanted),
        }
    }

    fn finalize(seen: &Observed, wanted: &mut Desired) -> Result {
        if seen.parent_ref()?.kind == REVISION { deletion::finalize(seen, wanted) } else { Ok(()) }
    }
}
