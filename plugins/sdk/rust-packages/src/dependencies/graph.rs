//! The active revisions of all kinds, and what each of them needs.

use std::collections::{BTreeMap, VecDeque};

use rehook_sdk::prelude::*;

use super::{Dependency, KINDS};
use crate::{
    Nothing, RevisionSpec, Settings,
    api::{DesiredState, revisions_of},
};

/// Packages are known by their repositories.
pub struct Graph<'a> {
    settings: &'a Settings,
    /// The revision that is being reconciled, whose status may be out of date.
    root: (String, &'a [Dependency]),
    nodes: BTreeMap<String, Node>,
}

pub struct Node {
    pub spec: RevisionSpec<Nothing>,
    /// Absent until its package has been read.
    pub dependencies: Option<Vec<Dependency>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    found_dependencies: Option<usize>,
    #[serde(default)]
    dependencies: Vec<Dependency>,
}

/// A dependency, after the package that has it.
pub type Demand<'a> = (&'a str, &'a Dependency);

impl<'a> Graph<'a> {
    pub fn read(
        seen: &Observed,
        settings: &'a Settings,
        image: &str,
        declared: &'a [Dependency],
    ) -> Result<Self, Problem> {
        let mut nodes = BTreeMap::new();
        for ApiKind { api_version, kind, .. } in KINDS.map(revisions_of) {
            let all: Vec<Object<RevisionSpec<Nothing>, Status>> = seen.list_objects(&api_version, &kind, None, "")?;
            for Object { spec, status, .. } in
                all.into_iter().filter(|it| it.spec.desired_state == DesiredState::Active)
            {
                let dependencies = status.and_then(|status| status.found_dependencies.map(|_| status.dependencies));
                nodes.insert(settings.repository_of(&spec.image), Node { spec, dependencies });
            }
        }
        Ok(Self { settings, root: (settings.repository_of(image), declared), nodes })
    }

    pub fn node(&self, repository: &str) -> Option<&Node> {
        self.nodes.get(repository)
    }

    fn needs(&self, repository: &str) -> impl Iterator<Item = (String, &Dependency)> + use<'_, 'a> {
        let stored = || self.node(repository).and_then(|node| node.dependencies.as_deref()).unwrap_or_default();
        let all = if repository == self.root.0 { self.root.1 } else { stored() };
        all.iter().map(|dependency| (self.settings.repository_of(&dependency.package), dependency))
    }

    /// For each package that the root leads to, those on the way that need it, the nearest first.
    pub fn demands(&self) -> BTreeMap<String, Vec<Demand<'_>>> {
        let (mut demands, mut queue) = (BTreeMap::<_, Vec<_>>::new(), VecDeque::from([self.root.0.as_str()]));
        while let Some(dependent) = queue.pop_front() {
            for (repository, dependency) in self.needs(dependent) {
                if !demands.contains_key(&repository) && repository != self.root.0 {
                    queue.extend(self.nodes.get_key_value(&repository).map(|(key, _)| key.as_str()));
                }
                demands.entry(repository).or_default().push((dependent, dependency));
            }
        }
        demands
    }

    /// What every active package asks of this one.
    pub fn constraints_on(&self, repository: &str) -> Vec<Demand<'_>> {
        let all = [&self.root.0].into_iter().chain(self.nodes.keys().filter(|key| **key != self.root.0));
        all.flat_map(|by| self.needs(by).filter(|(needed, _)| needed == repository).map(|(_, it)| (by.as_str(), it)))
            .collect()
    }

    /// The packages that some active one needs, and whose own needs are not known yet.
    pub fn unread(&self) -> BTreeMap<String, &Dependency> {
        let all = self.nodes.keys().chain([&self.root.0]).flat_map(|by| self.needs(by));
        all.filter(|(needed, _)| {
            *needed != self.root.0 && self.node(needed).is_none_or(|node| node.dependencies.is_none())
        })
        .collect()
    }

    /// The shortest way from the root back to itself.
    pub fn cycle(&self) -> Option<Vec<String>> {
        let (demands, mut way) = (self.demands(), vec![self.root.0.clone()]);
        while way.len() == 1 || way[0] != self.root.0 {
            way.insert(0, demands.get(&way[0])?[0].0.to_owned());
        }
        Some(way)
    }
}
