//! The way to the API server: direct, or through a proxy. No message holds the proxy's URL, which may have a password.

use std::{net::IpAddr, time::Duration};

use anyhow::{Context, Result, bail};
use http::Uri;
use hyper_rustls::{HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::{
    client::{
        legacy::connect::{
            HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
        proxy::matcher::Matcher,
    },
    rt::TokioIo,
};
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};

use crate::tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) type Connector = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

/// A context of a kubeconfig. Its `proxy-url` always holds. The environment's proxy gives way to `NO_PROXY`, and is not
/// for this machine.
pub async fn config(mut kubeconfig: Kubeconfig, context: Option<&str>) -> Result<Config, KubeconfigError> {
    let context = context.map(str::to_owned).or_else(|| kubeconfig.current_context.clone());
    let chosen = kubeconfig.contexts.iter().find(|it| Some(&it.name) == context.as_ref());
    let cluster = chosen.and_then(|chosen| {
        let name = &chosen.context.as_ref()?.cluster;
        kubeconfig.clusters.iter_mut().find(|it| it.name == *name)?.cluster.as_mut()
    });
    let direct = cluster.filter(|cluster| {
        let server: Uri = cluster.server.as_deref().unwrap_or_default().parse().unwrap_or_default();
        let has_own_proxy = cluster.proxy_url.as_ref().is_some_and(|url| !url.is_empty());
        !has_own_proxy && (is_loopback(&server) || Matcher::from_env().intercept(&server).is_none())
    });
    // With a stand-in, kube does not parse the environment's proxy, which may be malformed.
    let is_direct = direct.map(|cluster| cluster.proxy_url = Some("http://unused".into())).is_some();
    let mut config =
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions { context, ..Default::default() }).await?;
    config.proxy_url.take_if(|_| is_direct);
    Ok(config)
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

pub(crate) fn connector(config: &Config) -> Result<Connector> {
    let mut direct = HttpConnector::new();
    direct.enforce_http(false);
    direct.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let Some(url) = &config.proxy_url else {
        return Ok(Connector::new(direct.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)));
    };
    const UNUSABLE: &str = "the proxy in proxy-url or HTTPS_PROXY must be an http://, https:// or socks5:// URL";
    let proxy = Matcher::builder().all(url.to_string()).build().intercept(&config.cluster_url).context(UNUSABLE)?;
    let address = proxy.uri().clone();
    let name = address.authority().map(ToString::to_string).unwrap_or_default();
    let failed = move |error: BoxError| BoxError::from(format!("the proxy {name}: {}", crate::cause(&*error)));
    match address.scheme_str() {
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(address, direct);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            Ok(Connector::new(socks.map_response(MaybeHttpsStream::Http).map_err(move |error| failed(error.into()))))
        }
        Some("http") => Ok(tunnel(
            &proxy,
            Connector::new(direct.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)),
            failed,
        )),
        Some("https") => {
            // As in kubectl, the cluster's authority serves for the proxy too.
            let roots = config.root_cert.iter().flatten().map(|der| der.clone().into()).collect();
            let tls = HttpsConnectorBuilder::new().with_tls_config(tls::client_config(&roots)?).https_only();
            Ok(tunnel(&proxy, Connector::new(tls.enable_http1().wrap_connector(direct)), failed))
        }
        _ => bail!(UNUSABLE),
    }
}

fn tunnel(
    proxy: &hyper_util::client::proxy::matcher::Intercept,
    to_proxy: Connector,
    failed: impl Fn(BoxError) -> BoxError + Clone + Send + Sync + 'static,
) -> Connector {
    let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy);
    if let Some(login) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    Connector::new(tunnel.map_err(move |error| failed(error.into())))
}
