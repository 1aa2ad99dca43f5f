//! The flags that have a host take the API server's calls.

use std::{
    env,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use rehook_controller::WebhookOptions;
use rehook_install::webhooks::Endpoint;

#[derive(clap::Args)]
pub struct WebhookArgs {
    /// Serve the plugins' admission and conversion hooks here, such as 0.0.0.0:9443 [default: no port is opened]
    #[arg(long, env = "REHOOK_WEBHOOK_ADDRESS", value_name = "IP:PORT", value_parser = parse_address)]
    webhook_address: Option<SocketAddr>,
    /// How the API server reaches that address, as https://HOST:PORT [default: through the chart's Service]
    #[arg(long, env = "REHOOK_WEBHOOK_URL", value_name = "URL", requires = "webhook_address")]
    webhook_url: Option<Endpoint>,
    /// How long the webhooks' certificate lasts, in seconds. It is renewed when a third is left
    #[arg(long, env = "REHOOK_WEBHOOK_CERTIFICATE_LIFETIME", value_name = "SECS", default_value_t = 7 * 86_400)]
    #[arg(value_parser = clap::value_parser!(u32).range(6..=365 * 86_400))]
    webhook_certificate_lifetime: u32,
}

pub fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    text.parse().map_err(|_| "write an IP address and a port, such as 127.0.0.1:8080, 0.0.0.0:8080 or [::]:8080")
}

impl WebhookArgs {
    /// Opens the port, if one was asked for.
    pub fn listen(&self, shard: Option<&str>) -> Result<Option<WebhookOptions>> {
        let Some(address) = self.webhook_address else { return Ok(None) };
        let endpoint = match &self.webhook_url {
            Some(url) => url.clone(),
            None if env::var_os("KUBERNETES_SERVICE_HOST").is_some() => Endpoint::of_shard(shard),
            // Webhooks that lead nowhere would refuse every request for their kinds.
            None => bail!("no Service leads to a host outside the cluster; add --webhook-url https://HOST:PORT"),
        };
        Ok(Some(self.options(bind(address)?, endpoint)))
    }

    /// For an API server on this machine.
    pub fn listen_on_loopback(&self) -> Result<WebhookOptions> {
        let listener = bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let endpoint = Endpoint::Url(format!("https://{}", listener.local_addr()?));
        Ok(self.options(listener, endpoint))
    }

    fn options(&self, listener: TcpListener, endpoint: Endpoint) -> WebhookOptions {
        let certificate_lifetime = Duration::from_secs(self.webhook_certificate_lifetime.into());
        WebhookOptions { listener, endpoint, certificate_lifetime }
    }
}

fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).with_context(|| format!("cannot listen on {address}; choose another --webhook-address"))
}
