//! `rehook push`

use anyhow::Result;
use rehook_sources::user_docker_configs;
use serde_json::json;

use super::Global;
use crate::{console, module::ModuleArgs};

#[derive(clap::Args)]
pub struct Push {
    #[command(flatten)]
    module: ModuleArgs,
    /// Where to put it: oci://HOST/REPOSITORY:TAG
    #[arg(value_name = "REFERENCE")]
    target: String,
}

impl Push {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let loader = self.module.loading.open()?;
        let module = loader.named(&self.module).await?;
        let pushed = loader.remote()?.push(&self.target, module.wasm, &user_docker_configs()?).await;
        let pinned = pushed.map_err(console::failure)?;
        let text = format!("Pushed: {}\nDigest: {}", pinned.url, pinned.digest);
        global.console().print_result(json!({"url": pinned.url, "digest": pinned.digest.to_string()}), &text)
    }
}
