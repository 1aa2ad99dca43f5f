//! The host's source as tokens, without its tests.

use std::{
    fs,
    path::{Path, PathBuf},
};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

pub struct File {
    /// Relative to `host/`.
    pub path: PathBuf,
    pub tokens: Vec<TokenTree>,
}

impl File {
    pub fn new(path: &str, text: &str) -> Self {
        Self { path: path.into(), tokens: without_tests(text.parse().unwrap()) }
    }

    pub fn package(&self) -> &str {
        self.path.iter().next().unwrap().to_str().unwrap()
    }

    /// Empty for a crate's root.
    pub fn module(&self) -> Vec<String> {
        let path = self.path.with_extension("");
        let parts = path.iter().skip(2).map(|part| part.to_str().unwrap().to_owned());
        parts.filter(|part| !["lib", "main", "mod"].contains(&part.as_str())).collect()
    }
}

pub fn host() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../host")
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

pub fn host_files() -> Vec<File> {
    let mut left: Vec<_> = entries(&host()).into_iter().map(|package| package.join("src")).collect();
    let mut files = Vec::new();
    while let Some(path) = left.pop() {
        if ["tests", "testing"].iter().any(|name| path.file_stem().unwrap() == *name) {
            continue;
        }
        if path.is_dir() {
            left.extend(entries(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let relative = path.strip_prefix(host()).unwrap().to_str().unwrap();
            files.push(File::new(relative, &fs::read_to_string(&path).unwrap()));
        }
    }
    files
}

/// Drops each item that has `#[cfg(test)]`.
fn without_tests(stream: TokenStream) -> Vec<TokenTree> {
    let (mut kept, mut is_skipping) = (Vec::new(), false);
    for token in stream {
        match &token {
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::Bracket && group.to_string().replace(' ', "") == "[cfg(test)]" =>
            {
                is_skipping = true
            }
            TokenTree::Group(group) if is_skipping => is_skipping = group.delimiter() != Delimiter::Brace,
            _ if is_skipping => is_skipping = token.to_string() != ";",
            _ => kept.push(token),
        }
    }
    kept
}

/// Every path, such as `a::b::c`, with those in braces spelt out. A lone name counts as one.
pub fn paths(tokens: &[TokenTree]) -> Vec<Vec<String>> {
    fn collect(tokens: impl Iterator<Item = TokenTree>, prefix: &[String], found: &mut Vec<Vec<String>>) {
        let (mut path, mut colons) = (prefix.to_vec(), 0);
        for token in tokens {
            if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':') {
                colons += 1;
                continue;
            }
            if colons != 2 && path.len() > prefix.len() {
                found.push(std::mem::replace(&mut path, prefix.to_vec()));
            }
            match token {
                TokenTree::Ident(name) => path.push(name.to_string()),
                TokenTree::Group(group) => collect(group.stream().into_iter(), &path, found),
                _ => {}
            }
            colons = 0;
        }
        found.extend((path.len() > prefix.len()).then_some(path));
    }
    let mut found = Vec::new();
    collect(tokens.iter().cloned(), &[], &mut found);
    found
}
