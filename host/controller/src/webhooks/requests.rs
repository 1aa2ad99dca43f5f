//! One request: who sent it, which module answers, and in what time.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Method, Request, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use rehook_core::{
    Problem, json,
    object::{ObjectId, text_at},
    policy::webhook::AdmissionHook,
    reason,
};
use rehook_engine::review::Verdict;
use rehook_install::webhooks::{CONVERT, TIMEOUT_SECONDS};
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout, timeout_at},
};

use super::modules::Modules;
use crate::{
    authority::Identity,
    monitor::Monitor,
    triggers::{
        admission::{self, AdmissionReview},
        conversion::ConversionReview,
    },
};

/// An object is at most 3 MiB, and a review has the old one too. A conversion can be of a whole list.
const ADMISSION_MIB: usize = 8;
const CONVERSION_MIB: usize = 64;
/// Of all bodies in flight.
const ROOM_KIB: usize = 128 << 10;
/// Each is a little less than the API server waits, so that the user hears the cause.
const ADMISSION_TIME: Duration = Duration::from_secs(TIMEOUT_SECONDS - 1);
const CONVERSION_TIME: Duration = Duration::from_secs(28);

/// A request that is no review.
type Refusal = (StatusCode, String);

pub struct Handler {
    modules: Arc<Modules>,
    identity: Identity,
    monitor: Arc<Monitor>,
    room: Semaphore,
}

fn malformed(kind: &str, why: impl std::fmt::Display) -> Refusal {
    (StatusCode::BAD_REQUEST, rehook_core::problem::truncate(&format!("this is no {kind} of version v1: {why}"), 300))
}

fn late(limit: Duration) -> Problem {
    let message = format!("there was no answer in {} s; see the host's log, and its CPU", limit.as_secs());
    Problem::new(reason::UNAVAILABLE, message)
}

impl Handler {
    pub fn new(modules: Arc<Modules>, identity: Identity, monitor: Arc<Monitor>) -> Self {
        Self { modules, identity, monitor, room: Semaphore::new(ROOM_KIB) }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response<String> {
        let (status, media_type, body) = match self.review(request).await {
            Ok(reply) => (StatusCode::OK, "application/json", reply),
            Err((status, why)) => (status, "text/plain; charset=utf-8", why + "\n"),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        response
    }

    async fn review(&self, request: Request<Incoming>) -> Result<String, Refusal> {
        let ((head, mut body), began) = (request.into_parts(), Instant::now());
        let (path, token) = head.uri.path().rsplit_once('/').unwrap_or_default();
        let is_known = self.identity.trust.borrow().as_ref().is_ok_and(|trust| trust.accepts(path, token));
        let route = path.strip_prefix("/rehook/").and_then(|rest| rest.split_once('/')).filter(|_| is_known);
        let (hook, plugin) =
            route.ok_or((StatusCode::NOT_FOUND, "only the API server knows a path here".to_owned()))?;
        if head.method != Method::POST {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "use POST".into()));
        }
        let hook = AdmissionHook::ALL.into_iter().find(|known| known.name() == hook);
        let most = if hook.is_some() { ADMISSION_MIB } else { CONVERSION_MIB } << 20;
        let size = body.size_hint().exact().map_or(most, |size| size.try_into().unwrap_or(usize::MAX));
        let too_large = || {
            let why = format!("a review may have at most {} MiB; list in pages, or in the storage version", most >> 20);
            (StatusCode::PAYLOAD_TOO_LARGE, why)
        };
        if size > most {
            // A client that is cut off while it still sends would not hear why.
            let _ = timeout(ADMISSION_TIME, async { while let Some(Ok(_)) = body.frame().await {} }).await;
            return Err(too_large());
        }
        let read =
            async { (self.room.acquire_many((size >> 10) as u32).await, Limited::new(body, most).collect().await) };
        let (_room, body) = timeout(ADMISSION_TIME, read)
            .await
            .map_err(|_| (StatusCode::REQUEST_TIMEOUT, late(ADMISSION_TIME).message))?;
        let body = body
            .map_err(|error| if error.is::<LengthLimitError>() { too_large() } else { malformed("review", error) })?;

        let (reply, outcome) = match hook {
            Some(hook) => self.admit(hook, plugin, &body.to_bytes(), began + ADMISSION_TIME).await?,
            None => self.convert(plugin, &body.to_bytes(), began + CONVERSION_TIME).await?,
        };
        self.monitor.reviewed(plugin, hook.map_or(CONVERT, AdmissionHook::name), outcome, began.elapsed());
        Ok(reply)
    }

    async fn admit(
        &self,
        hook: AdmissionHook,
        plugin: &str,
        body: &Bytes,
        deadline: Instant,
    ) -> Result<(String, &'static str), Refusal> {
        let review: AdmissionReview = serde_json::from_slice(body).map_err(|why| malformed("AdmissionReview", why))?;
        let uid = review.request.uid.clone();
        let request = review.request.into_request().ok_or_else(|| malformed("AdmissionReview", "it has no object"))?;
        let id = ObjectId::of(&request.object);
        // With no module there is no telling how to fail, so that is left to the configuration in force.
        let found = timeout_at(deadline, self.modules.for_admission(plugin, hook, &id)).await;
        let found = found.unwrap_or_else(|_| Err(late(ADMISSION_TIME)));
        let found = found.map_err(|problem| (StatusCode::SERVICE_UNAVAILABLE, problem.explain()))?;
        let Some((serving, webhook)) = &found else {
            return Ok((json::text(&admission::reply_to(&uid, &id, &Verdict::default())), "allowed"));
        };
        let reviewer = serving.reviewer(&id.namespace);
        let verdict = timeout_at(deadline, admission::judge(&reviewer, webhook, &serving.selected, request)).await;
        let (reply, outcome) = match verdict.unwrap_or_else(|_| Err(late(ADMISSION_TIME))) {
            Ok(verdict) => (
                admission::reply_to(&uid, &id, &verdict),
                if verdict.refusals.is_empty() { "allowed" } else { "refused" },
            ),
            Err(problem) => {
                tracing::warn!(plugin, object = %id, hook = hook.name(), %problem, "a review failed");
                let fails_closed = reviewer.revision.description().fails_closed(webhook);
                (admission::reply_to_failure(&uid, plugin, &problem, fails_closed), "failed")
            }
        };
        Ok((json::text(&reply), outcome))
    }

    async fn convert(&self, plugin: &str, body: &Bytes, deadline: Instant) -> Result<(String, &'static str), Refusal> {
        let ConversionReview { request } =
            serde_json::from_slice(body).map_err(|why| malformed("ConversionReview", why))?;
        let converted = async {
            let Some(first) = request.first().transpose()? else { return Ok(Vec::new()) };
            let (id, versions) = (ObjectId::of(&first), [text_at(&first, "/apiVersion"), &request.api_version]);
            let serving = self.modules.for_conversion(plugin, &id, versions).await?;
            request.convert(&serving.reviewer(&id.namespace)).await
        };
        let converted = timeout_at(deadline, converted).await.unwrap_or_else(|_| Err(late(CONVERSION_TIME)));
        let converted = converted.inspect_err(|problem| tracing::warn!(plugin, %problem, "a conversion failed"));
        let outcome = if converted.is_ok() { "converted" } else { "failed" };
        Ok((request.reply(converted), outcome))
    }
}
