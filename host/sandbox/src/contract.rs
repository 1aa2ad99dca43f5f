//! Checks that a component speaks a version of `rehook:plugin` that this host does.

use rehook_core::{Problem, problem::truncate, reason};
use wasmtime::{
    Error,
    component::{Component, InstancePre, Linker},
};

use crate::{
    abi::{convert, describe, finalize, mutate, reconcile, serve, validate},
    host::State,
    wasm::{invalid, quote},
};

/// The version in `wit/`.
const HOST_VERSION: &str = "0.1.0";
const PACKAGE: &str = "rehook:plugin/";

/// A component with its imports resolved and its exports found.
pub struct Linked {
    pub version: String,
    pub pre: InstancePre<State>,
    pub describe: describe::GuestIndices,
    pub reconcile: reconcile::GuestIndices,
    pub finalize: Option<finalize::GuestIndices>,
    pub validate: Option<validate::GuestIndices>,
    pub mutate: Option<mutate::GuestIndices>,
    pub convert: Option<convert::GuestIndices>,
    pub serve: Option<serve::GuestIndices>,
}

pub fn link(linker: &Linker<State>, component: &Component) -> Result<Linked, Problem> {
    let shape = component.component_type();
    let exports: Vec<_> = shape.exports(linker.engine()).map(|(name, _)| name).collect();
    let ours: Vec<_> = exports.iter().copied().filter_map(split).collect();
    let imported = shape.imports(linker.engine()).filter_map(|(name, _)| split(name));
    ours.iter().copied().chain(imported).try_for_each(|(_, version)| check_version(version))?;

    let version_of = |wanted| ours.iter().find(|(interface, _)| *interface == wanted).map(|(_, version)| *version);
    let (Some(_), Some(version)) = (version_of("describe"), version_of("reconcile")) else {
        let missing = ["describe", "reconcile"].into_iter().filter(|interface| version_of(interface).is_none());
        let missing: Vec<_> = missing.map(|interface| format!("{PACKAGE}{interface}")).collect();
        let exported = if exports.is_empty() { "nothing".into() } else { truncate(&exports.join(", "), 300) };
        return Err(invalid(format!(
            "the module is not a rehook plugin: it exports {exported}, and lacks {}; \
             build it for the world {PACKAGE}plugin",
            missing.join(" and "),
        )));
    };

    let mismatch = |error: Error| {
        let message = format!(
            "the module, built for rehook:plugin {version}, needs something that this host's {HOST_VERSION} lacks: \
             {}; use a newer host, or rebuild the module against this host's contract",
            quote(&error),
        );
        Problem::new(reason::UNSUPPORTED_CONTRACT, message)
    };
    let pre = linker.instantiate_pre(component).map_err(|error| {
        if error.to_string().contains(PACKAGE) {
            return mismatch(error);
        }
        invalid(format!(
            "the module imports something that the host does not provide: {}; \
             build it to import only rehook:plugin and WASI 0.2, without wasi:http",
            quote(&error),
        ))
    })?;
    Ok(Linked {
        version: version.to_owned(),
        describe: describe::GuestIndices::new(&pre).map_err(mismatch)?,
        reconcile: reconcile::GuestIndices::new(&pre).map_err(mismatch)?,
        finalize: version_of("finalize").map(|_| finalize::GuestIndices::new(&pre)).transpose().map_err(mismatch)?,
        validate: version_of("validate").map(|_| validate::GuestIndices::new(&pre)).transpose().map_err(mismatch)?,
        mutate: version_of("mutate").map(|_| mutate::GuestIndices::new(&pre)).transpose().map_err(mismatch)?,
        convert: version_of("convert").map(|_| convert::GuestIndices::new(&pre)).transpose().map_err(mismatch)?,
        serve: version_of("serve").map(|_| serve::GuestIndices::new(&pre)).transpose().map_err(mismatch)?,
        pre,
    })
}

/// The interface and version in one of the contract's names.
fn split(name: &str) -> Option<(&str, &str)> {
    let name = name.strip_prefix(PACKAGE)?;
    Some(name.split_once('@').unwrap_or((name, "with no version")))
}

/// The part of a version that compatible releases share.
fn series(version: &str) -> Option<(u64, u64)> {
    let mut numbers = version.split('.').map(str::parse::<u64>);
    let (major, minor) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
    Some((major, if major == 0 { minor } else { 0 }))
}

fn check_version(version: &str) -> Result<(), Problem> {
    let remedy = match series(version).cmp(&series(HOST_VERSION)) {
        std::cmp::Ordering::Equal => return Ok(()),
        std::cmp::Ordering::Greater => "it needs a newer host",
        std::cmp::Ordering::Less => "rebuild it with a current SDK",
    };
    let version = truncate(version, 60);
    let message =
        format!("the module was built for rehook:plugin {version}, and this host has {HOST_VERSION}; {remedy}");
    Err(Problem::new(reason::UNSUPPORTED_CONTRACT, message))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_host_version_is_the_one_in_the_wit() {
        let declaration = format!("package rehook:plugin@{};", super::HOST_VERSION);
        assert!(include_str!("../../../wit/world.wit").contains(&declaration));
    }
}
