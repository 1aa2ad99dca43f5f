//! Exports the controller's spans. Log events stay out of them, since a hook's log may hold anything.

use std::time::Duration;

use anyhow::{Context, Result};
use opentelemetry::{KeyValue, trace::TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use rehook_engine::spans::SPANS;
use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets};
use url::Url;

use super::AnyLayer;

const PATH: &str = "/v1/traces";
/// A collector that is down must not hold up the exit.
const LAST_FLUSH: Duration = Duration::from_secs(2);

/// Gives the URL that spans are posted to.
pub fn parse_endpoint(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.ok_or("write the collector's URL for OTLP over HTTP, such as http://collector:4318")?;
    url.set_path(&format!("{}{PATH}", url.path().trim_end_matches('/').trim_end_matches(PATH)));
    Ok(url)
}

/// Sends what is left when it is dropped.
pub struct Exporter(SdkTracerProvider);

impl Exporter {
    pub fn start(endpoint: &Url) -> Result<Self> {
        let exporter = SpanExporter::builder().with_http().with_endpoint(endpoint.as_str()).build();
        let exporter = exporter.context("cannot set up --otlp-endpoint")?;
        let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| "rehook".to_owned());
        let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
        let resource = Resource::builder().with_service_name(name).with_attribute(version).build();
        Ok(Self(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build()))
    }

    pub(super) fn layer(&self) -> AnyLayer {
        let layer = tracing_opentelemetry::layer().with_tracer(self.0.tracer("rehook"));
        let layer = layer.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
        layer.with_filter(Targets::new().with_target(SPANS, Level::INFO)).boxed()
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        if let Err(error) = self.0.shutdown_with_timeout(LAST_FLUSH) {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::parse_endpoint;

    #[test]
    fn an_endpoint_may_come_with_or_without_the_path_for_traces() {
        for text in ["http://c:4318", "http://c:4318/", "http://c:4318/v1/traces"] {
            assert_eq!(parse_endpoint(text).unwrap().as_str(), "http://c:4318/v1/traces");
        }
        assert_eq!(parse_endpoint("https://c/otlp").unwrap().as_str(), "https://c/otlp/v1/traces");
        assert!(["c:4318", "grpc://c", ""].iter().all(|text| parse_endpoint(text).is_err()));
    }
}
