//! One package's refs, read as revisions.

use std::collections::BTreeMap;

use porch_kpt::KPTFILE;
use rehook_sdk::{Authorship, prelude::*};

use super::{tag, working_branch};
use crate::{
    api::Lifecycle,
    content::{Content, join},
    note::Note,
};

/// Each map has commits, by the last segment of their ref.
#[derive(Default, Deserialize, Serialize)]
pub struct Package {
    /// From the repository's root.
    pub path: String,
    pub drafts: BTreeMap<String, String>,
    pub proposed: BTreeMap<String, String>,
    pub tags: BTreeMap<String, String>,
    pub markers: BTreeMap<String, String>,
    /// Its tree on the main branch, which commits to other packages leave as it is.
    pub on_main: Option<String>,
}

/// A revision that is in git.
pub struct Entry {
    pub workspace: String,
    pub lifecycle: Lifecycle,
    /// Set once it is published.
    pub revision: Option<String>,
    /// Absent for the copy on the main branch.
    pub head: Option<Head>,
    pub place: Place,
    pub note: Note,
}

pub struct Head {
    pub reference: String,
    pub authorship: Authorship,
}

/// Where a revision's files are.
#[derive(Clone, Deserialize, Serialize)]
pub struct Place {
    /// A commit or a tree.
    pub id: String,
    pub path: String,
}

/// The numbers of `v3` or `v3.1.1`.
pub fn version(revision: &str) -> Option<Vec<u64>> {
    revision.strip_prefix('v')?.split('.').map(|number| number.parse().ok()).collect()
}

impl Place {
    pub fn content(&self, git: &rehook_sdk::Repository) -> Result<Content> {
        Content::read(git, &self.id, &self.path)
    }

    pub fn kptfile(&self, git: &rehook_sdk::Repository) -> Result<Option<String>> {
        let path = join(&self.path, KPTFILE);
        let file = git.files(&self.id, &path)?.into_iter().find(|(entry, _)| entry.path == path);
        Ok(file.map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

impl Package {
    /// The highest version that it has a tag for.
    pub fn latest(&self) -> Option<(Vec<u64>, &str)> {
        self.tags.keys().filter_map(|revision| Some((version(revision)?, revision.as_str()))).max()
    }

    /// Of several refs for one workspace, the most advanced counts.
    pub fn entries(&self, git: &rehook_sdk::Repository, branch: &str) -> Result<Vec<Entry>> {
        let mut found = BTreeMap::new();
        for (refs, lifecycle) in [(&self.drafts, Lifecycle::Draft), (&self.proposed, Lifecycle::Proposed)] {
            for (workspace, commit) in refs {
                let entry = self.at(git, working_branch(lifecycle, &self.path, workspace), commit)?;
                found.insert(workspace.clone(), Entry { workspace: workspace.clone(), lifecycle, ..entry });
            }
        }
        let mut published = Vec::new();
        for (revision, commit) in &self.tags {
            let mut entry = self.at(git, tag(&self.path, revision), commit)?;
            if entry.note.revision.as_ref() != Some(revision) || entry.note.workspace_name.is_empty() {
                entry.note = Note { workspace_name: revision.clone(), ..Note::default() };
            }
            if !git.tree(commit, &join(&self.path, KPTFILE))?.is_empty() {
                published.push((revision.as_str(), Entry { workspace: entry.note.workspace_name.clone(), ..entry }));
            }
        }
        published.extend(self.on_main.clone().map(|id| {
            let (place, lifecycle, note) = (Place { id, path: String::new() }, Lifecycle::Published, Note::default());
            (branch, Entry { workspace: branch.into(), lifecycle, revision: None, head: None, place, note })
        }));
        for (revision, entry) in published {
            let lifecycle =
                if self.markers.contains_key(revision) { Lifecycle::DeletionProposed } else { Lifecycle::Published };
            found.insert(entry.workspace.clone(), Entry { lifecycle, revision: Some(revision.into()), ..entry });
        }
        Ok(found.into_values().collect())
    }

    fn at(&self, git: &rehook_sdk::Repository, reference: String, commit: &str) -> Result<Entry> {
        let authorship = git.history(commit, None, 1)?.pop().map(|commit| commit.authorship).unwrap_or_default();
        Ok(Entry {
            workspace: String::new(),
            lifecycle: Lifecycle::Published,
            revision: None,
            place: Place { id: commit.into(), path: self.path.clone() },
            note: Note::of(&authorship.message, &self.path).unwrap_or_default(),
            head: Some(Head { reference, authorship }),
        })
    }
}
