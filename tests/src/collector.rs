//! An OTLP endpoint on loopback.

use std::{collections::BTreeMap, sync::Arc};

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{KeyValue, any_value::Value},
    trace::v1::status::StatusCode,
};
use parking_lot::Mutex;
use prost::Message;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::block_on;

#[derive(Clone, Debug)]
pub struct Span {
    pub name: String,
    pub id: Vec<u8>,
    pub parent: Vec<u8>,
    pub failed: bool,
    /// Those that are text, with the resource's.
    pub attributes: BTreeMap<String, String>,
}

pub struct Collector {
    pub url: String,
    spans: Arc<Mutex<Vec<Span>>>,
    _listener: AbortOnDropHandle<()>,
}

impl Collector {
    pub fn start() -> Self {
        let spans = Arc::new(Mutex::new(Vec::new()));
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
            let (url, received) = (format!("http://{}", listener.local_addr().expect("a bound port")), spans.clone());
            let listen = async move {
                while let Ok((stream, _)) = listener.accept().await {
                    let received = received.clone();
                    let service = service_fn(move |request| receive(request, received.clone()));
                    tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
                }
            };
            Self { url, spans, _listener: AbortOnDropHandle::new(tokio::spawn(listen)) }
        })
    }

    pub fn spans(&self) -> Vec<Span> {
        self.spans.lock().clone()
    }
}

async fn receive(request: Request<Incoming>, spans: Arc<Mutex<Vec<Span>>>) -> anyhow::Result<Response<String>> {
    anyhow::ensure!(request.uri().path() == "/v1/traces", "not the path for traces");
    let export = ExportTraceServiceRequest::decode(request.into_body().collect().await?.to_bytes())?;
    let text = |pair: &KeyValue| match pair.value.as_ref()?.value.as_ref()? {
        Value::StringValue(text) => Some((pair.key.clone(), text.clone())),
        _ => None,
    };
    for batch in export.resource_spans {
        let resource = batch.resource.unwrap_or_default().attributes;
        spans.lock().extend(batch.scope_spans.into_iter().flat_map(|scope| scope.spans).map(|span| Span {
            attributes: resource.iter().chain(&span.attributes).filter_map(text).collect(),
            failed: span.status.is_some_and(|status| status.code() == StatusCode::Error),
            name: span.name,
            id: span.span_id,
            parent: span.parent_span_id,
        }));
    }
    Ok(Response::new(String::new()))
}
