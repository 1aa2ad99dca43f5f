//! Every request to the API server but those for the Lease goes through here, as plain JSON and with a deadline.

mod access;
mod error;
mod list;
mod path;
mod status;
mod watch;

use std::{sync::Arc, time::Duration};

pub use error::ApiError;
use error::without_values;
use http::{
    Method, Request, Response,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use kube::core::Status;
pub use path::{collection_path, crds, object_path, plugins, version_path, with_query};
use rehook_core::{
    json, names,
    object::{
        ApiKind, ObjectId,
        live::{Live, Part},
        text_at,
    },
    ownership::verifier::ClaimVerifier,
};
use rehook_engine::{span, spans::fail};
use serde_json::{Value, json};
use tracing::{Instrument, Span};
pub(crate) use watch::WatchEvent;

use crate::{Timing, meters::Meters, term::Term};

/// Tries at a read or a dry run that is answered with `Retry-After`.
const THROTTLED_ATTEMPTS: u32 = 3;

/// A client with one identity. All identities share its connections.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    impersonate: Option<String>,
    may_impersonate: bool,
    dry_run: bool,
    term: Option<Term>,
    meters: Option<Arc<Meters>>,
    verifier: Option<Arc<ClaimVerifier>>,
    pub(crate) timing: Timing,
}

impl Api {
    pub fn new(client: kube::Client) -> Self {
        Self {
            client,
            impersonate: None,
            may_impersonate: true,
            dry_run: false,
            term: None,
            meters: None,
            verifier: None,
            timing: Timing::default(),
        }
    }

    pub(crate) fn with_timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    /// Acts as a plugin's ServiceAccount.
    pub(crate) fn as_plugin(&self, plugin: &str) -> Self {
        Self { impersonate: self.may_impersonate.then(|| names::account_user(plugin)), ..self.clone() }
    }

    /// Acts as itself again.
    pub(crate) fn as_host(&self) -> Self {
        Self { impersonate: None, ..self.clone() }
    }

    /// Keeps its own identity throughout. That is for previewing a plugin which has no account yet.
    pub(crate) fn without_impersonation(&self) -> Self {
        Self { may_impersonate: false, ..self.clone() }
    }

    /// Acts as the account that may write a plugin's CRDs.
    pub(crate) fn as_installer(&self, plugin: &str) -> Self {
        self.as_plugin(&names::installer(plugin))
    }

    pub(crate) fn counted_in(self, meters: Arc<Meters>) -> Self {
        Self { meters: Some(meters), ..self }
    }

    /// The objects that it reads have only the claims that count.
    pub(crate) fn verifying(&self, verifier: Option<Arc<ClaimVerifier>>) -> Self {
        Self { verifier, ..self.clone() }
    }

    pub(crate) fn verifier(&self) -> Option<&Arc<ClaimVerifier>> {
        self.verifier.as_ref()
    }

    pub(crate) fn verified(&self, object: Live) -> Live {
        match &self.verifier {
            Some(verifier) => verifier.verified(object),
            None => object,
        }
    }

    /// Writes only while the term lasts.
    pub(crate) fn during(&self, term: Term) -> Self {
        Self { term: Some(term), ..self.clone() }
    }

    /// Whether it is that of a running host, and not of a command.
    pub(crate) fn is_the_hosts(&self) -> bool {
        self.term.is_some()
    }

    /// Every write passes through here, also one that goes elsewhere than to the API server.
    pub(crate) async fn while_leading<T>(&self, write: impl Future<Output = T>) -> Result<T, ApiError> {
        let Some(term) = &self.term else { return Ok(write.await) };
        let lost = || ApiError { code: 0, message: "this host no longer leads".into(), fields: Vec::new() };
        term.during(write).await.ok_or_else(lost)
    }

