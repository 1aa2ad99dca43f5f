//! A script's `reads`, and their answers.

use std::{collections::BTreeMap, time::Duration};

use rehook_sdk::{ObservedChild, prelude::*};

use crate::{http::Request, terms::Ref};

/// Such as `{ from: { get: REF }, pick: /data/value }`, or `{ from: children }`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Read {
    from: Source,
    /// A JSON pointer into the answer, or into each item if that is a list.
    #[serde(default)]
    pick: String,
    /// A problem fails the hook. Otherwise the answer is `{ problem: { reason, message } }`.
    #[serde(default)]
    required: bool,
    /// Added to the answer, which counts as 0 unless it is a number, bare or quoted.
    plus: Option<i64>,
    /// Gives the answer as a string.
    #[serde(default)]
    quoted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Source {
    Parent,
    Children,
    Child(Ref),
    Config,
    ServerVersion,
    Now,
    /// So many random bytes, in hex.
    Random(u64),
    /// Holds so many MiB for the rest of the call.
    Memory(usize),
    /// A text, so many times over: for an answer that is larger than a parent can be.
    Repeat(String, usize),
    Get(Ref),
    List {
        api_version: String,
        kind: String,
        namespace: Option<String>,
        selector: Option<String>,
    },
    FindKind {
        api_version: String,
        kind: String,
    },
    Artifact(Artifact),
    Http(Request),
    /// Of the action with this key.
    Outcome(String),
    Function {
        image: String,
        input: String,
    },
    Git {
        url: String,
        reference: String,
        log_in_with: Option<String>,
        refresh_seconds: Option<u64>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Artifact {
    reference: String,
    part: Part,
    /// Pull secrets, as `name` or `namespace/name`.
    #[serde(default)]
    log_in_with: Vec<String>,
    refresh_seconds: Option<u64>,
    #[serde(default)]
    cached_only: bool,
}

/// A layer is answered by its size, and a file by its text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
enum Part {
    Digest,
    Manifest,
    Layer(String),
    File { path: String, layer: Option<String> },
}

pub struct Answers(pub serde_json::Map<String, Value>);

impl Answers {
    pub fn to(reads: BTreeMap<String, Read>, seen: &Observed) -> Result<Self> {
        reads.into_iter().map(|(name, read)| Ok((name, read.answer(seen)?))).collect::<Result<_>>().map(Self)
    }

    /// As [`Self::fill_in`], for a string that must stay one.
    pub fn fill_in_text(&self, text: String) -> String {
        let answer = text.strip_prefix('$').and_then(|name| self.0.get(name)?.as_str());
        answer.map_or(text, str::to_owned)
    }

    /// Replaces each string `$NAME` with the answer of that name.
    pub fn fill_in(&self, value: Value) -> Value {
        match value {
            Value::String(ref text) => {
                text.strip_prefix('$').and_then(|name| self.0.get(name)).unwrap_or(&value).clone()
            }
            Value::Array(items) => items.into_iter().map(|item| self.fill_in(item)).collect(),
            Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, self.fill_in(field))).collect(),
            other => other,
        }
    }
}

impl Read {
    fn answer(self, seen: &Observed) -> Result<Value> {
        let pick = |answer: &Value| {
            let mut picked = answer.pointer(&self.pick).cloned().unwrap_or_default();
            if let Some(step) = self.plus {
                let number = picked.as_i64().or_else(|| picked.as_str()?.parse().ok());
                picked = (number.unwrap_or_default() + step).into();
            }
            if self.quoted && !picked.is_string() { picked.to_string().into() } else { picked }
        };
        match self.from.read(seen) {
            Ok(Value::Array(items)) => Ok(items.iter().map(pick).collect()),
            Ok(answer) => Ok(pick(&answer)),
            Err(failure) if self.required => Err(failure),
            Err(failure) => {
                let Problem { reason, message } = failure.problem();
                Ok(json!({ "problem": { "reason": reason, "message": message } }))
            }
        }
    }
}

