//! One call of a hook on a scene.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context as _, Result, anyhow};
use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use rehook_core::{
    Problem,
    object::{
        ApiKind, ObjectId,
        claim::{Claim, Claimant},
        live::Live,
        text_at,
    },
    ownership::adoption,
    policy::{grants::Grants, preflight::Vetting},
};
use rehook_engine::{
    call,
    call::Evaluation,
    capability::Reader,
    environment::Environment,
    hooks::{Call, Hook, Hooks},
    module::Loaded,
    observation::Observation,
};
use serde_json::Value;

use crate::{Child, Kinds, Scene, files::Files};

/// A module under one config. Its calls block the thread.
pub struct Offline {
    pub(crate) module: Loaded,
    kinds: Kinds,
}

impl Offline {
    /// Describes the module under the scene's config, and checks that as the host does.
    pub fn new(hooks: Arc<dyn Hooks>, scene: &Scene) -> Result<Self, Problem> {
        let is_recorded = scene.origin.is_some() && !scene.has_new_config;
        let vetting = if is_recorded { Vetting::Accepted } else { Vetting::Candidate };
        let module = Loaded::new(hooks, &scene.config, &scene.limits, vetting)?;
        Ok(Self { kinds: Kinds::new(module.description.clone()), module })
    }

    pub fn kinds(&self) -> &Kinds {
        &self.kinds
    }

    /// Does to the scene's objects what the API server would have done. It has had its say on those of a recording.
    pub fn complete(&self, mut scene: Scene, namespace: Option<&str>) -> Result<Scene> {
        let id = ObjectId::of(&scene.parent);
        self.kinds.description.parent(&id.group, &id.kind).ok_or_else(|| self.no_parent(&id))?;
        let is_raw = |object: &Value| scene.origin.is_none() || object["metadata"]["uid"].is_null();
        if is_raw(&scene.parent) {
            scene.parent = self.kinds.create_parent(scene.parent, namespace)?;
        }
        let namespace = text_at(&scene.parent, "/metadata/namespace");
        let children = scene.children.iter_mut().map(|child| &mut child.object).filter(|object| is_raw(object));
        for object in children.chain(&mut scene.lookups) {
            let id = ObjectId::of(object);
            *object = self.kinds.store(object.take(), namespace).context(id)?;
        }
        // A later child takes the place of an earlier one.
        let by_id: BTreeMap<_, _> =
            scene.children.into_iter().map(|child| (ObjectId::of(&child.object), child)).collect();
        scene.children = by_id.into_values().collect();
        Ok(scene)
    }

    fn no_parent(&self, id: &ObjectId) -> anyhow::Error {
        let description = &self.kinds.description;
        let served: Vec<String> = description.parents.iter().map(|parent| parent.kind.to_string()).collect();
        let subject = if id.kind.is_empty() { "there is".to_owned() } else { format!("{id} is") };
        anyhow!("{subject} no parent; {} serves {}", description.name, served.join(", "))
    }

    /// `scene` has been completed.
    pub fn run(&self, scene: &Scene) -> Evaluation {
        let description = &self.module.description;
        let parent = Arc::new(Live::new(scene.parent.clone()));
        let claimant = Claimant::new(&description.name, &parent);
        let children = scene.children.iter().map(|child| Arc::new(claimed(child, &claimant))).collect();
        let seen = Observation::new(claimant, parent, children, scene.now);
        // The parent and its children are in the cluster too.
        let environment = self.environment(scene, seen.children.iter().chain([&seen.parent]).cloned().collect());
        call::evaluate_patiently(&environment, &self.module, &seen).now_or_never().expect("files keep no call waiting")
    }

    /// Look-ups find `stored`, besides the scene's.
    pub(crate) fn environment<'a>(&'a self, scene: &'a Scene, stored: Vec<Arc<Live>>) -> impl Environment {
        let grants = Arc::new(self.module.description.grants().union(&scene.grants));
        OnFiles { kinds: &self.kinds, scene, stored, grants }
    }
}

/// A file cannot prove a claim, so each child is given one: what its annotation says, or else the default.
fn claimed(Child { object, created_at_generation }: &Child, claimant: &Claimant) -> Live {
    let mut live = Live::new(object.clone());
    let written = adoption::written_claims(object).into_iter().find(|claim| claim.uid == claimant.uid);
    let claim = written.unwrap_or_else(|| Claim::of_owner(claimant, &live.id));
    let (plugin, created_at_generation) = (claimant.plugin.as_str().into(), *created_at_generation);
    live.claims = vec![Claim { plugin, created_at_generation, ..claim }];
    live
}

struct OnFiles<'a> {
    kinds: &'a Kinds,
    scene: &'a Scene,
    stored: Vec<Arc<Live>>,
    grants: Arc<Grants>,
}

impl Environment for OnFiles<'_> {
    fn plugin(&self) -> &str {
        &self.kinds.description.name
    }

    fn server_version(&self) -> Arc<str> {
        self.scene.server_version.as_str().into()
    }

    fn now(&self) -> Timestamp {
        self.scene.now
    }

    fn grants(&self) -> &Grants {
        &self.grants
    }

    fn reader(&self, parent: &ObjectId) -> Reader {
        let scene = self.scene;
        let others = scene.lookups.iter().map(|object| Arc::new(Live::new(object.clone())));
        let mut objects: Vec<_> = self.stored.iter().cloned().chain(others).collect();
        objects.sort_by(|a, b| a.id.cmp(&b.id));
        objects.dedup_by(|a, b| a.id == b.id);
        let objects = (scene.origin.is_none() || !scene.lookups.is_empty()).then_some(objects);
        let files = Files { kinds: self.kinds.clone(), objects };
        let reader = Reader::new(parent.clone(), self.grants.clone(), scene.limits, files).recording();
        match scene.origin {
            Some(_) => reader.replaying(&scene.canned, &scene.reads),
            None => reader.replaying(&[&*scene.canned, &scene.reads].concat(), &[]),
        }
    }

    /// With no webhook, a conversion changes only the version.
    fn convert<'a>(&'a self, _: &'a ObjectId, kind: &'a ApiKind) -> BoxFuture<'a, Result<Live, Problem>> {
        Box::pin(async move {
            let mut parent = self.scene.parent.clone();
            parent["apiVersion"] = kind.api_version.as_str().into();
            Ok(Live::new(parent))
        })
    }

    fn run(&self, _: Hook, call: Box<dyn FnOnce() -> Call + Send>) -> BoxFuture<'_, Result<Call, Problem>> {
        Box::pin(async move { Ok(call()) })
    }
}
