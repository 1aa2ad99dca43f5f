//! The functions that need no runtime.

mod field_path;
mod filter;
mod metadata;
mod namespace;
mod replacements;
mod setters;
#[cfg(target_arch = "wasm32")]
mod starlark;

use crate::{External, ExternalError, KPTFILE, Options, function::CATALOG_PREFIX, scaffold::LOCAL_CONFIG, yaml::Node};

pub enum Builtin {
    /// Takes the config, which is null if there is none, and changes the resources.
    InPlace(fn(&Node, &mut [&mut Node]) -> Result<(), String>),
    /// Takes a ResourceList. `UnknownImage` says that only the function's image can run this config.
    #[cfg_attr(not(target_arch = "wasm32"), expect(dead_code))]
    OnList(fn(&str) -> Result<External, ExternalError>),
}

const SUCCESSOR_PREFIX: &str = "ghcr.io/kptdev/krm-functions-catalog/";

pub fn find(image: &str, options: &Options) -> Option<Builtin> {
    let short = image.rsplit('/').next()?;
    let is_catalog = [CATALOG_PREFIX, SUCCESSOR_PREFIX].iter().any(|prefix| image.strip_prefix(prefix) == Some(short));
    if !is_catalog && options.full_image(short) != image {
        return None;
    }
    let (name, tag) = short.split_once(':').unwrap_or((short, "latest"));
    Some(Builtin::InPlace(match (name, if tag == "unstable" { "latest" } else { tag }) {
        ("set-namespace", "v0.4" | "v0.4.1" | "latest") => namespace::set_namespace,
        ("set-labels", "v0.1" | "v0.1.4" | "v0.1.5") => metadata::set_labels_v0_1,
        ("set-labels", "v0.2" | "v0.2.0" | "latest") => metadata::set_labels_v0_2,
        ("set-annotations", "v0.1" | "v0.1.4" | "latest") => metadata::set_annotations,
        ("apply-setters", "v0.2" | "v0.2.0" | "latest") => setters::apply_setters,
        ("apply-replacements", "v0.1" | "v0.1.1" | "latest") => replacements::apply_replacements,
        #[cfg(target_arch = "wasm32")]
        ("starlark", "v0.4" | "v0.4.3" | "v0.5" | "v0.5.0" | "latest") => return Some(Builtin::OnList(starlark::run)),
        _ => return None,
    }))
}

/// Whether the resource is meant for a cluster, and not only for the package's tools.
fn is_deployed(resource: &Node) -> bool {
    resource.kind() != KPTFILE
        && !resource.name().is_empty()
        && matches!(resource.text_at(&["metadata", "annotations", LOCAL_CONFIG]), "" | "false")
}

/// Calls `change` with each field at `path` that exists, and goes through every item of the lists on the way.
fn each_existing(
    node: &mut Node,
    path: &[&str],
    change: &mut dyn FnMut(&mut Node) -> Result<(), String>,
) -> Result<(), String> {
    match path {
        _ if node.is_null() => Ok(()),
        _ if node.is_list() => node.items_mut().iter_mut().try_for_each(|item| each_existing(item, path, change)),
        [] => change(node),
        [key, rest @ ..] => node.get_mut(key).map_or(Ok(()), |child| each_existing(child, rest, change)),
    }
}
