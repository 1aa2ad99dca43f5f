//! Lists a remote's branches and tags.

use rehook_core::Problem;

use super::session::Session;
use crate::git::{Refs, objects::is_commit_id};

#[derive(Default)]
pub struct Listing {
    pub commits: Refs,
    /// What each ref itself points at, which for an annotated tag is not its commit.
    pub objects: Refs,
}

pub async fn list(session: &Session) -> Result<Listing, Problem> {
    let listing = session.run(&["ls-remote", "origin", "HEAD", "refs/heads/*", "refs/tags/*"]).await?;
    let lines = listing.split(|byte| *byte == b'\n').filter_map(|line| str::from_utf8(line).ok()?.split_once('\t'));
    // Git matches a pattern against the end of a name, so `HEAD` also lets `refs/remotes/origin/HEAD` through.
    let is_wanted = |name: &str| name == "HEAD" || name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
    let mut refs = Listing::default();
    for (id, name) in lines.filter(|(id, name)| is_commit_id(id) && is_wanted(name)) {
        if let Some(tag) = name.strip_suffix("^{}") {
            refs.commits.insert(tag.to_owned(), id.to_owned());
        } else {
            refs.commits.entry(name.to_owned()).or_insert_with(|| id.to_owned());
            refs.objects.insert(name.to_owned(), id.to_owned());
        }
    }
    Ok(refs)
}
