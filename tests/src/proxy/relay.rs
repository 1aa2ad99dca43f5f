//! Passes requests on to the API server, unless a fault says otherwise.

use std::{
    net::SocketAddr,
    sync::{Arc, atomic::Ordering},
};

use anyhow::{Result, bail};
use bytes::Bytes;
use http::{Response, header, request::Parts};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{Fault, Shared, request::describe, status, watch};
use crate::{Request, client::config_of, cluster};

/// An error in place of a reply, or inside one, closes the connection.
pub type Body = UnsyncBoxBody<Bytes, anyhow::Error>;

#[derive(Clone)]
struct Relay {
    shared: Arc<Shared>,
    server: kube::Client,
}

pub async fn start(shared: Arc<Shared>, stop: CancellationToken) -> Result<SocketAddr> {
    // Each request brings its own credentials.
    let mut config = config_of(&cluster().host_kubeconfig).await?;
    (config.auth_info, config.default_retry) = (Default::default(), false);
    let relay = Relay { shared, server: config.try_into()? };
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let _ = socket.set_nodelay(true);
            let relay = relay.clone();
            let service = service_fn(move |request| relay.clone().receive(request));
            let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), service);
            tokio::spawn(stop.clone().run_until_cancelled_owned(connection));
        }
    }));
    Ok(address)
}

impl Relay {
    async fn receive(self, incoming: http::Request<Incoming>) -> Result<Response<Body>> {
        let (head, body) = incoming.into_parts();
        let body = body.collect().await?.to_bytes();
        // A task of its own, since a request that was sent outlives its sender.
        tokio::spawn(async move {
            let request = describe(&head, &body);
            let place = {
                let mut requests = self.shared.requests.lock();
                requests.push(request.clone());
                requests.len() - 1
            };
            let writes = usize::from(request.is_write());
            self.shared.writes_in_flight.fetch_add(writes, Ordering::SeqCst);
            let reply = self.answer(request, head, body).await;
            self.shared.writes_in_flight.fetch_sub(writes, Ordering::SeqCst);
            reply.inspect(|reply| self.shared.requests.lock()[place].code = reply.status().as_u16().into())
        })
        .await?
    }

    async fn answer(&self, request: Request, mut head: Parts, body: Bytes) -> Result<Response<Body>> {
        let fault = self.shared.fault_for(&request, |fault| !matches!(fault, Fault::FreezeWatch));
        match &fault {
            Some((Fault::Delay(delay), _)) => tokio::time::sleep(*delay).await,
            Some((Fault::Hold, lifted)) => lifted.cancelled().await,
            Some((Fault::Drop, _)) => bail!("dropped"),
            Some((Fault::Throttle(seconds), _)) => {
                let body = Full::from("Too many requests").map_err(anyhow::Error::from).boxed_unsync();
                return Ok(Response::builder().status(429).header(header::RETRY_AFTER, *seconds).body(body)?);
            }
            Some((Fault::Answer(code), _)) => {
                let body = Full::from(status(*code).to_string()).map_err(anyhow::Error::from).boxed_unsync();
                return Ok(Response::builder().status(*code).body(body)?);
            }
            _ => {}
        }
        head.headers.remove(header::HOST);
        let (head, body) = self.server.send(http::Request::from_parts(head, body.into())).await?.into_parts();
        match fault {
            Some((Fault::LoseReply, _)) => bail!("the reply is lost"),
            Some((Fault::HoldReply, lifted)) => lifted.cancelled().await,
            _ => {}
        }
        let body = body.map_err(anyhow::Error::from).boxed_unsync();
        let is_watch = request.verb == "watch" && head.status.is_success();
        Ok(Response::from_parts(head, if is_watch { watch::relay(self.shared.clone(), request, body) } else { body }))
    }
}
