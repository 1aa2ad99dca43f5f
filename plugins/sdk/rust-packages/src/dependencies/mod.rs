//! A package's dependencies: checks all that it needs, and installs those that it names itself.

mod declared;
mod graph;
mod install;

use rehook_sdk::prelude::*;

pub use self::declared::Dependency;
use self::{
    graph::{Graph, Node},
    install::Installer,
};
use crate::{
    PackageKind, Settings,
    api::{GROUP, Options, package_kind, revisions_of},
    reference::split,
};

const KINDS: [&str; 3] = ["Configuration", "Function", "Provider"];

/// The counts include the dependencies of dependencies.
#[derive(Default)]
pub struct Dependencies {
    pub found: usize,
    pub installed: usize,
    pub invalid: usize,
    /// What to do about each that is missing or invalid.
    pub unmet: Vec<String>,
    /// The packages to create.
    pub missing: Vec<Value>,
    /// Whether one of them will stay so until someone acts.
    pub is_stuck: bool,
    /// Whether a registry has failed, and is to be asked again.
    pub is_retried: bool,
}

fn packages_of(kind: &str) -> ApiKind {
    ApiKind::new(format!("{GROUP}/v1"), kind, format!("{}s", kind.to_lowercase()))
}

pub fn describe<K: PackageKind>(plugin: &mut Descriptor) {
    for kind in KINDS {
        if kind == K::KIND {
            plugin.manages(package_kind::<K>());
        } else {
            plugin.manages(packages_of(kind)).optional();
            plugin.reads(revisions_of(kind)).optional();
        }
    }
}

/// Whether a revision's child is a package that it installed.
pub fn is_dependency(child: &ObjectRef) -> bool {
    child.api_version.starts_with(&format!("{GROUP}/")) && KINDS.contains(&&*child.kind)
}

/// `image` and `options` are those of the revision that declares them.
pub fn check(
    seen: &Observed,
    settings: &Settings,
    image: &str,
    options: &Options,
    declared: &[Dependency],
) -> Result<Dependencies, Problem> {
    let mut result = Dependencies::default();
    if declared.is_empty() {
        return Ok(result);
    }
    let (graph, own) = (Graph::read(seen, settings, image, declared)?, settings.repository_of(image));
    result.unmet.extend(graph.cycle().map(|cycle| format!("break the dependency cycle {}", cycle.join(" → "))));
    result.is_stuck = !result.unmet.is_empty();
    let mut missing = Vec::new();
    for (repository, demands) in graph.demands() {
        result.found += 1;
        let (dependent, first) = demands[0];
        let Some(Node { spec, dependencies }) = graph.node(&repository) else {
            if dependent == own {
                missing.push(first);
            } else {
                result.unmet.push(format!("{dependent} waits for its dependency {first}"));
            }
            continue;
        };
        result.installed += 1;
        let unmet =
            demands.iter().find_map(|(by, it)| match it.accepts(split(&spec.image).1, spec.digest.as_deref()) {
                Ok(true) => None,
                outcome => Some((*by, *it, outcome.err().map(|why| format!(" ({why})")).unwrap_or_default())),
            });
        if let Some((by, dependency, why)) = unmet {
            (result.invalid, result.is_stuck) = (result.invalid + 1, true);
            let others = graph.constraints_on(&repository).into_iter().filter(|(other, _)| *other != by);
            let others: String =
                others.map(|(other, it)| format!(", minding that {other} needs {}", it.version)).collect();
            result
                .unmet
                .push(format!("for {by}, install the dependency {dependency} in place of {}{why}{others}", spec.image));
        } else if dependencies.is_none() {
            result.unmet.push(format!("the dependency {first} has yet to be read; see its conditions"));
        }
    }
    Installer { seen, settings, options, graph: &graph }.plan(&missing, &mut result)?;
    Ok(result)
}
