//! Checks that a package's dependencies are installed. Nothing is installed for it.

use rehook_sdk::prelude::*;

use crate::{
    Nothing, PackageKind, RevisionSpec, Settings,
    api::{DesiredState, revisions_of},
    reference::{qualified, split},
    version,
};

const KINDS: [&str; 3] = ["Configuration", "Function", "Provider"];

#[derive(Deserialize)]
pub struct Dependency {
    #[serde(flatten)]
    source: Source,
    #[serde(default)]
    version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    Configuration(String),
    Function(String),
    Provider(String),
}

#[derive(Default)]
pub struct Dependencies {
    pub found: usize,
    pub installed: usize,
    pub invalid: usize,
    /// What to do about each that is missing or invalid.
    pub unmet: Vec<String>,
}

pub fn describe<K: PackageKind>(plugin: &mut Descriptor) {
    for kind in KINDS.into_iter().filter(|kind| *kind != K::KIND) {
        plugin.reads(revisions_of(kind)).optional();
    }
}

pub fn check(seen: &Observed, settings: &Settings, declared: &[Dependency]) -> Result<Dependencies, Problem> {
    let repository = |image: &str| split(&qualified(image, &settings.default_registry)).0.to_owned();
    let mut result = Dependencies { found: declared.len(), ..Dependencies::default() };
    for dependency in declared {
        let (kind, source) = match &dependency.source {
            Source::Configuration(source) => ("Configuration", source),
            Source::Function(source) => ("Function", source),
            Source::Provider(source) => ("Provider", source),
        };
        let revisions = revisions_of(kind);
        let mut active: Vec<Object<RevisionSpec<Nothing>>> =
            seen.list_objects(&revisions.api_version, &revisions.kind, None, "")?;
        active.retain(|it| {
            it.spec.desired_state == DesiredState::Active && repository(&it.spec.image) == repository(source)
        });
        let wanted = format!("{kind} {source} {}", dependency.version);
        let Some(first) = active.first() else {
            result.unmet.push(format!("install the missing dependency {}", wanted.trim_end()));
            continue;
        };
        result.installed += 1;
        if !active.iter().any(|revision| dependency.accepts(&revision.spec) == Ok(true)) {
            let why = dependency.accepts(&first.spec).err().map(|why| format!(" ({why})")).unwrap_or_default();
            result.invalid += 1;
            result.unmet.push(format!("install the dependency {wanted} in place of {}{why}", first.spec.image));
        }
    }
    Ok(result)
}

impl Dependency {
    fn accepts(&self, revision: &RevisionSpec<Nothing>) -> Result<bool, String> {
        if self.version.is_empty() || revision.digest.as_ref() == Some(&self.version) {
            return Ok(true);
        }
        version::satisfies(split(&revision.image).1.ok_or("it has no tag to tell its version by")?, &self.version)
    }
}
