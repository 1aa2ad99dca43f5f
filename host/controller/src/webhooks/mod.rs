//! Answers the API server's calls, on every replica. That has a thread and connections of its own, so that no amount of
//! reconciling delays a request.

mod certificate;
mod modules;
mod requests;
mod server;

use std::{net::TcpListener, sync::Arc, thread, time::Duration};

use anyhow::{Context, Result};
use rehook_install::webhooks::Endpoint;
use tokio::sync::{oneshot, watch};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

use self::{certificate::ServingCertificate, modules::Modules, requests::Handler};
use crate::{
    api::Api,
    apis::ApiHandler,
    authority::{self, Identity},
    services::Services,
};

/// How long a Service may still send requests to a Pod that is stopping.
const LINGER: Duration = Duration::from_secs(10);

pub struct WebhookOptions {
    pub listener: TcpListener,
    pub endpoint: Endpoint,
    pub certificate_lifetime: Duration,
}

pub(crate) struct Webhooks {
    pub identity: Identity,
    modules: Arc<Modules>,
    shutdown: CancellationToken,
    stop: DropGuard,
    stopped: oneshot::Receiver<()>,
    _tasks: [AbortOnDropHandle<()>; 4],
}

impl Webhooks {
    /// From `shutdown` on, each reply asks the API server to connect afresh, which takes it to another replica.
    pub fn start(
        options: WebhookOptions,
        config: kube::Config,
        services: &Services,
        selector: &str,
        shutdown: CancellationToken,
    ) -> Result<Self> {
        let WebhookOptions { listener, endpoint, certificate_lifetime } = options;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("webhooks")
            .enable_all()
            .build()?;
        listener.set_nonblocking(true)?;
        tracing::info!(address = %listener.local_addr()?, url = endpoint.origin(), "serving webhooks");
        let (client, listener) = {
            let _inside = runtime.enter();
            (rehook_connect::client(config)?, tokio::net::TcpListener::from_std(listener)?)
        };
        let modules = Arc::new(Modules::new(services.clone(), Api::new(client).with_timing(services.api.timing)));
        let (trust, trusted) = watch::channel(Err(authority::not_yet()));
        let (identity, certificate) = (Identity { endpoint, trust: trusted }, Arc::new(ServingCertificate::default()));

        let monitor = services.monitor.clone();
        monitor.set_starting(Some("the webhooks' modules are loading".into()));
        let (loading, issued, waiting) = (modules.clone(), certificate.clone(), identity.clone());
        let _tasks = [
            tokio::spawn(authority::keep(services.api.clone(), trust)),
            tokio::spawn(certificate.clone().keep(identity.clone(), certificate_lifetime)),
            tokio::spawn(modules.clone().follow(selector.to_owned())),
            tokio::spawn(async move {
                loading.caught_up().await;
                while !issued.exists() {
                    let problem = waiting.trust.borrow().clone().err().unwrap_or_else(authority::not_yet);
                    monitor.set_starting(Some(problem.message));
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                monitor.set_starting(None);
            }),
        ]
        .map(AbortOnDropHandle::new);

        let handler = Handler::new(modules.clone(), identity.clone(), services.monitor.clone());
        let apis = ApiHandler::new(modules.clone(), services.monitor.clone(), shutdown.clone());
        let (stop, (done, stopped)) = (CancellationToken::new(), oneshot::channel());
        let serve = server::serve(listener, certificate.tls()?, (handler, apis), shutdown.clone(), stop.clone());
        let serve = move || {
            runtime.block_on(serve);
            // A hook that still runs is not waited for.
            runtime.shutdown_background();
            let _ = done.send(());
        };
        thread::Builder::new().name("webhooks".into()).spawn(serve).context("starting the webhook server")?;
        Ok(Self { identity, modules, shutdown, stop: stop.drop_guard(), stopped, _tasks })
    }

    /// Lets the requests in flight end.
    pub async fn stop(self) {
        if self.shutdown.is_cancelled() && matches!(self.identity.endpoint, Endpoint::Service(_)) && self.modules.any()
        {
            tokio::time::sleep(LINGER).await;
        }
        drop(self.stop);
        let _ = self.stopped.await;
    }
}
