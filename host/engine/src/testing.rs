//! A parent, its children and a module, for tests that need no sandbox and no cluster.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use rehook_core::{
    Problem,
    key::HostKey,
    object::{
        ApiKind, ObjectId, ServedKind,
        claim::{Claim, Claimant},
        live::Live,
    },
    policy::{
        description::{Description, ParentKind},
        grants::{Grants, Rule, SecretAccess, Verbs},
        limits::Limits,
    },
    reason,
    result::desired::{Child, Desired, Intent},
};
use serde_json::{Value, json};

use crate::{
    call::{Evaluation, evaluate_patiently},
    capability::{AnyFetch, Fetched, Query, Reader, Source, Unanswered},
    changeset::ChangeSet,
    environment::Environment,
    hooks::{Call, Ending, Hook, Hooks, Input},
    module::Loaded,
    observation::Observation,
};

/// Serves every kind, and holds no object.
pub struct EmptyCluster;

impl Source for EmptyCluster {
    fn kind(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>, Unanswered> {
        let api = ApiKind::new(api_version, kind, &format!("{}s", kind.to_lowercase()));
        Ok(Some(ServedKind { api, namespaced: true }))
    }

    fn track_kind(&self, _: &str, _: &str) {}

    fn objects(&self, _: &ApiKind, _: &Query) -> Result<Vec<Arc<Live>>, Unanswered> {
        Ok(Vec::new())
    }

    fn secret_version(&self, _: &ObjectId) -> Result<Option<String>, Unanswered> {
        Ok(None)
    }

    fn fetch(&self, _: AnyFetch, _: Option<u32>) -> Result<Fetched, Unanswered> {
        Err(Unanswered::Unknown)
    }
}

/// A plugin that may manage ConfigMaps and Secrets.
pub struct Plugin {
    pub kind: ParentKind,
    grants: Arc<Grants>,
    pub key: Option<HostKey>,
    pub manifests: Vec<Value>,
}

impl Plugin {
    pub fn new() -> Self {
        let rules = ["configmaps", "secrets"].map(|plural| Rule::on("", plural, Verbs::MANAGE)).into();
        let grants = Grants { rules, secrets: SecretAccess::Use, ..Grants::default() };
        let kind = ParentKind::new(ApiKind::new("a.example/v1", "App", "apps"));
        Self { kind, grants: Arc::new(grants), key: None, manifests: Vec::new() }
    }

    pub fn evaluate(
        &self,
        seen: &Observation,
        hook: impl Fn(Hook, &Input, &Reader) -> Call + Send + Sync + 'static,
    ) -> Evaluation {
        let description = Description {
            parents: vec![self.kind.clone()],
            manifests: self.manifests.clone(),
            ..Description::default()
        };
        let module = Loaded { hooks: Arc::new(Function(hook)), config: "{}".into(), description };
        evaluate_patiently(self, &module, seen).now_or_never().unwrap()
    }

    pub fn plan(&self, seen: &Observation, desired: Desired) -> ChangeSet {
        self.evaluate(seen, move |_, _, _| returning(desired.clone())).outcome.unwrap()
    }
}

impl Environment for Plugin {
    fn plugin(&self) -> &str {
        "shop"
    }

    fn server_version(&self) -> Arc<str> {
        "v1.34.0".into()
    }

    fn grants(&self) -> &Grants {
        &self.grants
    }

    fn key(&self) -> Option<&HostKey> {
        self.key.as_ref()
    }

    fn reader(&self, parent: &ObjectId) -> Reader {
        Reader::new(parent.clone(), self.grants.clone(), Limits::default(), EmptyCluster)
    }

    fn convert<'a>(&'a self, _: &'a ObjectId, _: &'a ApiKind) -> BoxFuture<'a, Result<Live, Problem>> {
        unreachable!("the kind has one version")
    }

    fn run(&self, _: Hook, call: Box<dyn FnOnce() -> Call + Send>) -> BoxFuture<'_, Result<Call, Problem>> {
        Box::pin(async { Ok(call()) })
    }
}

pub struct Function<F>(pub F);

impl<F: Fn(Hook, &Input, &Reader) -> Call + Send + Sync> Hooks for Function<F> {
    fn contract_version(&self) -> &str {
        "0.1.0"
    }

    fn exports(&self, _: Hook) -> bool {
        true
    }

    fn describe(&self, _: &str, _: &Limits) -> Result<Description, Problem> {
        unreachable!("it comes described")
    }

    fn call(&self, hook: Hook, input: Arc<Input>, reader: Arc<Reader>, _: &Limits) -> Call {
        self.0(hook, &input, &reader)
    }
}

pub fn returning(desired: Desired) -> Call {
    Call {
        desired,
        effects: Vec::new(),
        actions: Vec::new(),
        answer: Default::default(),
        ending: Ending::Success,
        read_children: false,
        output_bytes: 0,
    }
}

pub fn wanting(kind: &str, names: &[&str]) -> Desired {
    let child =
        |name: &&str| Child { intent: Intent::Apply(object(kind, name).to_string()), options: Default::default() };
    Desired { children: names.iter().map(child).collect(), ..Desired::default() }
}

fn object(kind: &str, name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name, "namespace": "team" } })
}

/// The parent `app`, with this metadata too, and ConfigMaps of these names as its children.
pub fn observing(mut metadata: Value, children: &[&str]) -> Observation {
    (metadata["name"], metadata["namespace"], metadata["uid"]) = ("app".into(), "team".into(), "uid".into());
    let parent = Arc::new(Live::new(json!({ "apiVersion": "a.example/v1", "kind": "App", "metadata": metadata })));
    let claimant = Claimant::new("shop", &parent);
    let children = children.iter().map(|name| Arc::new(child_of(&claimant, name))).collect();
    Observation::new(claimant, parent, children, Timestamp::UNIX_EPOCH)
}

pub fn child_of(claimant: &Claimant, name: &str) -> Live {
    let mut object = object("ConfigMap", name);
    object["metadata"]["uid"] = name.into();
    let mut live = Live::new(object);
    live.claims = vec![Claim::of_owner(claimant, &live.id)];
    live
}

/// As if the watch on Services had failed.
pub fn partly_blind(seen: Observation) -> Observation {
    let unseen = (ApiKind::new("v1", "Service", "services"), Problem::new(reason::UNAVAILABLE, "no watch"));
    Observation { unseen: vec![unseen], ..seen }
}
