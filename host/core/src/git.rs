//! Git repositories, as hooks name them and as the sources reach them.

use std::collections::BTreeMap;

/// A repository as a hook names it. `wit/git.wit` documents each item.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Repository {
    pub url: String,
    /// The name of a Secret in the parent's namespace.
    pub secret: Option<String>,
    pub refresh_seconds: Option<u32>,
}

/// A repository with all that it takes to reach it.
#[derive(Clone)]
pub struct GitRemote {
    pub url: String,
    pub login: Option<Login>,
    /// The plugin's grant: `host`, `host:port`, `*.domain` or `*`.
    pub hosts: Vec<String>,
}

/// A Secret to log in with. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Login {
    /// `namespace/name`, for messages.
    pub name: String,
    /// The Secret's `type`, which chooses how it is read.
    pub secret_type: String,
    pub data: BTreeMap<String, Vec<u8>>,
}

/// Each full ref name, such as `refs/heads/main` or `HEAD`, with the commit that it leads to.
pub type Refs = BTreeMap<String, String>;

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
