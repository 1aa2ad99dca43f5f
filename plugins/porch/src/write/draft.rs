//! A draft's files as a request changes them, with a commit for each change.

use porch_kpt::Files;
use rehook_sdk::{Push, prelude::*};

use crate::{
    content::{Changes, Content},
    note::Note,
    store::Store,
};

#[derive(Default)]
pub struct Draft {
    pub content: Content,
    /// Absent unless an update has been merged.
    pub conflicts: Option<Vec<String>>,
    /// Each with its subject.
    commits: Vec<(String, Changes)>,
}

impl Draft {
    pub fn of(content: Content) -> Self {
        Self { content, ..Self::default() }
    }

    /// Also removes what the main branch has at the path.
    pub fn start(&mut self, path: &str, content: Content) -> Result {
        self.commits.push((format!("Start {path}"), content.replacing(path)?));
        self.content = content;
        Ok(())
    }

    pub fn set(&mut self, verb: &str, path: &str, content: Content) -> Result {
        self.commits.push((format!("{verb} {path}"), content.changes_from(&self.content, path)?));
        self.content = content;
        Ok(())
    }

    pub fn set_text(&mut self, verb: &str, path: &str, text: Files) -> Result {
        let mut content = self.content.clone();
        content.text = text;
        self.set(verb, path, content)
    }

    /// Returns the last commit, which alone has the whole note.
    pub fn commit(&mut self, store: &Store, push: &mut Push, mut head: String, note: &Note) -> String {
        let bare =
            Note { package: note.package.clone(), workspace_name: note.workspace_name.clone(), ..Note::default() };
        let count = self.commits.len();
        for (at, (subject, changes)) in self.commits.drain(..).enumerate() {
            let message = if at + 1 == count { note } else { &bare }.message(&subject);
            head = push.add_commit(store.commit(Some(&head), message, changes));
        }
        head
    }
}
