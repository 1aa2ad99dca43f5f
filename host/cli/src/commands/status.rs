//! `rehook status`. It reads only what is stored, so it needs no host.

use std::{
    io::{self, IsTerminal},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Global;
use crate::{
    cluster::Cluster,
    console,
    settings::parse_plugin_name,
    summary::{self, Summary},
};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct Status {
    /// Show only this Plugin
    #[arg(value_parser = parse_plugin_name)]
    name: Option<String>,
    /// Show it again whenever it changes
    #[arg(short, long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    watch: Option<bool>,
}

impl Status {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let cluster = global.cluster().await?;
        let summaries = self.read(&cluster, global).await?;
        if self.watch == Some(true) {
            return self.follow(&cluster, global).await;
        }
        global.console().print_page(json!({ "items": summaries }), &summary::page(&summaries))?;
        let unserved: Vec<&str> = summaries.iter().filter(|it| it.lacks_host()).map(|it| &*it.name).collect();
        ensure!(unserved.is_empty(), "no host serves {}", unserved.join(", "));
        ensure!(
            summaries.iter().all(|summary| summary.unread.is_none()),
            "some parents could not be listed; run this as someone who may, or narrow it with -n"
        );
        Ok(())
    }

    async fn read(&self, cluster: &Cluster, global: &Global) -> Result<Vec<Summary>> {
        let plugins = match &self.name {
            None => cluster.plugins().await?,
            Some(name) => vec![cluster.installed_plugin(name).await?],
        };
        Ok(summary::read(cluster, &plugins, global.namespace.as_deref()).await)
    }

    /// It reads again and again, since a Lease that runs out is no event. An outage is shown, and does not end it.
    async fn follow(&self, cluster: &Cluster, global: &Global) -> Result<()> {
        let mut shown = Value::Null;
        loop {
            let began = Instant::now();
            let found = self.read(cluster, global).await;
            let state = found.as_ref().map_or_else(|error| format!("{error:#}").into(), |it| json!({ "items": it }));
            if state != shown {
                console::print(match global.output {
                    None if io::stdout().is_terminal() => CLEAR_SCREEN,
                    None if !shown.is_null() => "\n",
                    Some(console::Format::Yaml) => "---\n",
                    _ => "",
                })?;
                match found {
                    Ok(summaries) => global.console().print_page(state.clone(), &summary::page(&summaries))?,
                    Err(error) => console::note(format!("error: {error:#}")),
                }
                shown = state;
            }
            // A large cluster is asked less often.
            tokio::time::sleep(SHORTEST_PAUSE.max(began.elapsed() * 4)).await;
        }
    }
}
