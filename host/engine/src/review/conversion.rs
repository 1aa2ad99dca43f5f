//! One object in another version. The hook is also asked for the way back, and what would not return is kept in
//! annotations. So a client of an old version erases nothing that it cannot see.

use rehook_core::{
    Problem,
    names::is_reserved_key,
    object::{
        ObjectId,
        kept::{Kept, KeptFields},
        patch::{Difference, Step, differences},
        text_at,
    },
    problem::truncate,
    reason,
    schema::{
        self, crd, field_schema,
        pruning::{Filling, fill_missing, prune},
    },
};
use serde_json::{Map, Value};

use super::{ask, invalid, returned, without_managed_fields};
use crate::{
    environment::Environment,
    hooks::{Hook, Question},
    module::Loaded,
};

/// The API server's limit on all annotations of an object.
const ANNOTATION_BYTES: usize = 256 << 10;

pub struct Converted {
    pub object: Value,
    /// What the hook drops or changes though it is not meant to, such as `spec.size is dropped`.
    pub faults: Vec<String>,
}

/// A module's CRD, and the means to call its hook.
struct Converter<'a> {
    env: &'a dyn Environment,
    module: &'a Loaded,
    crd: &'a Value,
    hub: String,
}

/// What the hook made of an object.
struct Output {
    object: Value,
    unpruned: Value,
    kept: Vec<String>,
}

pub async fn convert(
    env: &dyn Environment,
    module: &Loaded,
    object: &Value,
    api_version: &str,
) -> Result<Converted, Problem> {
    let (id, from) = (ObjectId::of(object), text_at(object, "/apiVersion"));
    let converted = async {
        let crd = module.description.crd(&id.group, &id.kind).filter(|crd| crd::is_converted(crd));
        let crd = crd.ok_or_else(|| Problem::new(reason::INVALID_REQUEST, "the module converts no such kind"))?;
        let converter = Converter { env, module, crd, hub: crd::stored_kind(crd).api_version };
        converter.schema(from).and(converter.schema(api_version))?;
        let mut converted = Converted { object: without_managed_fields(object.clone()), faults: Vec::new() };
        for to in [&converter.hub, api_version].into_iter().filter(|_| from != api_version) {
            if converted.object["apiVersion"] != to {
                converted.object = converter.step(converted.object, to, &mut converted.faults).await?;
            }
        }
        Ok(converted)
    };
    converted.await.map_err(|problem: Problem| {
        let [from, to] = [from, api_version].map(|version| truncate(version, 300));
        Problem::new(reason::CONVERSION_FAILED, format!("{id} from {from} to {to}: {}", problem.explain()))
    })
}

/// An object in each other version that the module's CRD serves, each with what is wrong with the way there and back.
pub async fn round_trips(env: &dyn Environment, module: &Loaded, object: &Value) -> Result<Vec<Converted>, Problem> {
    let (id, own_version) = (ObjectId::of(object), text_at(object, "/apiVersion"));
    let Some(crd) = module.description.crd(&id.group, &id.kind).filter(|crd| crd::is_converted(crd)) else {
        return Ok(Vec::new());
    };
    let (hub, mut all) = (crd::stored_kind(crd).api_version, Vec::new());
    for version in crd::served_versions(crd).filter(|version| version != own_version) {
        let mut there = convert(env, module, object, &version).await?;
        let back = convert(env, module, &there.object, own_version).await?.object;
        let [before, back] = [without_managed_fields(object.clone()), back].map(|mut object| {
            KeptFields::take(&mut object);
            object
        });
        there.faults.extend(differences(&before, &back).iter().filter_map(fault));
        let stored_as = crd::version_schema(crd, &version).filter(|_| version == hub);
        if let Some(Err(why)) = stored_as.map(|schema| check(schema, &there.object)) {
            there.faults.push(format!("it is invalid: {why}"));
        }
        there.faults.sort();
        there.faults.dedup();
        all.push(there);
    }
    Ok(all)
}

