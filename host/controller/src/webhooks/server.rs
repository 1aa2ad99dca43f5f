//! HTTPS connections.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use http::{HeaderValue, Request, header::CONNECTION};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::requests::Handler;
use crate::apis::{ApiHandler, whole};

/// An API server opens one for each request in flight.
const MOST_CONNECTIONS: usize = 2048;
const HANDSHAKE: Duration = Duration::from_secs(10);
/// Longer than the API server keeps an idle connection, so that it never writes to one that is being closed.
const IDLE: Duration = Duration::from_secs(120);
const LAST_REQUESTS: Duration = Duration::from_secs(5);
const AFTER_FAILURE: Duration = Duration::from_millis(100);

struct Server {
    tls: TlsAcceptor,
    handler: Handler,
    apis: Arc<ApiHandler>,
    leaving: CancellationToken,
    stop: CancellationToken,
}

/// Once `leaving`, no connection is used twice. At `stop`, the requests in flight are the last.
pub async fn serve(
    listener: TcpListener,
    tls: TlsAcceptor,
    (handler, apis): (Handler, Arc<ApiHandler>),
    leaving: CancellationToken,
    stop: CancellationToken,
) {
    let server = Arc::new(Server { tls, handler, apis, leaving, stop });
    let (connections, room) = (TaskTracker::new(), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    let accept = async || (room.clone().acquire_owned().await, listener.accept().await);
    while let Some((permit, accepted)) = server.stop.run_until_cancelled(accept()).await {
        let Ok((stream, _)) = accepted else {
            tokio::time::sleep(AFTER_FAILURE).await;
            continue;
        };
        let server = server.clone();
        connections.spawn(async move {
            server.converse(stream).await;
            drop(permit);
        });
    }
    drop(listener);
    connections.close();
    let _ = timeout(LAST_REQUESTS, connections.wait()).await;
}

impl Server {
    async fn converse(&self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let Ok(Ok(stream)) = timeout(HANDSHAKE, self.tls.accept(stream)).await else { return };
        let chain: Arc<[_]> = stream.get_ref().1.peer_certificates().unwrap_or_default().into();
        let service = service_fn(|request: Request<Incoming>| async {
            let mut response = match ApiHandler::takes(request.uri().path()) {
                true => self.apis.answer(request, chain.clone()).await,
                false => self.handler.answer(request).await.map(whole),
            };
            if self.leaving.is_cancelled() {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        });
        let mut http = http1::Builder::new();
        let mut connection = pin!(
            http.timer(TokioTimer::new()).header_read_timeout(IDLE).serve_connection(TokioIo::new(stream), service)
        );
        if self.stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