    /// Its applies, patches and creations are checked by the server, and not stored.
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
        let mut attempt = 1;
        let reply = loop {
            let mut retry_after = None;
            let reply = self.exchange(self.request(method.clone(), path, body)?, &mut retry_after);
            let reply = self.while_leading(self.in_time(&method, reply)).await?;
            // A real write is never resent, since it could land long after the pass that decided on it.
            let Some(delay) = retry_after.filter(|_| self.dry_run || method == Method::GET) else { break reply };
            tokio::time::sleep(delay.min(self.timing.request)).await;
            if attempt == THROTTLED_ATTEMPTS {
                break reply;
            }
            attempt += 1;
        };
        // Watches renew themselves, and polls go on, while every pass is stuck. So only a write counts as work.
        self.meters.iter().filter(|_| method != Method::GET).for_each(|meters| meters.note_work());
        T::read(reply?, self).map_err(ApiError::no_reply)
    }

    /// The client's own calls drop the headers of a refusal.
    async fn exchange(
        &self,
        request: Request<Vec<u8>>,
        retry_after: &mut Option<Duration>,
    ) -> Result<String, ApiError> {
        let (head, body) = self.client.send(request.map(Into::into)).await?.into_parts();
        let text = String::from_utf8(body.collect_bytes().await?.into()).map_err(ApiError::no_reply)?;
        if !head.status.is_client_error() && !head.status.is_server_error() {
            return Ok(text);
        }
        let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        *retry_after = seconds.map(Duration::from_secs);
        let status = serde_json::from_str(&text).unwrap_or_else(|_| Status::failure(text.trim(), ""));
        Err(kube::Error::Api(status.with_code(head.status.as_u16()).boxed()).into())
    }

    /// For a capability, which has a deadline of its own. A connection that switches protocols has no body to read.
    pub(crate) async fn send_as_is(&self, mut request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, ApiError> {
        request.headers_mut().extend(self.request(Method::GET, "/", None)?.into_parts().0.headers);
        let (head, body) = self.while_leading(self.client.send(request.map(Into::into))).await??.into_parts();
        let body = if head.status.is_informational() { Vec::new() } else { body.collect_bytes().await?.into() };
        Ok(Response::from_parts(head, body))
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
    pub(crate) async fn apply(&self, kind: &ApiKind, manager: &str, body: &Value) -> Result<Live, ApiError> {
        Live::read(self.apply_for_text(kind, manager, body).await?, self).map_err(ApiError::no_reply)
    }

    /// As [`Self::apply`], for a reply that a watch may have parsed already.
    pub(crate) async fn apply_for_text(&self, kind: &ApiKind, manager: &str, body: &Value) -> Result<String, ApiError> {
        self.apply_part(kind, Part::Main, manager, body).await
    }

    async fn apply_part(&self, kind: &ApiKind, part: Part, manager: &str, body: &Value) -> Result<String, ApiError> {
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
        self.patch(kind, id, manager, ("application/merge-patch+json", patch)).await
    }

    /// A JSON merge patch of the status of an object that has no namespace.
    pub(crate) async fn merge_status(&self, kind: &ApiKind, name: &str, patch: &Value) -> Result<Value, ApiError> {
        let path = format!("{}/status", object_path(kind, "", name));
        self.send(Method::PATCH, &path, Some(("application/merge-patch+json", patch))).await
    }

    /// A JSON patch.
    pub(crate) async fn edit(
        &self,
        kind: &ApiKind,
        id: &ObjectId,
        manager: &str,
        patch: &Value,
    ) -> Result<Live, ApiError> {
        self.patch(kind, id, manager, ("application/json-patch+json", patch)).await
    }

    async fn patch(
        &self,
        kind: &ApiKind,
        id: &ObjectId,
        manager: &str,
        body: (&str, &Value),
    ) -> Result<Live, ApiError> {
        let query = [("fieldManager", manager), ("dryRun", if self.dry_run { "All" } else { "" })];
        let path = with_query(&object_path(kind, &id.namespace, &id.name), &query);
        let reply = self.send(Method::PATCH, &path, Some(body)).await;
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
        self.delete_with(kind, object, "Background").await
    }

    /// As [`Self::delete`], with a `propagationPolicy`.
    pub(crate) async fn delete_with(
        &self,
        kind: &ApiKind,
        object: &Live,
        policy: &str,
    ) -> Result<Option<Live>, ApiError> {
        let options = json!({
            "propagationPolicy": policy,
            "preconditions": { "uid": object.uid, "resourceVersion": object.resource_version },
        });
        let path = object_path(kind, &object.id.namespace, &object.id.name);
        let reply = self.send::<Value>(Method::DELETE, &path, Some(("application/json", &options)));
        match traced(span!("delete", object = %object.id), reply).await {
            Ok(reply) if reply["metadata"]["deletionTimestamp"].is_string() => {
                Ok(Some(self.verified(Live::new(reply))))
            }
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
    fn read(text: String, api: &Api) -> serde_json::Result<Self>;
}

impl Reply for Value {
    fn read(text: String, _: &Api) -> serde_json::Result<Self> {
        json::parse(&text)
    }
}

impl Reply for Live {
    fn read(text: String, api: &Api) -> serde_json::Result<Self> {
        Self::parse(&text).map(|object| api.verified(object))
    }
}

impl Reply for String {
    fn read(text: String, _: &Api) -> serde_json::Result<Self> {
        Ok(text)
    }
}
