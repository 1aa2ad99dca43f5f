//! The answer to a GET, for a hook or for a Secret.

use std::{
    collections::BTreeMap,
    hash::{Hash, Hasher},
    sync::Arc,
};

use http::StatusCode;
use rehook_core::{
    Problem,
    object::{Name, ObjectId},
    problem::truncate,
    reason,
};
use rehook_engine::capability::{Bytes, Fetch, Lifetime, PluginContext, Read, Reader, Unanswered};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use super::{
    client::{Exchange, Http},
    login,
    request::{Request, invalid},
};

pub const READS: &[&str] = &[GET, VALUE];
const GET: &str = "http";
const VALUE: &str = "httpValue";

const OPTIONS: &[&str] = &["headers", "secret", "login"];
const REFRESH_SECONDS: u32 = 300;
const MOST_MIB: u64 = 4;
/// The others change with every reply, or carry a session.
const SHOWN_HEADERS: [&str; 5] = ["content-type", "etag", "last-modified", "link", "location"];

pub struct Get(pub Request);

pub struct GetValue {
    pub request: Request,
    pub pointer: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Response {
    pub status: u16,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub body: Bytes,
}

/// A recording gets a stand-in.
#[derive(Deserialize)]
pub struct Hidden(pub Bytes);

impl Serialize for Hidden {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str("(not recorded)")
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Fetching {
    request: Request,
    origin: String,
    /// With its resource version, so that no answer outlives the login that it was had with.
    secret: Option<(ObjectId, String)>,
    is_for_the_hook: bool,
    asker: Asker,
}

/// The namespace whose turn a fetch takes. All are equal, so that they share the answer.
#[derive(Eq)]
struct Asker(Name);

impl PartialEq for Asker {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for Asker {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Fetch for Fetching {
    type Output = Response;

    fn lifetime(&self) -> Lifetime<'_> {
        Lifetime::Changing { subject: &self.origin }
    }

    async fn fetch(&self, plugin: &PluginContext) -> Result<Response, Problem> {
        let (request, secret) = (&self.request, self.secret.as_ref().map(|(id, _)| id.clone()));
        let exchange =
            Exchange { plugin, namespace: &self.asker.0, request, secret, action: None, most_bytes: MOST_MIB << 20 };
        let answer = plugin.client::<Http>()?.exchange(exchange).await?;
        let failed = |reason, why: String| Problem::new(reason, format!("{} {why}", request.in_words()));
        let (status, body) =
            (answer.status, if self.is_for_the_hook { answer.masked_body() } else { answer.body.clone() });
        match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(failed(reason::LOGIN_REFUSED, format!("answered {status}; check the login")))
            }
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                Err(failed(reason::UNAVAILABLE, format!("answered {status}; check the server")))
            }
            _ => {
                let shown = |name: &&str| {
                    Some(((*name).to_owned(), answer.mask.hide_in(answer.headers.get(*name)?.to_str().ok()?)))
                };
                let body = body
                    .ok_or_else(|| failed(reason::LIMIT_EXCEEDED, format!("sent over {MOST_MIB} MiB; ask for less")))?;
                Ok(Response {
                    status: status.as_u16(),
                    headers: SHOWN_HEADERS.iter().filter_map(shown).collect(),
                    body: Bytes(body.into()),
                })
            }
        }
    }
}

fn fetch(request: &Request, reader: &Reader, is_for_the_hook: bool) -> Result<Arc<Response>, Unanswered> {
    let versioned = |id: ObjectId| -> Result<_, Unanswered> {
        let version = reader.secret_version(&id)?.ok_or_else(|| login::missing(&id))?;
        Ok((id, version))
    };
    let secret = request.secret(&reader.parent).map(versioned).transpose()?;
    let shared = Fetching {
        request: Request { refresh_seconds: None, ..request.clone() },
        origin: request.origin(),
        secret,
        is_for_the_hook,
        asker: Asker(reader.parent.namespace.clone()),
    };
    reader.fetch(shared, request.refresh_seconds.or(Some(REFRESH_SECONDS))).map_err(|why| why.retried_if(|_| true))
}

impl Read for Get {
    type Answer = Arc<Response>;
    type Checked = ();
    const OPTIONS: &[&str] = OPTIONS;

    fn name(&self) -> &'static str {
        GET
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        self.0.to_json()
    }

    fn describe(&self) -> String {
        self.0.in_words()
    }

    fn summarize(&self, answer: &Self::Answer) -> String {
        answer.status.to_string()
    }

    fn check(&self, reader: &Reader) -> Result<(), Unanswered> {
        Ok(self.0.check(&reader.grants.remote.http_hosts, &reader.grants, &reader.parent)?)
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        fetch(&self.0, reader, true)
    }
}

impl Read for GetValue {
    type Answer = Hidden;
    type Checked = ();
    const OPTIONS: &[&str] = OPTIONS;

    fn name(&self) -> &'static str {
        VALUE
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        let mut arguments = self.request.to_json();
        arguments["pointer"] = json!(self.pointer);
        arguments
    }

    fn describe(&self) -> String {
        format!("a Secret's value from {}", self.request.in_words())
    }

    fn summarize(&self, _: &Self::Answer) -> String {
        "found".into()
    }

    fn check(&self, reader: &Reader) -> Result<(), Unanswered> {
        if self.pointer.as_ref().is_some_and(|pointer| !pointer.is_empty() && !pointer.starts_with('/')) {
            return Err(invalid("a JSON pointer starts with a slash, as /data/password does").into());
        }
        Get(self.request.clone()).check(reader)
    }

    fn ask(&self, (): (), reader: &Reader) -> Result<Self::Answer, Unanswered> {
        let Response { status, body, .. } = &*fetch(&self.request, reader, false)?;
        let missing = |why: String| Problem::new(reason::NOT_FOUND, format!("{} {why}", self.request.in_words()));
        if *status != 200 {
            return Err(missing(format!("answered {status}; check the URL")).into());
        }
        let Some(pointer) = &self.pointer else { return Ok(Hidden(body.clone())) };
        let whole: Value = serde_json::from_slice(&body.0).map_err(|_| missing("sent no JSON".into()))?;
        let value = whole.pointer(pointer).filter(|value| !value.is_null());
        let value = value.ok_or_else(|| missing(format!("has nothing at {:?}", truncate(pointer, 100))))?;
        Ok(Hidden(Bytes(value.as_str().map_or_else(|| value.to_string(), str::to_owned).into_bytes().into())))
    }
}
