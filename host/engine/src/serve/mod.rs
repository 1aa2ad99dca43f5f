//! The hooks behind served kinds. Nothing here writes.

mod object;

use std::{collections::BTreeMap, sync::Arc};

use rehook_core::{
    Problem, json,
    object::{ApiKind, ObjectId, labels::is_object_name, live::Live, seed::Seed, text_at},
    policy::grants::{Scope, Verbs},
    problem::truncate,
    reason,
    result::{report::presentable, validate::check_nothing_hidden},
};
use serde_json::Value;

pub use self::object::ServedObject;
use crate::{
    capability::Effect,
    environment::Environment,
    hooks::{ApiQuestion, ApiWrite, Call, Ending, Failure, Hook, Input, Question},
    module::Loaded,
};

/// Warnings travel as headers.
const MOST_WARNINGS: usize = 20;

/// The calls for one parent.
pub struct Server<'a> {
    pub env: &'a dyn Environment,
    pub module: &'a Loaded,
    pub parent: &'a Arc<Live>,
}

pub struct Index {
    /// The state of each part, by its key.
    pub parts: Result<BTreeMap<String, Arc<str>>, Problem>,
    pub name_prefixes: Vec<String>,
}

/// What a write comes to, in the order in which it is performed.
pub struct Plan {
    pub stored: Vec<(ApiKind, Value)>,
    pub effects: Vec<Box<dyn Effect>>,
    pub removed: Vec<(ApiKind, Value)>,
    /// The object as the hook expects it to be.
    pub shown: Option<ServedObject>,
    pub required_subresources: Vec<String>,
    pub warnings: Vec<String>,
}

impl Server<'_> {
    pub async fn index(&self) -> Index {
        let (call, outcome) = match self.call(Hook::Index, ApiQuestion::default()).await {
            Ok(called) => called,
            Err(problem) => return Index { parts: Err(problem), name_prefixes: Vec::new() },
        };
        let parts = call.answer.api.parts.into_iter().map(|(key, state)| (key, state.into()));
        let parts = outcome.map(|()| parts.collect()).map_err(|failure| failure.problem().clone());
        Index { parts, name_prefixes: call.answer.api.name_prefixes }
    }

    pub async fn list_part(&self, state: &Arc<str>) -> Result<Vec<ServedObject>, Problem> {
        self.shown(Hook::ListPart, ApiQuestion { part: Some(state.clone()), ..ApiQuestion::default() }).await
    }

    pub async fn fill(&self, outline: &ServedObject) -> Result<ServedObject, Problem> {
        let question = ApiQuestion { object: Some(outline.text.clone()), ..ApiQuestion::default() };
        let filled = self.shown(Hook::Fill, question).await?.pop().filter(|filled| filled.id == outline.id);
        filled.ok_or_else(|| invalid(format_args!("did not show {}", outline.id)))
    }

    pub async fn write(&self, object: &Value, write: ApiWrite) -> Result<Plan, Failure> {
        let question = ApiQuestion { part: None, object: Some(json::text(object).into()), write: Some(write) };
        self.plan(Hook::Write, question).await
    }

    /// The parent is the stored object.
    pub async fn carry_over(&self) -> Result<Vec<(ApiKind, Value)>, Failure> {
        Ok(self.plan(Hook::CarryOver, ApiQuestion::default()).await?.stored)
    }

    async fn shown(&self, hook: Hook, question: ApiQuestion) -> Result<Vec<ServedObject>, Problem> {
        let (call, outcome) = self.call(hook, question).await?;
        outcome.map_err(|failure| failure.problem().clone())?;
        call.answer.api.shown.iter().map(|text| self.object(text)).collect()
    }

    fn object(&self, text: &str) -> Result<ServedObject, Problem> {
        ServedObject::new(text, self.parent, &self.module.description).map_err(invalid)
    }

    async fn plan(&self, hook: Hook, question: ApiQuestion) -> Result<Plan, Failure> {
        let (Call { desired, effects, actions, mut answer, .. }, outcome) = self.call(hook, question).await?;
        outcome?;
        if !desired.children.is_empty() || !actions.is_empty() {
            return Err(invalid("returned a child or an action, and a write may only store, remove and push").into());
        }
        for effect in &effects {
            effect.check(self.env.grants(), &self.parent.id)?;
            check_nothing_hidden(&effect.to_json())?;
        }
        let checked = |texts: &[String]| texts.iter().map(|text| self.stored(text)).collect::<Result<Vec<_>, _>>();
        answer.warnings.truncate(MOST_WARNINGS);
        Ok(Plan {
            stored: checked(&answer.api.stored)?,
            removed: checked(&answer.api.removed)?,
            shown: answer.api.shown.last().map(|text| self.object(text)).transpose()?,
            required_subresources: answer.api.required_subresources,
            warnings: answer.warnings,
            effects,
        })
    }

    /// An object to write or delete, which lies beside the parent.
    fn stored(&self, text: &str) -> Result<(ApiKind, Value), Problem> {
        let object = json::parse(text).ok().filter(|object| is_object_name(text_at(object, "/metadata/name")));
        let mut object = object.ok_or_else(|| invalid("stored or removed something that has no name"))?;
        let (id, namespace) = (ObjectId::of(&object), &self.parent.id.namespace);
        let is_its = |kind: &&ApiKind| object["apiVersion"] == kind.api_version && id.kind == kind.kind;
        let kind = self.module.description.child_kinds().find(is_its).filter(|kind| !kind.is_secret()).cloned();
        let kind = kind.ok_or_else(|| invalid(format_args!("stored {id}, which is a Secret or of no managed kind")))?;
        self.env.grants().check(Verbs::MANAGE, &kind, &Scope::new(namespace, &id.name), namespace)?;
        check_nothing_hidden(&object)?;
        object["metadata"]["namespace"] = Some(namespace.as_str()).filter(|it| !it.is_empty()).into();
        Ok((kind, object))
    }

    /// Calls again whenever a read has had to be waited for.
    async fn call(&self, hook: Hook, question: ApiQuestion) -> Result<(Call, Result<(), Failure>), Problem> {
        let Self { env, module, parent } = *self;
        let input = Arc::new(Input {
            plugin: env.plugin().to_owned(),
            parent_id: parent.id.clone(),
            seed: match env.key() {
                Some(key) => Seed::keyed(key, &parent.id, Some(env.plugin()), "serve"),
                None => Seed::public(&parent.id.path()),
            },
            parent: env.grants().show(parent).cached_text(),
            children: Vec::new(),
            config: module.config.clone(),
            server_version: env.server_version(),
            now: env.now(),
            question: Some(Question::Api(question)),
        });
        loop {
            let reader = Arc::new(env.reader(&parent.id).for_module(&module.description));
            let (hooks, input, lent) = (module.hooks.clone(), input.clone(), reader.clone());
            let call = env.run(hook, Box::new(move || hooks.call(hook, input, lent.clone(), &lent.limits))).await?;
            let outcome = match &call.ending {
                Ending::Success => Ok(()),
                Ending::Failure(failure) => Err(failure.clone().map(presentable)),
                Ending::Fault(problem) => return Err(problem.clone()),
                Ending::Pending => {
                    reader.take_pending().wait().await;
                    continue;
                }
            };
            return Ok((call, outcome));
        }
    }
}

fn invalid(fault: impl std::fmt::Display) -> Problem {
    Problem::new(reason::INVALID_RESULT, format!("the hook {}; fix the plugin", truncate(&fault.to_string(), 400)))
}
