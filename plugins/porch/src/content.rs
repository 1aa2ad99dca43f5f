//! A package's files, as git holds them.

use std::collections::{BTreeMap, BTreeSet};

use porch_kpt::Files;
use rehook_sdk::prelude::*;

pub type Changes = Vec<(String, Option<Vec<u8>>)>;

/// The most that the host reads from git at once.
pub const MAX_MIB: usize = 7;

pub fn too_large() -> Failure {
    Failure::permanent("PackageTooLarge", format!("the package has over {MAX_MIB} MiB; split it"))
}

#[derive(Clone, Default)]
pub struct Content {
    pub text: Files,
    /// Files that are not UTF-8. They are carried along, and never shown or rendered.
    binary: BTreeMap<String, Vec<u8>>,
    /// Links and submodules, which a commit cannot be given.
    special: Vec<String>,
}

impl Content {
    pub fn of_text(text: Files) -> Self {
        Self { text, ..Self::default() }
    }

    pub fn read(git: &rehook_sdk::Repository, commit: &str, path: &str) -> Result<Self> {
        let (mut content, prefix) = (Self::default(), join(path, ""));
        for (entry, bytes) in git.files(commit, path)? {
            let Some(name) = entry.path.strip_prefix(&prefix) else { continue };
            content.insert(name.into(), bytes, entry.mode.starts_with("100"));
        }
        Ok(content)
    }

    pub fn insert(&mut self, name: String, bytes: Vec<u8>, is_file: bool) {
        self.text.remove(&name);
        self.binary.remove(&name);
        match String::from_utf8(bytes) {
            _ if !is_file => self.special.push(name),
            Ok(text) => drop(self.text.insert(name, text)),
            Err(error) => drop(self.binary.insert(name, error.into_bytes())),
        }
    }

    /// Removes a file or a directory.
    pub fn remove(&mut self, path: &str) {
        let stays = |name: &str| name != path && !is_below(name, path);
        self.text.retain(|name, _| stays(name));
        self.binary.retain(|name, _| stays(name));
        self.special.retain(|name| stays(name));
    }

    fn files(&self) -> BTreeMap<&str, &[u8]> {
        let text = self.text.iter().map(|(name, text)| (&**name, text.as_bytes()));
        self.binary.iter().map(|(name, bytes)| (&**name, &**bytes)).chain(text).collect()
    }

    /// What turns `old` into this, for a package at `path`. Fails if it could not be read back.
    pub fn changes_from(&self, old: &Self, path: &str) -> Result<Changes> {
        let (old, new) = (old.files(), self.files());
        if new.values().map(|bytes| bytes.len()).sum::<usize>() > MAX_MIB << 20 {
            return Err(too_large());
        }
        new.keys()
            .try_for_each(|name| porch_kpt::check_path(name))
            .map_err(|fault| Failure::permanent("InvalidPath", fault))?;
        let removed = old.keys().filter(|name| !new.contains_key(*name)).map(|name| (join(path, name), None));
        let written = new.iter().filter(|(name, bytes)| old.get(*name) != Some(bytes));
        Ok(removed.chain(written.map(|(name, bytes)| (join(path, name), Some(bytes.to_vec())))).collect())
    }

    /// Takes what upstream changed from `original` to `updated`, and returns the conflicts.
    pub fn merge(&mut self, original: &Self, rendered: &Files, updated: &Self) -> Result<Vec<String>, String> {
        let porch_kpt::Merged { files, mut conflicts } =
            porch_kpt::merge(&original.text, rendered, &updated.text, &self.text)?;
        self.text = files;
        let names: BTreeSet<&String> = original.binary.keys().chain(updated.binary.keys()).collect();
        for name in names {
            let [old, new, own] = [original, updated, self].map(|side| side.binary.get(name).cloned());
            match new {
                _ if new == old || new == own => {}
                _ if own != old => conflicts.push(format!("{name}: both sides changed it, and it stays as it is here")),
                Some(bytes) => drop(self.binary.insert(name.clone(), bytes)),
                None => drop(self.binary.remove(name)),
            }
        }
        Ok(conflicts)
    }

    pub fn check_copyable(&self) -> Result {
        let Some(name) = self.special.first() else { return Ok(()) };
        let message = format!("{name:?} is a link or a submodule, which may leave the package; make it a file");
        Err(Failure::permanent("InvalidPath", message))
    }

    /// Puts this in place of all that is at `path`.
    pub fn replacing(&self, path: &str) -> Result<Changes> {
        self.check_copyable()?;
        Ok([vec![(path.to_owned(), None)], self.changes_from(&Self::default(), path)?].concat())
    }
}

pub fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { format!("{directory}/{name}") }
}

pub fn is_below(path: &str, directory: &str) -> bool {
    path.starts_with(&join(directory, ""))
}
