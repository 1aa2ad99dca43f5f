//! Every request to the API server but those for the Lease goes through here, as plain JSON and with a deadline.

mod list;
mod watch;

use std::{fmt::Write, sync::Arc};

use http::{Method, Request, header::CONTENT_TYPE};
use rehook_core::{
    Problem, json,
    live::{Live, Part},
    names,
    object::{ApiKind, ObjectId, text_at},
    reason,
};
use serde_json::{Value, json};
use tracing::{Instrument, Span};
pub(crate) use watch::WatchEvent;

use crate::{
    Timing,
    lease::Term,
    monitor::{Meters, fail, span},
};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    pub message: String,
    /// The fields that the server objected to.
    pub fields: Vec<String>,
}

impl ApiError {
    pub(crate) fn no_reply(cause: impl std::fmt::Display) -> Self {
        Self { code: 0, message: format!("the API server did not answer: {cause}"), fields: Vec::new() }
    }

    pub fn is_missing(&self) -> bool {
        self.code == 404
    }

    /// Whether the object is no longer the one that the request was made for.
    pub fn is_conflict(&self) -> bool {
        self.code == 409 || (self.code == 422 && self.fields.iter().any(|field| field == "metadata.uid"))
    }

    pub fn is_denied(&self) -> bool {
        // Admission answers 403 too, in words of its own.
        let phrases = ["is forbidden: User \"", "is attempting to grant RBAC permissions"];
        self.code == 403 && phrases.iter().any(|phrase| self.message.contains(phrase))
    }

    /// Whether it refuses to change a field that only a new object can have otherwise. Not every 422 does.
    pub fn is_immutable(&self) -> bool {
        const PHRASES: [&str; 5] = [
            "is immutable",
            "may not change",
            "cannot change roleRef",
            "updates to statefulset spec",
            "may not be changed",
        ];
        self.code == 422 && !self.is_conflict() && PHRASES.iter().any(|phrase| self.message.contains(phrase))
    }

    /// Whether the same request may well succeed later.
    pub fn is_transient(&self) -> bool {
        // An apply that does not fit the schema is answered with 500.
        let misfit = self.message.contains("typed patch object") || self.message.contains("duplicate entries");
        // So is an object that is too large for etcd.
        let is_too_large = ["request is too large", "larger than max"].iter().any(|it| self.message.contains(it));
        matches!(self.code, 0 | 401 | 408 | 429) || (self.code >= 500 && !misfit && !is_too_large)
    }

    /// `refusal` is the reason to give if the server understood the request and refused it.
    pub fn problem(&self, doing: impl std::fmt::Display, refusal: &str) -> Problem {
        if self.is_denied() {
            let remedy = "run `rehook install` again to restore the rights";
            return Problem::new(reason::NOT_GRANTED, format!("{doing}: {self}; {remedy}"));
        }
        Problem::new(if self.is_transient() { reason::UNAVAILABLE } else { refusal }, format!("{doing}: {self}"))
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else { return Self::no_reply(error) };
        let causes = status.details.iter().flat_map(|details| &details.causes);
        let fields = causes.map(|cause| cause.field.clone()).filter(|field| !field.is_empty()).collect();
        Self { code: status.code, message: status.message, fields }
    }
}

/// The path of a kind's objects in a namespace, or everywhere if that is empty.
pub fn collection_path(kind: &ApiKind, namespace: &str) -> String {
    let mut path = version_path(&kind.api_version);
    if !namespace.is_empty() {
        let _ = write!(path, "/namespaces/{}", segment(namespace));
    }
    format!("{path}/{}", segment(&kind.plural))
}

pub fn version_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", segment(group), segment(version)),
        None => format!("/api/{}", segment(api_version)),
    }
}

pub fn object_path(kind: &ApiKind, namespace: &str, name: &str) -> String {
    format!("{}/{}", collection_path(kind, namespace), segment(name))
}

fn segment(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// Pairs with an empty value are left out.
pub fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let pairs = pairs.iter().filter(|(_, value)| !value.is_empty());
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}

/// A client with one identity. All identities share its connections.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    impersonate: Option<String>,
    dry_run: bool,
    term: Option<Term>,
    meters: Option<Arc<Meters>>,
    pub(crate) timing: Timing,
}

impl Api {
    pub fn new(client: kube::Client) -> Self {
        Self { client, impersonate: None, dry_run: false, term: None, meters: None, timing: Timing::default() }
    }

