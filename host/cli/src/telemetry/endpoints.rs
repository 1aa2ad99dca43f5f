//! `/healthz`, `/readyz` and `/metrics`. They share the controller's threads, so if those are stuck nothing answers.

use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use http::{HeaderValue, Method, Response, StatusCode, header::CONTENT_TYPE};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rehook_controller::Monitor;
use tokio::{net::TcpListener, time::timeout};
use tokio_util::task::AbortOnDropHandle;

/// Each connection carries one request. One that dawdles must not keep its socket.
const LONGEST_CONNECTION: Duration = Duration::from_secs(10);
const AFTER_FAILURE: Duration = Duration::from_millis(100);

pub async fn serve(address: SocketAddr, monitor: Arc<Monitor>) -> Result<AbortOnDropHandle<()>> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}; choose another --http-address"))?;
    tracing::info!(address = %listener.local_addr()?, "serving HTTP");
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(AFTER_FAILURE).await;
                continue;
            };
            let monitor = monitor.clone();
            let service = service_fn(move |request| {
                std::future::ready(Ok::<_, Infallible>(answer(&monitor, request.method(), request.uri().path())))
            });
            let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
            tokio::spawn(timeout(LONGEST_CONNECTION, connection));
        }
    })))
}

fn answer(monitor: &Monitor, method: &Method, path: &str) -> Response<String> {
    const TEXT: &str = "text/plain; charset=utf-8";
    let verdict = |state: Result<(), String>| match state {
        Ok(()) => (StatusCode::OK, TEXT, "ok\n".to_owned()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, TEXT, why + "\n"),
    };
    let (status, media_type, body) = match path {
        _ if method != Method::GET && method != Method::HEAD => {
            (StatusCode::METHOD_NOT_ALLOWED, TEXT, "use GET\n".into())
        }
        "/healthz" => verdict(monitor.health().inspect_err(|why| tracing::error!(why, "unhealthy"))),
        "/readyz" => verdict(monitor.readiness()),
        "/metrics" => (StatusCode::OK, Monitor::METRICS_MEDIA_TYPE, monitor.metrics()),
        _ => (StatusCode::NOT_FOUND, TEXT, "there are /healthz, /readyz and /metrics\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
