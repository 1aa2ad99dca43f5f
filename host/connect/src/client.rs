//! The client for the API server. It logs in again when the server no longer accepts its login.

use std::{
    error::Error,
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use http::{Request, Response, StatusCode, header::AUTHORIZATION};
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy,
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{AuthError, Body, ConfigExt, retry::RetryPolicy},
};
use parking_lot::Mutex;
use tower::{BoxError, ServiceBuilder, ServiceExt, retry::RetryLayer, util::BoxCloneSyncService};

use crate::{proxy, tls, token_file::TokenFile};

/// A login that is refused again at once is not worth a new process for each request.
const BETWEEN_LOGINS: Duration = Duration::from_secs(2);

/// Connections and headers, with one login.
type Session = BoxCloneSyncService<Request<Body>, Response<Incoming>, BoxError>;

struct Connection {
    config: Config,
    session: Mutex<Session>,
    /// When it last began to log in. The lock is held until that has ended.
    logged_in: Mutex<Instant>,
}

pub fn client(config: Config) -> Result<Client> {
    let (session, namespace) = (Mutex::new(log_in(&config)?), config.default_namespace.clone());
    let connection = Arc::new(Connection { config, session, logged_in: Mutex::new(Instant::now()) });
    Ok(Client::new(tower::service_fn(move |request| connection.clone().send(request)), namespace))
}

impl Connection {
    /// The refused request is not sent again. Its caller decides that.
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let session = self.session.lock().clone();
        let response = session.oneshot(request).await.map_err(without_output)?;
        let login = &self.config.auth_info;
        if response.status() == StatusCode::UNAUTHORIZED && (login.exec.is_some() || login.token_file.is_some()) {
            tokio::task::spawn_blocking(move || self.log_in_again());
        }
        Ok(response)
    }

    fn log_in_again(&self) {
        let Some(mut logged_in) = self.logged_in.try_lock().filter(|at| at.elapsed() > BETWEEN_LOGINS) else { return };
        *logged_in = Instant::now();
        match log_in(&self.config) {
            Ok(session) => *self.session.lock() = session,
            Err(error) => tracing::warn!("cannot log in again: {error:#}"),
        }
    }
}

/// Runs the kubeconfig's `exec` command, if it has one.
fn log_in(config: &Config) -> Result<Session> {
    let mut config = config.clone();
    let token_file = match config.auth_info.token_file.take().map(|path| TokenFile::open(path.into())).transpose() {
        Err(_) if config.auth_info.token.is_some() => None,
        opened => opened?.map(Arc::new),
    };
    // The file is the one that is kept fresh.
    config.auth_info.token.take_if(|_| token_file.is_some());
    let authorize = move |mut request: Request<Body>| {
        request.headers_mut().extend(token_file.iter().map(|file| (AUTHORIZATION, file.header())));
        request
    };
    let login = config.auth_layer().map_err(|error| match (error, &config.auth_info.exec) {
        (kube::Error::Auth(AuthError::AuthExecStart(why)), Some(exec)) => {
            let [command, hint] = [&exec.command, &exec.install_hint].map(|text| text.as_deref().unwrap_or_default());
            anyhow!(format!("cannot run the login command `{command}`: {why}. {hint}").trim_end().to_owned())
        }
        (error, _) => anyhow!(without_output(error.into())),
    })?;
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls_config(&config)?).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let connector = https.enable_http1().wrap_connector(proxy::connector(&config)?);
    let pool = legacy::Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
    let session = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.default_retry.then(|| RetryLayer::new(RetryPolicy::server_retry())))
        .option_layer(login)
        .layer(config.extra_headers_layer()?)
        .map_request(authorize)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Session::new(session))
}

fn tls_config(config: &Config) -> Result<rustls::ClientConfig> {
    let mut tls = config.rustls_client_config()?;
    if let Some(given) = config.root_cert.clone().filter(|_| !config.accept_invalid_certs) {
        let (given, file): (tls::Roots, _) =
            (given.into_iter().map(Into::into).collect(), config.root_cert_file.clone());
        tls.dangerous().set_certificate_verifier(tls::trusting_only(move || {
            let current = file.as_ref().and_then(|path| fs::read(path).ok()).map(|pem| tls::roots_in(&pem));
            current.filter(|roots| !roots.is_empty()).unwrap_or_else(|| given.clone())
        }));
    }
    Ok(tls)
}

/// What a login command has printed may hold a token.
fn without_output(error: BoxError) -> BoxError {
    let mut causes = std::iter::successors(Some(&*error as &dyn Error), |&cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref()) {
        Some(AuthError::AuthExecRun { cmd, out }) => {
            format!("the login command `{cmd}` failed with {}", out.status).into()
        }
        Some(AuthError::AuthExecParse(_)) => "the login command printed no ExecCredential".into(),
        Some(other) => other.to_string().into(),
        None => error,
    }
}
