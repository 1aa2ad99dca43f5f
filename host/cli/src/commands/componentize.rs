//! `rehook componentize`

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};

#[derive(clap::Args)]
pub struct Componentize {
    #[arg(value_name = "IN")]
    module: PathBuf,
    #[arg(value_name = "OUT")]
    component: PathBuf,
}

impl Componentize {
    pub fn execute(self) -> Result<()> {
        let wasm = crate::module::read_file(&self.module)?;
        let component = rehook_sandbox::componentize(&wasm).with_context(|| self.module.display().to_string())?;
        fs::write(&self.component, component).with_context(|| format!("cannot write {}", self.component.display()))
    }
}
