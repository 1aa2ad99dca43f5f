//! Chooses the versions of the dependencies that are not installed.

use std::time::Duration;

use rehook_sdk::prelude::*;

use super::{
    Dependencies, Dependency,
    graph::{Demand, Graph},
    packages_of,
};
use crate::{PullPolicy, Settings, api::Options, health, image::Image, reference::split, version};

pub struct Installer<'a> {
    pub seen: &'a Observed<'a>,
    pub settings: &'a Settings,
    /// The dependent's.
    pub options: &'a Options,
    pub graph: &'a Graph<'a>,
}

enum Choice {
    /// The package to create.
    Install(Value),
    Waiting(String),
    Stuck(String),
    Unreachable(Problem),
}

fn name(package: &Value) -> &str {
    package["metadata"]["name"].as_str().unwrap_or_default()
}

impl Installer<'_> {
    /// A version is chosen for good, so first the packages that may have a say in it are read. Most are Configurations.
    pub fn plan(&self, missing: &[&Dependency], result: &mut Dependencies) -> Result<(), Problem> {
        let mut awaited = if missing.is_empty() { None } else { self.arriving()? };
        let (configurations, others): (Vec<&Dependency>, Vec<_>) =
            missing.iter().partition(|it| it.kind == "Configuration");
        for group in [configurations, others] {
            for dependency in group {
                let state = match (self.choose(dependency)?, &awaited) {
                    (Choice::Install(_), Some(other)) => format!("is installed once {other} has been read"),
                    (Choice::Install(package), None) => {
                        format!(
                            "is being installed as {}",
                            result.missing.push_mut(package)["spec"]["package"].as_str().unwrap_or_default()
                        )
                    }
                    (Choice::Waiting(state), _) => state,
                    (Choice::Stuck(state), _) => {
                        result.is_stuck = true;
                        state
                    }
                    (Choice::Unreachable(problem), _) => {
                        (result.is_stuck, result.is_retried) = (true, true);
                        format!("cannot be installed: {}", problem.message)
                    }
                };
                result.unmet.push(format!("the missing dependency {dependency} {state}"));
            }
            awaited = awaited.or_else(|| result.missing.first().map(|it| format!("Configuration {}", name(it))));
        }
        Ok(())
    }

    /// A package that another one needs, and that is installed and about to be read.
    fn arriving(&self) -> Result<Option<String>, Problem> {
        let has_failed = |it: &Value| {
            ["Installed", health::HEALTHY]
                .iter()
                .any(|type_| health::reported(it, type_).is_some_and(|it| it.status == Truth::False))
        };
        for (repository, dependency) in self.graph.unread() {
            if let Some(package) =
                self.packages(dependency)?.iter().find(|it| self.is_of(it, &repository) && !has_failed(it))
            {
                return Ok(Some(format!("{} {}", dependency.kind, name(package))));
            }
        }
        Ok(None)
    }

    fn packages(&self, dependency: &Dependency) -> Result<Vec<Value>, Problem> {
        let ApiKind { api_version, kind, .. } = packages_of(&dependency.kind);
        self.seen.list_objects(&api_version, &kind, None, "")
    }

    fn is_of(&self, package: &Value, repository: &str) -> bool {
        package["spec"]["package"].as_str().is_some_and(|image| self.settings.repository_of(image) == repository)
    }

    fn choose(&self, dependency: &Dependency) -> Result<Choice, Problem> {
        let (seen, settings, ApiKind { api_version, kind, .. }) =
            (self.seen, self.settings, packages_of(&dependency.kind));
        let (repository, plugin) =
            (settings.repository_of(&dependency.package), format!("package-{}", kind.to_lowercase()));
        if seen.find_kind(&api_version, &kind)?.is_none() {
            return Ok(Choice::Stuck(format!("needs the plugin {plugin}; install it")));
        }
        let (packages, own_name) = (self.packages(dependency)?, name_of(&repository));
        if let Some(package) = packages.iter().find(|it| self.is_of(it, &repository)) {
            return Ok(Choice::Waiting(format!(
                "has no active revision yet; see {kind} {}, and that {plugin} is serving",
                name(package)
            )));
        }
        if packages.iter().any(|it| name(it) == own_name) {
            return Ok(Choice::Stuck(format!("cannot be named {own_name}, as another {kind} is; install it yourself")));
        }
        let (source, constraints) = (split(&dependency.package).0, self.graph.constraints_on(&repository));
        let options = Options { package_pull_policy: PullPolicy::IfNotPresent, ..self.options.clone() };
        let image = match constraints.iter().find_map(|(_, it)| it.digest()) {
            Some(digest) => format!("{source}@{digest}"),
            None => {
                let artifact = Image { seen, settings, options: &options, source }.open(&repository);
                match artifact.refresh_every(Duration::from_mins(1)).tags().map(|tags| newest(tags, &constraints)) {
                    Ok(Ok(tag)) => format!("{source}:{tag}"),
                    Ok(Err(why)) => return Ok(Choice::Stuck(why)),
                    Err(problem) => return Ok(Choice::Unreachable(problem)),
                }
            }
        };
        let secrets = Some(options.package_pull_secrets).filter(|secrets| !secrets.is_empty());
        let spec = json!({ "package": image, "packagePullSecrets": secrets });
        Ok(Choice::Install(
            json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": own_name }, "spec": spec }),
        ))
    }
}

fn newest(tags: Vec<String>, constraints: &[Demand]) -> Result<String, String> {
    let mut versions: Vec<_> = tags.into_iter().filter_map(|tag| Some((version::parse(&tag).ok()?, tag))).collect();
    versions.sort();
    'tags: for (_, tag) in versions.into_iter().rev() {
        for (by, dependency) in constraints {
            // With no constraint a prerelease would do, but is not what its author meant.
            let constraint = if dependency.version.is_empty() { "*" } else { &dependency.version };
            if !version::satisfies(&tag, constraint).map_err(|why| format!("cannot be installed: in {by}, {why}"))? {
                continue 'tags;
            }
        }
        return Ok(tag);
    }
    let needs: Vec<_> = constraints.iter().map(|(by, it)| format!("{by} needs {}", it.version)).collect();
    Err(format!("has no tag that fits: {}; publish one, or change a dependent", needs.join(" and ")))
}

/// As Crossplane names it: `acme-provider-db` for `registry.example/acme/provider-db`.
fn name_of(repository: &str) -> String {
    let path = repository.split_once('/').map_or(repository, |(_, path)| path);
    let name: String =
        path.chars().filter(|c| *c != '_').map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(63).collect();
    name.trim_matches('-').into()
}
