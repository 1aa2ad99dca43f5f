//! One request, put to a `validate` or a `mutate` hook.

use rehook_core::{
    Problem, json,
    names::is_reserved_key,
    object::{
        ObjectId,
        patch::{Difference, Step, differences},
        secret, text_at,
    },
    policy::{
        grants::Scope,
        webhook::{Operation, Webhook},
    },
    problem::truncate,
    reason,
    result::validate::check_nothing_hidden,
    text::one_line,
};
use serde_json::Value;

use super::{ask, convert, invalid, returned, without_managed_fields};
use crate::{
    environment::Environment,
    hooks::{Question, Refusal},
    module::Loaded,
};

/// Of refusals, and again of warnings. They go into one HTTP reply, and from there to a terminal.
const MOST_MESSAGES: usize = 50;
const MESSAGE_BYTES: usize = 1024;

#[derive(Clone)]
pub struct Request {
    pub operation: Operation,
    /// For a deletion, the stored one.
    pub object: Value,
    pub old_object: Option<Value>,
    pub user: Value,
}

#[derive(Debug, Default)]
pub struct Verdict {
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<String>,
    /// The object as the hook was shown it, and as it is to be. Both have the version of the request.
    pub change: Option<(Value, Value)>,
}

impl Verdict {
    pub fn differences(&self) -> Vec<Difference<'_>> {
        self.change.as_ref().map(|(before, after)| differences(before, after)).unwrap_or_default()
    }
}

impl Request {
    /// Whether it changes nothing that the object's author wrote. A hook must not keep an object that it would refuse
    /// from being suspended, finalized or migrated.
    pub fn is_bookkeeping(&self) -> bool {
        let Some(old) = self.old_object.as_ref().filter(|_| self.operation == Operation::Update) else { return false };
        differences(old, &self.object).iter().all(|difference| match difference.path[..] {
            [Step::Field("metadata"), Step::Field("labels" | "annotations"), ..] => {
                keys_in(difference).all(is_reserved_key)
            }
            _ => difference.is_in("metadata"),
        })
    }
}

/// The keys that a difference in labels or annotations is about.
fn keys_in<'a>(difference: &'a Difference<'_>) -> impl Iterator<Item = &'a str> {
    let key = difference.path.get(2).and_then(|step| if let Step::Field(key) = step { Some(*key) } else { None });
    let maps = [difference.before, difference.after].into_iter().flatten().filter_map(Value::as_object);
    key.into_iter().chain(maps.flat_map(|map| map.keys().map(String::as_str)))
}

/// Allows what the webhook is not for. An error means that the hook had no answer.
pub async fn admit(
    env: &dyn Environment,
    module: &Loaded,
    webhook: &Webhook,
    request: Request,
) -> Result<Verdict, Problem> {
    let is_selected = webhook.selects(&request.object) || request.old_object.iter().any(|old| webhook.selects(old));
    if !webhook.operations().contains(&request.operation) || !is_selected {
        return Ok(Verdict::default());
    }
    let shown = show(env, request.object);
    let in_hooks_version = async |object: &Value| in_version(env, module, object, &webhook.kind.api_version).await;
    let given = in_hooks_version(&shown).await?;
    let old_object = match request.old_object.map(|old| show(env, old)) {
        Some(old) => Some(json::text(in_hooks_version(&old).await?.as_ref().unwrap_or(&old)).into()),
        None => None,
    };
    let question =
        Question::Admission { operation: request.operation, old_object, user: json::text(&request.user).into() };
    let given = given.as_ref().unwrap_or(&shown);
    let answer = ask(env, module, webhook.hook.into(), given, question).await?;

    let mut after = None;
    if answer.object.is_some() && answer.refusals.is_empty() {
        let mutated = returned(&answer)?;
        let changes = differences(given, &mutated);
        changes.iter().try_for_each(check_change)?;
        if !changes.is_empty() {
            after = Some(in_version(env, module, &mutated, text_at(&shown, "/apiVersion")).await?.unwrap_or(mutated));
        }
    }
    let tidy = |text: &str| one_line(&truncate(text, MESSAGE_BYTES));
    let refusal = |it: &Refusal| Refusal { field: tidy(&it.field), message: tidy(&it.message) };
    Ok(Verdict {
        refusals: answer.refusals.iter().take(MOST_MESSAGES).map(refusal).collect(),
        warnings: answer.warnings.iter().take(MOST_MESSAGES).map(|warning| tidy(warning)).collect(),
        change: after.map(|after| (shown, after)),
    })
}

fn show(env: &dyn Environment, object: Value) -> Value {
    let mut object = without_managed_fields(object);
    let id = ObjectId::of(&object);
    if id.is_secret() && !env.grants().reveals(&Scope::new(&id.namespace, &id.name)) {
        secret::redact(&mut object);
    }
    object
}

/// Gives nothing if the object has that version already.
async fn in_version(
    env: &dyn Environment,
    module: &Loaded,
    object: &Value,
    api_version: &str,
) -> Result<Option<Value>, Problem> {
    if object["apiVersion"] == api_version {
        return Ok(None);
    }
    let id = ObjectId::of(object);
    if module.description.converts(&id.group, &id.kind) {
        return Ok(Some(convert(env, module, object, api_version).await?.object));
    }
    if module.description.crd(&id.group, &id.kind).is_none() {
        let message = format!("the hook takes {api_version}, and not {}", text_at(object, "/apiVersion"));
        return Err(Problem::new(reason::INVALID_REQUEST, message));
    }
    let mut relabelled = object.clone();
    relabelled["apiVersion"] = api_version.into();
    Ok(Some(relabelled))
}

/// Identity, owners, finalizers and the host's marks decide what is deleted, so they are not a hook's to change.
fn check_change(change: &Difference<'_>) -> Result<(), Problem> {
    let is_allowed = match change.path[..] {
        [Step::Field("metadata"), Step::Field("labels" | "annotations"), ..] => !keys_in(change).any(is_reserved_key),
        _ => !["apiVersion", "kind", "metadata"].iter().any(|field| change.is_in(field)),
    };
    if !is_allowed {
        return Err(invalid(format_args!(
            "changed {}, though of the metadata it may change only its own labels and annotations",
            truncate(&change.to_string(), 200),
        )));
    }
    change.after.map_or(Ok(()), check_nothing_hidden)
}
