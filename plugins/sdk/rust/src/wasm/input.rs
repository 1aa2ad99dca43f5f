//! Passes a hook's questions to the host.

use std::collections::BTreeMap;

use super::wit::{cluster, git, input, krm, oci};
use crate::{
    ActionOutcome, Artifact, Commit, Endpoint, FunctionOutput, ObjectRef, ObservedChild, Readiness, Repository,
    Response, ServedKind, TreeEntry,
    host::{Answer, Host, HostArtifact, HostChild, HostRepository},
};

pub(crate) struct RealHost<'a>(pub &'a input::Observed);

impl Host for RealHost<'_> {
    fn parent(&self) -> String {
        self.0.parent()
    }

    fn children(&self) -> Vec<ObservedChild> {
        self.0.children().into_iter().map(|child| ObservedChild(Box::new(child))).collect()
    }

    fn child(&self, target: &ObjectRef) -> Option<ObservedChild> {
        self.0.child(target).map(|child| ObservedChild(Box::new(child)))
    }

    fn config(&self) -> String {
        self.0.config()
    }

    fn server_version(&self) -> String {
        self.0.server_version()
    }

    fn now(&self) -> u64 {
        self.0.now()
    }

    fn get(&self, target: &ObjectRef) -> Answer<Option<String>> {
        cluster::get_object(target)
    }

    fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>, selector: &str) -> Answer<Vec<String>> {
        cluster::list_objects(api_version, kind, namespace, selector)
    }

    fn find_kind(&self, api_version: &str, kind: &str) -> Answer<Option<ServedKind>> {
        cluster::find_kind(api_version, kind)
    }

    fn dry_run(&self, manifests: &[String]) -> Answer<()> {
        cluster::dry_run(manifests)
    }

    fn artifact(&self, reference: &str) -> Artifact {
        Artifact(Box::new(oci::Artifact::new(reference)))
    }

    fn run_function(&self, image: &str, resource_list: &str) -> Answer<FunctionOutput> {
        krm::run_function(image, resource_list)
    }

    fn http_get(&self, endpoint: &Endpoint) -> Answer<Response> {
        super::http::get(endpoint)
    }

    fn outcome_of(&self, key: &str) -> Answer<Option<ActionOutcome>> {
        super::actions::outcome_of(self.0, key)
    }

    fn repository(&self, url: &str) -> Repository {
        Repository::new(url, git::Repository::new(url))
    }
}

impl HostChild for input::ObservedChild {
    fn reference(&self) -> ObjectRef {
        self.reference()
    }

    fn object(&self) -> String {
        self.object()
    }

    fn readiness(&self) -> Readiness {
        self.readiness()
    }

    fn created_at_generation(&self) -> Option<u64> {
        self.created_at_generation()
    }
}

impl HostArtifact for oci::Artifact {
    fn log_in_with(&self, namespace: Option<&str>, secret: &str) {
        self.log_in_with(namespace, secret);
    }

    fn refresh_every(&self, seconds: u32) {
        self.refresh_every(seconds);
    }

    fn cached_only(&self) {
        self.cached_only();
    }

    fn digest(&self) -> Answer<String> {
        self.digest()
    }

    fn manifest(&self) -> Answer<String> {
        self.manifest()
    }

    fn layer(&self, digest: &str) -> Answer<Vec<u8>> {
        self.layer(digest)
    }

    fn file(&self, layer: Option<&str>, path: &str) -> Answer<Option<Vec<u8>>> {
        self.file(layer, path)
    }

    fn tags(&self) -> Answer<Vec<String>> {
        self.tags()
    }

    fn repositories(&self) -> Answer<Vec<String>> {
        self.repositories()
    }
}

impl HostRepository for git::Repository {
    fn log_in_with(&self, secret: &str) {
        self.log_in_with(secret);
    }

    fn refresh_every(&self, seconds: u32) {
        self.refresh_every(seconds);
    }

    fn resolve(&self, reference: &str) -> Answer<String> {
        self.resolve(reference)
    }

    fn refs(&self) -> Answer<BTreeMap<String, String>> {
        Ok(self.refs()?.into_iter().map(|found| (found.name, found.commit)).collect())
    }

    fn history(&self, commit: &str, path: Option<&str>, limit: u32) -> Answer<Vec<Commit>> {
        self.history(commit, path, limit)
    }

    fn tree(&self, commit: &str, path: &str) -> Answer<Vec<TreeEntry>> {
        self.tree(commit, path)
    }

    fn files(&self, commit: &str, path: &str) -> Answer<Vec<(TreeEntry, Vec<u8>)>> {
        self.files(commit, path)
    }

    fn directories_with(&self, commit: &str, path: &str, file: &str) -> Answer<Vec<TreeEntry>> {
        self.directories_with(commit, path, file)
    }
}
