//! What a process tells the outside of itself: its log, its traces, and the host's HTTP endpoints.

pub mod endpoints;
mod log;
mod traces;

use anyhow::Result;
use log::LogFormat;
use traces::Exporter;
use tracing_subscriber::{Layer, Registry, layer::SubscriberExt, util::SubscriberInitExt};
use url::Url;

type AnyLayer = Box<dyn Layer<Registry> + Send + Sync>;

#[derive(Clone, Default, clap::Args)]
pub struct TelemetryOptions {
    /// The form of each line of the log
    #[arg(long, env = "REHOOK_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// Send traces to this collector, by OTLP over HTTP, such as http://collector:4318
    #[arg(long, env = "REHOOK_OTLP_ENDPOINT", value_name = "URL", value_parser = traces::parse_endpoint)]
    otlp_endpoint: Option<Url>,
}

impl TelemetryOptions {
    /// Gives what must be held for as long as traces are to be sent.
    pub fn start(&self, default_filter: &str) -> Result<Option<Exporter>> {
        let exporter = self.otlp_endpoint.as_ref().map(Exporter::start).transpose()?;
        let mut layers = vec![log::layer(default_filter, self.log_format)?];
        layers.extend(exporter.as_ref().map(Exporter::layer));
        Registry::default().with(layers).init();
        Ok(exporter)
    }
}
