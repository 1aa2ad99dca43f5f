//! One part of an artifact, from a granted registry and with pull secrets that the plugin may use.

use std::sync::Arc;

use rehook_core::{
    Problem,
    object::{ApiKind, ObjectId, labels, secret},
    policy::grants::Scope,
    reason,
};
use rehook_engine::capability::{Bytes, Fetch, Lifetime, PluginContext, Read, Reader, Unanswered};
use rehook_formats::reference::Reference;
use rehook_sources::network::Reach;
use serde_json::{Value, json};

use super::{ArtifactPart, ArtifactRequest, Oci};

pub const READS: &[&str] = &[DIGEST, MANIFEST, LAYER, FILE, TAGS, REPOSITORIES];
const DIGEST: &str = "artifactDigest";
const MANIFEST: &str = "artifactManifest";
const LAYER: &str = "artifactLayer";
const FILE: &str = "artifactFile";
const TAGS: &str = "artifactTags";
const REPOSITORIES: &str = "artifactRepositories";

#[derive(Clone, Debug, Default)]
pub struct ArtifactQuery {
    pub reference: String,
    /// Namespace and name.
    pub pull_secrets: Vec<(Option<String>, String)>,
    pub refresh_seconds: Option<u32>,
    pub cached_only: bool,
    pub part: ArtifactPart,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Pull {
    reference: String,
    part: ArtifactPart,
    pull_secrets: Vec<ObjectId>,
    cached_only: bool,
    limit_mib: u32,
}

impl ArtifactQuery {
    fn logins(&self, parent: &ObjectId) -> Vec<ObjectId> {
        let id = |(namespace, name): &(Option<String>, String)| {
            let namespace = namespace.as_deref().filter(|namespace| !namespace.is_empty());
            ObjectId::new("", "Secret", namespace.unwrap_or(&parent.namespace), name)
        };
        self.pull_secrets.iter().map(id).collect()
    }
}

impl Read for ArtifactQuery {
    /// Digests and manifests are UTF-8. Only a file can be absent.
    type Answer = Option<Bytes>;
    type Checked = Pull;
    const OPTIONS: &[&str] = &["pullSecrets", "refreshSeconds", "cachedOnly"];

    fn name(&self) -> &'static str {
        match self.part {
            ArtifactPart::Digest => DIGEST,
            ArtifactPart::Manifest => MANIFEST,
            ArtifactPart::Layer(_) => LAYER,
            ArtifactPart::File { .. } => FILE,
            ArtifactPart::Tags => TAGS,
            ArtifactPart::Repositories => REPOSITORIES,
        }
    }

    fn arguments(&self, parent: &ObjectId) -> Value {
        let logins: Value = self.logins(parent).iter().map(|id| format!("{}/{}", id.namespace, id.name)).collect();
        let mut arguments = json!({
            "reference": self.reference,
            "pullSecrets": logins,
            "refreshSeconds": self.refresh_seconds,
            "cachedOnly": self.cached_only,
        });
        match &self.part {
            ArtifactPart::Digest | ArtifactPart::Manifest | ArtifactPart::Tags | ArtifactPart::Repositories => {}
            ArtifactPart::Layer(layer) => arguments["layer"] = json!(layer),
            ArtifactPart::File { layer, path } => (arguments["layer"], arguments["path"]) = (json!(layer), json!(path)),
        }
        arguments
    }

    fn describe(&self) -> String {
        let part = match &self.part {
            ArtifactPart::Digest => "the digest",
            ArtifactPart::Manifest => "the manifest",
            ArtifactPart::Layer(_) => "a layer",
            ArtifactPart::File { path, .. } => path,
            ArtifactPart::Tags => "the tags",
            ArtifactPart::Repositories => "the repositories",
        };
        format!("{part} of the artifact {}", self.reference)
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        if answer.is_some() { "found" } else { "absent" }.into()
    }

    fn check(&self, reader: &Reader) -> Result<Pull, Unanswered> {
        let pull_secrets = self.logins(&reader.parent);
        for ObjectId { namespace, name, .. } in &pull_secrets {
            if !labels::is_dns_label(namespace) || !labels::is_dns_name(name) {
                let message =
                    format!("{namespace:?} and {name:?} do not name a pull secret; give its namespace and name");
                return Err(Problem::new(reason::INVALID_REQUEST, message).into());
            }
            let allowed = reader.grants.check(
                &["get"],
                &ApiKind::secrets(),
                &Scope::new(namespace, name),
                &reader.parent.namespace,
            );
            allowed.map_err(|problem| problem.about(format_args!("the pull secret {namespace}/{name}")))?;
        }
        let reference = Reference::image(&self.reference)?;
        let granted = Reach::Granted { hosts: reader.grants.remote.registries.clone(), mirror: None };
        granted.judge(&reference.repository.registry).map_err(|problem| problem.about(&reference))?;
        let Self { reference, part, cached_only, .. } = self.clone();
        Ok(Pull { reference, part, pull_secrets, cached_only, limit_mib: reader.limits.artifact_mib })
    }

    fn ask(&self, pull: Pull, reader: &Reader) -> Result<Self::Answer, Unanswered> {
        let found = reader.fetch(pull, self.refresh_seconds).map_err(|why| why.retried_if(|_| true))?;
        Ok(Arc::unwrap_or_clone(found))
    }
}

impl Fetch for Pull {
    type Output = Option<Bytes>;

    fn lifetime(&self) -> Lifetime<'_> {
        if self.reference.contains('@') && !matches!(self.part, ArtifactPart::Tags | ArtifactPart::Repositories) {
            Lifetime::Immutable
        } else {
            Lifetime::Changing { subject: &self.reference }
        }
    }

    async fn fetch(&self, plugin: &PluginContext) -> Result<Self::Output, Problem> {
        let mut docker_configs = Vec::new();
        for id in &self.pull_secrets {
            docker_configs.push(secret::docker_config(id, plugin.account.secret(id).await?.as_ref())?);
        }
        let request = ArtifactRequest {
            plugin: plugin.name.clone(),
            reference: self.reference.clone(),
            part: self.part.clone(),
            cached_only: self.cached_only,
            docker_configs,
            registries: plugin.grants.remote.registries.clone(),
            limit_mib: self.limit_mib,
        };
        Ok(plugin.client::<Oci>()?.read(request).await?.map(|bytes| Bytes(bytes.into())))
    }
}
