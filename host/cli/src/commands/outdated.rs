//! `rehook outdated`

use anyhow::{Result, ensure};
use rehook_sources::{Standing, user_docker_configs};
use serde_json::json;

use super::Global;
use crate::{
    console,
    module::LoaderArgs,
    page::{Page, Tone, plain},
};

#[derive(clap::Args)]
pub struct Outdated {
    #[command(flatten)]
    loading: LoaderArgs,
}

impl Outdated {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let (cluster, remote, logins) =
            (global.cluster().await?, self.loading.open()?.remote()?, user_docker_configs()?);
        let mut rows = vec![["PLUGIN", "CURRENT", "NEWEST", "MODULE"].map(|title| Tone::Heading.on(title))];
        let (mut items, mut checked, mut elsewhere, mut failures) = (Vec::new(), 0, Vec::new(), Vec::new());
        for plugin in cluster.plugins().await? {
            let name = plugin.metadata.name.unwrap_or_default();
            let serving = plugin.status.and_then(|status| status.active).unwrap_or_else(|| plugin.spec.revision());
            let Some(url) = serving.module.url.filter(|url| url.starts_with("oci://")) else {
                elsewhere.push(name);
                continue;
            };
            match remote.standing(&url, &serving.version.unwrap_or_default(), &logins).await {
                Ok(Standing { repository, current, newer: Some(newest) }) => {
                    let module = format!("{repository}:{newest}");
                    items.push(json!({ "name": name, "current": current, "newest": newest, "module": module }));
                    rows.push([plain(name), plain(current), Tone::Waiting.on(newest), plain(module)]);
                }
                Ok(_) => checked += 1,
                Err(problem) => failures.push(format!("{name}: {}", console::explain(&problem))),
            }
        }
        let mut page = Page::default();
        if !items.is_empty() {
            page.table(rows);
        }
        page.line([plain(format_args!("Outdated: {}. Up to date: {checked}.", items.len()))]);
        if !elsewhere.is_empty() {
            page.line([plain(format_args!("Not from a registry: {}", elsewhere.join(", ")))]);
        }
        global.console().print_page(json!({ "items": items, "notFromRegistry": elsewhere }), &page)?;
        ensure!(failures.is_empty(), "some could not be checked:\n  {}", failures.join("\n  "));
        Ok(())
    }
}
