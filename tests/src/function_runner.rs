//! A gRPC function runner on loopback.

use std::sync::Arc;

use h2::{RecvStream, server::SendResponse};
use http::{HeaderMap, Request, Response};
use parking_lot::Mutex;
use tokio::{net::TcpListener, task::JoinHandle};

use crate::block_on;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionCall {
    pub image: String,
    pub resource_list: String,
}

pub enum FunctionReply {
    Output { resource_list: String, log: String },
    UnknownImage,
    Failed(String),
    Unavailable,
}

type Answer = dyn Fn(FunctionCall) -> FunctionReply + Send + Sync;

/// Stops listening when it is dropped.
pub struct FunctionRunner {
    url: String,
    calls: Arc<Mutex<Vec<FunctionCall>>>,
    listener: JoinHandle<()>,
}

impl FunctionRunner {
    pub fn start(answer: impl Fn(&FunctionCall) -> FunctionReply + Send + Sync + 'static) -> Self {
        let calls = Arc::new(Mutex::new(Vec::new()));
        let seen = calls.clone();
        let answer: Arc<Answer> = Arc::new(move |call| {
            seen.lock().push(call.clone());
            answer(&call)
        });
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
            let url = format!("http://{}", listener.local_addr().expect("a bound port"));
            Self { url, calls, listener: tokio::spawn(listen(listener, answer)) }
        })
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn calls(&self) -> Vec<FunctionCall> {
        self.calls.lock().clone()
    }
}

impl Drop for FunctionRunner {
    fn drop(&mut self) {
        self.listener.abort();
        let _ = block_on(&mut self.listener);
    }
}

async fn listen(listener: TcpListener, answer: Arc<Answer>) {
    while let Ok((socket, _)) = listener.accept().await {
        let answer = answer.clone();
        tokio::spawn(async move {
            let mut connection = h2::server::Builder::new().handshake(socket).await?;
            while let Some((request, respond)) = connection.accept().await.transpose()? {
                tokio::spawn(serve(request, respond, answer.clone()));
            }
            anyhow::Ok(())
        });
    }
}

async fn serve(
    request: Request<RecvStream>,
    mut respond: SendResponse<std::io::Cursor<Vec<u8>>>,
    answer: Arc<Answer>,
) -> anyhow::Result<()> {
    assert_eq!(request.uri().path(), "/evaluator.FunctionEvaluator/EvaluateFunction");
    let (mut upload, mut body) = (request.into_body(), Vec::new());
    while let Some(piece) = upload.data().await.transpose()? {
        body.extend_from_slice(&piece);
        upload.flow_control().release_capacity(piece.len())?;
    }
    let mut fields = &body[5..];
    let (resource_list, image) = (take_field(&mut fields, 1), take_field(&mut fields, 2));
    assert!(fields.is_empty(), "an unknown field");
    let reply = tokio::task::spawn_blocking(move || answer(FunctionCall { image, resource_list })).await?;

    let mut download =
        respond.send_response(Response::builder().header("content-type", "application/grpc").body(())?, false)?;
    let (status, words) = match reply {
        FunctionReply::Output { resource_list, log } => {
            let message = [field(1, &resource_list), field(2, &log)].concat();
            let body = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
            download.send_data(std::io::Cursor::new(body), false)?;
            ("0", String::new())
        }
        FunctionReply::UnknownImage => ("5", "no such image".into()),
        FunctionReply::Failed(words) => ("13", words),
        FunctionReply::Unavailable => ("14", "not ready".into()),
    };
    let words: String = words.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", status.parse()?);
    trailers.insert("grpc-message", words.parse()?);
    Ok(download.send_trailers(trailers)?)
}

fn field(number: u8, text: &str) -> Vec<u8> {
    let (mut bytes, mut length) = (vec![number << 3 | 2], text.len());
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    [&bytes, &[length as u8][..], text.as_bytes()].concat()
}

fn take_field(bytes: &mut &[u8], number: u8) -> String {
    // An empty field is left out.
    let Some(rest) = bytes.strip_prefix(&[number << 3 | 2]) else { return String::new() };
    *bytes = rest;
    let last = bytes.iter().position(|byte| byte & 0x80 == 0).expect("a length");
    let length = bytes[..=last].iter().rev().fold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
    let (text, rest) = bytes[last + 1..].split_at(length);
    *bytes = rest;
    String::from_utf8(text.to_vec()).expect("UTF-8")
}