impl Source {
    fn read(self, seen: &Observed) -> Result<Value> {
        Ok(match self {
            Self::Parent => seen.parent()?,
            Self::Children => seen.children().iter().map(describe).collect::<Result<_>>()?,
            Self::Child(target) => seen.child(&target.into()).as_ref().map(describe).transpose()?.into(),
            Self::Config => seen.config()?,
            Self::ServerVersion => seen.server_version().into(),
            Self::Now => seen.now().as_second().into(),
            Self::Random(bytes) => crate::random::hex(bytes).into(),
            Self::Memory(mib) => std::hint::black_box(vec![1u8; mib << 20]).leak().len().into(),
            Self::Repeat(text, times) => text.repeat(times).into(),
            Self::Get(target) => seen.get_object::<Value>(&target.into())?.into(),
            Self::List { api_version, kind, namespace, selector } => {
                let selector = selector.unwrap_or_default();
                seen.list_objects::<Value>(&api_version, &kind, namespace.as_deref(), &selector)?.into()
            }
            Self::Git { url, reference, log_in_with, refresh_seconds } => {
                let repository = seen.repository(&url);
                log_in_with.map(|secret| repository.log_in_with(&secret));
                refresh_seconds.map(|seconds| repository.refresh_every(Duration::from_secs(seconds)));
                repository.resolve(&reference)?.into()
            }
            Self::FindKind { api_version, kind } => {
                let served = seen.find_kind(&api_version, &kind)?;
                served.map(|served| json!({ "plural": served.plural, "namespaced": served.namespaced })).into()
            }
            Self::Function { image, input } => {
                let output = seen.run_function(&image, &input)?;
                json!({ "resourceList": output.resource_list, "log": output.log })
            }
            Self::Http(request) => {
                let response = request.open(seen).get()?;
                json!({ "status": response.status, "headers": response.headers, "body": response.text() })
            }
            Self::Outcome(key) => seen.outcome_of(&key)?.map_or(Value::Null, |outcome| {
                let progress = format!("{:?}", outcome.progress).to_lowercase();
                json!({ "progress": progress, "code": outcome.code, "output": outcome.output, "message": outcome.message })
            }),
            Self::Artifact(artifact) => artifact.read(seen)?,
        })
    }
}

impl Artifact {
    fn read(self, seen: &Observed) -> Result<Value> {
        let artifact = seen.artifact(&self.reference);
        for secret in &self.log_in_with {
            match secret.split_once('/') {
                Some((namespace, name)) => artifact.log_in_with(Some(namespace), name),
                None => artifact.log_in_with(None, secret),
            };
        }
        if let Some(seconds) = self.refresh_seconds {
            artifact.refresh_every(Duration::from_secs(seconds));
        }
        if self.cached_only {
            artifact.cached_only();
        }
        let text = |file: Option<Vec<u8>>| file.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).into();
        Ok(match self.part {
            Part::Digest => artifact.digest()?.into(),
            Part::Manifest => artifact.manifest()?,
            Part::Layer(digest) => artifact.layer(&digest)?.len().into(),
            Part::File { path, layer: Some(digest) } => text(artifact.file_in_layer(&digest, &path)?),
            Part::File { path, layer: None } => text(artifact.file(&path)?),
        })
    }
}

fn describe(child: &ObservedChild) -> Result<Value> {
    let ObjectRef { api_version, kind, namespace, name } = child.reference();
    let readiness = match child.readiness() {
        Readiness::Ready => json!("ready"),
        Readiness::Pending(why) => json!({ "pending": why }),
        Readiness::Failed(why) => json!({ "failed": why }),
    };
    Ok(json!({
        "apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name, "readiness": readiness,
        "createdAtGeneration": child.created_at_generation(), "object": child.object::<Value>()?,
    }))
}