impl Converter<'_> {
    fn schema(&self, api_version: &str) -> Result<&Value, Problem> {
        let unknown = || Problem::new(reason::INVALID_REQUEST, "the module's CRD has no such version");
        crd::version_schema(self.crd, api_version).ok_or_else(unknown)
    }

    /// To or from the hub.
    async fn step(&self, mut object: Value, to: &str, faults: &mut Vec<String>) -> Result<Value, Problem> {
        let mut kept = KeptFields::take(&mut object);
        let (from, schema) = (text_at(&object, "/apiVersion"), self.schema(to)?);
        let mut there = self.call(&object, to).await?;
        kept.remove(to).iter().for_each(|kept| self.restore(kept, &mut there.object, schema));
        let back = self.call(&there.object, from).await?.object;

        let mut differences = differences(&object, &back);
        // The status is written in the hub, so what the hook derives from there is the truth.
        differences.retain(|it| from == self.hub || !it.is_in("status") || it.after.is_none());
        let is_meant = |difference: &Difference<'_>| {
            let field = format!("{difference:#}");
            let is_named = |it: &String| {
                field.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            let is_passed_on = there.unpruned.pointer(&difference.pointer()) == difference.before;
            let has_no_place = !declares(schema, &difference.path) && !difference.is_in("metadata");
            there.kept.iter().any(is_named)
                || (difference.after.is_none() && has_no_place && (from == self.hub || is_passed_on))
        };
        faults.extend(differences.iter().filter(|it| !is_meant(it)).filter_map(fault));
        kept.note(&back, &differences, self.env.key());
        kept.put_on(&mut there.object);

        let annotations = there.object["metadata"]["annotations"].as_object().into_iter().flatten();
        if annotations.map(|(key, text)| key.len() + text.as_str().map_or(0, str::len)).sum::<usize>()
            > ANNOTATION_BYTES
        {
            let message = "the fields that have no place there do not fit into an annotation; give them one";
            return Err(Problem::new(reason::LIMIT_EXCEEDED, message));
        }
        Ok(there.object)
    }

    /// Fields that the host did not sign, as after a restore, count as the word of the object's author.
    fn restore(&self, kept: &Kept, object: &mut Value, schema: &Value) {
        if self.env.key().is_none_or(|key| kept.is_signed(key, object)) {
            return kept.restore(object, &[]);
        }
        let mut restored = object.clone();
        kept.restore(&mut restored, &["status"]);
        if prune(schema, &mut restored).is_ok() && (check(schema, &restored).is_ok() || check(schema, object).is_err())
        {
            *object = restored;
        }
    }

    /// What the hook makes of a field that the object lacks is left out. Otherwise an apply could not remove that field.
    async fn call(&self, object: &Value, to: &str) -> Result<Output, Problem> {
        let schema = self.schema(text_at(object, "/apiVersion"))?;
        let filled = |filling| {
            let mut filled = object.clone();
            fill_missing(schema, &mut filled, filling);
            filled
        };
        let given = filled(Filling::Usual);
        let mut output = self.call_with(&given, to).await?;
        if given != *object
            && let Ok(other) = self.call_with(&filled(Filling::Other), to).await
        {
            let derived = differences(&output.object, &other.object).into_iter().filter_map(|it| match it.path[..] {
                [.., Step::Field(name)] if !it.is_in("metadata") => Some((it.pointer(), name.to_owned())),
                _ => None,
            });
            for (pointer, name) in Vec::from_iter(derived) {
                let holder = pointer.rsplit_once('/').and_then(|(above, _)| output.object.pointer_mut(above));
                holder.and_then(Value::as_object_mut).map(|fields| fields.remove(&name));
            }
        }
        Ok(output)
    }

    async fn call_with(&self, object: &Value, to: &str) -> Result<Output, Problem> {
        let question = Question::Conversion { api_version: to.to_owned() };
        let answer = ask(self.env, self.module, Hook::Convert, object, question).await?;
        let mut unpruned = returned(&answer)?;
        unpruned["metadata"] = metadata(&object["metadata"], &unpruned["metadata"])?;
        (unpruned["apiVersion"], unpruned["kind"]) = (to.into(), object["kind"].clone());
        let mut pruned = unpruned.clone();
        prune(self.schema(to)?, &mut pruned).map_err(|why| invalid(format_args!("gave {to} an object whose {why}")))?;
        Ok(Output { object: pruned, unpruned, kept: answer.kept })
    }
}

/// The object's own metadata, with the hook's labels and annotations if it returned any metadata.
fn metadata(own: &Value, returned: &Value) -> Result<Value, Problem> {
    let mut metadata = own.as_object().cloned().unwrap_or_default();
    for part in ["labels", "annotations"].into_iter().filter(|_| returned.is_object()) {
        let entries = |of: &Value, reserved: bool| {
            let all = of[part].as_object().cloned().unwrap_or_default().into_iter();
            all.filter(move |(key, _)| is_reserved_key(key) == reserved)
        };
        let merged: Map<String, Value> = entries(own, true).chain(entries(returned, false)).collect();
        if !merged.values().all(Value::is_string) {
            return Err(invalid(format_args!("returned {part} that are no strings")));
        }
        if merged.is_empty() {
            metadata.remove(part)
        } else {
            metadata.insert(part.into(), merged.into())
        };
    }
    Ok(metadata.into())
}

fn check(schema: &Value, object: &Value) -> Result<(), String> {
    let mut defaulted = object.clone();
    schema::apply_defaults(schema, &mut defaulted);
    schema::validate_resource(schema, &defaulted)
}

/// Whether the schema names this very field.
fn declares(schema: &Value, path: &[Step<'_>]) -> bool {
    let below = |schema, step: &Step<'_>| match step {
        Step::Field(name) => field_schema(schema, name),
        Step::Item(_) => schema.get("items"),
    };
    path.iter().try_fold(schema, below).is_some()
}

/// To gain a field, or to drop one that holds nothing, is no fault. No value is quoted, as it may be confidential.
fn fault(difference: &Difference<'_>) -> Option<String> {
    let what = if difference.after.is_some() { "comes back changed" } else { "is dropped" };
    difference
        .before
        .filter(|before| !is_blank(before))
        .map(|_| format!("{} {what}", truncate(&difference.to_string(), 200)))
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_blank),
        _ => value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty),
    }
}
