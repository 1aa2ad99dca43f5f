//! The written form of each type of answer.

use std::sync::Arc;

use anyhow::{Context, Result};
use rehook_core::{
    git::{Authorship, Commit, Objects, Refs, TreeEntry},
    json,
    krm::FunctionOutput,
    object::{ApiKind, ServedKind, secret, text_at},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::parse;

pub trait Answer: Sized {
    fn write(&self) -> Value;
    /// `question` holds the arguments of the read.
    fn read(written: Value, question: &Value) -> Result<Self>;
}

impl<T: Answer> Answer for Option<T> {
    fn write(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::write)
    }

    fn read(written: Value, question: &Value) -> Result<Self> {
        if written.is_null() { Ok(None) } else { T::read(written, question).map(Some) }
    }
}

impl<T: Answer> Answer for Vec<T> {
    fn write(&self) -> Value {
        self.iter().map(T::write).collect()
    }

    fn read(written: Value, question: &Value) -> Result<Self> {
        parse::<Vec<Value>>(written)?.into_iter().map(|item| T::read(item, question)).collect()
    }
}

/// A Kubernetes object.
impl Answer for Arc<str> {
    fn write(&self) -> Value {
        json::parse(self).unwrap_or_default()
    }

    fn read(written: Value, _: &Value) -> Result<Self> {
        written.as_object().context("it must be an object")?;
        Ok(written.to_string().into())
    }
}

impl Answer for String {
    fn write(&self) -> Value {
        json!(self)
    }

    fn read(written: Value, _: &Value) -> Result<Self> {
        parse(written)
    }
}

/// Text if they are text, and otherwise `{base64: …}`.
pub fn write_bytes(bytes: &[u8]) -> Value {
    str::from_utf8(bytes).map_or_else(|_| json!({ "base64": secret::encode(bytes) }), Value::from)
}

fn read_bytes(written: Value) -> Result<Vec<u8>> {
    match written {
        Value::String(text) => Ok(text.into()),
        other => secret::decode(&other["base64"]).context("bytes must be text, or {base64: …}"),
    }
}

impl Answer for Arc<[u8]> {
    fn write(&self) -> Value {
        write_bytes(self)
    }

    fn read(written: Value, _: &Value) -> Result<Self> {
        Ok(read_bytes(written)?.into())
    }
}

impl Answer for ServedKind {
    fn write(&self) -> Value {
        json!({ "plural": self.api.plural, "namespaced": self.namespaced })
    }

    fn read(written: Value, question: &Value) -> Result<Self> {
        #[derive(Deserialize)]
        struct Served {
            plural: String,
            namespaced: bool,
        }
        let Served { plural, namespaced } = parse(written)?;
        let api = ApiKind::new(text_at(question, "/apiVersion"), text_at(question, "/kind"), &plural);
        Ok(Self { api, namespaced, has_status: true })
    }
}

impl Answer for Arc<Refs> {
    fn write(&self) -> Value {
        json!(self)
    }

    fn read(written: Value, _: &Value) -> Result<Self> {
        parse(written)
    }
}

impl Answer for Arc<FunctionOutput> {
    fn write(&self) -> Value {
        json!({ "resourceList": self.resource_list, "log": self.log })
    }

    fn read(mut written: Value, _: &Value) -> Result<Self> {
        let resource_list = written.get_mut("resourceList").map(Value::take).context("resourceList is required")?;
        let (resource_list, log) = (parse(resource_list).context("resourceList")?, text_at(&written, "/log").into());
        Ok(Arc::new(FunctionOutput { resource_list, log }))
    }
}

pub fn write_authorship(Authorship { name, email, time, message }: &Authorship) -> Value {
    json!({ "name": name, "email": email, "time": time, "message": message })
}

impl Answer for Commit {
    fn write(&self) -> Value {
        let mut written = write_authorship(&self.authorship);
        (written["id"], written["parents"]) = (json!(self.id), json!(self.parents));
        written
    }

    fn read(written: Value, _: &Value) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct Written {
            id: String,
            parents: Vec<String>,
            name: String,
            email: String,
            time: u64,
            message: String,
        }
        let Written { id, parents, name, email, time, message } = parse(written)?;
        Ok(Self { id, parents, authorship: Authorship { name, email, time, message } })
    }
}

impl Answer for TreeEntry {
    fn write(&self) -> Value {
        let Self { path, id, size, mode, content } = self;
        json!({ "path": path, "id": id, "size": size, "mode": mode, "content": write_bytes(content) })
    }

    fn read(written: Value, _: &Value) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Written {
            path: String,
            id: Option<String>,
            size: Option<u64>,
            mode: Option<String>,
            content: Option<Value>,
        }
        let Written { path, id, size, mode, content } = parse(written)?;
        let content = content.map(read_bytes).transpose()?.unwrap_or_default();
        let (size, mode) = (size.unwrap_or(content.len() as u64), mode.unwrap_or_else(|| "100644".into()));
        Ok(Self { path, id: id.unwrap_or_default(), size, mode, content })
    }
}

impl Answer for Arc<Objects> {
    fn write(&self) -> Value {
        match &**self {
            Objects::History(commits) => commits.write(),
            Objects::Tree(entries) => entries.write(),
        }
    }

    fn read(written: Value, question: &Value) -> Result<Self> {
        Ok(Arc::new(match question.get("limit") {
            Some(_) => Objects::History(Answer::read(written, question)?),
            None => Objects::Tree(Answer::read(written, question)?),
        }))
    }
}
