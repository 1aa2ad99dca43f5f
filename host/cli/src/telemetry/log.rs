//! The log on stderr. Each event is one line, whatever a hook, a server or a user put into its fields.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use rehook_core::text::one_line;
use rehook_engine::spans::SPANS;
use tracing_subscriber::{
    EnvFilter, Layer,
    field::MakeExt,
    fmt::{self, format::debug_fn},
};

use super::AnyLayer;
use crate::console;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

pub fn layer(default_filter: &str, format: LogFormat) -> Result<AnyLayer> {
    let filter = std::env::var("REHOOK_LOG").unwrap_or_else(|_| default_filter.to_owned());
    let filter = EnvFilter::try_new(filter).context("REHOOK_LOG must be a filter such as `debug`")?;
    // Each event names its plugin and parent itself.
    let filter = filter.add_directive(format!("{SPANS}=off").parse()?);
    let lines = fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let fields = debug_fn(|line, field, value| {
        let text = one_line(&format!("{value:?}"));
        match field.name() {
            "message" => write!(line, "{text}"),
            // Where a library that uses the `log` crate made the call.
            name if name.starts_with("log.") => Ok(()),
            name => write!(line, "{name}={text}"),
        }
    });
    Ok(match format {
        LogFormat::Text => {
            let lines = lines.with_ansi(io::stderr().is_terminal() && console::wants_colour());
            lines.fmt_fields(fields.delimited(" ")).with_filter(filter).boxed()
        }
        LogFormat::Json => {
            lines.json().flatten_event(true).with_current_span(false).with_span_list(false).with_filter(filter).boxed()
        }
    })
}
