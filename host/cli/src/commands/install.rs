//! `rehook install`

use anyhow::Result;

use super::{Global, Patience};
use crate::installation::{Shape, swap::Swap};

#[derive(clap::Args)]
pub struct Install {
    /// Grant the rights without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    shape: Shape,
}

impl Install {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let module = self.shape.module.load().await?;
        let name = self.shape.name(&module)?;
        let cluster = global.cluster().await?;
        let live = cluster.plugin(&name).await?;
        let new = self.shape.installation(name, &module, live.as_ref()).await?;
        let swap = Swap { cluster: &cluster, console: global.console(), new: &new };
        swap.run(live.as_ref(), self.yes, self.patience.duration()).await
    }
}