    pub(crate) fn with_timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    /// Acts as a plugin's ServiceAccount.
    pub(crate) fn as_plugin(&self, plugin: &str) -> Self {
        Self { impersonate: Some(names::account_user(plugin)), ..self.clone() }
    }

    pub(crate) fn counted_in(self, meters: Arc<Meters>) -> Self {
        Self { meters: Some(meters), ..self }
    }

    /// Writes only while the term lasts.
    pub(crate) fn during(&self, term: Term) -> Self {
        Self { term: Some(term), ..self.clone() }
    }

    /// Every write passes through here, also one that goes elsewhere than to the API server.
    pub(crate) async fn while_leading<T>(&self, write: impl Future<Output = T>) -> Result<T, ApiError> {
        let Some(term) = &self.term else { return Ok(write.await) };
        let lost = || ApiError { code: 0, message: "this host no longer leads".into(), fields: Vec::new() };
        term.during(write).await.ok_or_else(lost)
    }

    /// Its applies and creations are checked by the server, and not stored.
    pub(crate) fn dry_run(&self) -> Self {
        Self { dry_run: true, ..self.clone() }
    }

    fn request(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> Result<Request<Vec<u8>>, ApiError> {
        let mut request = Request::builder().method(method).uri(path).header("User-Agent", "rehook");
        if let Some(user) = &self.impersonate {
            request = request.header("Impersonate-User", user);
        }
        match body {
            Some((media_type, body)) => {
                request.header(CONTENT_TYPE, media_type).body(json::escaped(json::text(body)).into_bytes())
            }
            None => request.body(Vec::new()),
        }
        .map_err(ApiError::no_reply)
    }

    async fn in_time<T, E: Into<ApiError>>(
        &self,
        method: &Method,
        reply: impl Future<Output = Result<T, E>>,
    ) -> Result<T, ApiError> {
        let deadline = self.timing.request;
        let late = |_| ApiError::no_reply(format_args!("--request-timeout is {} s", deadline.as_secs()));
        let reply = tokio::time::timeout(deadline, reply).await.map_err(late).and_then(|it| it.map_err(Into::into));
        if let Some(meters) = &self.meters {
            meters.requested(method, reply.as_ref().map_or_else(|error| error.code, |_| 200));
        }
        reply
    }

    async fn send<T: Reply>(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> Result<T, ApiError> {
        let reply = self.client.request_text(self.request(method.clone(), path, body)?);
        let reply = self.while_leading(self.in_time(&method, reply)).await?;
        // Watches renew themselves, and polls go on, while every pass is stuck. So only a write counts as work.
        self.meters.iter().filter(|_| method != Method::GET).for_each(|meters| meters.note_work());
        T::read(reply?).map_err(ApiError::no_reply)
    }

    async fn find<T: Reply>(&self, path: &str) -> Result<Option<T>, ApiError> {
        match self.send(Method::GET, path, None).await {
            Err(error) if error.is_missing() => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) async fn get_path(&self, path: &str) -> Result<Option<Value>, ApiError> {
        self.find(path).await
    }

    pub(crate) async fn get(&self, kind: &ApiKind, namespace: &str, name: &str) -> Result<Option<Value>, ApiError> {
        self.find(&object_path(kind, namespace, name)).await
    }

    pub(crate) async fn get_live(&self, kind: &ApiKind, id: &ObjectId) -> Result<Option<Live>, ApiError> {
        self.find(&object_path(kind, &id.namespace, &id.name)).await
    }

    /// A forced server-side apply.
    pub(crate) async fn apply(
        &self,
        kind: &ApiKind,
        part: Part,
        manager: &str,
        body: &Value,
    ) -> Result<Live, ApiError> {
        Live::read(self.apply_for_text(kind, part, manager, body).await?).map_err(ApiError::no_reply)
    }

    /// As [`Self::apply`], for a reply that a watch may have parsed already.
    pub(crate) async fn apply_for_text(
        &self,
        kind: &ApiKind,
        part: Part,
        manager: &str,
        body: &Value,
    ) -> Result<String, ApiError> {
        let mut path = object_path(kind, text_at(body, "/metadata/namespace"), text_at(body, "/metadata/name"));
        let span = span!("apply", object = %ObjectId::of(body), status = part == Part::Status, dry_run = self.dry_run);
        if part == Part::Status {
            path.push_str("/status");
        }
        // An apply refuses unknown fields in any case. To look for duplicate ones, the server would parse it twice.
        let query = [
            ("fieldManager", manager),
            ("force", "true"),
            ("fieldValidation", "Ignore"),
            ("dryRun", if self.dry_run { "All" } else { "" }),
        ];
        let (path, body) = (with_query(&path, &query), Some(("application/apply-patch+yaml", body)));
        let reply = traced(span, self.send(Method::PATCH, &path, body)).await;
        reply.map_err(|error| if kind.is_secret() { without_values(error) } else { error })
    }

    /// A JSON merge patch.
    pub(crate) async fn merge(
        &self,
        kind: &ApiKind,
        id: &ObjectId,
        manager: &str,
        patch: &Value,
    ) -> Result<Live, ApiError> {
        let path = with_query(&object_path(kind, &id.namespace, &id.name), &[("fieldManager", manager)]);
        let reply = self.send(Method::PATCH, &path, Some(("application/merge-patch+json", patch))).await;
        reply.map_err(|error| if kind.is_secret() { without_values(error) } else { error })
    }

    /// Replaces an object's finalizers, provided that it has not changed.
    pub(crate) async fn set_finalizers(
        &self,
        kind: &ApiKind,
        object: &Live,
        finalizers: &[&str],
    ) -> Result<Live, ApiError> {
        let metadata =
            json!({ "uid": object.uid, "resourceVersion": object.resource_version, "finalizers": finalizers });
        let patch = json!({ "metadata": metadata });
        let path = with_query(
            &object_path(kind, &object.id.namespace, &object.id.name),
            &[("fieldManager", "rehook-finalizer")],
        );
        self.send(Method::PATCH, &path, Some(("application/merge-patch+json", &patch))).await
    }

    pub(crate) async fn create(&self, kind: &ApiKind, body: &Value) -> Result<Value, ApiError> {
        let path = collection_path(kind, text_at(body, "/metadata/namespace"));
        let path =
            if self.dry_run { with_query(&path, &[("dryRun", "All"), ("fieldValidation", "Strict")]) } else { path };
        let reply = self.send(Method::POST, &path, Some(("application/json", body))).await;
        reply.map_err(|error| if kind.is_secret() { without_values(error) } else { error })
    }

    /// Deletes this very object, and has the garbage collector leave all that it owns.
    pub(crate) async fn delete_orphaning(&self, kind: &ApiKind, object: &Live) -> Result<Value, ApiError> {
        let options = json!({ "propagationPolicy": "Orphan", "preconditions": { "uid": object.uid } });
        let path = object_path(kind, &object.id.namespace, &object.id.name);
        self.send(Method::DELETE, &path, Some(("application/json", &options))).await
    }

    /// Deletes this very object, provided that it has not changed. Gives it back if finalizers hold it.
    pub(crate) async fn delete(&self, kind: &ApiKind, object: &Live) -> Result<Option<Live>, ApiError> {
        let options = json!({
            "propagationPolicy": "Background",
            "preconditions": { "uid": object.uid, "resourceVersion": object.resource_version },
        });
        let path = object_path(kind, &object.id.namespace, &object.id.name);
        let reply = self.send::<Value>(Method::DELETE, &path, Some(("application/json", &options)));
        match traced(span!("delete", object = %object.id), reply).await {
            Ok(reply) if reply["metadata"]["deletionTimestamp"].is_string() => Ok(Some(Live::new(reply))),
            Err(error) if !error.is_missing() => Err(error),
            _ => Ok(None),
        }
    }
}

/// The span gets the status of a refusal, and never its words, which may quote the object.
async fn traced<T>(span: Span, reply: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    reply.instrument(span.clone()).await.inspect_err(|error| fail(&span, format_args!("status {}", error.code)))
}

trait Reply: Sized {
    fn read(text: String) -> serde_json::Result<Self>;
}

impl Reply for Value {
    fn read(text: String) -> serde_json::Result<Self> {
        json::parse(&text)
    }
}

impl Reply for Live {
    fn read(text: String) -> serde_json::Result<Self> {
        Self::parse(&text)
    }
}

impl Reply for String {
    fn read(text: String) -> serde_json::Result<Self> {
        Ok(text)
    }
}

/// The server's words about a Secret may quote its data.
fn without_values(error: ApiError) -> ApiError {
    if error.code == 0 || error.is_missing() || error.is_denied() {
        return error;
    }
    let code = if error.code >= 500 && !error.is_transient() { 400 } else { error.code };
    let fields = if error.fields.is_empty() { String::new() } else { format!(" about {}", error.fields.join(", ")) };
    let cause = if error.is_immutable() { ", which is immutable" } else { "" };
    let message =
        format!("the server answered {code}{fields}{cause} (its words are withheld, as they may quote the Secret)");
    ApiError { code, message, ..error }
}
