//! What a hook can ask. The real host answers in Wasm, and a test's scenario answers natively.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use crate::{
    ActionOutcome, Artifact, Commit, Endpoint, FunctionOutput, ObjectRef, ObservedChild, Problem, Readiness,
    Repository, Response, ServedKind, TreeEntry,
};

pub(crate) type Answer<T> = Result<T, Problem>;

/// In Wasm it is a plain type, so that a module imports only what its hooks ask. Each import slows every call.
#[cfg(target_arch = "wasm32")]
pub(crate) type AnyHost<'a> = crate::wasm::RealHost<'a>;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) type AnyHost<'a> = dyn Host + 'a;

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use crate::testing::{CannedCall as AnyCall, CannedConversion as AnyConversion, CannedReview as AnyReview};
#[cfg(target_arch = "wasm32")]
pub(crate) use crate::wasm::{RealCall as AnyCall, RealConversion as AnyConversion, RealReview as AnyReview};

pub(crate) trait Host {
    fn parent(&self) -> String;
    fn children(&self) -> Vec<ObservedChild>;
    fn child(&self, target: &ObjectRef) -> Option<ObservedChild>;
    fn config(&self) -> String;
    fn server_version(&self) -> String;
    fn now(&self) -> u64;
    fn get(&self, target: &ObjectRef) -> Answer<Option<String>>;
    fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>, selector: &str) -> Answer<Vec<String>>;
    fn find_kind(&self, api_version: &str, kind: &str) -> Answer<Option<ServedKind>>;
    fn dry_run(&self, manifests: &[String]) -> Answer<()>;
    fn artifact(&self, reference: &str) -> Artifact;
    fn repository(&self, url: &str) -> Repository;
    fn run_function(&self, image: &str, resource_list: &str) -> Answer<FunctionOutput>;
    fn http_get(&self, endpoint: &Endpoint) -> Answer<Response>;
    fn outcome_of(&self, key: &str) -> Answer<Option<ActionOutcome>>;
}

pub(crate) trait HostChild {
    fn reference(&self) -> ObjectRef;
    fn object(&self) -> String;
    fn readiness(&self) -> Readiness;
    fn created_at_generation(&self) -> Option<u64>;
}

pub(crate) trait HostArtifact {
    fn log_in_with(&self, namespace: Option<&str>, secret: &str);
    fn refresh_every(&self, seconds: u32);
    fn cached_only(&self);
    fn digest(&self) -> Answer<String>;
    fn manifest(&self) -> Answer<String>;
    fn layer(&self, digest: &str) -> Answer<Vec<u8>>;
    fn file(&self, layer: Option<&str>, path: &str) -> Answer<Option<Vec<u8>>>;
    fn tags(&self) -> Answer<Vec<String>>;
    fn repositories(&self) -> Answer<Vec<String>>;
}

pub(crate) trait HostRepository {
    fn log_in_with(&self, secret: &str);
    fn refresh_every(&self, seconds: u32);
    fn resolve(&self, reference: &str) -> Answer<String>;
    fn refs(&self) -> Answer<BTreeMap<String, String>>;
    fn history(&self, commit: &str, path: Option<&str>, limit: u32) -> Answer<Vec<Commit>>;
    fn tree(&self, commit: &str, path: &str) -> Answer<Vec<TreeEntry>>;
    fn files(&self, commit: &str, path: &str) -> Answer<Vec<(TreeEntry, Vec<u8>)>>;
    fn directories_with(&self, commit: &str, path: &str, file: &str) -> Answer<Vec<TreeEntry>>;
}

/// The contract counts whole seconds. Rounding up means that a short wait never becomes none.
pub(crate) fn whole_seconds(duration: std::time::Duration) -> u32 {
    duration.as_nanos().div_ceil(1_000_000_000).try_into().unwrap_or(u32::MAX)
}

pub(crate) fn timestamp(seconds: u64) -> Timestamp {
    i64::try_from(seconds).ok().and_then(|seconds| Timestamp::from_second(seconds).ok()).unwrap_or(Timestamp::MAX)
}
