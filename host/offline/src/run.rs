//! One call of a hook on a scene.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context as _, Result, anyhow};
use rehook_core::{
    Problem,
    object::{ObjectId, live::Live, text_at},
    ownership::removal,
    policy::{grants::Grants, preflight::Vetting},
    ports::{Call, Ending, Hook, Hooks, Input, ObservedChild, Reader},
    reason,
    result::{
        report,
        report::Report,
        validate::{Context, validate},
    },
};
use serde_json::Value;

use crate::{Child, Kinds, Outcome, Scene, lookups::Lookups, reads::Tap};

/// A module under one config. Its calls block the thread.
pub struct Offline {
    hooks: Arc<dyn Hooks>,
    kinds: Arc<Kinds>,
}

impl Offline {
    /// Describes the module under the scene's config, and checks that as the host does.
    pub fn new(hooks: Arc<dyn Hooks>, scene: &Scene) -> Result<Self, Problem> {
        let config = Value::Object(scene.config.clone());
        let description = hooks.describe(&config.to_string(), &scene.limits)?;
        description.check(&config, Vetting::Candidate)?;
        Ok(Self { hooks, kinds: Arc::new(Kinds::new(description)) })
    }

    pub fn kinds(&self) -> &Kinds {
        &self.kinds
    }

    /// Does to the scene's objects what the API server would have done. It has had its say on those of a recording.
    pub fn admit(&self, mut scene: Scene, namespace: Option<&str>) -> Result<Scene> {
        let id = ObjectId::of(&scene.parent);
        self.kinds.description.parent(&id.group, &id.kind).ok_or_else(|| self.no_parent(&id))?;
        let is_raw = |object: &Value| scene.origin.is_none() || object["metadata"]["uid"].is_null();
        if is_raw(&scene.parent) {
            scene.parent = self.kinds.admit(scene.parent, namespace)?;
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

    /// `scene` has been admitted.
    pub fn run(&self, scene: &Scene) -> Outcome {
        let description = &self.kinds.description;
        let (parent, grants) = (Live::new(scene.parent.clone()), description.grants().union(&scene.grants));
        let hook = if parent.deleting { Hook::Finalize } else { Hook::Reconcile };
        let children: Vec<_> = scene.children.iter().map(|child| Arc::new(Live::new(child.object.clone()))).collect();
        let input = Arc::new(self.input(scene, &parent, &children, &grants));
        let reader = Arc::new(Tap::new(self.lookups(scene, &grants), &parent.id.namespace, scene.reads.clone()));
        let is_called =
            !parent.deleting || description.parent(&parent.id.group, &parent.id.kind).is_some_and(|it| it.finalize);
        let Call { desired, ending, .. } = if is_called {
            self.hooks.call(hook, input, reader.clone(), &scene.limits)
        } else {
            Call { desired: Default::default(), ending: Ending::Success, read_children: false, output_bytes: 0 }
        };

        let report = Report::of(&desired, &parent.id, &grants);
        let judge = || {
            report.clone()?;
            let kinds = |api_version: &str, kind: &str| reader.find_kind(api_version, kind).ok().flatten();
            let context = Context { parent: &parent.id, grants: &grants, declared: description, kinds: &kinds };
            let valid = validate(&desired, &context)?;
            let (wanted, mut left_out) = (valid.ids(), Vec::new());
            for child in children.iter().filter(|_| valid.wait.is_none()) {
                if parent.deleting || removal::is_left_out(&valid, &wanted, child, &parent.id.namespace)? {
                    left_out.push(child.id.clone());
                }
            }
            left_out.sort();
            Ok((valid, left_out))
        };
        let permanent = matches!(ending, Ending::Failure { permanent: true, .. });
        let (result, left_out) = match ending {
            Ending::Success => judge().map_or_else(|problem| (Err(problem), Vec::new()), |(it, ids)| (Ok(it), ids)),
            Ending::Failure { problem, .. } => (Err(report::presentable(problem)), Vec::new()),
            Ending::Fault(problem) => (Err(problem), Vec::new()),
            Ending::Pending => (Err(Problem::new(reason::UNAVAILABLE, "a read has no answer offline")), Vec::new()),
        };
        Outcome {
            result,
            permanent,
            left_out,
            report: report.unwrap_or_default(),
            run_again_seconds: desired.run_again_seconds.map(|seconds| seconds.max(1)),
            unanswered: reader.noted().iter().filter_map(|read| read.if_unanswered()).collect(),
        }
    }

    fn input(&self, scene: &Scene, parent: &Live, children: &[Arc<Live>], grants: &Grants) -> Input {
        let observed = |(live, child): (&Arc<Live>, &Child)| ObservedChild {
            id: live.id.clone(),
            api_version: live.api_version.to_string(),
            object: grants.show(live),
            readiness: live.readiness.clone(),
            created_at_generation: child.created_at_generation,
        };
        let mut children: Vec<ObservedChild> = children.iter().zip(&scene.children).map(observed).collect();
        children.sort_by(|a, b| a.id.cmp(&b.id));
        Input {
            plugin: self.kinds.description.name.clone(),
            parent_id: parent.id.clone(),
            parent_uid: parent.uid.clone(),
            parent: grants.show(&Arc::new(Live::new(scene.parent.clone()))).text(),
            children,
            config: Value::Object(scene.config.clone()).to_string().into(),
            server_version: scene.server_version.as_str().into(),
            now: scene.now,
        }
    }

    /// The parent and its children are in the cluster too.
    fn lookups(&self, scene: &Scene, grants: &Grants) -> Arc<dyn Reader> {
        let all = scene.children.iter().map(|child| &child.object).chain([&scene.parent]).chain(&scene.lookups);
        let mut objects: Vec<Live> = all.cloned().map(Live::new).collect();
        objects.sort_by(|a, b| a.id.cmp(&b.id));
        objects.dedup_by(|a, b| a.id == b.id);
        Arc::new(Lookups {
            kinds: self.kinds.clone(),
            grants: grants.clone(),
            parent_namespace: text_at(&scene.parent, "/metadata/namespace").to_owned(),
            objects: (scene.origin.is_none() || !scene.lookups.is_empty()).then_some(objects),
        })
    }
}
