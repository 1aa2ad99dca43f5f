//! `rehook manifest`

use anyhow::Result;

use super::Global;
use crate::{
    console,
    installation::{Shape, review},
};

#[derive(clap::Args)]
pub struct Manifest {
    #[command(flatten)]
    shape: Shape,
}

impl Manifest {
    pub async fn execute(self, global: &Global) -> Result<()> {
        let module = self.shape.module.load().await?;
        let name = self.shape.name(&module)?;
        let installation = self.shape.installation(name, &module, None).await?;
        let objects = installation.objects()?;
        review::warnings(&installation.spec.all_grants()).into_iter().for_each(console::note);
        global.console().print_objects(&objects)
    }
}
