//! What a repository holds, and its form in recordings.

use std::collections::BTreeMap;

use rehook_core::problem::truncate;
use rehook_engine::capability::Bytes;
use serde::{Deserialize, Serialize};

/// Each full ref name, such as `refs/heads/main` or `HEAD`, with the commit that it leads to.
pub type Refs = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    #[serde(flatten)]
    pub authorship: Authorship,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Authorship {
    pub name: String,
    pub email: String,
    pub time: u64,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "WrittenEntry")]
pub struct TreeEntry {
    pub path: String,
    pub id: String,
    pub size: u64,
    pub mode: String,
    /// Empty unless it was asked for.
    pub content: Bytes,
}

/// How much of a tree's entries is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    Listing,
    WithContent,
}

/// A canned entry needs only its path.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenEntry {
    path: String,
    id: Option<String>,
    size: Option<u64>,
    mode: Option<String>,
    content: Option<Bytes>,
}

impl From<WrittenEntry> for TreeEntry {
    fn from(WrittenEntry { path, id, size, mode, content }: WrittenEntry) -> Self {
        let content = content.unwrap_or_default();
        let (size, mode) = (size.unwrap_or(content.0.len() as u64), mode.unwrap_or_else(|| "100644".into()));
        Self { path, id: id.unwrap_or_default(), size, mode, content }
    }
}

/// Checks that a path stays inside the tree.
pub fn check_path(path: &str) -> Result<(), String> {
    let is_sound = |segment: &str| !matches!(segment, "" | "." | "..") && !segment.eq_ignore_ascii_case(".git");
    if path.split('/').all(is_sound) && !path.contains(|c: char| c.is_control() || c == '\\') {
        return Ok(());
    }
    Err(format!("{:?} is not a path within the repository; leave out .., .git and outer slashes", truncate(path, 200)))
}

pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A branch wins over a tag of the same name.
pub fn resolve<'a>(refs: &'a Refs, reference: &str) -> Option<&'a String> {
    ["refs/heads/", "refs/tags/", ""].iter().find_map(|prefix| refs.get(&format!("{prefix}{reference}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_is_tried_before_a_tag_and_may_have_slashes() {
        let refs = [("refs/heads/v1", "a"), ("refs/tags/v1", "b"), ("refs/heads/feature/x", "c")];
        let refs: Refs = refs.map(|(name, commit)| (name.to_owned(), commit.to_owned())).into();
        let found = ["v1", "refs/tags/v1", "feature/x", "x"].map(|name| resolve(&refs, name).map(String::as_str));
        assert_eq!(found, [Some("a"), Some("b"), Some("c"), None]);
    }
}
