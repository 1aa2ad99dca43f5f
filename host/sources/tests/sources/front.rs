//! A small HTTP server that stands in front of the real registry, or misbehaves in its place.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivateKeyDer};

#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub authorization: Option<String>,
    pub body: String,
    head: String,
}

pub enum Reply {
    /// Sends these bytes and closes.
    Raw(Vec<u8>),
    /// Sends these bytes and then waits for the client to give up.
    Hang(&'static str),
    /// Passes the request to this host.
    Forward(String),
}

impl Reply {
    /// Has no `Content-Length`, so a limit has to hold while it is read.
    pub fn ok(body: impl AsRef<[u8]>) -> Self {
        Self::Raw([b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n", body.as_ref()].concat())
    }

    pub fn status(code: u16, header: &str) -> Self {
        Self::Raw(format!("HTTP/1.1 {code} -\r\nConnection: close\r\n{header}\r\n\r\n").into_bytes())
    }

    pub fn redirect(url: &str) -> Self {
        Self::status(307, &format!("Location: {url}"))
    }
}

pub struct Front {
    pub host: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Front {
    pub fn start(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(None, answer)
    }

    /// Also returns the PEM of the CA that signed its certificate.
    pub fn start_tls(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> (Self, String) {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test CA");
        let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &ca).unwrap();
        (Self::serving(&certificate, &key, answer), ca.pem())
    }

    /// With a certificate that says it is an authority, as `openssl req -x509` makes one. Its PEM comes too.
    pub fn start_self_signed(
        last_year: i32,
        answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static,
    ) -> (Self, String) {
        let (mut params, key) =
            (CertificateParams::new(["127.0.0.1".to_owned()]).unwrap(), KeyPair::generate().unwrap());
        (params.is_ca, params.not_after) =
            (IsCa::Ca(BasicConstraints::Unconstrained), rcgen::date_time_ymd(last_year, 1, 1));
        let certificate = params.self_signed(&key).unwrap();
        (Self::serving(&certificate, &key, answer), certificate.pem())
    }

    fn serving(
        certificate: &rcgen::Certificate,
        key: &KeyPair,
        answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()));
        Self::listen(Some(Arc::new(config.unwrap())), answer)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }

    fn listen(tls: Option<Arc<ServerConfig>>, answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let front = Self { host: listener.local_addr().unwrap().to_string(), seen: Arc::default() };
        let seen = front.seen.clone();
        let answer = Arc::new(move |request: &Seen| {
            seen.lock().push(request.clone());
            answer(request)
        });
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let (tls, answer) = (tls.clone(), answer.clone());
                thread::spawn(move || {
                    let Some(config) = tls else { return serve(&mut socket, &*answer) };
                    let mut stream = StreamOwned::new(ServerConnection::new(config).unwrap(), socket);
                    serve(&mut stream, &*answer)?;
                    stream.conn.send_close_notify();
                    stream.flush()
                });
            }
        });
        front
    }
}

fn serve(stream: &mut (impl Read + Write), answer: &impl Fn(&Seen) -> Reply) -> io::Result<()> {
    let mut reader = BufReader::new(&mut *stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Ok(());
        }
    }
    let header = |name| head.lines().find_map(|line| line.strip_prefix(name)).map(str::to_owned);
    let mut body = String::new();
    reader.take(header("content-length: ").map_or(0, |length| length.parse().unwrap())).read_to_string(&mut body)?;
    let path = head.split(' ').nth(1).unwrap().to_owned();
    let request = Seen { path, authorization: header("authorization: "), body, head };
    match answer(&request) {
        Reply::Raw(bytes) => stream.write_all(&bytes),
        Reply::Hang(start) => {
            stream.write_all(start.as_bytes())?;
            io::copy(stream, &mut io::sink()).map(drop)
        }
        Reply::Forward(host) => {
            let mut upstream = TcpStream::connect(host)?;
            write!(upstream, "{}\r\nConnection: close\r\n\r\n{}", request.head.trim_end(), request.body)?;
            io::copy(&mut upstream, stream).map(drop)
        }
    }
}
