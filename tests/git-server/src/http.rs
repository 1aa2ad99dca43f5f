//! The HTTP front: TLS, logins, and faults on request.

use std::{
    io::{self, BufReader, Read, Write},
    sync::Arc,
};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivateKeyDer};

use crate::{
    Repositories, Repository,
    backend::{Request, response},
    listener::Listener,
};

pub const USER: &str = "tester";
pub const PASSWORD: &str = "open-sesame";

/// How requests are answered.
#[derive(Clone, Debug, Default)]
pub enum Behaviour {
    /// Anyone may fetch and push.
    #[default]
    Open,
    /// Only [`USER`] with [`PASSWORD`] may.
    NeedsLogin,
    /// This status, such as 403, to all.
    Status(u16),
    /// To the same path under this `scheme://host`.
    Redirect(String),
    /// Nothing, until the client hangs up.
    Hang,
}

#[derive(Default)]
struct State {
    behaviour: Behaviour,
    requests: Vec<String>,
    hanging: usize,
}

/// Stops when dropped.
pub struct HttpServer {
    listener: Listener,
    ca: Option<String>,
    state: Arc<Mutex<State>>,
}

impl HttpServer {
    /// HTTPS, with a CA of its own.
    pub fn start(repositories: &Repositories) -> Result<Self> {
        let (config, ca) = tls()?;
        let (repositories, state) = (repositories.clone(), Arc::default());
        let shared = Arc::clone(&state);
        let listener = Listener::start(move |socket| {
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone())?, socket);
            serve(&mut stream, &repositories, &shared)?;
            stream.conn.send_close_notify();
            Ok(stream.flush()?)
        })?;
        Ok(Self { listener, ca: Some(ca), state })
    }

    /// Without TLS.
    pub fn start_plain(repositories: &Repositories) -> Result<Self> {
        let (repositories, state) = (repositories.clone(), Arc::default());
        let shared = Arc::clone(&state);
        let listener = Listener::start(move |mut socket| serve(&mut socket, &repositories, &shared))?;
        Ok(Self { listener, ca: None, state })
    }

    /// `127.0.0.1:port`.
    pub fn host(&self) -> String {
        self.listener.address.to_string()
    }

    pub fn url(&self, repository: &Repository) -> String {
        format!("{}://{}/{}", if self.ca.is_some() { "https" } else { "http" }, self.host(), repository.name)
    }

    /// The PEM of its CA, if it speaks TLS.
    pub fn ca(&self) -> Option<&str> {
        self.ca.as_deref()
    }

    /// Holds from the next request on.
    pub fn behave(&self, behaviour: Behaviour) {
        self.state.lock().behaviour = behaviour;
    }

    /// The path and query of every request so far.
    pub fn requests(&self) -> Vec<String> {
        self.state.lock().requests.clone()
    }

    /// How often a client began to list refs or fetch. Each time takes more than one request.
    pub fn polls(&self) -> usize {
        self.state.lock().requests.iter().filter(|target| target.ends_with("?service=git-upload-pack")).count()
    }

    /// How many clients [`Behaviour::Hang`] is keeping now.
    pub fn hanging(&self) -> usize {
        self.state.lock().hanging
    }
}

fn serve(stream: &mut (impl Read + Write), repositories: &Repositories, state: &Mutex<State>) -> Result<()> {
    let request = Request::read(&mut BufReader::new(&mut *stream))?;
    let behaviour = {
        let mut state = state.lock();
        state.requests.push(request.target.clone());
        state.behaviour.clone()
    };
    let login = format!("Basic {}", STANDARD.encode(format!("{USER}:{PASSWORD}")));
    let answer = match behaviour {
        Behaviour::NeedsLogin if request.headers.get("authorization") != Some(&login) => {
            response("401 Unauthorized", "WWW-Authenticate: Basic realm=\"git\"\r\n", b"")
        }
        Behaviour::Open | Behaviour::NeedsLogin => request.answer(repositories.path())?,
        Behaviour::Status(status) => response(&format!("{status} Refused"), "", b""),
        Behaviour::Redirect(origin) => response("301 Moved", &format!("Location: {origin}{}\r\n", request.target), b""),
        Behaviour::Hang => {
            state.lock().hanging += 1;
            io::copy(stream, &mut io::sink()).ok();
            state.lock().hanging -= 1;
            return Ok(());
        }
    };
    Ok(stream.write_all(&answer)?)
}

fn tls() -> Result<(Arc<ServerConfig>, String)> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "git test CA");
    let ca = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?.signed_by(&key, &ca)?;
    let config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
    Ok((Arc::new(config), ca.pem()))
}
