//! Where the API server reaches a shard's hosts.

use std::str::FromStr;

use rehook_core::{
    names::{self, HOST_NAMESPACE},
    object::text_at,
};
use serde_json::{Value, json};

const SERVICE_PORT: u16 = 443;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// The chart's Service of this name.
    Service(String),
    /// `https://HOST:PORT`.
    Url(String),
}

impl Default for Endpoint {
    fn default() -> Self {
        Self::of_shard(None)
    }
}

impl Endpoint {
    pub fn of_shard(shard: Option<&str>) -> Self {
        Self::Service(names::webhook_service(shard))
    }

    pub fn url(&self) -> Option<String> {
        if let Self::Url(url) = self { Some(url.clone()) } else { None }
    }

    /// As the admission policy writes it.
    pub fn origin(&self) -> String {
        origin_of(&self.client_config(""))
    }

    /// What its certificate must be for.
    pub fn server_name(&self) -> String {
        let origin: http::Uri = self.origin().parse().unwrap_or_default();
        origin.host().unwrap_or_default().trim_matches(['[', ']']).to_owned()
    }

    /// The names on its certificate. An APIService knows a host outside the cluster by the name of a Service too.
    pub fn server_names(&self) -> Vec<String> {
        [self.server_name()].into_iter().chain(self.url().map(|_| format!("*.{HOST_NAMESPACE}.svc"))).collect()
    }

    /// Where a plugin's APIService leads. It cannot name a URL.
    pub fn service_reference(&self, plugin: &str) -> Value {
        let (name, port) = match self {
            Self::Service(name) => (name.clone(), None),
            Self::Url(url) => {
                (names::outside_service(plugin), url.parse().ok().and_then(|it: http::Uri| it.port_u16()))
            }
        };
        json!({ "namespace": HOST_NAMESPACE, "name": name, "port": port.unwrap_or(SERVICE_PORT) })
    }

    pub fn client_config(&self, path: &str) -> Value {
        match self {
            Self::Service(name) => {
                json!({ "service": { "namespace": HOST_NAMESPACE, "name": name, "port": SERVICE_PORT, "path": path } })
            }
            Self::Url(origin) => json!({ "url": format!("{origin}{path}") }),
        }
    }
}

/// Where a webhook's `clientConfig` leads.
pub fn origin_of(config: &Value) -> String {
    match config["url"].as_str() {
        Some(url) => url.split('/').take(3).collect::<Vec<_>>().join("/"),
        None => {
            let [name, namespace] = ["/service/name", "/service/namespace"].map(|field| text_at(config, field));
            format!("https://{name}.{namespace}.svc:{}", config["service"]["port"])
        }
    }
}

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let origin = text.strip_suffix('/').unwrap_or(text);
        let authority = origin.strip_prefix("https://").and_then(|rest| rest.parse::<http::uri::Authority>().ok());
        let is_plain = |it: &http::uri::Authority| {
            let has_port = it.as_str() != it.host();
            !it.host().is_empty()
                && !it.as_str().contains('@')
                && (!has_port || it.port_u16().is_some_and(|port| port > 0))
        };
        authority
            .filter(is_plain)
            .map(|_| Self::Url(origin.into()))
            .ok_or("write https://HOST:PORT, with no path or login")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_only_an_origin() {
        for (url, name) in [("https://a.example:9443/", "a.example"), ("https://[::1]:1", "::1"), ("https://a", "a")] {
            assert_eq!(url.parse::<Endpoint>().unwrap().server_name(), name);
        }
        for url in ["http://a:1", "a:1", "https://a:1/hooks", "https://u@a:1", "https://a:0", "https://a:x", "https://"]
        {
            assert!(url.parse::<Endpoint>().is_err(), "{url}");
        }
        assert_eq!(Endpoint::of_shard(Some("b")).origin(), "https://rehook-webhooks-b.rehook-system.svc:443");
    }
}
