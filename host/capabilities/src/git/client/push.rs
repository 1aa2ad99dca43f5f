//! Makes a hook's commits in the local copy, and pushes its ref updates atomically, each under a lease.

use rehook_core::{Problem, reason};
use rehook_engine::capability::Performed;

use super::{
    Git,
    copy::{LocalCopy, ObjectFormat},
    failure, refs,
    session::Session,
};
use crate::git::{GitRemote, NewCommit, Push, RefUpdate, Refs, push::new_commit_index};

impl Git {
    /// Makes a push that has been checked.
    pub async fn push(&self, remote: &GitRemote, push: &Push) -> Result<Performed, Problem> {
        let parents = push.commits.iter().filter_map(|commit| commit.parent.as_deref());
        let named = parents.chain(push.updates.iter().filter_map(|update| update.target.as_deref()));
        let existing: Vec<&str> = named.filter(|name| new_commit_index(name).is_none()).collect();
        let expected = push.updates.iter().filter_map(|update| update.expected.as_deref());
        let format = ObjectFormat::of(existing.iter().copied().chain(expected));
        match self.push_in(format, remote, push, &existing).await {
            // A first commit has no id to tell the format by.
            Err(problem) if existing.is_empty() && problem.message.ends_with(&failure::other_format().message) => {
                self.push_in(ObjectFormat::Sha256, remote, push, &existing).await
            }
            outcome => outcome,
        }
    }

    async fn push_in(
        &self,
        format: ObjectFormat,
        remote: &GitRemote,
        push: &Push,
        existing: &[&str],
    ) -> Result<Performed, Problem> {
        let copy = self.copy_in(format, remote, existing).await?;

        let ids = make_commits(&copy, &push.commits).await?;
        let id_of =
            |name: &String| new_commit_index(name).and_then(|index| ids.get(index)).unwrap_or(name).to_lowercase();
        let resolved = |update: &RefUpdate| RefUpdate {
            name: update.name.clone(),
            expected: update.expected.as_ref().map(id_of),
            target: update.target.as_ref().map(id_of),
        };
        let updates: Vec<RefUpdate> = push.updates.iter().map(resolved).collect();
        self.in_session(remote, |session| async move { send(&session, &copy, &updates).await }).await
    }
}

/// Gives the commits' ids. They depend on nothing but the arguments, so a repeat makes the same commits.
async fn make_commits(copy: &LocalCopy, commits: &[NewCommit]) -> Result<Vec<String>, Problem> {
    // A branch that ends reset is never written.
    const RESET: &str = "reset refs/scratch\n";
    let mut script = Vec::new();
    let mut write = |text: String, data: Option<&[u8]>| {
        script.extend(text.into_bytes());
        if let Some(data) = data {
            script.extend([format!("data {}\n", data.len()).as_bytes(), data, b"\n"].concat());
        }
    };
    for (index, NewCommit { parent, authorship, changes }) in commits.iter().enumerate() {
        let (mark, by) = (index + 1, format!("{} <{}> {} +0000", authorship.name, authorship.email, authorship.time));
        write(
            format!("{RESET}commit refs/scratch\nmark :{mark}\nauthor {by}\ncommitter {by}\n"),
            Some(authorship.message.as_bytes()),
        );
        if let Some(parent) = parent {
            write(
                format!(
                    "from {}\n",
                    new_commit_index(parent).map_or_else(|| parent.clone(), |index| format!(":{}", index + 1))
                ),
                None,
            );
        }
        for (path, content) in changes {
            let command = if content.is_some() { "M 100644 inline" } else { "D" };
            write(format!("{command} \"{}\"\n", path.replace('"', "\\\"")), content.as_deref());
        }
        write(format!("\nget-mark :{mark}\n"), None);
    }
    write(RESET.to_owned(), None);
    let printed = copy.run(&["fast-import", "--quiet"], &script).await?;
    Ok(String::from_utf8_lossy(&printed).lines().map(str::to_owned).collect())
}

async fn send(session: &Session, copy: &LocalCopy, updates: &[RefUpdate]) -> Result<Performed, Problem> {
    let before = refs::list(session).await?;
    if is_done(&before.commits, updates)? {
        return Ok(Performed::AlreadyDone);
    }
    let moving = || updates.iter().filter(|update| update.target != update.expected);
    let held = |name: &str| before.objects.get(name).map_or("", String::as_str);
    let leases = moving().map(|it| format!("--force-with-lease={}:{}", it.name, held(&it.name)));
    let targets = moving().map(|it| format!("{}:{}", it.target.as_deref().unwrap_or_default(), it.name));
    let arguments: Vec<String> = leases.chain(["origin".to_owned()]).chain(targets).collect();
    // One ref moves atomically anyway, and not every server can do it for several.
    let atomic = (moving().count() > 1).then_some("--atomic");
    let command: Vec<&str> =
        ["push", "--porcelain"].into_iter().chain(atomic).chain(arguments.iter().map(String::as_str)).collect();
    let (printed, outcome) = session.run_in(copy.path(), &command).await?;
    let names = moving().map(|update| &*update.name).collect::<Vec<_>>().join(", ");
    let pushed = Performed::Changed(format!("pushed {names}"));
    let Err(problem) = outcome else { return Ok(pushed) };

    // The refs tell a lost race, or a lost reply, from a refusal.
    if is_done(&refs::list(session).await?.commits, updates)? {
        return Ok(pushed);
    }
    if !String::from_utf8_lossy(&printed).contains("rejected]") {
        return Err(problem);
    }
    let message =
        format!("the server rejected the push to {names}, and no ref moved; check its branch protection and hooks",);
    Err(Problem::new(reason::PUSH_REJECTED, message))
}

/// Fails if the push is neither done nor still possible.
fn is_done(refs: &Refs, updates: &[RefUpdate]) -> Result<bool, Problem> {
    if updates.iter().all(|update| refs.get(&update.name) == update.target.as_ref()) {
        return Ok(true);
    }
    let Some(moved) = updates.iter().find(|update| refs.get(&update.name) != update.expected.as_ref()) else {
        return Ok(false);
    };
    let message =
        format!("{} has moved since it was read, so nothing was pushed; it is tried again on fresh refs", moved.name);
    Err(Problem::new(reason::REF_MOVED, message))
}
