//! An HTTP server on loopback, which notes each request and answers as a test tells it to.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::Arc,
    thread,
};

use parking_lot::{Condvar, Mutex};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::{ensure, eventually};

#[derive(Clone, Debug)]
pub struct WebRequest {
    pub method: String,
    pub path: String,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

#[derive(Default)]
struct Shared {
    requests: Mutex<Vec<WebRequest>>,
    /// By path: the status line with any headers, and the body. A path with `None` hangs.
    replies: Mutex<BTreeMap<String, Option<(String, String)>>>,
    changed: Condvar,
}

/// A path that was given no reply gets its own request back.
pub struct WebServer {
    pub host: String,
    scheme: &'static str,
    shared: Arc<Shared>,
}

impl WebServer {
    pub fn start() -> Self {
        Self::with_tls(None)
    }

    pub fn with_tls(tls: Option<Arc<ServerConfig>>) -> Self {
        let (listener, shared) = (TcpListener::bind("127.0.0.1:0").expect("a free port"), Arc::<Shared>::default());
        let host = listener.local_addr().expect("an address").to_string();
        let server = Self { host, scheme: if tls.is_some() { "https" } else { "http" }, shared: shared.clone() };
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (shared, tls) = (shared.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => shared.serve(StreamOwned::new(ServerConnection::new(tls).ok()?, socket)),
                    None => shared.serve(socket),
                });
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.host)
    }

    /// `head` is a status, and any headers on further lines.
    pub fn answer(&self, path: &str, head: &str, body: &str) {
        self.shared.replies.lock().insert(path.into(), Some((head.into(), body.into())));
        self.shared.changed.notify_all();
    }

    /// Until the path is given an answer.
    pub fn hang(&self, path: &str) {
        self.shared.replies.lock().insert(path.into(), None);
    }

    pub fn requests(&self, path: &str) -> Vec<WebRequest> {
        self.shared.requests.lock().iter().filter(|request| request.path == path).cloned().collect()
    }

    /// The paths of all requests so far.
    pub fn take_paths(&self) -> Vec<String> {
        self.shared.requests.lock().drain(..).map(|request| request.path).collect()
    }

    #[track_caller]
    pub fn wait_requests(&self, path: &str, count: usize) -> Vec<WebRequest> {
        eventually(&format!("{path} has had {count} requests"), || {
            let requests = self.requests(path);
            ensure(requests.len() >= count, requests.len()).map(|()| requests)
        })
    }
}

impl Shared {
    fn serve(&self, socket: impl Read + Write) -> Option<()> {
        let mut socket = BufReader::new(socket);
        let mut lines = socket.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let [method, path, _] = Vec::from_iter(lines.next()?.split(' ').map(str::to_owned)).try_into().ok()?;
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
        let (mut body, length) = (String::new(), headers.get("content-length").and_then(|it| it.parse().ok()));
        socket.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body).ok()?;
        let request = WebRequest { method, path, headers, body };
        self.requests.lock().push(request.clone());

        let mut replies = self.replies.lock();
        self.changed.wait_while(&mut replies, |replies| replies.get(&request.path) == Some(&None));
        let (head, body) =
            replies.get(&request.path).cloned().flatten().unwrap_or(("200".into(), format!("{request:?}")));
        drop(replies);
        let (status, headers) = head.split_at(3);
        let head = format!("HTTP/1.1 {status} -{headers}\nconnection: close\ncontent-length: {}\n\n", body.len());
        socket.get_mut().write_all((head.replace('\n', "\r\n") + &body).as_bytes()).ok()
    }
}
