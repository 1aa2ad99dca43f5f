//! A script's `git`.

use std::collections::BTreeMap;

use rehook_sdk::{Authorship, NewCommit, prelude::*};

const FILE: &str = "note";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Branches {
    url: String,
    /// For each branch, the text that its file `note` is to hold. An empty text deletes the branch.
    notes: BTreeMap<String, String>,
}

impl Branches {
    pub fn push(self, seen: &Observed, wanted: &mut Desired) -> Result {
        let repository = seen.repository(&self.url);
        let refs = repository.refs()?;
        for (branch, text) in self.notes {
            let name = format!("refs/heads/{branch}");
            let head = refs.get(&name).map(String::as_str);
            let files = head.map(|commit| repository.files(commit, FILE)).transpose()?.unwrap_or_default();
            if text.is_empty() && head.is_some() {
                wanted.push(&repository).set_ref(name, head, None);
            } else if !text.is_empty() && files.first().is_none_or(|(_, held)| held != text.as_bytes()) {
                let authorship = Authorship { name: "script".into(), message: "Note".into(), ..Authorship::default() };
                let changes = vec![(FILE.into(), Some(text.into_bytes()))];
                let push = wanted.push(&repository);
                let commit = push.add_commit(NewCommit { parent: head.map(Into::into), authorship, changes });
                push.set_ref(name, head, Some(&commit));
            }
        }
        Ok(())
    }
}
