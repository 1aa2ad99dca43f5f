//! Git updates, which a hook returns and the host performs. `wit/output.wit` documents each item.

use std::collections::HashSet;

use futures::future::BoxFuture;
use rehook_core::{
    Problem, json::without_defaults, object::ObjectId, policy::grants::Grants, problem::truncate, reason,
};
use rehook_engine::capability::{Bytes, Effect, EffectError, Performed, PluginContext};
use serde_json::{Value, json};

use super::{
    Git,
    objects::{Authorship, check_path, is_commit_id},
    repository::{self, Repository},
};

/// With a number appended, stands for a commit of the same push.
const NEW_COMMIT: &str = "new:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Push {
    pub repository: Repository,
    pub commits: Vec<NewCommit>,
    pub updates: Vec<RefUpdate>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewCommit {
    pub parent: Option<String>,
    pub authorship: Authorship,
    /// Each path with its new content, or none to remove it.
    pub changes: Vec<(String, Option<Vec<u8>>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefUpdate {
    pub name: String,
    pub expected: Option<String>,
    pub target: Option<String>,
}

/// Which of its push's commits a name stands for.
pub fn new_commit_index(name: &str) -> Option<usize> {
    name.strip_prefix(NEW_COMMIT)?.parse().ok()
}

impl Push {
    /// Gives the name that stands for the commit.
    pub fn add_commit(&mut self, commit: NewCommit) -> String {
        self.commits.push(commit);
        format!("{NEW_COMMIT}{}", self.commits.len() - 1)
    }

    /// Checks that none of the hook's text can be taken for anything else by git.
    fn check_text(&self) -> Result<(), String> {
        let check_commit = |name: &Option<String>, earlier: usize| match name {
            Some(name) if !is_commit_id(name) && new_commit_index(name).is_none_or(|index| index >= earlier) => {
                Err(format!("{:?} is neither a full commit id nor an earlier commit of the push", truncate(name, 100)))
            }
            _ => Ok(()),
        };
        for (index, NewCommit { parent, authorship, changes }) in self.commits.iter().enumerate() {
            check_commit(parent, index)?;
            changes.iter().try_for_each(|(path, _)| check_path(path))?;
            let is_unfit = |text: &String| text.contains(|c: char| c.is_control() || c == '<' || c == '>');
            if is_unfit(&authorship.name) || is_unfit(&authorship.email) || authorship.message.contains('\0') {
                return Err("a commit's author has <, > or a control character, or its message has a NUL".into());
            }
        }
        let mut names = HashSet::new();
        for RefUpdate { name, expected, target } in &self.updates {
            if !is_ref_name(name) || !names.insert(name) {
                return Err(format!(
                    "{:?} is set twice, or is no name under refs/heads/ or refs/tags/",
                    truncate(name, 200)
                ));
            }
            check_commit(expected, 0).and(check_commit(target, self.commits.len()))?;
        }
        Ok(())
    }

    /// The refs that it deletes or may rewind: all that exist, and move to anything but a new commit on top of them.
    fn destroyed_refs(&self) -> impl Iterator<Item = &str> {
        let destroys = |update: &&RefUpdate| {
            let mut base = update.target.as_ref();
            while let Some(commit) = base.and_then(|name| self.commits.get(new_commit_index(name)?)) {
                base = commit.parent.as_ref();
            }
            let moves_a_tag = update.name.starts_with("refs/tags/") && update.target != update.expected;
            update.expected.is_some() && (moves_a_tag || base != update.expected.as_ref())
        };
        self.updates.iter().filter(destroys).map(|update| &*update.name)
    }
}

impl Effect for Push {
    fn field(&self) -> &'static str {
        "pushes"
    }

    fn to_json(&self) -> Value {
        let change = |(path, content): &(String, Option<Vec<u8>>)| match content {
            Some(content) => json!({ "path": path, "content": Bytes(content.as_slice().into()) }),
            None => json!({ "path": path, "remove": true }),
        };
        let commit = |NewCommit { parent, authorship, changes }: &NewCommit| {
            let mut written = json!(authorship);
            (written["parent"], written["changes"]) = (json!(parent), changes.iter().map(change).collect());
            without_defaults(written)
        };
        let update =
            |it: &RefUpdate| without_defaults(json!({ "name": it.name, "expected": it.expected, "target": it.target }));
        without_defaults(json!({
            "url": self.repository.url,
            "secret": self.repository.secret,
            "commits": self.commits.iter().map(commit).collect::<Value>(),
            "refs": self.updates.iter().map(update).collect::<Value>(),
        }))
    }

    fn summary(&self) -> Value {
        let commits = self.commits.iter().map(|NewCommit { parent, authorship, changes }| {
            let paths = |written: bool| {
                changes
                    .iter()
                    .filter(move |(_, content)| content.is_some() == written)
                    .map(|(path, _)| path)
                    .collect::<Vec<_>>()
            };
            json!({ "parent": parent, "message": authorship.message, "writes": paths(true), "removes": paths(false) })
        });
        let refs = self.updates.iter().map(|it| json!({ "name": it.name, "from": it.expected, "to": it.target }));
        json!({ "commits": commits.collect::<Value>(), "refs": refs.collect::<Value>() })
    }

    fn describe(&self) -> String {
        format!("push to {:?}", self.repository.url)
    }

    fn check(&self, grants: &Grants, parent: &ObjectId) -> Result<(), Problem> {
        if !grants.remote.git_push {
            return Err(Problem::new(
                reason::NOT_GRANTED,
                "the plugin may not push to git; ask for that in `describe`",
            ));
        }
        self.check_text().map_err(|why| Problem::new(reason::INVALID_RESULT, why).about("a push"))?;
        self.repository.check(grants, parent)
    }

    fn destroys(&self) -> Vec<String> {
        self.destroyed_refs().map(|name| format!("git ref {name}")).collect()
    }

    fn subject(&self) -> &str {
        &self.repository.url
    }

    fn login(&self, parent: &ObjectId) -> Option<ObjectId> {
        self.repository.login(parent)
    }

    fn perform<'a>(
        &'a self,
        plugin: &'a PluginContext,
        parent: &'a ObjectId,
    ) -> BoxFuture<'a, Result<Performed, EffectError>> {
        let push = async {
            let remote = repository::remote(plugin, &self.repository.url, self.login(parent).as_ref()).await?;
            plugin.client::<Git>()?.push(&remote, self).await
        };
        Box::pin(async {
            push.await.map_err(|problem: Problem| match &*problem.reason {
                reason::REF_MOVED => EffectError::Conflict(problem),
                _ => EffectError::Failed(problem),
            })
        })
    }
}

