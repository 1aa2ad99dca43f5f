//! Builds the images with buildah, which pulls nothing: the base comes from debootstrap.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, ensure};
use rehook_tools::ProcessGroup;

use super::machine;
use crate::workspace::announce;

/// Full names, each with a tag.
pub struct Images {
    pub host: String,
    pub web: String,
    /// Built only for its own step, as that takes minutes.
    pub postgres: Option<String>,
}

impl Images {
    pub fn all(&self) -> impl Iterator<Item = &String> {
        [&self.host, &self.web].into_iter().chain(&self.postgres)
    }
}

/// An image store of this run's own.
pub struct Store {
    processes: ProcessGroup,
    folder: PathBuf,
    cache: PathBuf,
    /// The build context of the images that hold only busybox.
    small: PathBuf,
}

impl Store {
    pub fn new(scratch: &Path, cache: &Path) -> Result<Self> {
        let folder = scratch.join("images");
        let small = folder.join("small");
        fs::create_dir_all(&small)?;
        fs::copy(rehook_tools::static_busybox()?, small.join("busybox"))?;
        fs::copy("tests/e2e/web.sh", small.join("web.sh"))?;
        Ok(Self { processes: ProcessGroup::new()?, folder, cache: cache.to_owned(), small })
    }

    pub fn build(&self, dist: &Path, registry: &str, with_postgres: bool) -> Result<Images> {
        // A tag of its own, or a node would run what an earlier run left there.
        let tag = format!("e2e-{}", SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs());
        let images = Images {
            host: format!("{registry}/rehook:{tag}"),
            web: format!("{registry}/rehook-web:{tag}"),
            postgres: with_postgres.then(|| format!("{registry}/rehook-postgres:{tag}")),
        };
        self.add_base()?;
        announce("Building the images");
        self.bud("Containerfile", dist, &images.host)?;
        self.bud("tests/e2e/web.Containerfile", &self.small, &images.web)?;
        if let Some(name) = &images.postgres {
            self.bud("tests/e2e/postgres.Containerfile", &self.small, name)?;
        }
        Ok(images)
    }

    pub fn build_pause(&self) -> Result<String> {
        let name = "localhost/pause:e2e";
        self.bud("tests/e2e/pause.Containerfile", &self.small, name).map(|()| name.to_owned())
    }

    pub fn push(&self, image: &str) -> Result<()> {
        announce(&format!("Pushing {image}"));
        self.run(self.buildah().args(["push", image]))
    }

    /// Returns an archive, which lasts until the next call.
    pub fn export(&self, image: &str) -> Result<PathBuf> {
        let archive = self.folder.join("export.tar");
        // buildah does not overwrite one.
        File::create(&archive)?;
        self.run(self.buildah().args(["push", image, &format!("docker-archive:{}:{image}", archive.display())]))?;
        Ok(archive)
    }

    /// Stores a minimal Debian under the name that the Containerfile starts from.
    fn add_base(&self) -> Result<()> {
        let text = fs::read_to_string("Containerfile")?;
        let name = text.lines().find_map(|line| line.strip_prefix("FROM ")).context("the Containerfile has no FROM")?;
        let suite = name.strip_prefix("debian:").and_then(|tag| tag.split('-').next());
        let files = self.bootstrap(suite.with_context(|| format!("cannot make {name}, which is no Debian"))?)?;
        self.run(self.buildah().args(["from", "--name", "base", "scratch"]))?;
        self.run(self.buildah().args(["add", "base"]).arg(files).arg("/"))?;
        self.run(self.buildah().args(["commit", "--rm", "base", name]))
    }

    fn bootstrap(&self, suite: &str) -> Result<PathBuf> {
        let archive = self.cache.join(format!("debian-{suite}-{}.tar", env::consts::ARCH));
        if archive.exists() {
            return Ok(archive);
        }
        let mirror = machine::debian_mirror()?;
        announce(&format!("Making the base image from {mirror}"));
        let (root, partial) = (self.folder.join("debian"), archive.with_extension("partial"));
        self.run(self.contained("debootstrap").args(["--variant=minbase", suite]).arg(&root).arg(mirror))?;
        fs::create_dir_all(&self.cache)?;
        let pack = ["--create", "--numeric-owner", "--exclude=./var/cache/apt/archives/*.deb", "--file"];
        self.run(Command::new("tar").args(pack).arg(&partial).arg("--directory").arg(&root).arg("."))?;
        fs::rename(partial, &archive)?;
        Ok(archive)
    }

    fn bud(&self, file: &str, context: &Path, name: &str) -> Result<()> {
        let build = ["bud", "--isolation=chroot", "--pull-never", "--file", file, "--tag", name];
        self.run(self.buildah().args(build).arg(context))
    }

    fn buildah(&self) -> Command {
        let mut command = self.contained("buildah");
        // vfs works on any file system.
        command.arg("--storage-driver=vfs").arg("--root").arg(self.folder.join("root"));
        command.arg("--runroot").arg(self.folder.join("run")).env("TMPDIR", &self.folder);
        command
    }

    /// Its mounts and its processes end with it.
    fn contained(&self, program: &str) -> Command {
        let mut command = Command::new("unshare");
        command.args(["--mount", "--pid", "--kill-child", "--mount-proc", program]);
        command
    }

    /// Shows the output only if the command fails.
    fn run(&self, command: &mut Command) -> Result<()> {
        let path = self.folder.join("log");
        let log = File::create(&path)?;
        let status = self.processes.spawn(command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log))?.wait()?;
        ensure!(status.success(), "{command:?} failed ({status}):\n{}", String::from_utf8_lossy(&fs::read(path)?));
        Ok(())
    }
}
