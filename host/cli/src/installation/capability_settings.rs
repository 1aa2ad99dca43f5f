//! The flags that set up capabilities for one Plugin: which KRM functions it may run.

use std::path::Path;

use anyhow::{Result, bail};
use rehook_api::{PluginSpec, WasmFunction};
use rehook_capabilities::krm;
use rehook_controller::stored;
use rehook_core::{Digest, policy::module::Module};
use serde_json::Value;

use crate::{
    console,
    module::{Loader, LoaderArgs, read_file, refusal},
};

#[derive(clap::Args)]
pub struct CapabilityArgs {
    /// Run this KRM function from a Wasm file or an oci:// reference; an empty MODULE removes it
    #[arg(long = "function", value_name = "IMAGE=MODULE", value_parser = parse_function)]
    functions: Vec<(String, String)>,
    /// The gRPC runner for other KRM functions, as http://HOST:PORT; an empty URL means none
    #[arg(long, value_name = "URL", value_parser = parse_runner)]
    function_runner: Option<String>,
}

impl CapabilityArgs {
    /// Changes only what the flags mention. Gives the ConfigMaps that store the local modules.
    pub async fn apply(&self, plugin: &str, spec: &mut PluginSpec, loading: &LoaderArgs) -> Result<Vec<Value>> {
        let functions = &mut spec.functions;
        if let Some(url) = &self.function_runner {
            functions.runner = Some(url.clone()).filter(|url| !url.is_empty());
        }
        let mut pieces = Vec::new();
        for (image, source) in &self.functions {
            let replaced = functions.wasm.extract_if(.., |listed| listed.image == *image).last();
            if source.is_empty() {
                continue;
            }
            let (mut module, wasm) = load(&loading.open()?, source).await?;
            if module.url.is_some() {
                module.pull_secret = replaced.and_then(|old| old.module.pull_secret);
            } else {
                let mut stored = stored::pieces(plugin, &wasm).map_err(console::failure)?;
                stored.retain(|piece| !pieces.contains(piece));
                pieces.extend(stored);
            }
            functions.wasm.push(WasmFunction { image: image.clone(), module });
            functions.wasm.sort_by(|a, b| a.image.cmp(&b.image));
        }
        Ok(pieces)
    }
}

/// A KRM function's module, checked, and how a Plugin names it.
async fn load(loader: &Loader<'_>, source: &str) -> Result<(Module, Vec<u8>)> {
    let (url, wasm) = match source.split_once("://") {
        None => (None, read_file(Path::new(source))?),
        Some(("oci", _)) => {
            let pinned = loader.pin(source).await?;
            (Some(pinned.url), pinned.wasm)
        }
        Some((scheme, _)) => bail!("--function cannot take a module from {scheme}://; give a file or oci://…"),
    };
    loader.sandbox.load_function(wasm.clone()).await.map_err(|problem| refusal(source, &problem))?;
    Ok((Module { digest: Digest::of(&wasm).to_string(), url, pull_secret: None }, wasm))
}

/// One line for each, for the operator to review.
pub fn in_words(PluginSpec { functions, .. }: &PluginSpec) -> impl Iterator<Item = String> {
    let wasm = functions.wasm.iter().map(|it| format!("run the function {} in Wasm ({})", it.image, it.module.digest));
    wasm.chain(functions.runner.iter().map(|url| format!("run any function on the runner {url}")))
}

fn parse_function(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(image, _)| krm::is_image(image));
    let (image, module) = parts.ok_or("write IMAGE=MODULE, such as example.com/check:v1=check.wasm")?;
    Ok((image.to_owned(), module.to_owned()))
}

fn parse_runner(url: &str) -> Result<String, String> {
    if !url.is_empty() {
        krm::runner_address(url).map_err(|problem| problem.message)?;
    }
    Ok(url.to_owned())
}