/// The rules of `git check-ref-format`, for branches and tags.
fn is_ref_name(name: &str) -> bool {
    let is_sound = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    (name.starts_with("refs/heads/") || name.starts_with("refs/tags/"))
        && name.split('/').all(is_sound)
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !["..", "@{"].iter().any(|text| name.contains(text))
        && !name.ends_with('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push(parent: &str, path: &str, updates: &[(&str, Option<&str>, Option<&str>)]) -> Push {
        let id = |name: &str| if name.len() == 1 { name.repeat(40) } else { name.to_owned() };
        let authorship = Authorship { name: "n".into(), email: "e".into(), time: 1, message: "m".into() };
        let update = |(name, expected, target): &(&str, Option<&str>, Option<&str>)| RefUpdate {
            name: name.to_string(),
            expected: expected.map(id),
            target: target.map(id),
        };
        Push {
            repository: Repository { url: "https://git.example".into(), secret: None, refresh_seconds: None },
            commits: vec![NewCommit { parent: Some(id(parent)), authorship, changes: vec![(path.into(), None)] }],
            updates: updates.iter().map(update).collect(),
        }
    }

    #[test]
    fn only_growth_is_harmless() {
        let updates = [
            ("refs/heads/grown", Some("a"), Some("new:0")),
            ("refs/heads/created", None, Some("b")),
            ("refs/heads/asserted", Some("b"), Some("b")),
            ("refs/heads/deleted", Some("a"), None),
            ("refs/heads/rebased", Some("b"), Some("new:0")),
            ("refs/tags/moved", Some("a"), Some("new:0")),
        ];
        let push = push("a", "f", &updates);
        assert_eq!(push.check_text(), Ok(()));
        assert_eq!(
            push.destroyed_refs().collect::<Vec<_>>(),
            ["refs/heads/deleted", "refs/heads/rebased", "refs/tags/moved"]
        );
    }

    #[test]
    fn text_that_git_could_misread_is_refused() {
        for path in ["../f", "/f", "a/.GIT/config", "a\nD b", ""] {
            assert!(push("a", path, &[]).check_text().is_err(), "{path:?}");
        }
        for name in ["main", "--mirror", "refs/heads/a:refs/heads/b", "refs/heads/*", "refs/heads/a..b", "refs/notes/x"]
        {
            assert!(push("a", "f", &[(name, None, Some("a"))]).check_text().is_err(), "{name:?}");
        }
        assert!(push("new:0", "f", &[]).check_text().is_err());
        assert!(push("a", "f", &[("refs/heads/a", Some("new:0"), None)]).check_text().is_err());
    }
}
