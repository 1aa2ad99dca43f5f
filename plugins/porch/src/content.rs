//! A package's files, as git holds them.

use std::collections::BTreeMap;

use porch_kpt::Files;
use rehook_sdk::prelude::*;

pub type Changes = Vec<(String, Option<Vec<u8>>)>;

#[derive(Default)]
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
            let Some(name) = entry.path.strip_prefix(&prefix).map(str::to_owned) else { continue };
            match String::from_utf8(bytes) {
                _ if !entry.mode.starts_with("100") => content.special.push(name),
                Ok(text) => drop(content.text.insert(name, text)),
                Err(error) => drop(content.binary.insert(name, error.into_bytes())),
            }
        }
        Ok(content)
    }

    pub fn check_copyable(&self) -> Result {
        let Some(name) = self.special.first() else { return Ok(()) };
        let message = format!("{name:?} is a link or a submodule, which may leave the package; make it a file");
        Err(Failure::permanent("InvalidPath", message))
    }

    /// Puts this in place of all that is at `path`.
    pub fn replacing(&self, path: &str) -> Result<Changes> {
        self.check_copyable()?;
        let text = self.text.iter().map(|(name, text)| (name, text.as_bytes().to_vec()));
        let files = self.binary.iter().map(|(name, bytes)| (name, bytes.clone())).chain(text);
        Ok([(path.to_owned(), None)].into_iter().chain(files.map(|(name, it)| (join(path, name), Some(it)))).collect())
    }
}

/// What turns `old` into `new`, for a package at `path`.
pub fn difference(path: &str, old: &Files, new: &Files) -> Changes {
    let removed = old.keys().filter(|name| !new.contains_key(*name)).map(|name| (join(path, name), None));
    let written = new.iter().filter(|(name, text)| old.get(*name) != Some(text));
    removed.chain(written.map(|(name, text)| (join(path, name), Some(text.clone().into_bytes())))).collect()
}

pub fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { format!("{directory}/{name}") }
}

pub fn is_below(path: &str, directory: &str) -> bool {
    path.starts_with(&join(directory, ""))
}
