//! An object's way through the module's webhooks, in the order of the API server.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use rehook_core::{
    Problem,
    json::without_defaults,
    names::KEPT_PREFIX,
    object::{ObjectId, kept::KeptFields, live::Live, patch::Difference, text_at},
    policy::webhook::{AdmissionHook, Operation},
    schema::crd,
};
use rehook_engine::{
    environment::Environment,
    hooks::Refusal,
    review::{self, Converted, Request},
};
use serde_json::{Map, Value, json};

use crate::{Offline, Scene};

#[derive(Default)]
pub struct Reviewed {
    /// As it would be stored. Absent if it is refused or deleted.
    pub object: Option<Value>,
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<String>,
    /// Why a hook had no answer.
    pub failure: Option<Problem>,
    patch: Vec<Value>,
    /// In each version but the one that it came in.
    versions: Vec<Converted>,
}

impl Reviewed {
    /// What a rehearsal would hold a swap for.
    pub fn faults(&self) -> impl Iterator<Item = String> {
        self.versions.iter().flat_map(|trip| {
            trip.faults.iter().map(|fault| format!("in {} and back, {fault}", text_at(&trip.object, "/apiVersion")))
        })
    }

    /// Adds its written form to a result. Whatever is empty is left out.
    pub fn add_to(&self, result: &mut Value) {
        let Self { refusals, warnings, failure, patch, versions, .. } = self;
        let shown = |trip: &Converted| {
            let mut object = trip.object.clone();
            KeptFields::take(&mut object);
            let version = text_at(&object, "/apiVersion").rsplit('/').next().unwrap_or_default().to_owned();
            let metadata = without_defaults(
                json!({ "labels": object["metadata"]["labels"], "annotations": object["metadata"]["annotations"] }),
            );
            (object["apiVersion"], object["kind"], object["metadata"]) = (Value::Null, Value::Null, metadata);
            (version, without_defaults(object))
        };
        let admission = json!({ "refusals": refusals, "warnings": warnings, "patch": patch, "failure": failure });
        let versions: Map<String, Value> = versions.iter().map(shown).collect();
        if let Value::Object(parts) =
            without_defaults(json!({ "admission": without_defaults(admission), "versions": versions }))
        {
            parts.into_iter().for_each(|(name, part)| result[name] = part);
        }
    }
}

impl Offline {
    /// Fails if the API server itself would refuse the scene's parent. Selectors on namespaces are taken to match.
    pub fn review(&self, scene: &Scene, namespace: Option<&str>) -> Result<Reviewed> {
        let (kinds, given) = (self.kinds(), scene.request.clone().unwrap_or_default());
        let object = kinds.receive(scene.parent.clone(), namespace)?;
        let (id, api_version) = (ObjectId::of(&object), text_at(&object, "/apiVersion"));
        if let Some(own) = self.module.description.crd(&id.group, &id.kind) {
            let served: Vec<String> = crd::served_versions(own).collect();
            ensure!(
                served.iter().any(|it| it == api_version),
                "{api_version} is not served; use {}",
                served.join(" or ")
            );
        }
        let old_object =
            given.old_object.map(|old| kinds.store(old, &id.namespace)).transpose().context("the old object")?;
        let operation =
            given.operation.unwrap_or(if old_object.is_some() { Operation::Update } else { Operation::Create });
        let old_object = match operation {
            Operation::Create => None,
            Operation::Update => Some(old_object.context("an UPDATE needs its oldObject")?),
            Operation::Delete => Some(object.clone()),
        };
        let lookups = scene.lookups.iter().chain(scene.children.iter().map(|child| &child.object));
        let lookups = lookups.map(|object| kinds.store(object.clone(), &id.namespace).context(ObjectId::of(object)));
        let scene = Scene { lookups: lookups.collect::<Result<_>>()?, ..scene.clone() };
        let environment = self.environment(&scene, old_object.iter().cloned().map(Live::new).map(Arc::new).collect());

        let (mut reviewed, request) =
            (Reviewed::default(), Request { operation, object, old_object, user: given.user.into() });
        let passed =
            self.pass(&environment, request, &mut reviewed).now_or_never().expect("files keep no call waiting");
        match passed.map_err(anyhow::Error::downcast) {
            Ok(object) => Ok(Reviewed { object, ..reviewed }),
            Err(problem) => Ok(Reviewed { failure: Some(problem?), ..reviewed }),
        }
    }

    async fn pass(
        &self,
        env: &dyn Environment,
        mut request: Request,
        reviewed: &mut Reviewed,
    ) -> Result<Option<Value>> {
        let (module, kinds, id) = (&self.module, self.kinds(), ObjectId::of(&request.object));
        for hook in AdmissionHook::ALL {
            if hook == AdmissionHook::Validate {
                kinds.validate(&request.object)?;
            }
            let Some(webhook) = module.description.webhook(hook, &id) else { continue };
            let verdict = review::admit(env, module, webhook, request.clone()).await?;
            reviewed.patch.extend(
                verdict
                    .differences()
                    .iter()
                    .filter(|it| !it.to_string().contains(KEPT_PREFIX))
                    .map(Difference::operation),
            );
            reviewed.warnings.extend(verdict.warnings);
            reviewed.refusals = verdict.refusals;
            if !reviewed.refusals.is_empty() {
                return Ok(None);
            }
            request.object = verdict.change.map_or(request.object, |(_, after)| after);
            kinds.apply_defaults(&mut request.object);
        }
        if request.operation == Operation::Delete {
            return Ok(None);
        }
        reviewed.versions = review::round_trips(env, module, &request.object).await?;
        let own = module.description.crd(&id.group, &id.kind);
        let mut stored = match own.map(|own| (crd::is_converted(own), crd::stored_kind(own).api_version)) {
            Some((true, hub)) => review::convert(env, module, &request.object, &hub).await?.object,
            _ => request.object,
        };
        kinds.apply_defaults(&mut stored);
        Ok(Some(stored))
    }
}
