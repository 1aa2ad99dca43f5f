//! One request from the aggregation layer: which plugin it is for, who sent it, and in what time it is answered.

use std::{sync::Arc, time::Duration};

use http::{Response, StatusCode, header::CONTENT_TYPE, request::Parts};
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body as _, Incoming};
use rehook_core::policy::served::ServedApi;
use rustls::pki_types::CertificateDer;
use serde_json::{Map, json};
use tokio::{
    runtime::Handle,
    sync::Semaphore,
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    Body, View, discovery, read,
    reply::{Refusal, Reply, ok},
    request::Request,
    watch, write,
};
use crate::monitor::Monitor;

const BODY_MIB: usize = 16;
/// Of all bodies in flight.
const ROOM_KIB: usize = 64 << 10;
/// Each takes a connection, and admission must still find one.
const MOST_REQUESTS: usize = 400;
const MOST_WATCHES: usize = 1000;
/// A little less than the API server waits, so that the user hears the cause.
const LONGEST: Duration = Duration::from_secs(55);

/// The views that answer on this replica.
pub trait Views: Send + Sync {
    fn all(&self) -> Vec<Arc<View>>;
    fn is_loading(&self) -> bool;
}

pub struct ApiHandler {
    views: Arc<dyn Views>,
    monitor: Arc<Monitor>,
    /// Not the webhooks' own thread, where a long list would delay an admission.
    tasks: Handle,
    leaving: CancellationToken,
    room: Semaphore,
    requests: Semaphore,
    watches: Arc<Semaphore>,
}

fn apis_in<'a>(view: &'a View, api_version: &str) -> Vec<&'a ServedApi> {
    view.served.revision.description().apis.iter().filter(|api| api.kind.api_version == api_version).collect()
}

fn too_many() -> Refusal {
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, "TooManyRequests", "the host has too many requests").retry_after(1)
}

impl ApiHandler {
    /// At `leaving`, watches end, so that their clients go to another replica.
    pub fn new(views: Arc<dyn Views>, monitor: Arc<Monitor>, leaving: CancellationToken) -> Arc<Self> {
        let [room, requests, watches] = [ROOM_KIB, MOST_REQUESTS, MOST_WATCHES].map(Semaphore::new);
        Arc::new(Self { views, monitor, tasks: Handle::current(), leaving, room, requests, watches: watches.into() })
    }

    pub fn takes(path: &str) -> bool {
        path.starts_with("/apis/") || path.starts_with("/openapi/v3")
    }

    /// A write goes on if its client leaves, so that it is not left half done.
    pub async fn answer(
        self: &Arc<Self>,
        request: http::Request<Incoming>,
        chain: Arc<[CertificateDer<'static>]>,
    ) -> Response<Body> {
        let (handler, (head, body)) = (self.clone(), request.into_parts());
        let task = self.tasks.spawn(async move { handler.route(&head, body, &chain).await });
        let late = "there was no answer in time, and a write may still take effect; see the host's log";
        let reply = match timeout(LONGEST, task).await {
            Ok(reply) => reply.unwrap_or_else(|error| Err(Refusal::unavailable(error))),
            Err(_) => Err(Refusal::new(StatusCode::GATEWAY_TIMEOUT, "Timeout", late)),
        };
        reply.unwrap_or_else(Refusal::into_response)
    }

    async fn route(&self, head: &Parts, body: Incoming, chain: &[CertificateDer<'_>]) -> Reply {
        let (_place, views) = (self.requests.try_acquire().map_err(|_| too_many())?, self.views.all());
        let segments: Vec<&str> = head.uri.path().trim_matches('/').split('/').collect();
        let (api_version, rest) = match &segments[..] {
            ["openapi", "v3"] => (None, None),
            ["openapi", "v3", "apis", group, version] => (Some(format!("{group}/{version}")), None),
            ["apis", group, version, rest @ ..] => (Some(format!("{group}/{version}")), Some(rest)),
            _ => return Err(Refusal::no_such_path()),
        };
        let view = views.iter().find(|view| api_version.as_ref().is_none_or(|it| !apis_in(view, it).is_empty()));
        // To say that there is no such object would have the garbage collector delete all that it owns.
        let view = view.ok_or_else(|| match self.views.is_loading() {
            true => Refusal::unavailable("the plugin is loading").retry_after(1),
            false => Refusal::unavailable("no plugin on this host serves that; see `rehook status`"),
        })?;
        let user = view.front_proxy.authenticate(chain, &head.headers).await?;
        let Some(api_version) = api_version else {
            let all = views
                .iter()
                .flat_map(|view| view.served.revision.description().apis.iter().map(move |api| (view, api)));
            let link = |(view, api): (&Arc<View>, &ServedApi)| {
                discovery::open_api_link(&api.kind.api_version, &apis_in(view, &api.kind.api_version))
            };
            return ok(&json!({ "paths": all.map(link).collect::<Map<_, _>>() }));
        };
        let apis = apis_in(view, &api_version);
        let request = match rest {
            None => return ok(&discovery::open_api(&apis)),
            Some([]) => return ok(&discovery::resource_list(&api_version, &apis)),
            Some(path) => Request::parse(head, path, &apis, user)?,
        };
        view.front_proxy.authorize(&request.user, &request.attributes()).await?;
        let (verb, began) = (request.verb, Instant::now());
        let reply = self.perform(view, request, head, body).await;
        let outcome = match &reply {
            Ok(_) => "served",
            Err(refusal) if refusal.code.is_server_error() => "failed",
            Err(_) => "refused",
        };
        self.monitor.reviewed(&view.served.runtime.plugin, verb, outcome, began.elapsed());
        reply
    }

    async fn perform(&self, view: &Arc<View>, request: Request, head: &Parts, body: Incoming) -> Reply {
        match request.verb {
            "get" => read::get(view, &request).await,
            "list" => read::list(view, &request).await,
            "watch" => {
                let place = self.watches.clone().try_acquire_owned().map_err(|_| too_many())?;
                watch::start(view, request, place, self.leaving.clone()).await
            }
            _ => {
                let size =
                    body.size_hint().exact().map_or(BODY_MIB << 10, |size| (size as usize >> 10).min(BODY_MIB << 10));
                let _room = self.room.acquire_many(size as u32).await;
                let body =
                    timeout(LONGEST, Limited::new(body, BODY_MIB << 20).collect()).await.ok().and_then(Result::ok);
                let body = body.ok_or_else(|| {
                    let message = format!("the request was cut short, or has over {BODY_MIB} MiB; send less");
                    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "RequestEntityTooLarge", message)
                })?;
                let media_type =
                    head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
                write::perform(view, &request, media_type.unwrap_or("application/json").trim(), &body.to_bytes()).await
            }
        }
    }
}
