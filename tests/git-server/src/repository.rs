//! Bare repositories, changed in place with plain git.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use anyhow::Result;
use tempfile::TempDir;

use crate::run;

/// A folder of repositories, which lasts as long as any of them or any server of it.
#[derive(Clone)]
pub struct Repositories(Arc<TempDir>);

#[derive(Clone)]
pub struct Repository {
    folder: Repositories,
    /// With `.git`.
    pub(crate) name: String,
}

impl Repositories {
    pub fn new() -> Result<Self> {
        Ok(Self(Arc::new(tempfile::tempdir()?)))
    }

    /// An empty repository, `name.git`, whose `HEAD` is `main`.
    pub fn create(&self, name: &str) -> Result<Repository> {
        self.create_in("sha1", name)
    }

    /// The same, with this hash for its objects.
    pub fn create_in(&self, object_format: &str, name: &str) -> Result<Repository> {
        let repository = Repository { folder: self.clone(), name: format!("{name}.git") };
        run(git()
            .args(["init", "--bare", "--template=", "--initial-branch=main", "--object-format", object_format])
            .arg(repository.path()))?;
        repository.git(&["config", "http.receivepack", "true"])?;
        Ok(repository)
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Repository {
    pub fn path(&self) -> PathBuf {
        self.folder.path().join(&self.name)
    }

    /// Adds or replaces files on a branch, and returns the commit. A new branch starts from `main`, if there is one.
    pub fn commit(&self, branch: &str, files: &[(&str, &str)]) -> Result<String> {
        let (name, refs) = (format!("refs/heads/{branch}"), self.refs()?);
        let parent = refs.get(&name).or(refs.get("refs/heads/main"));
        let (work, scratch) = (tempfile::tempdir()?, tempfile::tempdir()?);
        let staged = |arguments: &[&str]| {
            let mut git = self.command();
            git.env("GIT_INDEX_FILE", scratch.path().join("index")).env("GIT_WORK_TREE", work.path());
            run(git.current_dir(work.path()).args(arguments))
        };
        staged(&["read-tree", parent.map_or("--empty", String::as_str)])?;
        for (path, content) in files {
            let file = work.path().join(path);
            fs::create_dir_all(file.parent().unwrap_or(work.path()))?;
            fs::write(file, content)?;
            staged(&["update-index", "--add", "--", path])?;
        }
        let tree = staged(&["write-tree"])?;
        let parent = parent.into_iter().flat_map(|parent| ["-p", parent]);
        let commit = run(self.command().args(["commit-tree", &tree, "-m", &format!("Change {branch}")]).args(parent))?;
        self.git(&["update-ref", &name, &commit])?;
        Ok(commit)
    }

    /// Makes or moves an annotated tag.
    pub fn tag(&self, name: &str, target: &str) -> Result<()> {
        self.git(&["tag", "--force", "--message", name, name, target]).map(drop)
    }

    /// Each full ref name with its object, which for an annotated tag is the tag.
    pub fn refs(&self) -> Result<BTreeMap<String, String>> {
        let listing = self.git(&["for-each-ref", "--format=%(refname) %(objectname)"])?;
        Ok(listing.lines().filter_map(|line| line.split_once(' ')).map(|(name, id)| (name.into(), id.into())).collect())
    }

    /// Runs git here, and returns what it printed, without the last line end.
    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        run(self.command().args(arguments))
    }

    fn command(&self) -> Command {
        let mut git = git();
        git.env("GIT_DIR", self.path());
        git
    }
}

/// Git with none of the user's settings.
pub(crate) fn git() -> Command {
    let mut git = Command::new("git");
    git.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_TERMINAL_PROMPT", "0");
    for role in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@git.invalid");
    }
    git
}
